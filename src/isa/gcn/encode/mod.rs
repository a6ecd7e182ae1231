//! From operands to bytes, and what may not be encoded.

pub(super) mod branch;
pub(super) mod edit_error;
pub(super) mod encoder;
pub(super) mod image;
pub(super) mod operand_classes;
pub(super) mod pair;
pub(super) mod port;
pub(super) mod restrictions;
