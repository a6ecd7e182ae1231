//! Program binaries from the OpenCL drivers that came before ROCm.

pub(crate) mod amdcl2;
pub(crate) mod cal;
pub(crate) mod catalyst;
pub(crate) mod clover;
mod devices;
