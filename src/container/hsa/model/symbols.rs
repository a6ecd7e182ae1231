//! The values and sizes of symbols.

use goblin::elf::section_header::{SHT_DYNSYM, SHT_SYMTAB};
use goblin::elf::sym::{STT_OBJECT, STT_SECTION, st_type};

use super::code::{CodeSection, SectionId};
use super::image::Image;
use super::section::Role;
use crate::container::bytes::record::Record;
use crate::container::elf::Place;
use crate::container::elf::write::Sym64;
use crate::error::Result;

/// The size of the shortest instruction.
const WORD: u64 = 4;

/// The indexes of the symbol tables.
pub(super) fn tables(image: &Image<'_>) -> Vec<usize> {
    let mut tables = image.sections_of_type(SHT_SYMTAB);
    tables.extend(image.sections_of_type(SHT_DYNSYM));
    tables
}

/// The code sections that have bytes, in file order, with the data that symbols mark in them.
pub(super) fn code_sections(image: &Image<'_>) -> Result<Vec<CodeSection>> {
    let mut data = vec![Vec::new(); image.sections.len()];
    for table in tables(image) {
        for (at, symbol) in image.sections[table].entries::<Sym64>()? {
            if st_type(symbol.st_info) == STT_OBJECT
                && let Some(Place { section, offset }) = image.place_of_symbol(&symbol, at)?
                && image.sections[section].role == Role::Code
                && offset <= image.sections[section].old.sh_size
            {
                let size = symbol.st_size.min(image.sections[section].old.sh_size - offset);
                data[section].push(offset as usize..(offset + size) as usize);
            }
        }
    }

    let mut code = Vec::new();
    for index in image.in_file_order() {
        let section = &image.sections[index];
        if section.role != Role::Code {
            continue;
        }
        let mut data = std::mem::take(&mut data[index]);
        data.sort_unstable_by_key(|range| (range.start, range.end));
        // Both tables may hold the same symbol.
        data.dedup();
        code.push(CodeSection {
            id: SectionId(index),
            bytes: section.data.range(),
            address: section.old.sh_addr,
            alignment: section.alignment().max(WORD) as usize,
            data,
        });
    }
    Ok(code)
}

pub(super) fn fix_up(image: &mut Image<'_>) -> Result<()> {
    for table in tables(image) {
        let mut bytes = Vec::with_capacity(image.sections[table].data.len());
        for (at, mut symbol) in image.sections[table].entries::<Sym64>()? {
            if let Some(place) = image.place_of_symbol(&symbol, at)? {
                symbol = moved(image, symbol, place);
            }
            symbol.append_to(&mut bytes);
        }
        image.sections[table].set_bytes(bytes);
    }
    Ok(())
}

/// The new entry of a symbol that was at `place`.
pub(super) fn moved(image: &Image<'_>, mut symbol: Sym64, place: Place) -> Sym64 {
    let section = &image.sections[place.section];
    // A section's own symbol stays at its start, whatever is inserted there.
    let is_section = st_type(symbol.st_info) == STT_SECTION;
    let start = if is_section { place.offset } else { section.start_of(place.offset) };
    symbol.st_value = image.value_at(place.section, start);
    if symbol.st_size > 0 && section.is_rearranged() {
        let end = section.end_of(place.offset.wrapping_add(symbol.st_size));
        symbol.st_size = end.saturating_sub(start);
    }
    symbol
}
