//! Control-flow instructions, which start clauses, branch, and write to memory.

mod inst;
mod layout;
mod opcode;
mod operands;
mod placement;
mod text;

pub(super) use inst::Clause;
pub(crate) use inst::Control;
