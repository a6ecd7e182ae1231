//! The build id, by which a debugger finds debug information that is kept in another file.
//!
//! That information is stale once code has moved, so the object gets another id of the same length. It is
//! derived from the old id and the new code, so the same change to the same object gives the same bytes.

use goblin::elf::note::NT_GNU_BUILD_ID;
use goblin::elf::section_header::SHT_NOTE;

use super::image::Image;
use super::section::Role;
use crate::container::elf::notes_in;
use crate::error::Result;

/// Those of the 64-bit FNV-1a hash. The id need not be hard to forge.
const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

pub(super) fn renew(image: &mut Image<'_>) -> Result<()> {
    let mut hash = None;
    for index in image.sections_of_type(SHT_NOTE) {
        let notes = image.sections[index].data;
        for note in notes_in(notes) {
            let note = note?;
            if note.name != b"GNU" || note.n_type != NT_GNU_BUILD_ID {
                continue;
            }
            let mask = hash.get_or_insert_with(|| hash_of_code(image)).to_le_bytes();
            let mut id = note.data.bytes.to_vec();
            for (position, byte) in id.iter_mut().enumerate() {
                *byte ^= mask[position % mask.len()];
            }
            let section = &mut image.sections[index];
            section.overwrite(section.start_of((note.data.start - notes.start) as u64), &id)?;
        }
    }
    Ok(())
}

fn hash_of_code(image: &Image<'_>) -> u64 {
    let mut hash = FNV_OFFSET_BASIS;
    for section in &image.sections {
        if section.role != Role::Code {
            continue;
        }
        // A word at a time is four times as fast as FNV's bytes.
        let (words, _) = section.bytes().as_chunks();
        for &word in words {
            hash = (hash ^ u64::from(u32::from_le_bytes(word))).wrapping_mul(FNV_PRIME);
        }
    }
    hash
}
