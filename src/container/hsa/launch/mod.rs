//! What a runtime reads from a code object to launch one of its kernels.

mod segments;
mod signature;
mod start_up;

pub(crate) use segments::{Fixup, Loadable, Segment};
pub(crate) use signature::{Hidden, Parameter, ParameterKind, Signature};
pub(crate) use start_up::{StartUp, UserSgpr};
