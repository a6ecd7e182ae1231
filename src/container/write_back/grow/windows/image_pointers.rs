//! The fields of a Windows image that lead to its bundles.
//!
//! A pointer holds the address for the image's preferred base. Its base relocation says only where it
//! is, so that needs no change when the bundle moves.

use std::mem::offset_of;

use super::image::{Directory, Image};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::host::hip::FatBinaryRecord;
use crate::container::host::pe;
use crate::container::host::pe_records::{BaseRelocationBlock, ExportDirectory};
use crate::container::write_back::packing::{NewBundle, Packing};
use crate::container::write_back::pointers::{OldSection, Pointers};
use crate::error::Result;

const IMAGE_REL_BASED_DIR64: u16 = 10;
const OFFSET_BITS: u32 = 12;
/// "HIPF", as a record's `magic`.
const RECORD_MAGIC: u32 = 0x4849_5046;

pub(super) fn find<'a>(image: &Image<'a>, bundles: &[NewBundle]) -> Result<Pointers<'a>> {
    let coff = &image.coff;
    let header = &coff.sections[coff.bundles];
    let touches_previous = coff.sections[..coff.bundles].last().is_some_and(|previous| {
        previous.virtual_address.wrapping_add(previous.virtual_size) == header.virtual_address
    });
    let section = OldSection {
        data: pe::bundle_data(header, coff.file)?,
        address: image.header.image_base.wrapping_add(header.virtual_address.into()),
        touches_previous,
    };
    let mut pointers = Pointers::to(section, bundles.iter().map(|bundle| &bundle.old));
    add_records(image, &mut pointers)?;
    add_relocated(image, &mut pointers)?;
    Ok(pointers)
}

/// A program with a fixed base has no relocations, so the records are read for themselves.
fn add_records(image: &Image<'_>, pointers: &mut Pointers<'_>) -> Result<()> {
    let coff = &image.coff;
    let Some(index) = (0..coff.sections.len()).find(|&index| coff.has_records(index)) else {
        return Ok(());
    };
    let mut rest = coff.data(&coff.sections[index])?;
    while let Ok(record) = rest.read::<FatBinaryRecord>(0, "a record") {
        // An incremental link leaves padding between the records.
        let mut size = u64::SIZE;
        if record.magic == RECORD_MAGIC {
            let field = rest.start + offset_of!(FatBinaryRecord, binary);
            pointers.add_address(field, record.binary, true);
            size = FatBinaryRecord::SIZE;
        }
        rest.take(size as u64, "a record")?;
    }
    Ok(())
}

fn add_relocated(image: &Image<'_>, pointers: &mut Pointers<'_>) -> Result<()> {
    const WHAT: &str = "a block of base relocations";
    let mut rest = image.contents_of(Directory::BaseRelocations)?;
    while rest.len() > 0 {
        let block: BaseRelocationBlock = rest.take_record(WHAT)?;
        let size = u64::from(block.block_size).saturating_sub(BaseRelocationBlock::SIZE as u64);
        for (start, entry) in rest.take(size, WHAT)?.table::<u16>() {
            if entry >> OFFSET_BITS != IMAGE_REL_BASED_DIR64 {
                continue;
            }
            let rva = u64::from(block.page_rva) + u64::from(entry % (1 << OFFSET_BITS));
            match image.section_at(rva) {
                Some(index) if index == image.coff.bundles => pointers.stray = Some(start),
                Some(index) if image.coff.has_records(index) => {}
                _ => {
                    let field = image.at(rva, u64::SIZE as u64)?;
                    pointers.add_address(field.start, u64::from_bytes(field.bytes), false);
                }
            }
        }
    }
    Ok(())
}

/// Moves each export that lies in `section`.
pub(super) fn update_exports(
    image: &Image<'_>,
    section: OldSection<'_>,
    packing: &Packing,
    edits: &mut Edits,
) -> Result<()> {
    let directory = image.contents_of(Directory::Exports)?;
    if directory.len() == 0 {
        return Ok(());
    }
    let directory: ExportDirectory = directory.read(0, "the export directory")?;
    let size = u64::from(directory.address_table_entries) * u32::SIZE as u64;
    if size == 0 {
        return Ok(());
    }
    let base = image.header.image_base;
    for (field, rva) in image.at(directory.export_address_table_rva.into(), size)?.table::<u32>() {
        let address = base.wrapping_add(rva.into());
        if section.contains(address) {
            let rva = packing.new_address(address).wrapping_sub(base) as u32;
            edits.overwrite(field, &rva.to_le_bytes());
        }
    }
    Ok(())
}
