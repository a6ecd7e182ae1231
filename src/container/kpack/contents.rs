//! What a kpack archive's index, and a host's reference to it, say.

#![cfg_attr(not(feature = "metadata"), expect(dead_code, reason = "only the index makes these"))]

use std::ops::Range;

use crate::container::bytes::rope::Rope;

/// How the objects are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Plain,
    /// Each is a zstd frame.
    Zstd,
}

/// The objects of one bundle of one host. Ranges are in the outermost buffer.
#[derive(Clone, Debug)]
pub(crate) struct Binary {
    /// Its key, such as `lib/x.so#0`.
    pub name: Range<usize>,
    pub scheme: Scheme,
    pub entries: Vec<Packed>,
}

/// One object of a [`Binary`].
#[derive(Clone, Debug)]
pub(crate) struct Packed {
    /// Its key, which is a target.
    pub id: Range<usize>,
    pub stored: Range<usize>,
    /// Its size once inflated.
    pub size: u64,
}

/// One object to write.
#[derive(Debug)]
pub(crate) struct NewPacked {
    /// The index, in its binary, of the entry that it is made from.
    pub source: usize,
    pub id: Vec<u8>,
    pub stored: Rope,
    pub size: u64,
}

/// Where a host finds its code.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    /// The keys of its binaries are this, `#` and a number.
    pub name: String,
    /// Paths from the host's folder. `@GFXARCH@` in one stands for the GPU.
    pub search_paths: Vec<String>,
}
