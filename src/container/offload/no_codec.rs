//! What stands in for `codec.rs` without the `compression` feature.

use super::compression::{Compression, Hash};
use crate::error::{Error, ErrorKind, Result};

fn missing_feature() -> Error {
    let message = "this code is compressed; build amdpatch with its `compression` feature";
    Error::new(ErrorKind::Unsupported, message)
}

pub(super) fn measure(_: Compression, _: &[u8], _: u64) -> Result<usize> {
    Err(missing_feature())
}

pub(crate) fn inflate(_: Compression, _: &[u8], _: u64, _: &mut Vec<u8>) -> Result<()> {
    Err(missing_feature())
}

pub(crate) fn deflate(_: Compression, _: &[u8], _: i32) -> Result<Vec<u8>> {
    Err(missing_feature())
}

/// This is never reached, since nothing can be inflated.
pub(super) fn hashes(_: &[u8], _: &[u8]) -> [Hash; 2] {
    [Hash::default(); 2]
}
