//! Writing a code object's notes back when their length may have changed.
//!
//! Other sections follow them at fixed addresses, and none of those moves. So longer notes grow
//! backwards, into the program header of the stack, which a GPU has no use for. Where there is none,
//! they go to the file's end, and their old place is zeroed.
//!
//! ```text
//! before   | program headers | stack's header | notes | code ...
//! after    | program headers |       longer notes     | code ...
//! ```

use goblin::elf::program_header::{PT_GNU_STACK, PT_NOTE, PT_PHDR, ProgramHeader};
use goblin::elf::section_header::SHT_NOTE;

use super::real_target;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::elf::write::{
    E_PHNUM, PROGRAM_HEADER_SIZE, SH_FLAGS, SectionExtent, segment_table,
};
use crate::container::elf::{self, Elf, Note};
use crate::error::{Error, ErrorKind, Result};
use crate::position::sort_by_place;
use crate::target::Target;

const NOTE_ALIGNMENT: u64 = 4;

/// Gives the data of each note that changes.
type NewData<'f> = &'f dyn Fn(&Note<'_>) -> Option<Vec<u8>>;

/// The note of the real GPU is removed. With a `real` target, a new one comes after the first section's notes.
pub(super) fn rewrite(
    elf: &Elf<'_>,
    new_data: NewData<'_>,
    real: Option<Target>,
    edits: &mut Edits,
) -> Result<()> {
    let old_segments = elf.segments()?;
    let mut writer = Writer {
        elf,
        edits,
        segments: old_segments.clone(),
        table_end: elf.header.e_phoff + PROGRAM_HEADER_SIZE * old_segments.len() as u64,
        took_stack_header: false,
        added_note: real.map(real_target::to_bytes),
        appended: Vec::new(),
    };
    for group in groups(elf, &old_segments) {
        writer.rewrite_group(&group, new_data)?;
    }
    if writer.added_note.is_some() {
        let message = "this object has no notes, so it cannot record its real GPU; give it the real GPU's label instead";
        return Err(Error::new(ErrorKind::Refused, message).at(elf.file.start));
    }
    writer.finish(&old_segments);
    Ok(())
}

/// Note sections that one segment holds, such as `.note` and `.note.gnu.build-id`. They move as one.
#[derive(Debug)]
struct Group {
    segment: Option<usize>,
    /// Indexes of sections, in file order. There is at least one.
    sections: Vec<usize>,
}

impl Group {
    /// The bytes from the start of its first section to the end of its last.
    fn extent<'a>(&self, elf: &Elf<'a>) -> Result<Region<'a>> {
        let mut range = elf.data(&elf.sections[self.sections[0]])?.range();
        for &index in &self.sections {
            range.end = range.end.max(elf.data(&elf.sections[index])?.end());
        }
        Ok(elf.file.at(range))
    }
}

fn groups(elf: &Elf<'_>, segments: &[ProgramHeader]) -> Vec<Group> {
    let mut notes: Vec<usize> = (0..elf.sections.len()).collect();
    notes.retain(|&index| elf.sections[index].sh_type == SHT_NOTE);
    sort_by_place(&mut notes, |&index| elf.sections[index].sh_offset as usize);
    let mut groups: Vec<Group> = Vec::new();
    for index in notes {
        let offset = elf.sections[index].sh_offset as usize;
        let segment = segments.iter().position(|segment| {
            segment.p_type == PT_NOTE && segment.file_range().contains(&offset)
        });
        match groups.last_mut() {
            Some(last) if segment.is_some() && last.segment == segment => last.sections.push(index),
            _ => groups.push(Group { segment, sections: vec![index] }),
        }
    }
    groups
}

fn rebuild_section(old: Region<'_>, new_data: NewData<'_>) -> Result<Vec<u8>> {
    let mut new = Vec::new();
    for note in elf::notes_in(old) {
        let note = note?;
        if real_target::is_it(&note) {
            continue;
        }
        let data = new_data(&note);
        note.append_with_data(data.as_deref().unwrap_or(note.data.bytes), &mut new);
    }
    Ok(new)
}

/// Where a group of notes goes.
#[derive(Clone, Copy, Debug)]
struct Placement {
    offset: u64,
    /// `None` at the end of the file, where nothing is loaded.
    address: Option<u64>,
}

#[derive(Debug)]
struct Writer<'w, 'a> {
    elf: &'w Elf<'a>,
    edits: &'w mut Edits,
    /// The program headers as they will be, but still with the stack's.
    segments: Vec<ProgramHeader>,
    /// The offset up to which the program headers may reach.
    table_end: u64,
    took_stack_header: bool,
    /// A whole note that has yet to get a place.
    added_note: Option<Vec<u8>>,
    /// What goes after the end of the file.
    appended: Vec<u8>,
}

