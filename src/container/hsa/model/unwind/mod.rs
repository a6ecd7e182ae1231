//! Unwind tables: `.eh_frame` with its index `.eh_frame_hdr`, and `.debug_frame`.
//!
//! They are fixed up in two steps. Their new size depends only on how code has moved within its section,
//! and is needed to place the sections. The addresses in them are filled in after that. A table with
//! anything in it that is not understood is dropped.

mod frames;
mod index;
mod instructions;
mod pointer;

use frames::Flavour;
use pointer::Pointer;

use super::image::Image;
use super::section::{DEBUG_FRAME, EH_FRAME, EH_FRAME_HDR, Role};
use crate::error::Result;

/// The addresses that the unwind tables of a linked object still need.
#[derive(Debug, Default)]
pub(super) struct Unwind {
    /// Each with the index of the section that holds it.
    pointers: Vec<(usize, Pointer)>,
}

impl Unwind {
    /// Rewrites the tables, or drops them.
    pub fn resize(image: &mut Image<'_>) -> Self {
        let mut unwind = Self::default();
        let relocations = frames::relocation_tables(image);
        let mut has_lost_frames = false;
        for section in named(image, &[EH_FRAME, DEBUG_FRAME]) {
            let is_eh = image.sections[section].name == EH_FRAME;
            let flavour = if is_eh { Flavour::Eh } else { Flavour::Debug };
            let Some(table) = frames::rewrite(image, section, flavour, relocations[section]) else {
                image.sections[section].mark_dropped();
                has_lost_frames |= is_eh;
                continue;
            };
            image.sections[section].replace(table.bytes, table.moves);
            for pointer in table.pointers {
                unwind.pointers.push((section, pointer));
            }
        }
        for section in named(image, &[EH_FRAME_HDR]) {
            match index::pointers(image, section) {
                Some(pointers) if !has_lost_frames => {
                    unwind.pointers.extend(pointers.into_iter().map(|pointer| (section, pointer)));
                }
                _ => image.sections[section].mark_dropped(),
            }
        }
        unwind
    }

    pub fn fill_in_addresses(&self, image: &mut Image<'_>) -> Result<()> {
        for &(section, pointer) in &self.pointers {
            pointer.write(image, section)?;
        }
        Ok(())
    }
}

fn named(image: &Image<'_>, names: &[&[u8]]) -> Vec<usize> {
    let mut found = Vec::new();
    for (index, section) in image.sections.iter().enumerate() {
        if names.contains(&section.name) && section.role == Role::Table && section.data.len() > 0 {
            found.push(index);
        }
    }
    found
}
