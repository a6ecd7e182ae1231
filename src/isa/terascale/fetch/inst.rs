//! One instruction of a fetch clause.

use super::opcode::FetchOpcode;
use crate::isa::terascale::dialect::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fetch {
    pub words: [u64; Self::WORDS],
    pub dialect: Dialect,
}

impl Fetch {
    /// How many 64-bit words each takes.
    pub const WORDS: usize = 2;

    /// Both words as one, since a field's position counts from the start of the first.
    pub(super) fn bits(self) -> u128 {
        u128::from(self.words[0]) | u128::from(self.words[1]) << 64
    }

    pub(super) fn opcode(self) -> Option<FetchOpcode> {
        FetchOpcode::of(self.words[0])
    }

    pub fn mnemonic(self) -> Option<&'static str> {
        Some(self.opcode()?.name)
    }

    /// Every name, some more than once. The two dialects have the same.
    pub fn mnemonics() -> impl Iterator<Item = &'static str> {
        FetchOpcode::all().map(|opcode| opcode.name)
    }
}
