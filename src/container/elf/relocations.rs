//! Relocations: the fields that a linker or a loader fills in.

use std::mem::offset_of;

use goblin::elf::SectionHeader;
use goblin::elf::section_header::{SHN_LORESERVE, SHT_REL, SHT_RELA};
use goblin::elf::sym::{Sym, Symtab};

use super::file::{Elf, Place};
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::error::{Error, Result};
use crate::position::sort_by_place;

record! {
    /// `Elf32_Rel`. In a table of type `SHT_RELA`, a 32-bit `r_addend` follows it.
    struct Rel32, 8 bytes {
        r_offset: u32,
        r_info: u32,
    }
}

record! {
    /// `Elf64_Rel`, with `r_info` as its two halves. In a table of type `SHT_RELA`, a 64-bit
    /// `r_addend` follows it.
    struct Rel64, 16 bytes {
        r_offset: u64,
        r_type: u32,
        r_sym: u32,
    }
}

/// One entry of a relocation table, of either class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    /// The offset of the entry in the outermost buffer.
    start: usize,
    /// The field to fill in: an offset in its section in an object file, and otherwise an address.
    pub r_offset: u64,
    pub r_type: u32,
    /// The index of its symbol, or 0 for none.
    pub r_sym: u32,
    /// `None` in a table of type `SHT_REL`, where the field itself holds the addend.
    pub r_addend: Option<i64>,
}

impl Relocation {
    fn of_elf32(entry: Region<'_>) -> Self {
        let Rel32 { r_offset, r_info } = Rel32::from_bytes(entry.bytes);
        let rest = &entry.bytes[Rel32::SIZE..];
        Self {
            start: entry.start,
            r_offset: r_offset.into(),
            r_type: r_info & 0xff,
            r_sym: r_info >> 8,
            r_addend: if rest.is_empty() { None } else { Some(i32::from_bytes(rest).into()) },
        }
    }

    fn of_elf64(entry: Region<'_>) -> Self {
        let Rel64 { r_offset, r_type, r_sym } = Rel64::from_bytes(entry.bytes);
        let rest = &entry.bytes[Rel64::SIZE..];
        let r_addend = if rest.is_empty() { None } else { Some(i64::from_bytes(rest)) };
        Self { start: entry.start, r_offset, r_type, r_sym, r_addend }
    }

    /// `value` plus the addend that the entry has.
    pub fn added_to(&self, value: u64) -> u64 {
        value.wrapping_add_signed(self.r_addend.unwrap_or(0))
    }

    /// The offset of an `Elf64_Rela`'s addend in the outermost buffer.
    pub fn addend_field(&self) -> usize {
        self.start + offset_of!(goblin::elf64::reloc::Rela, r_addend)
    }
}

/// A section of type `SHT_REL` or `SHT_RELA`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RelocationTable<'e, 'a> {
    elf: &'e Elf<'a>,
    header: &'e SectionHeader,
    data: Region<'a>,
}

impl<'e, 'a> RelocationTable<'e, 'a> {
    pub fn read(elf: &'e Elf<'a>, header: &'e SectionHeader) -> Result<Self> {
        Ok(Self { elf, header, data: elf.data(header)? })
    }

    pub fn entries(self) -> impl Iterator<Item = Relocation> + 'a {
        let is_wide = self.elf.is_wide();
        let words = if self.header.sh_type == SHT_RELA { 3 } else { 2 };
        let size = words * self.elf.context.size();
        self.data.bytes.chunks_exact(size).enumerate().map(move |(index, bytes)| {
            let entry = Region { bytes, start: self.data.start + index * size };
            if is_wide { Relocation::of_elf64(entry) } else { Relocation::of_elf32(entry) }
        })
    }

    /// The symbol table that its entries refer to.
    pub fn symbols(self) -> Result<LinkedSymbols<'e, 'a>> {
        let section = self.elf.section(self.header.sh_link as usize, self.data.start)?;
        Ok(LinkedSymbols { elf: self.elf, data: self.elf.data(section)? })
    }
}

/// The symbols of a relocation table. Each is decoded only when it is asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LinkedSymbols<'e, 'a> {
    elf: &'e Elf<'a>,
    data: Region<'a>,
}

