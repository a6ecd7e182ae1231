//! Growing the `.hip_fatbin` of an ELF64 host.
//!
//! All offsets in this folder count from the start of the ELF file, unless they say otherwise.

mod extents;
mod front;
mod lengthen;
mod transplant;

use transplant::Transplant;

use super::obstacle::Obstacle;
use super::pack;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::container::host::elf_host::BUNDLES;
use crate::container::write_back::elf_pointers;
use crate::container::write_back::packing::NewBundle;
use crate::error::Result;
use crate::limits::Limits;

pub(super) fn grow(file: Region<'_>, bundles: &[NewBundle], limits: &Limits) -> Result<Edits> {
    let elf = Elf::parse(file, limits)?;
    if !elf.is_wide() {
        return Err(Obstacle::Narrow.at(file.start));
    }
    let section = match elf.first_named(BUNDLES)? {
        Some(section) if elf.data_of_all(BUNDLES)?.len() == 1 => section,
        _ => return Err(Obstacle::SeveralSections.at(file.start)),
    };
    let segments = elf.segments()?;
    let holder = extents::holder_of(&elf, &segments, section.index)?;
    let mut transplant = None;
    if let Some(holder) = holder
        && !holder.can_lengthen
    {
        transplant = Some(Transplant::plan(&elf, &segments, section.index, holder)?);
    }

    let pointers = elf_pointers::find(&elf, section, bundles)?;
    let address = transplant.as_ref().map_or(pointers.section.address, Transplant::address);
    let packing = pack(bundles, &pointers, address)?;

    let mut edits = Edits::default();
    packing.update_pointers(&pointers, &mut edits);
    elf_pointers::update_symbols(&elf, section.index, &packing, &mut edits)?;
    match transplant {
        Some(transplant) => transplant.apply(&packing.contents, &mut edits)?,
        None => {
            lengthen::apply(&elf, segments, section.index, holder, packing.contents, &mut edits)
        }
    }
    Ok(edits)
}
