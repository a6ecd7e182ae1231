//! From bytes to instructions and their operands.

pub(super) mod constant;
pub(super) mod finder;
pub(super) mod index;
pub(super) mod inst;
pub(super) mod operands;
pub(super) mod register;
