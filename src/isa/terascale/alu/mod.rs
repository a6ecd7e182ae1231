//! ALU instructions: their opcodes, groups, operands and text, and the changes that a patch may make.

mod group;
mod inst;
mod opcode;
mod refusal;
mod reorder;
mod signature;
mod skim;
mod swap;
mod table;

pub(crate) use group::Group;
pub(crate) use inst::Alu;
pub use inst::Slot;
pub(crate) use opcode::{AluOpcode, OpcodeSet};
pub(crate) use reorder::{Order, SAME_ORDER};
pub(crate) use signature::check_same_operands;
pub(super) use skim::{Skimmer, Stop};
pub(crate) use swap::swap_opcodes;
