//! Writing a code object's notes back when their length may have changed.
//!
//! Other sections follow them at fixed addresses. So longer notes grow backwards, into the program
//! header of the stack, which a GPU has no use for. Where there is none, they go to the file's end.

use goblin::elf::program_header::{PT_GNU_STACK, PT_NOTE, PT_PHDR, ProgramHeader};
use goblin::elf::section_header::{SHT_NOTE, SectionHeader};

use super::edit::Edits;
use super::elf::{self, E_PHNUM, Elf, Note, PROGRAM_HEADER_SIZE};
use super::region::Region;
use crate::error::{Error, ErrorKind, Result};

const SH_FLAGS: usize = 8;

/// `new_data` gives the data of each note that changes.
pub(super) fn rewrite(
    elf: &Elf<'_>,
    file: Region<'_>,
    new_data: impl Fn(&Note<'_>) -> Option<Vec<u8>>,
    edits: &mut Edits,
) -> Result<()> {
    let (old_segments, table) = (elf.segments()?, elf.header.e_phoff);
    let (mut segments, mut appended) = (old_segments.clone(), Vec::new());
    let mut table_end = table + PROGRAM_HEADER_SIZE * segments.len() as u64;
    for (index, section) in
        elf.sections.iter().enumerate().filter(|(_, section)| section.sh_type == SHT_NOTE)
    {
        let old = elf.data(section)?;
        let mut new = rebuilt(old, &new_data)?;
        let (mut placed, growth) = (section.clone(), new.len().saturating_sub(old.len()) as u64);
        placed.sh_size = new.len() as u64;
        if growth == 0
            || (growth % 4 == 0 && make_room(&mut segments, table, section.sh_offset, growth))
        {
            placed.sh_offset -= growth;
            placed.sh_addr = placed.sh_addr.saturating_sub(growth);
            if growth > 0 {
                table_end = table_end.min(placed.sh_offset);
            }
        } else {
            let offset = (file.len() + appended.len()).next_multiple_of(4);
            (placed.sh_flags, placed.sh_addr, placed.sh_offset) = (0, 0, offset as u64);
            appended.resize(offset - file.len(), 0);
            appended.append(&mut new);
        }
        new.resize(new.len().max(old.len()), 0);
        edits.replace(old.range().end - new.len()..old.range().end, &new);
        if elf.header.e_shoff != 0 {
            let fields = [placed.sh_flags, placed.sh_addr, placed.sh_offset, placed.sh_size];
            let at = elf.section_field(index, SH_FLAGS);
            edits.overwrite(at, fields.map(u64::to_le_bytes).as_flattened());
        }
        follow(&mut segments, section, &placed).map_err(|error| error.at(old.start))?;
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

/// Whether `needed` bytes are now free between the program headers and the notes at `start`.
fn make_room(segments: &mut Vec<ProgramHeader>, table: u64, start: u64, needed: u64) -> bool {
    let gap = start.checked_sub(table + PROGRAM_HEADER_SIZE * segments.len() as u64);
    // A wider gap may hold something else.
    let Some(gap) = gap.filter(|&gap| gap < PROGRAM_HEADER_SIZE && !segments.is_empty()) else {
        return false;
    };
    match segments.iter().position(|segment| segment.p_type == PT_GNU_STACK) {
        Some(stack) if (gap + 1..=gap + PROGRAM_HEADER_SIZE).contains(&needed) => {
            segments.remove(stack);
            let size = PROGRAM_HEADER_SIZE * segments.len() as u64;
            for own in segments.iter_mut().filter(|segment| segment.p_type == PT_PHDR) {
                (own.p_filesz, own.p_memsz) = (size, size);
            }
            true
        }
        _ => needed <= gap,
    }
}

/// Gives the segment of the section `old` the place of `new`.
fn follow(segments: &mut [ProgramHeader], old: &SectionHeader, new: &SectionHeader) -> Result<()> {
    for segment in segments.iter_mut().filter(|segment| {
        segment.p_type == PT_NOTE
            && new.sh_size != old.sh_size
            && segment.file_range().contains(&(old.sh_offset as usize))
    }) {
        if (segment.p_offset, segment.p_filesz) != (old.sh_offset, old.sh_size) {
            let message =
                "a note segment has several sections, so its notes cannot change in length";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let is_loaded = new.sh_offset <= old.sh_offset;
        (segment.p_offset, segment.p_vaddr, segment.p_paddr) =
            (new.sh_offset, new.sh_addr, new.sh_addr);
        (segment.p_filesz, segment.p_memsz) =
            (new.sh_size, if is_loaded { new.sh_size } else { 0 });
    }
    Ok(())
}
