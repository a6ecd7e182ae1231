//! One ALU instruction, with what it takes from its group.

use super::layout::LAST;
use super::opcode::AluOpcode;
use super::slot::Slot;
use crate::isa::terascale::dialect::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alu {
    pub word: u64,
    /// The literals of its group, one for each channel.
    pub(super) literals: [u32; 4],
    pub slot: Slot,
    pub(super) dialect: Dialect,
}

impl Alu {
    #[inline]
    pub fn opcode(self) -> AluOpcode {
        AluOpcode::of(self.word)
    }

    pub fn mnemonic(self) -> Option<&'static str> {
        let opcode = self.opcode();
        if opcode.exists_in(self.dialect) { Some(opcode.name()) } else { None }
    }

    pub fn ends_group(self) -> bool {
        LAST.is_set(self.word)
    }
}
