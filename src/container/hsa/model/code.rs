//! A code section, as the model gives it out and takes it back.

use std::ops::Range;

use crate::container::bytes::moves::Moves;

/// A section of one code object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SectionId(pub(super) usize);

#[derive(Clone, Debug)]
pub(crate) struct CodeSection {
    pub id: SectionId,
    /// A range of the outermost buffer.
    pub bytes: Range<usize>,
    /// Its `sh_addr`.
    pub address: u64,
    /// A power of two, and at least 4.
    pub alignment: usize,
    /// What each `STT_OBJECT` symbol in it covers, as offsets in the section, in order.
    pub data: Vec<Range<usize>>,
}

/// What takes the place of a code section. All offsets count from the start of the section.
#[derive(Clone, Debug, Default)]
pub(crate) struct NewCode {
    pub bytes: Vec<u8>,
    pub moves: Moves,
    /// One for each relocated field, sorted by `old`.
    pub fields: Vec<MovedField>,
}

/// Where a field that a relocation fills in has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MovedField {
    pub old: usize,
    pub new: usize,
    /// The program counter that the code adds the field to: the end of its `s_getpc_b64`. It equals
    /// `old` if there is none.
    pub old_base: usize,
    pub new_base: usize,
}
