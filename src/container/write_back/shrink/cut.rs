//! Taking the unused end of a section out of an ELF64 file, while every address stays as it is.
//!
//! The load segment that holds the section is split. Its head ends with the section's new contents, and
//! its tail has what followed the section. A tail needs one more program header, so their table moves
//! into the freed space.
//!
//! ```text
//! before     | ... section                                | later sections |
//! library    | ... section |                      | table | later sections |
//! program    | ... section | table |                      | later sections |
//! ```
//!
//! This assumes that the section lies wholly in one load segment or in none, and plans no cut otherwise.
//! It removes a multiple of every later alignment, so each offset stays congruent to its address. All
//! offsets here count from the start of the ELF file.

use goblin::elf::header::ET_EXEC;
use goblin::elf::program_header::{PT_INTERP, PT_LOAD, PT_PHDR};
use goblin::elf::{ProgramHeader, SectionHeader};

use crate::container::bytes::edit::Edits;
use crate::container::bytes::rope::Rope;
use crate::container::elf::Elf;
use crate::container::elf::write::{
    E_PHNUM, E_PHOFF, E_SHOFF, PROGRAM_HEADER_SIZE, SH_OFFSET, segment_table,
};
use crate::container::write_back::elf_segments::{MOST_SEGMENTS, PAGE, bytes_in, loads_more_after};
use crate::error::Result;

/// The alignment of the tables of headers.
pub(crate) const TABLE_ALIGNMENT: u64 = 8;

/// The load segment that holds the section.
#[derive(Clone, Copy, Debug)]
struct Holder {
    index: usize,
    /// Whether it loads anything after the section.
    has_tail: bool,
}

/// The new place of the program headers, just after the section's new contents.
#[derive(Clone, Copy, Debug)]
struct NewTable {
    offset: u64,
    size: u64,
    /// Whether it is loaded at the start of the tail, and not at the end of the head.
    opens_tail: bool,
}

#[derive(Debug)]
pub(super) struct Cut<'e, 'a> {
    elf: &'e Elf<'a>,
    segments: Vec<ProgramHeader>,
    holder: Option<Holder>,
    /// The start and the end of the old bytes that are replaced.
    start: u64,
    old_end: u64,
    /// The end of the section's new contents.
    new_end: u64,
    /// `None` if the table stays where it is.
    table: Option<NewTable>,
    /// The bytes that are taken out.
    removed: u64,
}

impl<'e, 'a> Cut<'e, 'a> {
    /// The cut that leaves `new_size` bytes of `section`, or `None` if nothing can be taken out.
    pub fn plan(elf: &'e Elf<'a>, section: &SectionHeader, new_size: u64) -> Result<Option<Self>> {
        let start = section.sh_offset;
        let section_end = start + section.sh_size;
        let mut cut = Self {
            elf,
            segments: elf.segments()?,
            holder: None,
            start,
            old_end: section_end,
            new_end: start + new_size,
            table: None,
            removed: 0,
        };
        match cut.segments_over(section_end)[..] {
            [] => {}
            [index] if cut.can_split(index, section_end) => {
                let has_tail = loads_more_after(elf, &cut.segments[index], section_end);
                cut.holder = Some(Holder { index, has_tail });
                // With no section after ours, the segment may still end with a table from an earlier cut.
                if !has_tail {
                    cut.old_end = bytes_in(&cut.segments[index]).end;
                }
            }
            _ => return Ok(None),
        }
        cut.table = cut.place_table(section_end);
        let alignment = cut.later_alignment(section_end);
        cut.removed = cut.old_end.saturating_sub(cut.used_end()) / alignment * alignment;
        Ok(if cut.removed == 0 { None } else { Some(cut) })
    }

    /// The indexes of the segments that have any byte of the section.
    fn segments_over(&self, section_end: u64) -> Vec<usize> {
        let mut indexes = Vec::new();
        for (index, segment) in self.segments.iter().enumerate() {
            if segment.p_offset < section_end && self.start < bytes_in(segment).end {
                indexes.push(index);
            }
        }
        indexes
    }

    fn can_split(&self, index: usize, section_end: u64) -> bool {
        let segment = &self.segments[index];
        segment.p_type == PT_LOAD
            && segment.p_offset <= self.start
            && (section_end..=self.elf.file.len() as u64).contains(&bytes_in(segment).end)
            && segment.p_memsz >= segment.p_filesz
            && self.segments.len() < MOST_SEGMENTS
    }