impl LinkedSymbols<'_, '_> {
    pub fn of(self, relocation: &Relocation) -> Result<Sym> {
        let context = self.elf.context;
        let size = Sym::size(context.container) as u64;
        let offset = u64::from(relocation.r_sym) * size;
        let entry = self.data.part(offset, size, "a relocation's symbol")?;
        let symbol = Symtab::parse(entry.bytes, 0, 1, context).ok().and_then(|one| one.get(0));
        symbol.ok_or_else(|| Error::malformed(entry.start, "a relocation's symbol is damaged"))
    }
}

/// A field of code that a relocation fills in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RelocatedField {
    /// The offset of the field in the outermost buffer.
    pub offset: usize,
    pub relocation: Relocation,
    /// The offset of the symbol in the outermost buffer, if it lies in the same section as the field.
    pub symbol_offset: Option<usize>,
}

impl<'a> Elf<'a> {
    /// The offset of each field of code that a relocation fills in, in order. No symbol is read.
    pub fn relocated_code(&self) -> Result<Vec<usize>> {
        let mut fields = Vec::new();
        self.visit_code_relocations(|_, _, place| {
            fields.push(self.offset_of(place));
            Ok(())
        })?;
        fields.sort_unstable();
        Ok(fields)
    }

    /// The fields of [`relocated_code`](Self::relocated_code), with what goes into each.
    pub fn code_relocations(&self) -> Result<Vec<RelocatedField>> {
        let mut fields = Vec::new();
        self.visit_code_relocations(|table, relocation, place| {
            let mut symbol_offset = None;
            if relocation.r_sym != 0 {
                let symbol = table.symbols()?.of(&relocation)?;
                symbol_offset = self.offset_if_in_section(&symbol, place.section);
            }
            fields.push(RelocatedField {
                offset: self.offset_of(place),
                relocation,
                symbol_offset,
            });
            Ok(())
        })?;
        sort_by_place(&mut fields, |field| field.offset);
        Ok(fields)
    }

    /// The offset of a symbol in the outermost buffer, if it lies in that section or at its end.
    fn offset_if_in_section(&self, symbol: &Sym, section: usize) -> Option<usize> {
        if symbol.st_shndx != section || !(1..SHN_LORESERVE as usize).contains(&section) {
            return None;
        }
        let offset = symbol.st_value.checked_sub(self.base_of(section))?;
        if offset > self.sections[section].sh_size {
            return None;
        }
        Some(self.offset_of(Place { section, offset }))
    }

    /// Calls `visit` for each relocation whose field lies in code, with the place of that field.
    fn visit_code_relocations(
        &self,
        mut visit: impl FnMut(RelocationTable<'_, 'a>, Relocation, Place) -> Result<()>,
    ) -> Result<()> {
        let tables = self.relocation_tables()?;
        if tables.is_empty() {
            return Ok(());
        }
        let mut code: Vec<usize> = (0..self.sections.len()).collect();
        code.retain(|&index| self.sections[index].is_executable());
        code.sort_by_cached_key(|&index| self.sections[index].sh_addr);

        for table in tables {
            // In an object file a table is for one section. In a linked file it holds addresses.
            let section = table.header.sh_info as usize;
            let is_for_one_section = self.is_unlinked() && section < self.sections.len();
            if is_for_one_section && !self.sections[section].is_executable() {
                continue;
            }
            for relocation in table.entries() {
                let place = if is_for_one_section {
                    Some(Place { section, offset: relocation.r_offset })
                } else {
                    self.place_among(&code, relocation.r_offset)
                };
                if let Some(place) = place
                    && place.offset < self.sections[place.section].sh_size
                {
                    visit(table, relocation, place)?;
                }
            }
        }
        Ok(())
    }

    /// Counts `address` from the last section that starts at or before it. `sorted` has the indexes
    /// of the sections to choose from, in address order.
    fn place_among(&self, sorted: &[usize], address: u64) -> Option<Place> {
        let after = sorted.partition_point(|&index| self.sections[index].sh_addr <= address);
        let section = *sorted[..after].last()?;
        Some(Place { section, offset: address - self.sections[section].sh_addr })
    }

    /// All relocation tables, in file order.
    fn relocation_tables(&self) -> Result<Vec<RelocationTable<'_, 'a>>> {
        let mut tables = Vec::new();
        for section in &self.sections {
            if matches!(section.sh_type, SHT_REL | SHT_RELA) {
                tables.push(RelocationTable::read(self, section)?);
            }
        }
        sort_disjoint(&mut tables, |table| table.data, "relocation tables")?;
        Ok(tables)
    }
}
