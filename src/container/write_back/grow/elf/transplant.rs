//! Moving the section of a linked file into a new load segment, above all the others.
//!
//! ```text
//! before  | headers | notes | head | bundles | tail | data |                   symbols |
//! after   | more headers    | head | tail | data | notes | larger bundles    | symbols |
//! ```
//!
//! The segment that held the section is split into its head and its tail, which keep their addresses.
//! A multiple of every segment's alignment is cut out between them, so each offset stays congruent to
//! its address. The new segment also takes the sections that the longer table of headers evicts.

use std::ops::Range;

use goblin::elf::program_header::{PF_R, PT_LOAD, PT_PHDR};
use goblin::elf::{ProgramHeader, SectionHeader};

use super::extents::{Holder, bytes_of, section_table};
use super::front::Front;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::rope::Rope;
use crate::container::elf::Elf;
use crate::container::elf::write::{
    E_PHNUM, E_PHOFF, E_SHOFF, ELF_HEADER_SIZE, PROGRAM_HEADER_SIZE, SH_FLAGS, SectionExtent,
    segment_table,
};
use crate::container::write_back::elf_segments::{PAGE, bytes_in};
use crate::container::write_back::grow::obstacle::Obstacle;
use crate::error::Result;

/// The bytes that the section leaves behind.
#[derive(Debug)]
struct Hole {
    old: Range<u64>,
    /// How many of them are taken out. The rest become zeros.
    removed: u64,
}

impl Hole {
    fn new(old: Range<u64>, alignment: u64) -> Self {
        Self { removed: (old.end - old.start) / alignment * alignment, old }
    }

    /// What an offset before the cut is after it.
    fn shifted(&self, offset: u64) -> u64 {
        if offset >= self.old.end { offset - self.removed } else { offset.min(self.new_end()) }
    }

    fn new_end(&self) -> u64 {
        self.old.end - self.removed
    }

    /// What is left of the segment that held the section.
    fn pieces_of(&self, whole: &ProgramHeader, has_tail: bool) -> Vec<ProgramHeader> {
        if has_tail && self.removed == 0 {
            return vec![whole.clone()];
        }
        let mut pieces = Vec::new();
        let head_size = self.old.start - whole.p_offset;
        if head_size > 0 {
            pieces.push(ProgramHeader { p_filesz: head_size, p_memsz: head_size, ..whole.clone() });
        }
        if has_tail {
            let skipped = self.old.end - whole.p_offset;
            pieces.push(ProgramHeader {
                p_offset: self.new_end(),
                p_vaddr: whole.p_vaddr + skipped,
                p_paddr: whole.p_paddr + skipped,
                p_filesz: whole.p_filesz - skipped,
                p_memsz: whole.p_memsz - skipped,
                ..whole.clone()
            });
        }
        pieces
    }
}

#[derive(Debug)]
pub(super) struct Transplant<'e, 'a> {
    elf: &'e Elf<'a>,
    segments: &'e [ProgramHeader],
    /// The index of the section.
    section: usize,
    /// The index of the segment that held it, and what takes that one's place.
    holder: usize,
    pieces: Vec<ProgramHeader>,
    hole: Hole,
    front: Front,
    /// The old offset at which the new segment goes in: the end of all that is loaded.
    loaded_end: u64,
    /// The new offsets of the new segment, and of the section in it.
    segment_offset: u64,
    section_offset: u64,
    /// The address of the new segment, and the alignment of that.
    segment_address: u64,
    alignment: u64,
}