    /// The table moves if it gets longer, or if it lies in the bytes that are replaced.
    fn place_table(&self, section_end: u64) -> Option<NewTable> {
        let has_tail = self.holder.is_some_and(|holder| holder.has_tail);
        if !has_tail && !(section_end..self.old_end).contains(&self.elf.header.e_phoff) {
            return None;
        }
        // GNU strip keeps a table only at the start of a segment. But Linux before 5.18 finds a
        // program's table only if it is as far from the start in memory as in the file.
        let is_program = self.elf.header.e_type == ET_EXEC
            || self.segments.iter().any(|segment| segment.p_type == PT_INTERP);
        Some(NewTable {
            offset: self.new_end.next_multiple_of(TABLE_ALIGNMENT),
            size: PROGRAM_HEADER_SIZE * (self.segments.len() as u64 + u64::from(has_tail)),
            opens_tail: has_tail && !is_program,
        })
    }

    /// The largest alignment of anything that will move.
    fn later_alignment(&self, section_end: u64) -> u64 {
        let mut alignment = if self.holder.is_some() { PAGE } else { TABLE_ALIGNMENT };
        for segment in &self.segments {
            if bytes_in(segment).end > self.old_end {
                alignment = alignment.max(segment.p_align);
            }
        }
        for section in &self.elf.sections {
            if section.sh_offset >= section_end {
                alignment = alignment.max(section.sh_addralign);
            }
        }
        alignment
    }

    /// The end of the section's new contents, and of the table if that moves.
    fn used_end(&self) -> u64 {
        match self.table {
            Some(table) => table.offset + table.size,
            None => self.new_end,
        }
    }

    fn head_end(&self) -> u64 {
        match self.table {
            Some(table) if table.opens_tail => table.offset,
            _ => self.used_end(),
        }
    }

    /// The offset before the cut from which on everything moves up.
    fn tail_start(&self) -> u64 {
        match self.table {
            Some(table) if table.opens_tail => table.offset + self.removed,
            _ => self.old_end,
        }
    }

    /// What an offset before the cut is after it.
    fn shifted(&self, offset: u64) -> u64 {
        if offset >= self.tail_start() { offset - self.removed } else { offset }
    }

    /// Replaces the section's data with `contents`, and moves what follows it up in the file.
    pub fn apply(&self, mut contents: Rope, edits: &mut Edits) {
        let elf = self.elf;
        let base = elf.file.start;
        let segments = self.new_segments();
        let headers = segment_table(&segments);
        let mut e_phoff = self.shifted(elf.header.e_phoff);
        if let Some(table) = self.table {
            e_phoff = table.offset;
            contents.pad_to((table.offset - self.start) as usize);
            contents.push(&headers);
        } else if !headers.is_empty() {
            edits.overwrite(base + elf.header.e_phoff as usize, &headers);
        }
        contents.pad_to((self.old_end - self.removed - self.start) as usize);
        edits.splice(base + self.start as usize..base + self.old_end as usize, contents);

        edits.overwrite(base + E_PHOFF, &e_phoff.to_le_bytes());
        edits.overwrite(base + E_PHNUM, &(segments.len() as u16).to_le_bytes());
        edits.overwrite(base + E_SHOFF, &self.shifted(elf.header.e_shoff).to_le_bytes());
        for (index, section) in elf.sections.iter().enumerate() {
            if section.sh_offset >= self.tail_start() {
                let sh_offset = self.shifted(section.sh_offset);
                edits.overwrite(elf.section_field(index, SH_OFFSET), &sh_offset.to_le_bytes());
            }
        }
    }

    fn new_segments(&self) -> Vec<ProgramHeader> {
        let mut segments = self.segments.clone();
        for segment in &mut segments {
            segment.p_offset = self.shifted(segment.p_offset);
        }
        let Some(holder) = self.holder else { return segments };

        let whole = &self.segments[holder.index];
        segments[holder.index] = self.piece_of(whole, whole.p_offset, self.head_end());
        if holder.has_tail {
            let mut tail = self.piece_of(whole, self.tail_start(), bytes_in(whole).end);
            // The tail keeps the zeroed memory that follows the segment's bytes.
            tail.p_memsz += whole.p_memsz - whole.p_filesz;
            segments.insert(holder.index + 1, tail);
        }
        if let Some(table) = self.table
            && let Some(own) = segments.iter_mut().find(|segment| segment.p_type == PT_PHDR)
        {
            let start = if table.opens_tail { self.tail_start() } else { table.offset };
            let piece = self.piece_of(whole, start, start + table.size);
            *own = ProgramHeader {
                p_type: PT_PHDR,
                p_flags: own.p_flags,
                p_align: own.p_align,
                ..piece
            };
        }
        segments
    }

    /// A segment that loads a part of `whole` at its old address. `start` and `end` are offsets before
    /// the cut.
    fn piece_of(&self, whole: &ProgramHeader, start: u64, end: u64) -> ProgramHeader {
        let skipped = start - whole.p_offset;
        ProgramHeader {
            p_offset: self.shifted(start),
            p_vaddr: whole.p_vaddr.wrapping_add(skipped),
            p_paddr: whole.p_paddr.wrapping_add(skipped),
            p_filesz: end - start,
            p_memsz: end - start,
            ..whole.clone()
        }
    }
}
