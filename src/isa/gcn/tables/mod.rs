//! The opcode tables. docs/architecture.md explains how to read them.
//!
//! `cargo xtask tables` writes the files in `generated/`. Each of those is a call of a macro in `data`,
//! `gpus` or `op`, which makes arrays of the types in `form`. `lookup` follows their indexes.

mod data;
mod encoding;
pub(super) mod form;
mod gpus;
mod lookup;
mod op;
#[cfg(test)]
mod tests;

pub(super) use data::{OPCODES, PARTS};
pub(crate) use encoding::{Encoding, Extension};
pub(super) use gpus::GPUS;
pub(crate) use op::Fact;
pub use op::Op;
