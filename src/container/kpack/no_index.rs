//! What stands in for `index.rs` without the `metadata` feature.

use std::ops::Range;

use super::contents::{Binary, NewPacked, Reference};
use crate::container::bytes::region::Region;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

fn missing_feature() -> Error {
    let message = "kpack's tables are in MessagePack; build amdpatch with its `metadata` feature";
    Error::new(ErrorKind::Unsupported, message)
}

pub(super) fn read(_: Region<'_>, _: Region<'_>, _: &Limits) -> Result<Vec<Binary>> {
    Err(missing_feature())
}

pub(super) fn write(_: Region<'_>, _: &[Vec<NewPacked>], _: Range<usize>) -> Result<Vec<u8>> {
    Err(missing_feature())
}

pub(crate) fn read_reference(_: Region<'_>) -> Result<Reference> {
    Err(missing_feature())
}
