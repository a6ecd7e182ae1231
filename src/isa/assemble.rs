//! Making a GCN instruction from text or from values, and changing one.

use super::gcn::{self, Argument, EditError, Machine, Modifier, Op, Operation, SyntaxError};
use super::instruction::Instruction;
use super::operand::Operand;
use crate::error::{Error, ErrorKind, Result};
use crate::position::Address;
use crate::target::{Gpu, WaveSize};
use crate::text::pointing_at;

impl Instruction {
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
            Ok(inst) => Ok(Self::gcn(self.address(), inst)),
            Err(error) => Err(invalid(format!("operand {index} of `{self}`: {error}"))),
        }
    }

    /// The same operation, encoding and operands, with `modifiers` in place of all of its own.
    ///
    /// ```
    /// use amdpatch::{Instruction, Modifier, Op};
    ///
    /// let load = Instruction::parse("global_load_dword v0, v[2:3], off offset:16", "gfx906".parse()?, None)?;
    /// let modifiers: Vec<_> = load.modifiers().chain([Modifier::Glc]).collect();
    /// assert_eq!(load.with_modifiers(&modifiers)?.to_string(), "global_load_dword v0, v[2:3], off offset:16 glc");
    ///
    /// let operands: Vec<_> = load.operands().collect();
    /// let newer = Instruction::new(Op::GlobalLoadDword, &operands, &modifiers, "gfx1100".parse()?, None)?;
    /// assert_eq!(newer.to_string(), "global_load_b32 v0, v[2:3], off offset:16 glc");
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    pub fn with_modifiers(&self, modifiers: &[Modifier]) -> Result<Self> {
        match self.editable()?.with_modifiers(modifiers) {
            Ok(inst) => Ok(Self::gcn(self.address(), inst)),
            Err(error) => Err(invalid(format!("the modifiers of `{self}`: {error}"))),
        }
    }

    fn editable(&self) -> Result<&gcn::Inst> {
        self.as_gcn().ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "TeraScale's operands cannot be changed")
        })
    }
}

fn assembled_machine(gpu: Gpu, wave: Option<WaveSize>) -> Result<Machine> {
    Machine::of(gpu, wave).ok_or_else(|| {
        Error::new(ErrorKind::Unsupported, format!("only gfx6 and later are assembled, not {gpu}"))
    })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message.into())
}
