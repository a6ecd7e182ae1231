//! Writing a code object's notes back when their length may have changed.
//!
//! Other sections follow them at fixed addresses. So longer notes grow backwards, into the program
//! header of the stack, which a GPU has no use for. Where there is none, they go to the file's end.

use goblin::elf::program_header::{PT_GNU_STACK, PT_NOTE, PT_PHDR, ProgramHeader};
use goblin::elf::section_header::SHT_NOTE;

use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::elf::{self, E_PHNUM, Elf, Note, PROGRAM_HEADER_SIZE};
use crate::error::{Error, ErrorKind, Result};
use crate::position::sort_by_place;

const SH_FLAGS: usize = 8;

/// Note sections that one segment holds, such as `.note` and `.note.gnu.build-id`. They move as one.
#[derive(Debug)]
struct Group {
    segment: Option<usize>,
    /// Indexes of sections, in file order.
    sections: Vec<usize>,
}

/// Where a group of notes goes.
#[derive(Clone, Copy, Debug)]
struct Placement {
    offset: u64,
    /// `None` at the end of the file, where nothing is loaded.
    address: Option<u64>,
}

/// `new_data` gives the data of each note that changes.
pub(crate) fn rewrite(
    elf: &Elf<'_>,
    file: Region<'_>,
    new_data: impl Fn(&Note<'_>) -> Option<Vec<u8>>,
    edits: &mut Edits,
) -> Result<()> {
    let old_segments = elf.segments()?;
    let mut segments = old_segments.clone();
    let table = elf.header.e_phoff;
    let mut table_end = table + PROGRAM_HEADER_SIZE * segments.len() as u64;
    let mut has_stack_header = true;
    let mut appended = Vec::new();
    for group in groups(elf, &segments) {
        let first = &elf.sections[group.sections[0]];
        let old = extent(elf, &group)?;
        let mut contents = Vec::new();
        for &index in &group.sections {
            contents.push(rebuilt(elf.data(&elf.sections[index])?, &new_data)?);
        }
        let mut new = contents.concat();
        let size = new.len() as u64;
        let growth = size.saturating_sub(old.len() as u64);

        let room = room_before(first.sh_offset, table_end, &segments, has_stack_header);
        let placement = if growth == 0 || (growth.is_multiple_of(4) && growth <= room) {
            let offset = first.sh_offset - growth;
            if growth > 0 && offset < table_end {
                has_stack_header = false;
                table_end = offset;
            }
            Placement { offset, address: Some(first.sh_addr.saturating_sub(growth)) }
        } else {
            let offset = (file.len() + appended.len()).next_multiple_of(4);
            appended.resize(offset - file.len(), 0);
            appended.append(&mut new);
            Placement { offset: offset as u64, address: None }
        };
        new.resize(new.len().max(old.len()), 0);
        edits.replace(old.range().end - new.len()..old.range().end, &new);
        place_sections(elf, &group, &contents, placement, edits);
        if let Some(index) = group.segment
            && size != old.len() as u64
        {
            if segments[index].p_filesz != old.len() as u64 {
                let message = "a note segment holds more than its note sections, so they cannot change in length; link the object again";
                return Err(Error::new(ErrorKind::Unsupported, message).at(old.start));
            }
            place_segment(&mut segments[index], size, placement);
        }
    }
    if !has_stack_header {
        remove_stack_header(&mut segments);
    }
    if segments != old_segments {
        let mut bytes = elf::segment_table(&segments);
        bytes.resize((table_end - table) as usize, 0);
        edits.overwrite(file.start + table as usize, &bytes);
        edits.overwrite(file.start + E_PHNUM, &(segments.len() as u16).to_le_bytes());
    }
    if !appended.is_empty() {
        edits.replace(file.range().end..file.range().end, &appended);
    }
    Ok(())
}

fn groups(elf: &Elf<'_>, segments: &[ProgramHeader]) -> Vec<Group> {
    let mut notes: Vec<usize> =
        (0..elf.sections.len()).filter(|&index| elf.sections[index].sh_type == SHT_NOTE).collect();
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

/// The bytes from the start of a group's first section to the end of its last.
fn extent<'a>(elf: &Elf<'a>, group: &Group) -> Result<Region<'a>> {
    let mut range = elf.data(&elf.sections[group.sections[0]])?.range();
    for &index in &group.sections {
        range.end = range.end.max(elf.data(&elf.sections[index])?.range().end);
    }
    Ok(elf.file.at(range))
}

fn rebuilt(old: Region<'_>, new_data: impl Fn(&Note<'_>) -> Option<Vec<u8>>) -> Result<Vec<u8>> {
    let mut new = Vec::new();
    for note in elf::notes(old) {
        let note = note?;
        let data = new_data(&note).unwrap_or_else(|| note.data.bytes.into());
        let header = old.at(note.start..note.data.start).bytes;
        new.extend(
            [&header[..4], &(data.len() as u32).to_le_bytes(), &header[8..], &data].concat(),
        );
        new.resize(new.len().next_multiple_of(4), 0);
    }
    Ok(new)
}

/// The bytes that notes at `start` can take from between them and the program headers, and from the
/// stack's header.
fn room_before(
    start: u64,
    table_end: u64,
    segments: &[ProgramHeader],
    has_stack_header: bool,
) -> u64 {
    match start.checked_sub(table_end) {
        // A wider gap may hold something else.
        Some(gap) if gap < PROGRAM_HEADER_SIZE && !segments.is_empty() => {
            let can_take_header =
                has_stack_header && segments.iter().any(|segment| segment.p_type == PT_GNU_STACK);
            if can_take_header { gap + PROGRAM_HEADER_SIZE } else { gap }
        }
        _ => 0,
    }
}

fn remove_stack_header(segments: &mut Vec<ProgramHeader>) {
    segments.retain(|segment| segment.p_type != PT_GNU_STACK);
    let size = PROGRAM_HEADER_SIZE * segments.len() as u64;
    for own in segments.iter_mut().filter(|segment| segment.p_type == PT_PHDR) {
        own.p_filesz = size;
        own.p_memsz = size;
    }
}

fn place_sections(
    elf: &Elf<'_>,
    group: &Group,
    contents: &[Vec<u8>],
    placement: Placement,
    edits: &mut Edits,
) {
    if elf.header.e_shoff == 0 {
        return;
    }
    let mut distance = 0;
    for (&index, data) in group.sections.iter().zip(contents) {
        let (flags, address) = match placement.address {
            Some(address) => (elf.sections[index].sh_flags, address.wrapping_add(distance)),
            None => (0, 0),
        };
        let fields = [flags, address, placement.offset + distance, data.len() as u64];
        edits.overwrite(
            elf.section_field(index, SH_FLAGS),
            fields.map(u64::to_le_bytes).as_flattened(),
        );
        distance += data.len() as u64;
    }
}

fn place_segment(segment: &mut ProgramHeader, size: u64, placement: Placement) {
    segment.p_offset = placement.offset;
    segment.p_vaddr = placement.address.unwrap_or(0);
    segment.p_paddr = segment.p_vaddr;
    segment.p_filesz = size;
    segment.p_memsz = if placement.address.is_some() { size } else { 0 };
}
