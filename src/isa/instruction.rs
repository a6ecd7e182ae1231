//! One instruction of any GPU, and the walk over a function's instructions.

use std::fmt::{self, Display, Write};

use super::effects::Effects;
use super::gcn::{self, Argument, Class, EditError, Machine, Modifier, Op, Operation, SyntaxError};
use super::operand::Operand;
use super::terascale::{self, Dialect, Slot};
use crate::error::{Error, ErrorKind, Result};
use crate::position::Address;
use crate::target::{Gpu, WaveSize};
use crate::text::pointing_at;

/// The part that an instruction plays in a listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A word of a TeraScale control-flow program. The clause that it starts, if any, comes next.
    Control,
    /// A TeraScale ALU instruction.
    #[non_exhaustive]
    Alu {
        /// The unit that runs it.
        slot: Slot,
        /// Whether it is the last of those that issue together.
        ends_group: bool,
    },
    /// An instruction of a TeraScale fetch clause.
    Fetch,
    /// An instruction of GCN, CDNA or RDNA.
    Gcn(Class),
    /// A word of their code that is no instruction.
    Unknown,
}

/// One decoded instruction. It displays as assembly, or as `.long` if it is no instruction.
///
/// ```
/// use amdpatch::Instruction;
///
/// let add = Instruction::parse("v_add_f32 v1, 0.5, v2", "gfx900".parse()?, None)?;
/// assert_eq!(add.words().collect::<Vec<_>>(), [0x020204f0]);
/// assert_eq!(add.with_operand(2, "v7")?.to_string(), "v_add_f32_e32 v1, 0.5, v7");
/// assert!(add.operands().next().is_some_and(|result| result.is_written));
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    address: Address,
    pub(crate) word: Decoded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decoded {
    TeraScale(terascale::Inst),
    Gcn(gcn::Inst),
}

fn not_decoded(gpu: Gpu) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("this release does not decode the instructions of {gpu}"),
    )
}

fn assembled_machine(gpu: Gpu, wave: Option<WaveSize>) -> Result<Machine> {
    Machine::of(gpu, wave).ok_or_else(|| {
        Error::new(ErrorKind::Unsupported, format!("only gfx6 and later are assembled, not {gpu}"))
    })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message.into())
}

impl Instruction {
    pub(crate) fn terascale(address: Address, word: terascale::Inst) -> Self {
        Self { address, word: Decoded::TeraScale(word) }
    }

    #[inline]
    pub(crate) fn gcn(address: Address, word: gcn::Inst) -> Self {
        Self { address, word: Decoded::Gcn(word) }
    }

    /// Assembles one line for gfx6 or later, at address 0. With no wave size, it is for the one that
    /// compilers choose.
    pub fn parse(text: &str, gpu: Gpu, wave: Option<WaveSize>) -> Result<Self> {
        match gcn::Inst::parse(text, assembled_machine(gpu, wave)?) {
            Ok(inst) => Ok(Self::gcn(Address(0), inst)),
            Err(SyntaxError { span, fault }) => {
                Err(invalid(format!("{fault}\n{}", pointing_at(text, span))))
            }
        }
    }

    /// Encodes an operation for gfx6 or later, at address 0, as [`parse`](Self::parse) would its text.
    ///
    /// The operands are as [`operands`](Self::operands) lists them, but implicit ones are ignored,
    /// and so is whether each is read or written. In the place of a register,
    /// [`Value::Immediate`](crate::Value::Immediate) becomes an inline constant if there is one for
    /// it, and otherwise a literal.
    ///
    /// ```
    /// use amdpatch::{Instruction, Modifier, Op, Operand, Register, RegisterFile, Value};
    ///
    /// let v = |number| Operand::from(Register::new(RegisterFile::Vector, number, 1));
    /// let mut negated = v(2);
    /// negated.modifiers.is_negated = true;
    /// let operands = [v(1), negated, Value::Inline(0.5_f32.to_bits().into()).into()];
    /// let add = Instruction::new(Op::VAddF32, &operands, &[Modifier::Clamp], "gfx900".parse()?, None)?;
    /// assert_eq!(add.to_string(), "v_add_f32_e64 v1, -v2, 0.5 clamp");
    /// assert_eq!(add.with_modifiers(&[])?.with_operand_value(2, v(3))?.to_string(), "v_add_f32_e64 v1, -v2, v3");
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    pub fn new(
        op: Op,
        operands: &[Operand],
        modifiers: &[Modifier],
        gpu: Gpu,
        wave: Option<WaveSize>,
    ) -> Result<Self> {
        if op == Op::Vopd {
            return Err(invalid("a VOPD pair is made by `new_pair`, from its two operations"));
        }
        Self::encode(Operation::Single(op), operands, modifiers, assembled_machine(gpu, wave)?)
    }

    /// The same as [`new`](Self::new), for a VOPD pair. The first half's operands come first.
    pub fn new_pair(
        ops: [Op; 2],
        operands: &[Operand],
        modifiers: &[Modifier],
        gpu: Gpu,
        wave: Option<WaveSize>,
    ) -> Result<Self> {
        Self::encode(Operation::Pair(ops), operands, modifiers, assembled_machine(gpu, wave)?)
    }

