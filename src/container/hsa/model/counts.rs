//! What the metadata notes repeat of each descriptor, such as its register counts.

use std::collections::HashMap;

use goblin::elf::section_header::SHT_NOTE;

use super::image::Image;
use crate::container::bytes::moves::Moves;
use crate::container::bytes::region::Region;
use crate::container::elf::{Note, notes_in};
use crate::container::hsa::code_object::NT_AMDGPU_METADATA;
use crate::container::hsa::descriptor::RegisterCounts;
use crate::container::hsa::entry_change::EntryChange;
use crate::error::Result;
use crate::target::Gpu;

/// What one kernel is to be given.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "metadata"), expect(dead_code, reason = "only the note needs them all"))]
pub(super) struct Raise {
    pub gpu: Gpu,
    pub counts: RegisterCounts,
    /// The `v` registers that its descriptor gave it before.
    pub given_vgprs: u32,
}

/// What becomes of one kernel's entry.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "metadata"), expect(dead_code, reason = "only the note reads them"))]
pub(super) enum Update {
    Raise(Raise),
    Change(EntryChange),
}

/// By the name of the descriptor's symbol, which the metadata calls `.symbol`.
pub(super) type Updates<'a> = HashMap<&'a [u8], &'a Update>;

/// Rewrites each note that describes one of these kernels. The others keep their bytes.
pub(super) fn update(image: &mut Image<'_>, updates: &Updates<'_>) -> Result<()> {
    if updates.is_empty() {
        return Ok(());
    }
    for index in image.sections_of_type(SHT_NOTE) {
        let old = image.sections[index].data;
        let mut bytes = Vec::new();
        let mut moves = Moves::default();
        let mut done = old.start;
        for note in notes_in(old) {
            let note = note?;
            if !is_metadata(&note) {
                continue;
            }
            let Some(data) = updated_note(note.data, updates)? else { continue };
            bytes.extend_from_slice(old.at(done..note.start()).bytes);
            note.append_with_data(&data, &mut bytes);
            done = note.padded_end().min(old.end());
            moves.push(done - old.start, bytes.len());
        }
        if done > old.start {
            bytes.extend_from_slice(old.at(done..old.end()).bytes);
            image.sections[index].replace(bytes, moves);
        }
    }
    Ok(())
}

fn is_metadata(note: &Note<'_>) -> bool {
    note.name == b"AMDGPU" && note.n_type == NT_AMDGPU_METADATA
}

#[cfg(not(feature = "metadata"))]
fn updated_note(note: Region<'_>, _updates: &Updates<'_>) -> Result<Option<Vec<u8>>> {
    let why = "a kernel needs more registers, and its metadata must say so; \
               build amdpatch with the `metadata` feature";
    Err(super::refusal::refused(note.start, why))
}

/// The new data of a note, or `None` if it stays as it is.
#[cfg(feature = "metadata")]
fn updated_note(note: Region<'_>, updates: &Updates<'_>) -> Result<Option<Vec<u8>>> {
    use crate::container::hsa::{metadata_counts, metadata_entries};

    metadata_counts::rewrite(note, |symbol, entry| match updates.get(symbol) {
        Some(Update::Raise(raise)) => {
            metadata_counts::raise(entry, raise.gpu, raise.counts, raise.given_vgprs);
            Ok(())
        }
        Some(Update::Change(change)) => metadata_entries::apply(change, entry, note),
        None => Ok(()),
    })
}
