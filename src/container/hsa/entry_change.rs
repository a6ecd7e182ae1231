//! What the metadata must say of a kernel that gets another descriptor.

use std::collections::HashMap;

/// A key of a kernel's entry that repeats a setting of its descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKey {
    VgprCount,
    AgprCount,
    SgprCount,
    LdsBytes,
    ScratchBytes,
    DynamicStack,
    WgpMode,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "metadata"), expect(dead_code, reason = "only the note reads them"))]
pub(crate) enum EntryChange {
    Values(Vec<(EntryKey, u32)>),
    /// The MessagePack of a whole entry.
    Whole(Vec<u8>),
}

/// What a note says, in a form that can be compared with another's or put into it.
#[derive(Debug, Default)]
pub(crate) struct Entries {
    /// The MessagePack of each kernel's entry, by the kernel's name.
    pub kernels: HashMap<Vec<u8>, Vec<u8>>,
    /// The formats of `printf`, each of which starts with the number that code knows it by.
    pub formats: Vec<Vec<u8>>,
}

#[cfg(not(feature = "metadata"))]
impl Entries {
    pub fn read(_buffer: &[u8], _notes: &[std::ops::Range<usize>]) -> crate::error::Result<Self> {
        let message =
            "a kernel must be moved with its metadata; build amdpatch with the `metadata` feature";
        Err(crate::error::Error::new(crate::error::ErrorKind::Unsupported, message))
    }
}
