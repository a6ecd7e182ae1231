//! ALU instructions: their opcodes, groups, operands and text, and the changes that a patch may make.

mod argument;
mod group;
mod inst;
mod layout;
mod modifiers;
mod opcode;
mod operands;
mod refusal;
mod reorder;
mod row;
mod signature;
mod skim;
mod slot;
mod swap;
mod table;
mod text;

pub(crate) use argument::AluArgument;
pub(crate) use group::Group;
pub(crate) use inst::Alu;
pub use modifiers::AluModifier;
pub(crate) use opcode::{AluOpcode, OpcodeSet};
pub(crate) use reorder::{Order, SAME_ORDER};
pub(crate) use signature::{DifferentOperands, check_same_operands};
pub(super) use skim::{Skimmer, Stop};
pub use slot::Slot;
pub(crate) use swap::{Change, PerInstruction, swap_opcodes};
