//! Immediate operands that pack several fields, such as a wait's counts. Each layout is here once.

pub(crate) mod delay;
pub(crate) mod hardware_register;
pub(crate) mod interpolation;
pub(crate) mod message;
pub(crate) mod symbolic;
pub(crate) mod wait;
