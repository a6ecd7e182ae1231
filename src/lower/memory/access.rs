//! One access to memory, with its operands by their roles.

use crate::isa::gcn::{Encoding, Fact, Inst};
use crate::isa::{Modifier, Op, Operand, Value};
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::term::Term;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Flat,
    Global,
    Scratch,
    Buffer,
    Lds,
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    pub op: Op,
    pub space: Space,
    pub result: Option<Term>,
    /// The vector registers of its address.
    pub address: Option<Term>,
    pub data: Vec<Term>,
    /// A scalar address or `off`, or a buffer's descriptor and offset.
    pub scalars: Vec<Operand>,
    pub offset: i32,
    /// All but its offset.
    pub modifiers: Vec<Modifier>,
}

impl Access {
    /// `modifiers` are those that it is to have on the new GPU.
    pub fn new(inst: &Inst, operands: &[Operand], mut modifiers: Vec<Modifier>) -> Attempt<Self> {
        let op = inst.op().ok_or(Unfit)?;
        let space = match inst.encoding() {
            Some(Encoding::Flat) => Space::Flat,
            Some(Encoding::Global) => Space::Global,
            Some(Encoding::Scratch) => Space::Scratch,
            Some(Encoding::Mubuf | Encoding::Mtbuf) => Space::Buffer,
            Some(Encoding::Ds) => Space::Lds,
            _ => return Err(Unfit),
        };
        modifiers.retain(|modifier| !matches!(modifier, Modifier::Offset(_)));
        let mut access = Self {
            op,
            space,
            result: None,
            address: None,
            data: Vec::new(),
            scalars: Vec::new(),
            offset: inst.offset() as i32,
            modifiers,
        };
        access.assign(operands)?;
        Ok(access)
    }

    fn assign(&mut self, mut operands: &[Operand]) -> Attempt {
        let has_data_first =
            self.space == Space::Buffer && !self.modifiers.contains(&Modifier::Lds);
        if let [first, rest @ ..] = operands
            && (first.is_written || has_data_first)
        {
            let registers = Term::from(first.register().ok_or(Unfit)?);
            if first.is_written {
                self.result = Some(registers);
            }
            if has_data_first && self.op.has(Fact::Stores) {
                self.data.push(registers);
            }
            operands = rest;
        }
        if !self.adds_lane() {
            let (address, rest) = operands.split_first().ok_or(Unfit)?;
            self.address = address.register().map(Term::from);
            operands = rest;
        }
        for &operand in operands {
            match operand.register() {
                Some(register) if register.is_per_lane() => self.data.push(register.into()),
                _ => self.scalars.push(operand),
            }
        }
        Ok(())
    }

    /// Whether it has its lane's number in the place of a vector address.
    pub fn adds_lane(&self) -> bool {
        matches!(self.op, Op::GlobalLoadDwordAddtid | Op::GlobalStoreDwordAddtid)
    }

    /// The same place, accessed by another operation.
    pub fn with(&self, op: Op, result: Option<Term>, data: &[Term]) -> Self {
        Self { op, result, data: data.to_vec(), ..self.clone() }
    }

    /// It adds nothing to the code if it fails.
    pub fn emit(&self, code: &mut Code<'_>) -> Attempt {
        let mut operands: Vec<Operand> = Vec::new();
        let address = self.address.map_or(Value::Off.into(), Term::operand);
        if self.space == Space::Buffer {
            operands.extend(self.data.first().copied().or(self.result).map(Term::operand));
            operands.push(address);
        } else {
            operands.extend(self.result.map(Term::operand));
            operands.push(address);
            operands.extend(self.data.iter().copied().map(Term::operand));
        }
        operands.extend(&self.scalars);
        let mut modifiers = self.modifiers.clone();
        if self.offset != 0 {
            modifiers.push(Modifier::Offset(self.offset));
        }
        code.add(self.op, &operands, &modifiers)
    }
}
