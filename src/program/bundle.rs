//! One offload bundle of a file.

use crate::container::{Compression, Part};
use crate::position::FileOffset;

/// A clang offload bundle: the objects of one translation unit, for each of its targets.
#[derive(Clone, Copy, Debug)]
pub struct Bundle<'a> {
    part: &'a Part,
}

impl<'a> Bundle<'a> {
    pub(super) fn new(part: &'a Part) -> Self {
        Self { part }
    }

    /// Where it starts in the file.
    pub fn offset(&self) -> FileOffset {
        FileOffset(self.part.range.start as u64)
    }

    /// The bytes that it takes in the file.
    pub fn size(&self) -> u64 {
        self.part.range.len() as u64
    }

    /// The bytes that it takes once inflated, which for a plain bundle is its size.
    pub fn inflated_size(&self) -> u64 {
        match self.part.compression {
            Some(compression) => compression.inflated_size,
            None => self.size(),
        }
    }

    /// How it is compressed, with the version of its `CCOB` header.
    pub fn compression(&self) -> Option<(Compression, u16)> {
        self.part.compression.map(|header| (header.method, header.version))
    }
}
