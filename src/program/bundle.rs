//! One offload bundle of a file.

use crate::container::{Compression, Part};
use crate::position::FileOffset;

/// A clang offload bundle: the objects of one translation unit, for each of its targets.
#[derive(Clone, Copy, Debug)]
pub struct Bundle<'a>(&'a Part);

impl<'a> Bundle<'a> {
    pub(super) fn new(part: &'a Part) -> Self {
        Self(part)
    }

    /// Where it starts in the file.
    pub fn offset(&self) -> FileOffset {
        FileOffset(self.0.range.start as u64)
    }

    /// The bytes that it takes in the file.
    pub fn size(&self) -> u64 {
        self.0.range.len() as u64
    }

    /// The bytes that it takes once inflated, which for a plain bundle is its size.
    pub fn inflated_size(&self) -> u64 {
        self.0.packing.map_or(self.size(), |packing| packing.inflated_size)
    }

    /// How it is compressed, with the version of its `CCOB` header.
    pub fn compression(&self) -> Option<(Compression, u16)> {
        self.0.packing.map(|packing| (packing.method, packing.version))
    }
}
