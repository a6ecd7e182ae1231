//! Making the section longer where it is: in an object file, or where nothing is loaded after it.

use goblin::elf::ProgramHeader;

use super::extents::{Holder, bytes_of};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::rope::Rope;
use crate::container::elf::Elf;
use crate::container::elf::write::{E_SHOFF, SH_OFFSET, SH_SIZE, segment_table};
use crate::container::write_back::elf_segments::PAGE;

/// Puts `contents` into the section at `index`. What follows it in the file moves by whole pages.
pub(super) fn apply(
    elf: &Elf<'_>,
    mut segments: Vec<ProgramHeader>,
    index: usize,
    holder: Option<Holder>,
    mut contents: Rope,
    edits: &mut Edits,
) {
    let base = elf.file.start;
    let old = bytes_of(&elf.sections[index]);
    let old_size = old.end - old.start;
    let new_size = contents.len() as u64;
    let added = new_size.saturating_sub(old_size).next_multiple_of(PAGE);
    contents.pad_to((old_size + added) as usize);
    edits.splice(base + old.start as usize..base + old.end as usize, contents);
    edits.overwrite(elf.section_field(index, SH_SIZE), &new_size.to_le_bytes());

    for (other, section) in elf.sections.iter().enumerate() {
        if section.sh_offset >= old.end {
            let sh_offset = section.sh_offset + added;
            edits.overwrite(elf.section_field(other, SH_OFFSET), &sh_offset.to_le_bytes());
        }
    }
    if elf.header.e_shoff >= old.end {
        edits.overwrite(base + E_SHOFF, &(elf.header.e_shoff + added).to_le_bytes());
    }
    if let Some(holder) = holder {
        let segment = &mut segments[holder.index];
        segment.p_filesz = old.start + new_size - segment.p_offset;
        segment.p_memsz = segment.p_filesz;
        edits.overwrite(base + elf.header.e_phoff as usize, &segment_table(&segments));
    }
}
