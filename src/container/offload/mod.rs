//! Clang's offload bundles and OpenMP's images, which hold a code object for each target.

pub(crate) mod bundle;
#[cfg_attr(not(feature = "compression"), path = "no_codec.rs")]
pub(crate) mod codec;
pub(crate) mod compressed;
pub(crate) mod compression;
pub(crate) mod image;
