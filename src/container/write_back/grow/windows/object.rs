//! Making the section of a COFF object file longer, where it is.

use super::coff::{Coff, Shift, Shifts, raw_data};
use super::symbols::{self, Symbol};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::host::pe_records::{CoffRelocation, SectionDefinition, SectionHeader};
use crate::container::write_back::grow::pack;
use crate::container::write_back::packing::NewBundle;
use crate::container::write_back::pointers::{OldSection, Pointer, Pointers};
use crate::error::Result;
use crate::limits::Limits;

const IMAGE_FILE_MACHINE_AMD64: u16 = 0x8664;
const IMAGE_REL_AMD64_ADDR64: u16 = 0x1;
const IMAGE_REL_ARM64_ADDR64: u16 = 0xe;
/// The section has more relocations than its header can count.
const IMAGE_SCN_LNK_NRELOC_OVFL: u32 = 0x0100_0000;

pub(crate) fn grow(file: Region<'_>, bundles: &[NewBundle], limits: &Limits) -> Result<Edits> {
    let coff = Coff::read(file, limits)?;
    let mut symbols = symbols::read(&coff)?;
    symbols.retain(|symbol| symbol.section == coff.bundles);
    let pointers = find_pointers(&coff, &symbols, bundles)?;
    let packing = pack(bundles, &pointers, 0)?;

    let old = raw_data(&coff.sections[coff.bundles]);
    let size = packing.contents.len();
    let distance = size as i64 - (old.end - old.start) as i64;
    let shifts = Shifts::of(file, vec![Shift { from: old.end, distance }])?;
    let mut sections = coff.sections.clone();
    for section in &mut sections {
        shifts.apply_to(section);
    }
    sections[coff.bundles].size_of_raw_data = size as u32;

    let mut edits = Edits::default();
    coff.write_tables(&sections, &shifts, &mut edits);
    packing.update_pointers(&pointers, &mut edits);
    for symbol in &symbols {
        symbol.set_value(packing.new_address(symbol.value.into()), &mut edits);
        if let Some(record) = symbol.definition {
            // A linker compares the sums of COMDAT sections. 0 stands for none.
            let old = SectionDefinition::from_bytes(record.bytes);
            let new = SectionDefinition { length: size as u32, check_sum: 0, ..old };
            edits.overwrite(record.start, &new.to_bytes());
        }
    }
    edits.splice(coff.in_buffer(old), packing.contents);
    Ok(edits)
}

/// `symbols` are those of the bundles' section. A relocated field holds its own addend.
fn find_pointers<'a>(
    coff: &Coff<'a>,
    symbols: &[Symbol<'_>],
    bundles: &[NewBundle],
) -> Result<Pointers<'a>> {
    let data = coff.data(&coff.sections[coff.bundles])?;
    let section = OldSection { data, address: 0, touches_previous: false };
    let mut pointers = Pointers::to(section, bundles.iter().map(|bundle| &bundle.old));
    let is_amd64 = coff.tables.machine == IMAGE_FILE_MACHINE_AMD64;
    let addr64 = if is_amd64 { IMAGE_REL_AMD64_ADDR64 } else { IMAGE_REL_ARM64_ADDR64 };

    let mut tables = Vec::new();
    for (index, section) in coff.sections.iter().enumerate() {
        tables.push((index, relocations_of(section, coff.file)?));
    }
    sort_disjoint(&mut tables, |&(_, table)| table, "relocation tables")?;
    for (index, table) in tables {
        for (start, relocation) in table.table::<CoffRelocation>() {
            let wanted = u32::from_le_bytes(relocation.symbol_table_index) as usize;
            let Ok(found) = symbols.binary_search_by_key(&wanted, |symbol| symbol.index) else {
                continue;
            };
            let base = u64::from(symbols[found].value);
            if relocation.relocation_type == addr64 {
                let offset = u32::from_le_bytes(relocation.virtual_address).into();
                let data = coff.data(&coff.sections[index])?;
                let field = data.part(offset, u64::SIZE as u64, "a relocated field")?;
                let bundle = base.wrapping_add(u64::from_bytes(field.bytes));
                let is_in_record = coff.has_records(index);
                pointers.add(Pointer { field: field.start, base, bundle, is_in_record });
            } else if symbols[found].definition.is_some() || !pointers.is_bundle(base) {
                // Only what counts from a bundle's own symbol follows it unaided.
                pointers.stray = Some(start);
            }
        }
    }
    Ok(pointers)
}

fn relocations_of<'a>(section: &SectionHeader, file: Region<'a>) -> Result<Region<'a>> {
    const WHAT: &str = "a table of relocations";
    const SIZE: u64 = CoffRelocation::SIZE as u64;
    let mut start = u64::from(section.pointer_to_relocations);
    let mut count = u64::from(section.number_of_relocations);
    if count == 0 {
        return Ok(Region::empty_at(file.start));
    }
    // The first entry then has the count, which includes that entry.
    if section.characteristics & IMAGE_SCN_LNK_NRELOC_OVFL != 0 {
        count = u64::from(file.read::<u32>(start, WHAT)?).saturating_sub(1);
        start += SIZE;
    }
    file.part(start, count * SIZE, WHAT)
}
