//! From operands and modifiers to bits, and what may not be encoded.

mod allowed;
pub(super) mod branch;
pub(super) mod draft;
pub(super) mod encoder;
pub(super) mod error;
pub(super) mod from_op;
mod modifiers;
mod operands;
mod unused;
