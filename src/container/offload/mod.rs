//! Clang's offload bundles, which hold a code object for each target.

pub(crate) mod bundle;
pub(crate) mod compressed;
