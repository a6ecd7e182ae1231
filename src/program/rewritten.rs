//! A changed file that has not been written yet.

use std::fmt::{self, Debug};
use std::io::Write;

use crate::container::{Edits, Rope};
use crate::error::{Error, Result};

/// A changed file. It borrows what stays of the input, so it is small even if the file is not.
pub struct Rewritten<'a> {
    pub(super) input: &'a [u8],
    pub(super) edits: Edits,
    /// By how many bytes the bundles got smaller.
    pub(crate) freed: usize,
}

impl Rewritten<'_> {
    /// Whether it is the input, byte for byte.
    pub fn is_unchanged(&self) -> bool {
        self.edits.is_empty()
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.edits.length_after(self.input.len()) as u64
    }

    /// Writes the whole file.
    pub fn write_to(&self, mut output: impl Write) -> Result<()> {
        self.rope()?
            .write(self.input, &mut output)
            .map_err(|error| Error::io("cannot write the output", error))
    }

    /// Its first `count` bytes, or all of them if it is shorter.
    pub(crate) fn start(&self, count: usize) -> Result<Vec<u8>> {
        Ok(self.rope()?.slices(self.input).flatten().copied().take(count).collect())
    }

    fn rope(&self) -> Result<Rope> {
        self.edits.rope(0..self.input.len())
    }

    pub(crate) fn into_edits(self) -> Edits {
        self.edits
    }
}

impl Debug for Rewritten<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewritten").field("size", &self.size()).finish_non_exhaustive()
    }
}