impl<'e, 'a> Transplant<'e, 'a> {
    pub fn plan(
        elf: &'e Elf<'a>,
        segments: &'e [ProgramHeader],
        section: usize,
        holder: Holder,
    ) -> Result<Self> {
        let mut alignment = PAGE;
        let mut loaded_end = 0;
        let mut highest_address = 0;
        for segment in segments {
            loaded_end = loaded_end.max(bytes_in(segment).end);
            if segment.p_type == PT_LOAD {
                alignment = alignment.max(segment.p_align);
                highest_address = highest_address.max(segment.p_vaddr + segment.p_memsz);
            }
        }
        if !can_insert_at(elf, loaded_end) {
            return Err(Obstacle::UnknownLayout.at(elf.file.start));
        }

        let old = bytes_of(&elf.sections[section]);
        let pieces_around = |hole: &Hole| hole.pieces_of(&segments[holder.index], holder.has_tail);
        // The holder gives way to its pieces, and the new segment is added.
        let count = segments.len() + pieces_around(&Hole::new(old.clone(), alignment)).len();
        let front = Front::plan(elf, segments, count as u64, &old)?;
        // A smaller hole leaves no more pieces.
        let hole = Hole::new(old.start.max(front.end)..old.end, alignment);
        let pieces = pieces_around(&hole);

        // The evicted sections keep their offset in a page, and so their alignment.
        let mut segment_offset = hole.shifted(loaded_end).next_multiple_of(PAGE);
        if !front.evicted.is_empty() {
            segment_offset += front.evicted.start % PAGE;
        }
        let evicted_end = segment_offset + (front.evicted.end - front.evicted.start);
        Ok(Self {
            elf,
            segments,
            section,
            holder: holder.index,
            pieces,
            hole,
            front,
            loaded_end,
            segment_offset,
            section_offset: evicted_end.next_multiple_of(PAGE),
            segment_address: highest_address.next_multiple_of(alignment)
                + segment_offset % alignment,
            alignment,
        })
    }

    /// The new address of the section.
    pub fn address(&self) -> u64 {
        self.address_at(self.section_offset)
    }

    /// The address of a new offset in the new segment.
    fn address_at(&self, offset: u64) -> u64 {
        self.segment_address + (offset - self.segment_offset)
    }

    /// The new offset of an evicted byte.
    fn evicted_to(&self, old: u64) -> u64 {
        self.segment_offset + (old - self.front.evicted.start)
    }

    /// A range of the file as one of the outermost buffer.
    fn in_buffer(&self, range: Range<u64>) -> Range<usize> {
        self.elf.file.start + range.start as usize..self.elf.file.start + range.end as usize
    }

    /// Gives the section `contents`. `edits` are the others to the file, which keep their lengths.
    pub fn apply(&self, contents: &Rope, edits: &mut Edits) -> Result<()> {
        let old_address = self.front.address + self.front.evicted.start;
        let distance = self.segment_address.wrapping_sub(old_address);
        self.front.update_addresses(self.elf, self.segments, distance, edits)?;

        let inserted = self.inserted(contents, edits)?;
        self.update_sections(contents.len() as u64, inserted.len() as u64, edits);
        self.update_segments(contents.len() as u64, edits);
        let mut zeros = Rope::default();
        zeros.pad_to((self.hole.new_end() - self.hole.old.start) as usize);
        edits.splice(self.in_buffer(self.hole.old.clone()), zeros);
        edits.splice(self.in_buffer(self.loaded_end..self.loaded_end), inserted);
        Ok(())
    }

    /// The new segment, padded on both sides to make whole pages. It takes over the edits to the evicted
    /// sections.
    fn inserted(&self, contents: &Rope, edits: &mut Edits) -> Result<Rope> {
        let start = self.hole.shifted(self.loaded_end);
        let evicted = self.in_buffer(self.front.evicted.clone());
        let mut rope = Rope::default();
        rope.pad_to((self.segment_offset - start) as usize);
        rope.append(&edits.take_within(&evicted).rope(evicted)?);
        rope.pad_to((self.section_offset - start) as usize);
        rope.append(contents);
        rope.align_to(PAGE as usize);
        Ok(rope)
    }

