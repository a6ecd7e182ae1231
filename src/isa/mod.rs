//! Instruction sets. They see only the bytes of one function, and know nothing of files.

mod field;
mod instruction;
pub(crate) mod terascale;

pub use instruction::{Instruction, Instructions, Role};
pub use terascale::Slot;
