//! The two encodings, and what they have in common.

use crate::error::Error;
use crate::target::{Family, Gpu};

/// Code is made of 64-bit words, and its addresses count them.
pub(super) const WORD_BYTES: usize = 8;

/// Which of the two encodings a GPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Evergreen,
    Cayman,
}

impl Dialect {
    pub fn of(gpu: Gpu) -> Option<Self> {
        match gpu.family()? {
            Family::Evergreen => Some(Self::Evergreen),
            Family::Cayman => Some(Self::Cayman),
            _ => None,
        }
    }
}

/// The error for code that cannot be read as the dialect, at the word with this index.
#[cold]
pub(super) fn damaged(index: usize, what: &str) -> Error {
    Error::malformed(index * WORD_BYTES, format!("{what}; the code is damaged, or for another GPU"))
}
