//! Finding the section and offset that a symbol, or a descriptor, refers to.

use std::collections::{BTreeMap, HashMap};
use std::mem::offset_of;

use goblin::elf::section_header::{SHN_LORESERVE, SHT_RELA};

use super::descriptor::KernelDescriptor;
use crate::container::elf::{Elf, Place, RelocationTable, Symbol};
use crate::error::Result;

#[derive(Debug)]
pub(super) struct Places<'e, 'a> {
    elf: &'e Elf<'a>,
    /// In a linked file, the index of each loaded section by its address.
    by_address: BTreeMap<u64, usize>,
    /// In an object file, the place that each relocated field will refer to.
    relocated: HashMap<Place, Place>,
}

impl<'e, 'a> Places<'e, 'a> {
    pub fn new(elf: &'e Elf<'a>) -> Result<Self> {
        let mut places = Self { elf, by_address: BTreeMap::new(), relocated: HashMap::new() };
        if !elf.is_unlinked() {
            places.add_loaded_sections();
        } else if elf.is_wide() {
            places.add_relocations()?;
        }
        Ok(places)
    }

    fn add_loaded_sections(&mut self) {
        for (index, section) in self.elf.sections.iter().enumerate() {
            if section.is_alloc() && section.sh_size > 0 {
                self.by_address.insert(section.sh_addr, index);
            }
        }
    }

    /// Those of sections that are not loaded, such as debug information, are left out.
    fn add_relocations(&mut self) -> Result<()> {
        for header in &self.elf.sections {
            let section = header.sh_info as usize;
            let is_loaded =
                self.elf.sections.get(section).is_some_and(|section| section.is_alloc());
            if header.sh_type != SHT_RELA || !is_loaded {
                continue;
            }
            let table = RelocationTable::read(self.elf, header)?;
            let symbols = table.symbols()?;
            for relocation in table.entries() {
                let symbol = symbols.of(&relocation)?;
                let field = Place { section, offset: relocation.r_offset };
                let offset = relocation.added_to(symbol.st_value);
                self.relocated.insert(field, Place { section: symbol.st_shndx, offset });
            }
        }
        Ok(())
    }

    pub fn of_symbol(&self, symbol: &Symbol<'_>) -> Option<Place> {
        let section = symbol.entry.st_shndx;
        // Undefined, absolute and common symbols are in no section.
        if !(1..SHN_LORESERVE as usize).contains(&section) {
            None
        } else if !self.elf.is_unlinked() {
            self.of_address(symbol.entry.st_value)
        } else if section < self.elf.sections.len() {
            Some(Place { section, offset: symbol.entry.st_value })
        } else {
            None
        }
    }

    /// Where a kernel's code starts. Its descriptor has the symbol `symbol`, and lies at `place`.
    /// The section of the result may not exist.
    pub fn of_kernel_code(
        &self,
        symbol: &Symbol<'_>,
        place: Place,
        descriptor: &KernelDescriptor,
    ) -> Option<Place> {
        let distance = descriptor.kernel_code_entry_byte_offset;
        if !self.elf.is_unlinked() {
            return self.of_entry(symbol.entry.st_value.wrapping_add_signed(distance));
        }
        let field = offset_of!(KernelDescriptor, kernel_code_entry_byte_offset) as u64;
        match self.relocated.get(&Place { offset: place.offset + field, ..place }) {
            // The relocation counts from the field, so its addend has the field's offset in it.
            Some(&target) => Some(Place { offset: target.offset.wrapping_sub(field), ..target }),
            None => Some(Place { offset: place.offset.wrapping_add_signed(distance), ..place }),
        }
    }

    /// A kernel whose body is unreachable has no bytes, so it may start at its section's very end.
    fn of_entry(&self, address: u64) -> Option<Place> {
        if let Some(place) = self.of_address(address)
            && self.elf.sections[place.section].is_executable()
        {
            return Some(place);
        }
        let last_byte = self.of_address(address.checked_sub(1)?)?;
        Some(Place { offset: last_byte.offset + 1, ..last_byte })
    }

    fn of_address(&self, address: u64) -> Option<Place> {
        let (start, &section) = self.by_address.range(..=address).next_back()?;
        let offset = address - start;
        if offset >= self.elf.sections[section].sh_size {
            return None;
        }
        Some(Place { section, offset })
    }
}
