//! Floating-point numbers of every size that the GPUs have, in every rounding mode.

mod arithmetic;
mod format;
mod mode;
#[cfg(test)]
mod tests;

pub(super) use arithmetic::{Bf16, F16, Float, exact_sum};
pub(super) use format::{Direction, Format, Rounding, scale_factor};
pub(super) use mode::Mode;
