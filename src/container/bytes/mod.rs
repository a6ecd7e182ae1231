//! Reading and changing bytes, whatever their format.

pub(crate) mod bits;
pub(crate) mod edit;
pub(crate) mod moves;
#[cfg(feature = "metadata")]
pub(crate) mod msgpack;
pub(crate) mod record;
pub(crate) mod region;
pub(crate) mod rope;
