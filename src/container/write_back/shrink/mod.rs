//! Packing an ELF host's bundles together, and cutting the freed pages out of the file.
//!
//! ```text
//! before   | ... | bundle      | bundle      | .eh_frame ... |      one load segment
//! after    | ... | bundle | bundle |    | headers | .eh_frame ... |   two, at the old addresses
//! ```
//!
//! This assumes an ELF64 file with one `.hip_fatbin` section, and that no bundle outgrows its old
//! room. It guarantees that everything outside that section keeps its address, so no code of the host
//! changes. A bundle moves only if a record points at it and no reference into the section is a stray,
//! and then its records, relocations and symbols follow it.

mod cut;

use cut::Cut;
pub(super) use cut::TABLE_ALIGNMENT;

use super::elf_pointers;
use super::packing::{NewBundle, Packing};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::container::elf::write::SH_SIZE;
use crate::container::host::hip::BUNDLES;
use crate::error::Result;
use crate::limits::Limits;

/// `bundles` are all those of the file, in order. `None` if it is laid out in a way that cannot be shrunk.
pub(super) fn shrink(
    file: Region<'_>,
    bundles: &[NewBundle],
    limits: &Limits,
) -> Result<Option<Edits>> {
    let elf = Elf::parse(file, limits)?;
    let Some(section) = elf.first_named(BUNDLES)? else { return Ok(None) };
    if elf.data_of_all(BUNDLES)?.len() != 1 || !elf.is_wide() {
        return Ok(None);
    }
    let header = &elf.sections[section.index];
    let pointers = elf_pointers::find(&elf, section, bundles)?;
    let packing = Packing::new(bundles, &pointers, pointers.section.address);

    let mut edits = Edits::default();
    packing.update_pointers(&pointers, &mut edits);
    elf_pointers::update_symbols(&elf, section.index, &packing, &mut edits)?;
    let size = packing.contents.len() as u64;
    edits.overwrite(elf.section_field(section.index, SH_SIZE), &size.to_le_bytes());
    let Some(cut) = Cut::plan(&elf, header, size)? else { return Ok(None) };
    cut.apply(packing.contents, &mut edits);
    Ok(Some(edits))
}
