//! The instructions of a fetch clause: vertex, texture, memory and GDS.

mod inst;
mod layout;
mod opcode;
mod operands;
mod text;

pub(crate) use inst::Fetch;
