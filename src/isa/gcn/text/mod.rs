//! Assembly: printing it and reading it.

pub(super) mod fields;
pub(super) mod named;
pub(super) mod opcode_set;
pub(super) mod operand_text;
pub(super) mod parse;
pub(super) mod print;
pub(crate) mod tokens;
