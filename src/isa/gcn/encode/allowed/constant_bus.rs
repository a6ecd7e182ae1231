//! The constant bus, which carries only one or two scalar values to a vector instruction.

use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::register::LDS_DIRECT;
use crate::isa::gcn::tables::Op;
use crate::isa::gcn::tables::form::Class;
use crate::isa::operand::{Operand, RegisterFile, Value};
use crate::target::Family;

impl Inst {
    /// As LLVM's assembler counts: each scalar register that is read, and the literal.
    pub(crate) fn constant_bus_values(&self) -> usize {
        if !matches!(self.class(), Some(Class::Vector | Class::Transcendental | Class::Matrix)) {
            return 0;
        }
        let mut values: Vec<Value> = Vec::new();
        for operand in self.operands() {
            if self.is_on_constant_bus(operand) && !values.contains(&operand.value) {
                values.push(operand.value);
            }
        }
        values.len()
    }

    pub(crate) fn constant_bus_limit(&self) -> usize {
        if self.machine.family < Family::Gfx10 || self.is_wide_shift() { 1 } else { 2 }
    }

    pub(crate) fn has_own_bus_rules(&self) -> bool {
        self.is_wide_shift() || self.op() == Some(Op::VWritelaneB32)
    }

    fn is_on_constant_bus(&self, operand: Operand) -> bool {
        if !operand.is_read {
            return false;
        }
        let Some(register) = operand.register() else {
            return matches!(operand.value, Value::Literal(_));
        };
        match register.file {
            RegisterFile::M0 => self.op() != Some(Op::VWritelaneB32),
            RegisterFile::Vcc => true,
            RegisterFile::Vector | RegisterFile::Accumulator | RegisterFile::Null => false,
            // It has a path of its own.
            RegisterFile::Other if register.first == LDS_DIRECT => false,
            _ => !operand.is_implicit,
        }
    }

    fn is_wide_shift(&self) -> bool {
        matches!(self.op(), Some(Op::VLshlrevB64 | Op::VLshrrevB64 | Op::VAshrrevI64))
    }
}