    fn encode(
        operation: Operation,
        operands: &[Operand],
        modifiers: &[Modifier],
        machine: Machine,
    ) -> Result<Self> {
        match gcn::Inst::new(operation, operands, modifiers, machine) {
            Ok(inst) => Ok(Self::gcn(Address(0), inst)),
            Err(error) => Err(invalid(format!("`{operation}` on {}: {error}", machine.gpu))),
        }
    }

    /// The same instruction with another operand at `index`, and every other bit as it was. It
    /// gains or loses a literal if it must.
    pub fn with_operand(&self, index: usize, text: &str) -> Result<Self> {
        let argument = Argument::read_joined(&gcn::tokens::split(text));
        self.with_edited_operand(index, self.editable()?.with_argument(index, &argument))
    }

    /// The same as [`with_operand`](Self::with_operand), with a value in place of text. The index and
    /// the operand are as [`operands`](Self::operands) has them: each address of an image counts,
    /// and on gfx1250 a vector register's number includes its bank.
    pub fn with_operand_value(&self, index: usize, operand: impl Into<Operand>) -> Result<Self> {
        self.with_edited_operand(index, self.editable()?.with_operand(index, operand.into()))
    }

    fn with_edited_operand(
        &self,
        index: usize,
        edited: Result<gcn::Inst, EditError>,
    ) -> Result<Self> {
        match edited {
            Ok(inst) => Ok(Self::gcn(self.address, inst)),
            Err(error) => Err(invalid(format!("operand {index} of `{self}`: {error}"))),
        }
    }

    /// The same operation, encoding and operands, with `modifiers` in place of all of its own.
    pub fn with_modifiers(&self, modifiers: &[Modifier]) -> Result<Self> {
        match self.editable()?.with_modifiers(modifiers) {
            Ok(inst) => Ok(Self::gcn(self.address, inst)),
            Err(error) => Err(invalid(format!("the modifiers of `{self}`: {error}"))),
        }
    }

    fn editable(&self) -> Result<&gcn::Inst> {
        self.as_gcn().ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "TeraScale's operands cannot be changed")
        })
    }

    #[inline]
    pub(crate) fn as_gcn(&self) -> Option<&gcn::Inst> {
        if let Decoded::Gcn(word) = &self.word { Some(word) } else { None }
    }

    #[inline]
    pub(crate) fn as_terascale(&self) -> Option<terascale::Inst> {
        if let Decoded::TeraScale(inst) = self.word { Some(inst) } else { None }
    }

    /// Where the instruction is.
    #[inline]
    pub fn address(&self) -> Address {
        self.address
    }

    /// Its length in bytes. A TeraScale literal belongs to the group, and is not counted.
    #[inline]
    pub fn size(&self) -> usize {
        match &self.word {
            Decoded::TeraScale(word) => size_of_val(word.encoding()),
            Decoded::Gcn(word) => word.size(),
        }
    }

    /// Its encoding as 32-bit words, in file order.
    #[inline(always)]
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        let words = match self.word {
            Decoded::Gcn(word) => word.padded_words(),
            Decoded::TeraScale(word) => {
                let first = word.encoding()[0];
                let second = word.encoding().get(1).copied().unwrap_or(0);
                [first as u32, (first >> 32) as u32, second as u32, (second >> 32) as u32, 0]
            }
        };
        words.into_iter().take(self.size().div_ceil(4))
    }

    /// Its encoding, and then zeros.
    #[inline]
    pub(crate) fn bytes(&self) -> [u8; 20] {
        let mut bytes = [0; 20];
        for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(self.words()) {
            *bytes = word.to_le_bytes();
        }
        bytes
    }

    /// Its name, or `None` for an opcode that this GPU lacks. No operand is read to find it. A VOPD
    /// pair has both names, joined by ` :: `.
    pub fn mnemonic(&self) -> Option<&'static str> {
        match &self.word {
            Decoded::TeraScale(word) => word.mnemonic(),
            Decoded::Gcn(word) => word.mnemonic(),
        }
    }

    /// What a GCN instruction does, whatever its encoding and its GPU's name for it. It is
    /// [`Op::Vopd`] for a pair, and `None` for a word that is no instruction and on TeraScale.
    ///
    /// ```
    /// use amdpatch::{Instruction, Op};
    ///
    /// let old = Instruction::parse("s_load_dword s0, s[4:5], 0", "gfx900".parse()?, None)?;
    /// let new = Instruction::parse("s_load_b32 s0, s[4:5], 0", "gfx1100".parse()?, None)?;
    /// assert_eq!([old.op(), new.op()], [Some(Op::SLoadDword); 2]);
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    #[inline]
    pub fn op(&self) -> Option<Op> {
        self.as_gcn()?.op()
    }

    /// The operations of a VOPD pair's two halves.
    pub fn pair_ops(&self) -> Option<[Op; 2]> {
        self.as_gcn()?.pair_ops()
    }

    /// Whether its opcode and all its operands mean something on this GPU.
    pub fn is_valid(&self) -> bool {
        self.as_gcn().map_or_else(|| self.mnemonic().is_some(), gcn::Inst::is_valid)
    }

    /// The part that it plays in a listing.
    pub fn role(&self) -> Role {
        match self.word {
            Decoded::TeraScale(terascale::Inst::Control(_)) => Role::Control,
            Decoded::TeraScale(terascale::Inst::Alu(alu)) => {
                Role::Alu { slot: alu.slot, ends_group: alu.ends_group() }
            }
            Decoded::TeraScale(terascale::Inst::Fetch(_)) => Role::Fetch,
            Decoded::Gcn(word) => word.class().map_or(Role::Unknown, Role::Gcn),
        }
    }

    /// Its operands, in the order of the text, and then the implicit ones.
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let gcn = self.as_gcn().copied().into_iter().flat_map(gcn::Inst::operands);
        gcn.chain(self.as_terascale().into_iter().flat_map(terascale::Inst::operands))
    }

    /// What a GCN instruction reads and writes, where control goes next, and the wait counters
    /// that it uses. A word that is no instruction may use every register. `None` on TeraScale.
    pub fn effects(&self) -> Option<Effects> {
        self.as_gcn().map(gcn::Inst::effects)
    }

    /// Its modifiers, in the order of the text. On TeraScale, only an ALU instruction has any.
    ///
    /// ```
    /// use amdpatch::{Instruction, Modifier};
    ///
    /// let text = "global_load_dword v0, v[2:3], off offset:-16 glc";
    /// let load = Instruction::parse(text, "gfx906".parse()?, None)?;
    /// assert!(load.modifiers().eq([Modifier::Offset(-16), Modifier::Glc]));
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> + use<> {
        let gcn = self.as_gcn().copied().into_iter().flat_map(gcn::Inst::modifiers);
        let terascale = self.as_terascale().into_iter().flat_map(terascale::Inst::modifiers);
        gcn.chain(terascale.map(Modifier::TeraScale))
    }

    /// Where a GCN branch goes.
    #[inline(always)]
    pub fn branch_target(&self) -> Option<Address> {
        Some(Address(self.address.0.wrapping_add_signed(self.as_gcn()?.branch_distance()?)))
    }

    /// Appends its text, and returns [`is_valid`](Self::is_valid). For a whole listing, a
    /// [`Printer`](crate::Printer) is faster.
    #[inline]
    pub fn print_into(&self, out: &mut String) -> bool {
        match &self.word {
            Decoded::TeraScale(word) => write!(out, "{word}").is_ok() && word.mnemonic().is_some(),
            Decoded::Gcn(word) => word.print(out),
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.word {
            Decoded::TeraScale(word) => word.fmt(f),
            Decoded::Gcn(word) => f.write_str(&word.text()),
        }
    }
}

