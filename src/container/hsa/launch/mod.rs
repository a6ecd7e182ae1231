//! What a runtime reads from a code object to launch one of its kernels.

mod segments;
mod signature;

pub(crate) use super::start_up::{StartUp, UserSgpr};
pub(crate) use segments::{Fixup, Loadable, Segment};
pub(crate) use signature::{Hidden, Parameter, ParameterKind, Signature};
