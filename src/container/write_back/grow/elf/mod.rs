//! Growing the `.hip_fatbin` or the `.llvm.offloading` of an ELF64 host.
//!
//! All offsets in this folder count from the start of the ELF file, unless they say otherwise.

mod extents;
mod front;
mod images;
mod lengthen;
mod transplant;

use std::collections::BTreeMap;

use images::Images;
use transplant::Transplant;

use super::obstacle::Obstacle;
use super::pack;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::elf::{Elf, Section};
use crate::container::host::hip::BUNDLES;
use crate::container::offload::image::{self, NewImage};
use crate::container::write_back::elf_pointers;
use crate::container::write_back::packing::NewBundle;
use crate::error::Result;
use crate::limits::Limits;

pub(super) fn grow(file: Region<'_>, bundles: &[NewBundle], limits: &Limits) -> Result<Edits> {
    let elf = Elf::parse(file, limits)?;
    let section = only_section(&elf, BUNDLES)?;
    grow_section(&elf, section.index, |new_address, edits| {
        let pointers = elf_pointers::find(&elf, section, bundles)?;
        let packing = pack(bundles, &pointers, new_address.unwrap_or(pointers.section.address))?;
        packing.update_pointers(&pointers, edits);
        elf_pointers::update_symbols(&elf, section.index, &packing, edits)?;
        Ok(packing.contents)
    })
}

pub(super) fn grow_images(
    file: Region<'_>,
    changed: BTreeMap<usize, NewImage>,
    limits: &Limits,
) -> Result<Edits> {
    let elf = Elf::parse(file, limits)?;
    let section = only_section(&elf, image::SECTION)?;
    let old = image::read_all(section.data, limits)?;
    grow_section(&elf, section.index, |new_address, edits| {
        let images = Images::lay_out(&elf, section, &old, changed, new_address);
        images.update_pointers(edits)?;
        images.update_symbols(edits)?;
        Ok(images.contents)
    })
}

fn only_section<'a>(elf: &Elf<'a>, name: &str) -> Result<Section<'a>> {
    if !elf.is_wide() {
        return Err(Obstacle::Narrow.at(elf.file.start));
    }
    match elf.first_named(name)? {
        Some(section) if elf.data_of_all(name)?.len() == 1 => Ok(section),
        _ => Err(Obstacle::SeveralSections.at(elf.file.start)),
    }
}

/// `lay_out` gives the new contents of the section at `index`, and adds the edits to whatever leads there.
/// It is told the section's new address, if that changes.
fn grow_section(
    elf: &Elf<'_>,
    index: usize,
    lay_out: impl FnOnce(Option<u64>, &mut Edits) -> Result<Rope>,
) -> Result<Edits> {
    let segments = elf.segments()?;
    let holder = extents::holder_of(elf, &segments, index)?;
    let mut transplant = None;
    if let Some(holder) = holder
        && !holder.can_lengthen
    {
        transplant = Some(Transplant::plan(elf, &segments, index, holder)?);
    }

    let mut edits = Edits::default();
    let contents = lay_out(transplant.as_ref().map(Transplant::address), &mut edits)?;
    match transplant {
        Some(transplant) => transplant.apply(&contents, &mut edits)?,
        None => lengthen::apply(elf, segments, index, holder, contents, &mut edits),
    }
    Ok(edits)
}
