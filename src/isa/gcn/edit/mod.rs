//! Changing one part of an instruction, and keeping the bits of the rest.

pub(super) mod error;
mod modifiers;
mod number;
mod operand;
mod rename;
mod waits;
