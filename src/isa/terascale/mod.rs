//! TeraScale 2 and 3: the Evergreen and Cayman families.
//!
//! ```text
//! control-flow program    64-bit words, from the kernel's start
//! ALU clause              groups of up to five 64-bit words, each followed by its literals
//! fetch clause            128-bit words
//! ```
//!
//! Field positions are those of Mesa's `sb_bc_fmt_def.inc`, and have the manuals' names.

mod alu;
mod alu_table;
mod control;
mod fetch;
mod group;
mod opcode;
mod print;
mod refusal;
mod register;
mod reorder;
mod signature;
mod skim;
mod swap;
mod walk;

pub(crate) use alu::Alu;
pub use alu::Slot;
pub(crate) use control::Control;
pub(crate) use fetch::Fetch;
pub(crate) use group::Group;
pub(crate) use opcode::{AluOpcode, OpcodeSet};
pub(crate) use register::RegisterName;
pub(crate) use reorder::{Order, SAME_ORDER};
pub(crate) use signature::check_same_operands;
pub(crate) use swap::swap_opcodes;
pub(crate) use walk::{Code, Word, Words};

use crate::target::{Family, Gpu};

/// Which of the two encodings a GPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Evergreen,
    Cayman,
}

impl Dialect {
    pub fn of(gpu: Gpu) -> Option<Self> {
        match gpu.family()? {
            Family::Evergreen => Some(Self::Evergreen),
            Family::Cayman => Some(Self::Cayman),
            _ => None,
        }
    }
}

/// The name of every instruction of either dialect, some more than once.
pub(crate) fn mnemonics<'a>() -> impl Iterator<Item = &'a str> {
    let others = [Dialect::Evergreen, Dialect::Cayman]
        .into_iter()
        .flat_map(|dialect| Control::mnemonics(dialect).chain(Fetch::mnemonics(dialect)));
    AluOpcode::all().map(AluOpcode::name).chain(others).map(|name| name as &str)
}

const WORD_BYTES: usize = 8;
