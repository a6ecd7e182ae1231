//! The ways to compress a bundle.

use std::fmt::{self, Display};

/// How a bundle is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Method 0.
    Zlib,
    /// Method 1.
    Zstd,
}

impl Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Zlib => "zlib",
            Self::Zstd => "zstd",
        })
    }
}

impl Compression {
    /// The method that a header's number stands for.
    pub(super) fn numbered(number: u16) -> Option<Self> {
        match number {
            0 => Some(Self::Zlib),
            1 => Some(Self::Zstd),
            _ => None,
        }
    }

    pub(super) fn number(self) -> u16 {
        match self {
            Self::Zlib => 0,
            Self::Zstd => 1,
        }
    }

    /// The level to try first, and the slower ones for a bundle that does not fit.
    pub(super) fn levels(self) -> (i32, &'static [i32]) {
        match self {
            Self::Zlib => (6, &[9]),
            Self::Zstd => (3, &[6, 12, 19]),
        }
    }
}

/// The first bytes of the MD5 of a bundle's inflated data.
pub(super) type Hash = [u8; 8];
