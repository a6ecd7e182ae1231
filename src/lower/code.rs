//! The instructions of one lowering, while its recipe writes them.

use super::caveat::Caveat;
use super::line::{Assembler, Attempt, Copied, Line, Parsed, Unfit};
use super::mode::{KnownMode, Setting};
use super::temporaries::Temporaries;
use super::term::{Holder, Term};
use crate::isa::gcn::{Aim, Inst, Lineage, Machine, Sequence, encode_operands};
use crate::isa::{Modifier, Op, Operand, Register, RegisterFile, SourceModifiers, Value};

pub(super) struct Code<'a> {
    /// What the new instructions are for.
    pub machine: Machine,
    assembler: &'a Assembler,
    pub mode: KnownMode,
    pub temporaries: Temporaries<'a>,
    /// Where the old code's EXEC is, while the lowering has another.
    pub saved_exec: Option<Term>,
    pub caveat: Option<Caveat>,
    pub sequence: Sequence,
}

/// A place in the code that a branch can go back to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label(usize);

impl<'a> Code<'a> {
    pub fn new(assembler: &'a Assembler, mode: KnownMode, temporaries: Temporaries<'a>) -> Self {
        let machine = assembler.machine;
        let sequence = Sequence::default();
        Self { machine, assembler, mode, temporaries, saved_exec: None, caveat: None, sequence }
    }

    pub fn vector(&mut self) -> Term {
        self.vectors(1)
    }

    pub fn vectors(&mut self, count: u16) -> Term {
        self.temporaries.take(RegisterFile::Vector, count)
    }

    pub fn scalar(&mut self) -> Term {
        self.temporaries.take(RegisterFile::Scalar, 1)
    }

    /// Scalar registers with a bit for each lane.
    pub fn mask(&mut self) -> Term {
        self.temporaries.take(RegisterFile::Scalar, self.exec().words())
    }

    pub fn exec(&self) -> Term {
        Register::new(RegisterFile::Exec, 0, (self.machine.wave.lanes() / 32) as u16).into()
    }

    /// Runs `step`, whose temporaries are free again afterwards.
    pub fn step(&mut self, step: impl FnOnce(&mut Self) -> Attempt) -> Attempt {
        let mark = self.temporaries.mark();
        step(self)?;
        self.temporaries.give_back_since(mark);
        Ok(())
    }

    /// Adds lines of assembly. A source that an instruction cannot take goes through a temporary.
    pub fn assemble(&mut self, lines: &str) -> Attempt {
        for text in lines.lines() {
            match self.assembler.parse(text)? {
                Parsed::Blank => {}
                Parsed::Encoded(inst) => self.push(inst),
                Parsed::Unencoded(line) => self.step(|code| code.add_with_copies(line))?,
            }
        }
        Ok(())
    }

    fn add_with_copies(&mut self, mut line: Line) -> Attempt {
        let mut ways = line.ways_to_copy().into_iter();
        let way = ways.find(|way| self.would_encode(&line, way)).ok_or(Unfit)?;
        for Copied { place, source, file } in way {
            let copy = self.temporaries.take(file, 1);
            self.copy(copy, source)?;
            line.redirect(place, copy.register().ok_or(Unfit)?);
        }
        self.push(line.encode().ok_or(Unfit)?);
        Ok(())
    }

    fn would_encode(&self, line: &Line, way: &[Copied]) -> bool {
        let mut line = line.clone();
        for (index, copied) in way.iter().enumerate() {
            let stand_ins = self.temporaries.stand_in(copied.file, way.len() as u16);
            line.redirect(
                copied.place,
                Register::new(copied.file, stand_ins.first + index as u16, 1),
            );
        }
        line.encode().is_some()
    }

    /// Adds an instruction with just these operands.
    pub fn add(&mut self, op: Op, operands: &[Operand], modifiers: &[Modifier]) -> Attempt {
        let inst = encode_operands(&self.assembler.rows_of(op), operands, modifiers, self.machine);
        self.push(inst.map_err(|_| Unfit)?);
        Ok(())
    }

    fn push(&mut self, inst: Inst) {
        self.sequence.insts.push(inst);
        self.sequence.lineages.push(Lineage::default());
    }

    /// The place of the next instruction.
    pub fn label(&self) -> Label {
        Label(self.sequence.insts.len())
    }

    pub fn branch(&mut self, op: Op, Label(position): Label) -> Attempt {
        self.sequence.insts.push(Inst::with_only_number(op, 0, self.machine).ok_or(Unfit)?);
        self.sequence.lineages.push(Lineage { original: None, aim: Aim::Label(position) });
        Ok(())
    }

    /// Waits for every load, and before gfx10 for every store too.
    pub fn wait(&mut self) -> Attempt {
        self.push(Inst::with_only_number(Op::SWaitcnt, 0, self.machine).ok_or(Unfit)?);
        Ok(())
    }

    /// Copies the bits of `source`, whatever its modifiers are, to registers of any kind.
    pub fn copy(&mut self, to: Term, source: Term) -> Attempt {
        let source = source.plain();
        if to.is_scalar() {
            return self.assemble(&format!("s_mov_b{} {to}, {source}", 32 * to.words()));
        }
        let op = if to.is_in(RegisterFile::Accumulator) {
            Op::VAccvgprWriteB32
        } else if source.is_in(RegisterFile::Accumulator) {
            Op::VAccvgprReadB32
        } else {
            Op::VMovB32
        };
        for index in 0..to.words() {
            self.assemble(&format!("{} {}, {}", op.name(), to.word(index), source.word(index)))?;
        }
        Ok(())
    }

