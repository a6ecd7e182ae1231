//! The fields and symbols of an ELF host that lead to its bundles.

use std::mem::offset_of;

use goblin::elf::SectionHeader;
use goblin::elf::header::{EM_AARCH64, EM_PPC64, EM_X86_64};
use goblin::elf::reloc::{R_AARCH64_RELATIVE, R_X86_64_RELATIVE};
use goblin::elf::section_header::SHT_RELA;
use goblin::elf::sym::{STT_SECTION, Sym, st_type};

use super::packing::{NewBundle, Packing};
use super::pointers::{OldSection, Pointer, Pointers};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::elf::{Elf, Relocation, RelocationTable, SHT_RELR, Section};
use crate::container::host::hip::{FatBinaryRecord, RECORDS};
use crate::error::Result;

const R_PPC64_RELATIVE: u32 = 22;
/// Tables of relocations in encodings that are not read.
const SHT_CREL: u32 = 0x4000_0014;
const SHT_ANDROID_RELA: u32 = 0x6000_0002;

/// The records' own pointers, and the addends of relocations, that lead to the `bundles` of `section`.
pub(super) fn find<'a>(
    elf: &Elf<'a>,
    section: Section<'a>,
    bundles: &[NewBundle],
) -> Result<Pointers<'a>> {
    let found = Pointers::to(old_section(elf, section), bundles.iter().map(|bundle| &bundle.old));
    let Some(records) = elf.first_named(RECORDS)? else { return Ok(found) };
    let mut finder = Finder { elf, bundles: section.index, records, found };
    // An object file has only zeros in its records.
    if !elf.is_unlinked() {
        finder.add_records();
    }
    for section in &elf.sections {
        match section.sh_type {
            SHT_RELA => finder.add_relocations(section)?,
            SHT_RELR => finder.add_packed_relocations(section)?,
            SHT_CREL | SHT_ANDROID_RELA => finder.found.stray = Some(elf.data(section)?.start),
            _ => {}
        }
    }
    Ok(finder.found)
}

fn old_section<'a>(elf: &Elf<'a>, section: Section<'a>) -> OldSection<'a> {
    let address = elf.base_of(section.index);
    let touches_previous = elf.sections.iter().any(|other| {
        other.is_alloc()
            && other.sh_size > 0
            && other.sh_addr.wrapping_add(other.sh_size) == address
    });
    OldSection { data: section.data, address, touches_previous }
}

/// Whether the addend of a relocation with no symbol is an address. An object file has none yet, and
/// the addend may also be an offset in thread-local storage.
pub(super) fn is_address(elf: &Elf<'_>, relocation: &Relocation) -> bool {
    if elf.is_unlinked() {
        return false;
    }
    match elf.header.e_machine {
        EM_X86_64 => relocation.r_type == R_X86_64_RELATIVE,
        EM_AARCH64 => relocation.r_type == R_AARCH64_RELATIVE,
        EM_PPC64 => relocation.r_type == R_PPC64_RELATIVE,
        _ => true,
    }
}

#[derive(Debug)]
struct Finder<'f, 'a> {
    elf: &'f Elf<'a>,
    /// The index of the section of the bundles.
    bundles: usize,
    records: Section<'a>,
    found: Pointers<'a>,
}

impl Finder<'_, '_> {
    fn add_records(&mut self) {
        for (start, record) in self.records.data.table::<FatBinaryRecord>() {
            let field = start + offset_of!(FatBinaryRecord, binary);
            self.found.add_address(field, record.binary, true);
        }
    }

    fn add_relocations(&mut self, header: &SectionHeader) -> Result<()> {
        let table = RelocationTable::read(self.elf, header)?;
        let symbols = table.symbols()?;
        for relocation in table.entries() {
            if relocation.r_sym != 0 {
                let symbol = symbols.of(&relocation)?;
                if symbol.st_shndx == self.bundles {
                    self.add_from_symbol(header, &relocation, &symbol);
                }
            } else if is_address(self.elf, &relocation) {
                let is_in_record = self.is_in_records(header, relocation.r_offset);
                self.found.add_address(
                    relocation.addend_field(),
                    relocation.added_to(0),
                    is_in_record,
                );
            }
        }
        Ok(())
    }

    fn add_packed_relocations(&mut self, header: &SectionHeader) -> Result<()> {
        self.elf.visit_relr(header, |address, field| {
            // The fields of the records have been added already.
            if !self.is_in_records(header, address) {
                self.found.add_address(field.start, u64::from_bytes(field.bytes), false);
            }
        })
    }

    /// `symbol` is in the section of the bundles.
    fn add_from_symbol(&mut self, table: &SectionHeader, relocation: &Relocation, symbol: &Sym) {
        let pointer = Pointer {
            field: relocation.addend_field(),
            base: symbol.st_value,
            bundle: relocation.added_to(symbol.st_value),
            is_in_record: self.is_in_records(table, relocation.r_offset),
        };
        // `ld --emit-relocs` lists what it has filled in, and nothing will fill that in again.
        if !self.elf.is_unlinked() && !table.is_alloc() && !pointer.is_in_record {
            self.found.stray = Some(pointer.field);
        }
        // What counts from a bundle's own symbol follows that, whatever its addend.
        let follows_symbol = symbol.st_type() != STT_SECTION && self.found.is_bundle(pointer.base);
        if !follows_symbol || self.found.is_bundle(pointer.bundle) {
            self.found.add(pointer);
        }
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
    for (start, mut symbol) in elf.symbol_records()? {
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
    Ok(())
}
