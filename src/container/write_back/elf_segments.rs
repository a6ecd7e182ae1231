//! What growing and shrinking an ELF host both need to know of its segments.

use std::ops::Range;

use goblin::elf::ProgramHeader;

use crate::container::elf::Elf;

pub(super) const PAGE: u64 = 4096;
/// A host gains two program headers at most, which must leave `e_phnum` below the values that ELF reserves.
pub(super) const MOST_SEGMENTS: usize = 0xfff0;

/// The bytes of a segment in the file.
pub(super) fn bytes_in(segment: &ProgramHeader) -> Range<u64> {
    segment.p_offset..segment.p_offset.saturating_add(segment.p_filesz)
}

/// Whether `segment` loads a section or zeroed memory after the file offset `end`.
pub(super) fn loads_more_after(elf: &Elf<'_>, segment: &ProgramHeader, end: u64) -> bool {
    let rest = end..bytes_in(segment).end;
    segment.p_memsz > segment.p_filesz
        || elf.sections.iter().any(|other| other.is_alloc() && rest.contains(&other.sh_offset))
}
