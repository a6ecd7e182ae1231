//! Making room in a host for bundles that have outgrown their places.
//!
//! The bundles stay together and in order, in one section that keeps its name. In an object file that
//! section just gets longer. In a linked file, code counts on the address of everything that follows
//! the section, so the section moves to the end of the address space, and its old bytes leave the file.
//!
//! No instruction of the host changes. So a bundle can move only if a record registers it, and nothing
//! is known to lead into the section but pointers to the starts of bundles.

mod elf;
mod obstacle;
mod windows;

use std::collections::BTreeMap;

use obstacle::Obstacle;

use super::packing::{NewBundle, Packing};
use super::pointers::Pointers;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::format::Format;
use crate::container::offload::image::NewImage;
use crate::error::{Error, Result};
use crate::limits::Limits;

/// `bundles` are all those of `file`, in order.
pub(super) fn grow(
    file: Region<'_>,
    format: Format,
    bundles: &[NewBundle],
    limits: &Limits,
) -> Result<Edits> {
    let edits = match format {
        Format::Pe => windows::grow_image(file, bundles, limits)?,
        Format::Coff => windows::grow_object(file, bundles, limits)?,
        _ => elf::grow(file, bundles, limits)?,
    };
    // Tables that lie about each other give edits that overlap.
    edits.rope(file.range())?;
    Ok(edits)
}

/// Gives some of OpenMP's images new bytes. `changed` has them by their old offsets.
pub(super) fn grow_images(
    file: Region<'_>,
    format: Format,
    changed: BTreeMap<usize, NewImage>,
    limits: &Limits,
) -> Result<Edits> {
    if format != Format::Elf {
        return Err(Obstacle::UnknownLayout.at(file.start));
    }
    let edits = elf::grow_images(file, changed, limits)?;
    edits.rope(file.range())?;
    Ok(edits)
}

/// The error for a host in which one section must move while another changes too.
pub(super) fn several_sections(file: Region<'_>) -> Error {
    Obstacle::SeveralSections.at(file.start)
}

/// Lays the section out at `address`. Fails unless everything that leads to a bundle can follow it.
fn pack(bundles: &[NewBundle], pointers: &Pointers<'_>, address: u64) -> Result<Packing> {
    let packing = Packing::new(bundles, pointers, address);
    for bundle in bundles {
        let old = pointers.section.address_of(&bundle.old);
        if packing.new_address(old) == old {
            continue;
        }
        if !pointers.is_registered(old) {
            return Err(Obstacle::NoRecord.at(bundle.old.start));
        }
        if let Some(stray) = pointers.stray {
            return Err(Obstacle::StrayPointer.at(stray));
        }
    }
    Ok(packing)
}
