//! Where the section of the bundles lies among the other things in the file.
//!
//! The checks here are what the rest of the folder relies on: every section and segment lies in the
//! file, no sum of addresses overflows, and nothing else shares the section's bytes.

use std::ops::Range;

use goblin::elf::program_header::PT_LOAD;
use goblin::elf::section_header::{SHT_NOBITS, SHT_NULL};
use goblin::elf::{ProgramHeader, SectionHeader};

use crate::container::elf::Elf;
use crate::container::elf::write::{ELF_HEADER_SIZE, PROGRAM_HEADER_SIZE, SECTION_HEADER_SIZE};
use crate::container::write_back::elf_segments::{MOST_SEGMENTS, bytes_in, loads_more_after};
use crate::container::write_back::grow::obstacle::Obstacle;
use crate::error::Result;

/// No CPU has a larger address space than this.
const ADDRESS_SPACE: u64 = 1 << 57;

/// The load segment that holds the section.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holder {
    pub index: usize,
    /// Whether it loads anything after the section.
    pub has_tail: bool,
    /// Whether nothing at all is loaded after the section, as in a file that has grown before.
    pub can_lengthen: bool,
}

/// The bytes of a section in the file.
pub(super) fn bytes_of(section: &SectionHeader) -> Range<u64> {
    if matches!(section.sh_type, SHT_NULL | SHT_NOBITS) {
        return 0..0;
    }
    section.sh_offset..section.sh_offset.saturating_add(section.sh_size)
}

pub(super) fn section_table(elf: &Elf<'_>) -> Range<u64> {
    elf.header.e_shoff..elf.header.e_shoff + SECTION_HEADER_SIZE * elf.sections.len() as u64
}

pub(super) fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

/// The holder of the section at `index`. An object file has none.
pub(super) fn holder_of(
    elf: &Elf<'_>,
    segments: &[ProgramHeader],
    index: usize,
) -> Result<Option<Holder>> {
    let unknown = || Obstacle::UnknownLayout.at(elf.file.start);
    let section = &elf.sections[index];
    if bytes_of(section).is_empty()
        || !is_sound(elf, segments)
        || shares_bytes(elf, segments, index)
    {
        return Err(unknown());
    }
    if elf.is_unlinked() && segments.is_empty() {
        return Ok(None);
    }
    let mut over = Vec::new();
    for (index, segment) in segments.iter().enumerate() {
        if overlap(&bytes_in(segment), &bytes_of(section)) {
            over.push(index);
        }
    }
    match over[..] {
        [index] if !elf.is_unlinked() && loads(&segments[index], section) => {
            let has_tail = loads_more_after(elf, &segments[index], bytes_of(section).end);
            let can_lengthen = !has_tail && is_last(segments, &segments[index], section);
            Ok(Some(Holder { index, has_tail, can_lengthen }))
        }
        _ => Err(unknown()),
    }
}

fn is_sound(elf: &Elf<'_>, segments: &[ProgramHeader]) -> bool {
    let size = elf.file.len() as u64;
    let is_sound_segment = |segment: &ProgramHeader| {
        let numbers = [segment.p_vaddr, segment.p_paddr, segment.p_memsz, segment.p_align];
        let is_aligned = segment.p_align == 0 || segment.p_align.is_power_of_two();
        bytes_in(segment).end <= size
            && numbers.iter().all(|&number| number < ADDRESS_SPACE)
            && (segment.p_type != PT_LOAD || (is_aligned && segment.p_filesz <= segment.p_memsz))
    };
    let is_sound_section = |section: &SectionHeader| {
        bytes_of(section).end <= size && section.sh_offset < ADDRESS_SPACE
    };
    segments.len() < MOST_SEGMENTS
        && segments.iter().all(is_sound_segment)
        && elf.sections.iter().all(is_sound_section)
}

/// Whether a table of headers, or another section, has any byte of the section at `index`.
fn shares_bytes(elf: &Elf<'_>, segments: &[ProgramHeader], index: usize) -> bool {
    let own = bytes_of(&elf.sections[index]);
    let e_phoff = elf.header.e_phoff;
    let segment_table =
        e_phoff..e_phoff.saturating_add(PROGRAM_HEADER_SIZE * segments.len() as u64);
    let tables = [0..ELF_HEADER_SIZE, segment_table, section_table(elf)];
    let sections_over = elf.sections.iter().filter(|other| overlap(&bytes_of(other), &own));
    sections_over.count() > 1 || tables.iter().any(|table| overlap(table, &own))
}

/// Whether the segment puts the whole section at its address.
fn loads(segment: &ProgramHeader, section: &SectionHeader) -> bool {
    segment.p_type == PT_LOAD
        && section.is_alloc()
        && segment.p_offset <= section.sh_offset
        && bytes_of(section).end <= bytes_in(segment).end
        && section.sh_addr == segment.p_vaddr + (section.sh_offset - segment.p_offset)
}

/// Whether the section ends its holder, and no segment lies beyond that in memory or in the file.
fn is_last(segments: &[ProgramHeader], holder: &ProgramHeader, section: &SectionHeader) -> bool {
    segments.iter().all(|other| {
        bytes_in(other).end <= bytes_of(section).end
            && other.p_vaddr + other.p_memsz <= holder.p_vaddr + holder.p_memsz
    })
}
