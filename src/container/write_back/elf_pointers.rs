//! The fields and symbols of an ELF host that lead to its bundles.

use std::collections::BTreeSet;
use std::mem::offset_of;

use goblin::elf::SectionHeader;
use goblin::elf::section_header::{SHT_DYNSYM, SHT_RELA, SHT_SYMTAB};
use goblin::elf::sym::{STT_SECTION, st_type};

use super::packing::{Packing, Pointer, Pointers};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::elf::write::Sym64;
use crate::container::elf::{Elf, RelocationTable, Section};
use crate::container::host::elf_host::{FatBinaryRecord, RECORDS};
use crate::error::Result;

/// The records' own pointers, and the addends of relocations, that lead to one of `addresses`.
/// `bundles` is the index of the section that those are in.
pub(super) fn find(elf: &Elf<'_>, bundles: usize, addresses: &BTreeSet<u64>) -> Result<Pointers> {
    let Some(records) = elf.first_named(RECORDS)? else { return Ok(Pointers::default()) };
    let mut finder = Finder { elf, bundles, records, addresses, found: Pointers::default() };
    // An object file has only zeros in its records.
    if !elf.is_unlinked() {
        finder.add_records();
    }
    for section in &elf.sections {
        if section.sh_type == SHT_RELA {
            finder.add_relocations(section)?;
        }
    }
    Ok(finder.found)
}

#[derive(Debug)]
struct Finder<'f, 'a> {
    elf: &'f Elf<'a>,
    bundles: usize,
    records: Section<'a>,
    addresses: &'f BTreeSet<u64>,
    found: Pointers,
}

impl Finder<'_, '_> {
    fn add(&mut self, pointer: Pointer) {
        if self.addresses.contains(&pointer.bundle) {
            self.found.add(pointer);
        }
    }

    fn add_records(&mut self) {
        for (start, record) in self.records.data.table::<FatBinaryRecord>() {
            let field = start + offset_of!(FatBinaryRecord, binary);
            self.add(Pointer { field, base: 0, bundle: record.binary, is_in_record: true });
        }
    }

    fn add_relocations(&mut self, header: &SectionHeader) -> Result<()> {
        let table = RelocationTable::read(self.elf, header)?;
        let symbols = table.symbols()?;
        for relocation in table.entries() {
            let mut base = 0;
            if relocation.r_sym != 0 {
                let symbol = symbols.of(&relocation)?;
                if symbol.st_shndx != self.bundles {
                    continue;
                }
                base = symbol.st_value;
            } else if self.elf.is_unlinked() {
                // With no symbol the addend is an address, and an object file has none yet.
                continue;
            }
            self.add(Pointer {
                field: relocation.addend_field(),
                base,
                bundle: relocation.added_to(base),
                is_in_record: self.is_in_records(header, relocation.r_offset),
            });
        }
        Ok(())
    }

    /// Whether the field that an entry of `table` fills in lies among the records.
    fn is_in_records(&self, table: &SectionHeader, r_offset: u64) -> bool {
        if self.elf.is_unlinked() {
            return table.sh_info as usize == self.records.index;
        }
        let address = self.elf.sections[self.records.index].sh_addr;
        r_offset.wrapping_sub(address) < self.records.data.len() as u64
    }
}

/// Moves the symbols of the bundles' section, whose index is `section`.
pub(super) fn update_symbols(
    elf: &Elf<'_>,
    section: usize,
    packing: &Packing,
    edits: &mut Edits,
) -> Result<()> {
    for table in &elf.sections {
        if !matches!(table.sh_type, SHT_SYMTAB | SHT_DYNSYM) {
            continue;
        }
        for (start, mut symbol) in elf.data(table)?.table::<Sym64>() {
            if usize::from(symbol.st_shndx) != section {
                continue;
            }
            if symbol.st_size != 0
                && st_type(symbol.st_info) != STT_SECTION
                && let Some(size) = packing.new_size(symbol.st_value)
            {
                symbol.st_size = size;
            }
            symbol.st_value = packing.new_address(symbol.st_value);
            edits.overwrite(start, &symbol.to_bytes());
        }
    }
    Ok(())
}