    /// A copy of `source` in vector temporaries, with its modifiers.
    pub fn copied(&mut self, source: Term) -> Attempt<Term> {
        let copy = self.vectors(source.words());
        self.copy(copy, source)?;
        Ok(copy.modified_like(source))
    }

    /// `source` itself if it is in vector registers, and otherwise a copy.
    pub fn in_vectors(&mut self, source: Term) -> Attempt<Term> {
        if source.is_in(RegisterFile::Vector) { Ok(source) } else { self.copied(source) }
    }

    /// `source` itself, or a copy if writing `result` would change it.
    pub fn apart_from(&mut self, result: Term, source: Term) -> Attempt<Term> {
        if source.overlaps(result) { self.copied(source) } else { Ok(source) }
    }

    /// A float with its modifiers applied to its bits, of which `sign` is the sign.
    pub fn without_modifiers(&mut self, source: Term, sign: u32) -> Attempt<Term> {
        let SourceModifiers { is_negated, is_absolute, .. } = source.modifiers;
        let (op, mask) = match (is_negated, is_absolute) {
            (false, false) => return Ok(source),
            (false, true) => ("v_and_b32", !sign),
            (true, false) => ("v_xor_b32", sign),
            (true, true) => ("v_or_b32", sign),
        };
        let applied = self.vector();
        self.assemble(&format!("{op} {applied}, {mask:#x}, {}", source.plain()))?;
        Ok(applied)
    }

    /// An operand of the old instruction. A register that has only a name, such as `src_scc`, is copied.
    pub fn term(&mut self, operand: Operand) -> Attempt<Term> {
        let holder = match operand.value {
            Value::Inline(bits) | Value::Literal(bits) => Holder::Constant(bits),
            Value::Register(register) => self.holder_of(register, operand.is_written)?,
            _ => return Err(Unfit),
        };
        let modifiers = SourceModifiers { is_sign_extended: false, ..operand.modifiers };
        Ok(Term { holder, modifiers })
    }

    fn holder_of(&mut self, register: Register, is_written: bool) -> Attempt<Holder> {
        match (register.file, self.saved_exec) {
            (RegisterFile::Null, _) if !is_written => Ok(Holder::Constant(0)),
            // `src_execz` would describe the lowering's own EXEC.
            (RegisterFile::Other, Some(_)) => Err(Unfit),
            (RegisterFile::Other | RegisterFile::Scc, _) => {
                let copy = self.temporaries.take(RegisterFile::Scalar, register.count);
                let op = if register.count == 1 { Op::SMovB32 } else { Op::SMovB64 };
                self.add(op, &[copy.operand(), register.into()], &[])?;
                Ok(copy.holder)
            }
            (RegisterFile::Exec, Some(saved)) if register.end() <= saved.words() => {
                Ok(saved.part(register.first, register.count).holder)
            }
            _ => Ok(Holder::Register(register)),
        }
    }

    /// The value that the bits of `setting` have in MODE.
    pub fn mode_bits(&mut self, setting: Setting) -> Attempt<Term> {
        if let Some(value) = self.mode.value_of(setting) {
            return Ok(Term::constant(value.into()));
        }
        let bits = self.scalar();
        self.assemble(&format!("s_getreg_b32 {bits}, {}", setting.field()))?;
        Ok(bits)
    }

    /// Runs `body` with a setting of MODE, and then puts back the one that there was.
    pub fn in_mode(
        &mut self,
        setting: Setting,
        body: impl FnOnce(&mut Self) -> Attempt,
    ) -> Attempt {
        let outer = self.mode;
        if outer.has(setting) {
            return body(self);
        }
        let field = setting.field();
        let saved = self.mode_bits(setting)?;
        self.assemble(&format!("s_setreg_imm32_b32 {field}, {}", setting.value))?;
        self.mode = outer.with(setting);
        body(self)?;
        self.mode = outer;
        let op = if saved.is_scalar() { Op::SSetregB32 } else { Op::SSetregImm32B32 };
        self.assemble(&format!("{} {field}, {saved}", op.name()))
    }

    /// Copies the lowest `count` bits of a scalar register. An AND would overwrite SCC, and two products do not.
    pub fn copy_low_bits(&mut self, to: Term, source: Term, count: u32) -> Attempt {
        let to_top = 1_u32 << (u32::BITS - count);
        let to_bottom = 1_u32 << count;
        self.assemble(&format!(
            "s_mul_i32 {to}, {source}, {to_top:#x}
             s_mul_hi_u32 {to}, {to}, {to_bottom}"
        ))
    }

    /// Adds two 64-bit numbers. The low word of `sum` must not be the high word of either.
    pub fn add_wide(&mut self, sum: Term, one: Term, other: Term) -> Attempt {
        let (one, other) = if one.is_scalar() { (other, one) } else { (one, other) };
        let [low, high] = [sum.low(), sum.high()];
        self.step(|code| {
            let carry = code.mask();
            code.assemble(&format!("v_add_co_u32 {low}, {carry}, {}, {}", one.low(), other.low()))?;
            // The carry fills the constant bus, so a scalar register is added on its own.
            let with_carry = if other.is_scalar() { Term::constant(0) } else { other.high() };
            code.assemble(&format!(
                "v_addc_u32 {high}, {carry}, {}, {with_carry}, {carry}",
                one.high()
            ))?;
            if other.is_scalar() {
                code.assemble(&format!("v_add_u32 {high}, {}, {high}", other.high()))?;
            }
            Ok(())
        })
    }
}
