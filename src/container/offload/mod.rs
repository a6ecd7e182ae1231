//! Clang's offload bundles, which hold a code object for each target.

pub(crate) mod bundle;
#[cfg_attr(not(feature = "compression"), path = "no_codec.rs")]
mod codec;
pub(crate) mod compressed;
pub(crate) mod compression;