impl Writer<'_, '_> {
    fn rewrite_group(&mut self, group: &Group, new_data: NewData<'_>) -> Result<()> {
        let elf = self.elf;
        let old = group.extent(elf)?;
        let mut contents = Vec::new();
        for &index in &group.sections {
            let mut notes = rebuild_section(elf.data(&elf.sections[index])?, new_data)?;
            notes.extend(self.added_note.take().unwrap_or_default());
            contents.push(notes);
        }
        let new = contents.concat();
        let old_size = old.len() as u64;
        let new_size = new.len() as u64;
        let placement = self.store(group, old, new);
        self.place_sections(group, &contents, placement);

        if let Some(index) = group.segment
            && new_size != old_size
        {
            if self.segments[index].p_filesz != old_size {
                let message = "a note segment holds more than its note sections, so they cannot change in length; link the object again";
                return Err(Error::new(ErrorKind::Unsupported, message).at(old.start));
            }
            place_segment(&mut self.segments[index], new_size, placement);
        }
        Ok(())
    }

    /// Finds room for the new bytes of a group, and writes them there.
    fn store(&mut self, group: &Group, old: Region<'_>, mut new: Vec<u8>) -> Placement {
        let first = &self.elf.sections[group.sections[0]];
        let growth = new.len().saturating_sub(old.len()) as u64;
        if !growth.is_multiple_of(NOTE_ALIGNMENT) || growth > self.room_before(first.sh_offset) {
            self.edits.replace(old.range(), &vec![0; old.len()]);
            return self.append(&new);
        }
        let offset = first.sh_offset - growth;
        if growth > 0 && offset < self.table_end {
            self.took_stack_header = true;
            self.table_end = offset;
        }
        // Shorter notes keep their start, and zeros follow them. Longer ones keep their end.
        new.resize(new.len().max(old.len()), 0);
        self.edits.overwrite(old.end() - new.len(), &new);
        Placement { offset, address: Some(first.sh_addr.saturating_sub(growth)) }
    }

    fn append(&mut self, notes: &[u8]) -> Placement {
        let file_size = self.elf.file.len();
        let offset = (file_size + self.appended.len()).next_multiple_of(NOTE_ALIGNMENT as usize);
        self.appended.resize(offset - file_size, 0);
        self.appended.extend_from_slice(notes);
        Placement { offset: offset as u64, address: None }
    }

    /// The bytes that notes at `start` can take from between them and the program headers, and from the
    /// stack's header.
    fn room_before(&self, start: u64) -> u64 {
        let Some(gap) = start.checked_sub(self.table_end) else { return 0 };
        // A wider gap may hold something else.
        if gap >= PROGRAM_HEADER_SIZE || self.segments.is_empty() {
            return 0;
        }
        let has_stack_header = self.segments.iter().any(|segment| segment.p_type == PT_GNU_STACK);
        if has_stack_header && !self.took_stack_header { gap + PROGRAM_HEADER_SIZE } else { gap }
    }

    fn place_sections(&mut self, group: &Group, contents: &[Vec<u8>], placement: Placement) {
        // Sections that stand in for segments have no headers in the file.
        if self.elf.header.e_shoff == 0 {
            return;
        }
        let mut distance = 0;
        for (&index, data) in group.sections.iter().zip(contents) {
            let mut extent = SectionExtent {
                sh_flags: 0,
                sh_addr: 0,
                sh_offset: placement.offset + distance,
                sh_size: data.len() as u64,
            };
            if let Some(address) = placement.address {
                extent.sh_flags = self.elf.sections[index].sh_flags;
                extent.sh_addr = address.wrapping_add(distance);
            }
            self.edits.overwrite(self.elf.section_field(index, SH_FLAGS), &extent.to_bytes());
            distance += extent.sh_size;
        }
    }

    /// Writes the program headers if they changed, and what goes after the end of the file.
    fn finish(mut self, old_segments: &[ProgramHeader]) {
        let file = self.elf.file;
        if self.took_stack_header {
            remove_stack_header(&mut self.segments);
        }
        if self.segments != old_segments {
            let table_start = self.elf.header.e_phoff;
            let mut table = segment_table(&self.segments);
            table.resize((self.table_end - table_start) as usize, 0);
            self.edits.overwrite(file.start + table_start as usize, &table);
            self.edits.overwrite(file.start + E_PHNUM, &(self.segments.len() as u16).to_le_bytes());
        }
        if !self.appended.is_empty() {
            self.edits.replace(file.end()..file.end(), &self.appended);
        }
    }
}

fn remove_stack_header(segments: &mut Vec<ProgramHeader>) {
    segments.retain(|segment| segment.p_type != PT_GNU_STACK);
    let table_size = PROGRAM_HEADER_SIZE * segments.len() as u64;
    for segment in segments {
        if segment.p_type == PT_PHDR {
            segment.p_filesz = table_size;
            segment.p_memsz = table_size;
        }
    }
}

fn place_segment(segment: &mut ProgramHeader, size: u64, placement: Placement) {
    segment.p_offset = placement.offset;
    segment.p_vaddr = placement.address.unwrap_or(0);
    segment.p_paddr = segment.p_vaddr;
    segment.p_filesz = size;
    segment.p_memsz = if placement.address.is_some() { size } else { 0 };
}