    /// The section has `size` bytes, and `inserted` bytes go in after all that is loaded.
    fn update_sections(&self, size: u64, inserted: u64, edits: &mut Edits) {
        let unloaded_offset =
            |old: u64| self.hole.shifted(old) + if old >= self.loaded_end { inserted } else { 0 };
        for (index, section) in self.elf.sections.iter().enumerate().skip(1) {
            let &SectionHeader { sh_flags, sh_addr, sh_offset, sh_size, .. } = section;
            let mut extent = SectionExtent { sh_flags, sh_addr, sh_offset, sh_size };
            if index == self.section {
                extent.sh_offset = self.section_offset;
                extent.sh_addr = self.address();
                extent.sh_size = size;
            } else if self.front.evicts(section) {
                extent.sh_offset = self.evicted_to(sh_offset);
                extent.sh_addr = self.address_at(extent.sh_offset);
            } else if section.is_alloc() {
                extent.sh_offset = self.hole.shifted(sh_offset);
            } else {
                extent.sh_offset = unloaded_offset(sh_offset);
            }
            edits.overwrite(self.elf.section_field(index, SH_FLAGS), &extent.to_bytes());
        }
        let e_shoff = unloaded_offset(self.elf.header.e_shoff);
        edits.overwrite(self.elf.file.start + E_SHOFF, &e_shoff.to_le_bytes());
    }

    /// Writes the table right after the ELF header, even if `prune` had moved it from there.
    fn update_segments(&self, size: u64, edits: &mut Edits) {
        let mut segments = self.segments.to_vec();
        let count = (segments.len() + self.pieces.len()) as u64;
        for segment in &mut segments {
            if segment.p_type == PT_PHDR {
                put_at(segment, ELF_HEADER_SIZE, self.front.address + ELF_HEADER_SIZE);
                segment.p_filesz = count * PROGRAM_HEADER_SIZE;
                segment.p_memsz = segment.p_filesz;
            } else if segment.p_type != PT_LOAD && self.front.evicted.contains(&segment.p_offset) {
                let offset = self.evicted_to(segment.p_offset);
                put_at(segment, offset, self.address_at(offset));
            } else {
                segment.p_offset = self.hole.shifted(segment.p_offset);
            }
        }
        // Load segments must be in the order of their addresses.
        let last_load = segments.iter().rposition(|segment| segment.p_type == PT_LOAD);
        segments.insert(last_load.unwrap_or(self.holder) + 1, self.new_segment(size));
        segments.splice(self.holder..=self.holder, self.pieces.iter().cloned());

        let mut table = Rope::from(segment_table(&segments));
        table.pad_to((self.front.end - ELF_HEADER_SIZE) as usize);
        edits.splice(self.in_buffer(ELF_HEADER_SIZE..self.front.end), table);
        edits.overwrite(self.elf.file.start + E_PHOFF, &ELF_HEADER_SIZE.to_le_bytes());
        edits.overwrite(self.elf.file.start + E_PHNUM, &(count as u16).to_le_bytes());
    }

    fn new_segment(&self, section_size: u64) -> ProgramHeader {
        let size = self.section_offset + section_size - self.segment_offset;
        ProgramHeader {
            p_type: PT_LOAD,
            p_flags: PF_R,
            p_offset: self.segment_offset,
            p_vaddr: self.segment_address,
            p_paddr: self.segment_address,
            p_filesz: size,
            p_memsz: size,
            p_align: self.alignment,
        }
    }
}

fn put_at(segment: &mut ProgramHeader, offset: u64, address: u64) {
    segment.p_offset = offset;
    segment.p_vaddr = address;
    segment.p_paddr = address;
}

/// Whether bytes can go in at `offset` without parting anything, and with no loaded section after them.
fn can_insert_at(elf: &Elf<'_>, offset: u64) -> bool {
    let is_parted = |bytes: Range<u64>| bytes.start < offset && offset < bytes.end;
    let is_in_the_way = |section: &SectionHeader| {
        is_parted(bytes_of(section)) || (section.is_alloc() && bytes_of(section).end > offset)
    };
    !is_parted(section_table(elf)) && !elf.sections.iter().any(is_in_the_way)
}
