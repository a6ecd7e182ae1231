//! Making room for more program headers at the start of the file.
//!
//! GNU strip, patchelf and Linux before 5.18 all expect that table right after the ELF header. So the
//! sections that follow it there are evicted. A linker puts the loader's own tables first, and only
//! program headers and dynamic entries lead to those.

use std::mem::offset_of;
use std::ops::Range;

use goblin::elf::dynamic::{
    DT_GNU_HASH, DT_HASH, DT_NULL, DT_STRTAB, DT_SYMTAB, DT_VERDEF, DT_VERNEED, DT_VERSYM,
};
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD, PT_PHDR};
use goblin::elf::section_header::{
    SHT_DYNSYM, SHT_GNU_HASH, SHT_GNU_VERDEF, SHT_GNU_VERNEED, SHT_GNU_VERSYM, SHT_HASH, SHT_NOTE,
    SHT_STRTAB,
};
use goblin::elf::{ProgramHeader, SectionHeader};

use super::extents::{bytes_of, overlap, section_table};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::elf::write::{ELF_HEADER_SIZE, PROGRAM_HEADER_SIZE};
use crate::container::elf::{DynamicEntry, Elf};
use crate::container::write_back::elf_segments::bytes_in;
use crate::container::write_back::grow::obstacle::Obstacle;
use crate::error::Result;
use crate::text::Text;

/// The dynamic entries that hold the address of a table that may be evicted.
const TABLE_TAGS: [u64; 7] =
    [DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM, DT_VERDEF, DT_VERNEED];

/// The start of the file, up to the first section that stays.
#[derive(Debug)]
pub(super) struct Front {
    /// The address at which the ELF header is loaded.
    pub address: u64,
    /// The bytes of the sections that leave. They keep their distances. It may be empty.
    pub evicted: Range<u64>,
    /// Where the bytes end that the table may use.
    pub end: u64,
}

impl Front {
    /// Makes room for `count` program headers. They may take the start of `vacated`, the bytes of the
    /// section that moves anyway. lld puts OpenMP's images that far to the front.
    pub fn plan(
        elf: &Elf<'_>,
        segments: &[ProgramHeader],
        count: u64,
        vacated: &Range<u64>,
    ) -> Result<Self> {
        // patchelf adds a program header, and one for each note. It looks for the sections in their way
        // in the order of the section table, where it would now miss them. So it gets room too.
        let notes = elf.sections.iter().filter(|section| section.sh_type == SHT_NOTE).count();
        let roomy = Self::clear(elf, segments, count + notes as u64 + 2, vacated);
        roomy.or_else(|_| Self::clear(elf, segments, count, vacated))
    }

    fn clear(
        elf: &Elf<'_>,
        segments: &[ProgramHeader],
        count: u64,
        vacated: &Range<u64>,
    ) -> Result<Self> {
        let mut sections: Vec<_> = elf.sections.iter().collect();
        sections.retain(|section| !bytes_of(section).is_empty());
        sections.sort_by_key(|section| section.sh_offset);

        let mut end = ELF_HEADER_SIZE + count * PROGRAM_HEADER_SIZE;
        let mut start = None;
        for section in sections {
            if section.sh_offset >= end || (bytes_of(section) == *vacated && end < vacated.end) {
                break;
            }
            let name = elf.name(section)?;
            if !is_movable(section, name) {
                let obstacle = Obstacle::PinnedSection(Text::new(name).to_string());
                return Err(obstacle.at(elf.file.start + section.sh_offset as usize));
            }
            start.get_or_insert(section.sh_offset);
            end = end.max(end_with_segments(bytes_of(section), segments));
        }

        let evicted_end = end.min(vacated.start);
        let evicted = start.unwrap_or(evicted_end)..evicted_end;
        let first = segments.iter().find(|segment| segment.p_type == PT_LOAD);
        match first {
            Some(first)
                if first.p_offset == 0
                    && end <= first.p_filesz
                    && evicted.start >= ELF_HEADER_SIZE
                    && !overlap(&(0..end), &section_table(elf)) =>
            {
                Ok(Self { address: first.p_vaddr, evicted, end })
            }
            _ => Err(Obstacle::UnknownLayout.at(elf.file.start)),
        }
    }

    pub fn evicts(&self, section: &SectionHeader) -> bool {
        section.is_alloc() && self.evicted.contains(&section.sh_offset)
    }

    /// Adds `distance` to each dynamic entry and symbol that has the address of an evicted section.
    pub fn update_addresses(
        &self,
        elf: &Elf<'_>,
        segments: &[ProgramHeader],
        distance: u64,
        edits: &mut Edits,
    ) -> Result<()> {
        if let Some(dynamic) = segments.iter().find(|segment| segment.p_type == PT_DYNAMIC) {
            let entries =
                elf.file.part(dynamic.p_offset, dynamic.p_filesz, "the dynamic segment")?;
            for (start, DynamicEntry { d_tag, d_val }) in entries.table() {
                if d_tag == DT_NULL {
                    break;
                }
                let offset = d_val.wrapping_sub(self.address);
                if TABLE_TAGS.contains(&d_tag) && self.evicted.contains(&offset) {
                    let field = start + offset_of!(DynamicEntry, d_val);
                    edits.overwrite(field, &d_val.wrapping_add(distance).to_le_bytes());
                }
            }
        }
        for (start, mut symbol) in elf.symbol_records()? {
            // Linkers put `__ehdr_start` and its like into the first section, at an address before it.
            if let Some(section) = elf.sections.get(usize::from(symbol.st_shndx))
                && self.evicts(section)
                && symbol.st_value >= section.sh_addr
            {
                symbol.st_value = symbol.st_value.wrapping_add(distance);
                edits.overwrite(start, &symbol.to_bytes());
            }
        }
        Ok(())
    }
}

fn is_movable(section: &SectionHeader, name: &[u8]) -> bool {
    if !section.is_alloc() || section.is_writable() {
        return false;
    }
    match section.sh_type {
        SHT_HASH | SHT_GNU_HASH | SHT_DYNSYM | SHT_STRTAB => true,
        SHT_GNU_VERSYM | SHT_GNU_VERDEF | SHT_GNU_VERNEED => true,
        // Another note may be a program's own data, which its code finds by address.
        SHT_NOTE => {
            name.starts_with(b".note.gnu.") || matches!(name, b".note.ABI-tag" | b".note.package")
        }
        _ => name == b".interp",
    }
}

/// Where a section's `bytes` end, or a segment such as PT_NOTE that has them and so must go whole.
fn end_with_segments(bytes: Range<u64>, segments: &[ProgramHeader]) -> u64 {
    let mut end = bytes.end;
    for segment in segments {
        if !matches!(segment.p_type, PT_LOAD | PT_PHDR) && overlap(&bytes_in(segment), &bytes) {
            end = end.max(bytes_in(segment).end);
        }
    }
    end
}
