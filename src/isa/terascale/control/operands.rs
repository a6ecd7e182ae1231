//! The registers that a control-flow instruction names. Only those that write data out have any.

use super::inst::Control;
use super::layout::{BURST_COUNT, COMP_MASK, EXPORT_SELECTS, INDEX_GPR, IS_INDEXED, RW_GPR};
use super::opcode::Shape;
use crate::isa::channel::{Channel, Channels};
use crate::isa::operand::{Operand, Register, Value};
use crate::isa::terascale::swizzle::{Swizzled, gpr, selects};

impl Control {
    /// The index, if its text has one, and then the data.
    pub fn operands(self) -> Vec<Operand> {
        let index = match self.shape() {
            Some(Shape::Export | Shape::FinalExport) => return vec![self.exported().as_read()],
            Some(Shape::Memory) => {
                self.memory_index().map(|index| Operand::read(Value::Register(index)))
            }
            Some(Shape::Rat) => {
                let index = Operand::from(Value::Register(self.rat_index()));
                Some(Operand { is_read: IS_INDEXED.is_set(self.word), ..index })
            }
            _ => return Vec::new(),
        };
        let data = self.stored();
        let data =
            Operand { is_read: !data.channels.is_empty(), ..Operand::from(Value::Register(data)) };
        index.into_iter().chain([data]).collect()
    }

    /// The GPRs of a burst.
    fn data(self) -> Register {
        Register { count: BURST_COUNT.get(self.word) as u16 + 1, ..RW_GPR.get(self.word) }
    }

    pub(super) fn exported(self) -> Swizzled {
        Swizzled::source(self.data(), selects(EXPORT_SELECTS.get(self.word)))
    }

    /// The data that goes to memory or to a random-access target.
    pub(super) fn stored(self) -> Register {
        Register { channels: Channels::from_mask(COMP_MASK.get(self.word)), ..self.data() }
    }

    pub(super) fn memory_index(self) -> Option<Register> {
        if !IS_INDEXED.is_set(self.word) {
            return None;
        }
        Some(Register { channels: Channel::X.into(), ..gpr(INDEX_GPR.get(self.word)) })
    }

    /// It has every channel, since the target decides how many coordinates are read.
    pub(super) fn rat_index(self) -> Register {
        gpr(INDEX_GPR.get(self.word))
    }
}
