//! Control-flow instructions, which start clauses, branch, and write to memory.

mod inst;

pub(super) use inst::Clause;
pub(crate) use inst::Control;