/// The instructions of one function, in the order of a listing.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    start: Address,
    words: Words<'a>,
}

#[derive(Clone, Debug)]
enum Words<'a> {
    TeraScale(Box<terascale::Walk<'a>>),
    Gcn(gcn::Walk<'a>),
}

impl<'a> Instructions<'a> {
    /// Decodes code that is in no file, from address 0. With no wave size, it is read in the one
    /// that compilers choose.
    pub fn new(code: &'a [u8], gpu: Gpu, wave: Option<WaveSize>) -> Result<Self> {
        let words = match (Machine::of(gpu, wave), Dialect::of(gpu)) {
            (Some(machine), _) => Words::Gcn(gcn::Walk::new(code, machine)),
            (_, Some(dialect)) => Words::TeraScale(Box::new(terascale::Walk::new(code, dialect)?)),
            _ => return Err(not_decoded(gpu)),
        };
        Ok(Self { start: Address(0), words })
    }

    pub(crate) fn like_objdump(mut self, labels: impl DoubleEndedIterator<Item = usize>) -> Self {
        if let Words::Gcn(walk) = &mut self.words {
            walk.like_objdump(labels);
        }
        self
    }

    pub(crate) fn starting_at(self, start: Address) -> Self {
        Self { start, ..self }
    }
}

impl Iterator for Instructions<'_> {
    type Item = Instruction;

    #[inline]
    fn next(&mut self) -> Option<Instruction> {
        match &mut self.words {
            Words::TeraScale(words) => words
                .next()
                .map(|(offset, word)| Instruction::terascale(self.start.plus(offset), word)),
            Words::Gcn(walk) => {
                walk.next().map(|(offset, word)| Instruction::gcn(self.start.plus(offset), word))
            }
        }
    }

    /// A loop for each instruction set, so that `for_each` keeps an instruction in registers.
    #[inline(always)]
    fn fold<B, F: FnMut(B, Instruction) -> B>(self, mut value: B, mut step: F) -> B {
        match self.words {
            Words::TeraScale(words) => {
                for (offset, word) in words {
                    value = step(value, Instruction::terascale(self.start.plus(offset), word));
                }
            }
            Words::Gcn(walk) => {
                for (offset, word) in walk {
                    value = step(value, Instruction::gcn(self.start.plus(offset), word));
                }
            }
        }
        value
    }
}
