//! Assembly: printing it and reading it.

pub(super) mod opcode_set;
pub(super) mod parse;
mod pieces;
mod print;
mod read;
pub(super) mod shape;
mod spell;
mod symbolic;
pub(super) mod template;
pub(crate) mod tokens;
