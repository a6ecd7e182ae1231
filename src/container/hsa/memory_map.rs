//! What lies at each address of a code object, and which fields a linker or a loader will fill in.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use goblin::elf::SectionHeader;
use goblin::elf::section_header::{SHN_LORESERVE, SHT_DYNSYM, SHT_REL, SHT_RELA, SHT_SYMTAB};
use goblin::elf::sym::{STT_FILE, STT_NOTYPE, STT_OBJECT, STT_SECTION, Sym};

use super::{code_object, descriptor};
use crate::container::bytes::region::Region;
use crate::container::elf::{Elf, Place, Relocation, RelocationTable, Symbol};
use crate::container::layout::Layout;
use crate::error::Result;
use crate::limits::Limits;

/// The table of addresses. Its entries have no symbols.
const GLOBAL_OFFSET_TABLE: &[u8] = b".got";
const POINTER_BYTES: usize = 8;

/// The loaded sections of one object. It is empty for a format that has no addresses.
#[derive(Debug, Default)]
pub(crate) struct MemoryMap<'a> {
    pub is_unlinked: bool,
    /// Each comes once, though both tables may have it.
    pub symbols: Vec<MappedSymbol<'a>>,
    /// The index of each among them, by its name, `st_shndx` and `st_value`.
    symbol_indexes: HashMap<(&'a [u8], usize, u64), usize>,
    /// By their index in the file.
    sections: Vec<LoadedSection<'a>>,
    /// The indexes of those that are loaded and not empty.
    by_address: Vec<usize>,
    /// The indexes of those that have code.
    by_offset: Vec<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct LoadedSection<'a> {
    pub name: &'a [u8],
    /// There are none if the loader fills it with zeros.
    pub bytes: &'a [u8],
    /// The offset of its bytes in the outermost buffer.
    pub start: usize,
    /// In order.
    pub fixups: Vec<Fixup<'a>>,
    /// The fields that a linker has filled in, where it was asked to keep their relocations. In order.
    pub applied: Vec<Fixup<'a>>,
    pub address: u64,
    pub size: u64,
    pub alignment: u64,
    pub is_code: bool,
    pub is_writable: bool,
    /// In order. They cover the section.
    data: Vec<Datum<'a>>,
}

/// A variable, or what lies between two.
#[derive(Clone, Debug)]
pub(crate) struct Datum<'a> {
    pub name: Option<&'a [u8]>,
    /// Its offsets in its section. Where no symbol gives its size, they leave out the zeros that may
    /// only be there for alignment.
    pub contents: Range<u64>,
    /// Where it starts with those zeros.
    start: u64,
}

/// A field that a linker or a loader fills in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fixup<'a> {
    /// In its section.
    pub offset: u64,
    pub r_type: u32,
    /// `None` if the field itself holds it.
    pub addend: Option<i64>,
    pub symbol: Referent<'a>,
    /// The index of that among the map's symbols, unless it is a section's own.
    pub symbol_index: Option<usize>,
}

/// The symbol of a relocation.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Referent<'a> {
    None,
    /// `size` is that of a variable.
    Defined {
        place: Place,
        size: Option<u64>,
    },
    /// It is in another object, or it is a number.
    External {
        name: &'a [u8],
        value: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct MappedSymbol<'a> {
    pub name: &'a [u8],
    /// `None` if it is undefined, or in no section that is loaded.
    pub place: Option<Place>,
    pub size: u64,
    pub kind: SymbolKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolKind {
    Function,
    Variable,
    Label,
}

/// A symbol in one section.
#[derive(Clone, Copy, Debug)]
struct Label<'a> {
    name: &'a [u8],
    offset: u64,
    size: u64,
}

impl Datum<'_> {
    pub fn is_descriptor(&self) -> bool {
        self.name.is_some_and(|name| name.ends_with(descriptor::SUFFIX))
    }
}

impl<'a> MemoryMap<'a> {
    pub fn read(layout: &Layout, buffer: &'a [u8], limits: &Limits) -> Result<Self> {
        let file = layout.relocations.elf.clone();
        if file.is_empty() {
            return Ok(Self::default());
        }
        let elf = code_object::parse(Region::of(buffer, file), limits)?;
        let mut map = Self { is_unlinked: elf.is_unlinked(), ..Self::default() };
        map.add_sections(&elf)?;
        map.add_symbols(&elf)?;
        for header in &elf.sections {
            map.add_fixups(&elf, header, limits)?;
        }
        let labels = map.labels();
        for (section, labels) in map.sections.iter_mut().zip(labels) {
            section.fixups.sort_by_cached_key(|fixup| fixup.offset);
            section.applied.sort_by_cached_key(|fixup| fixup.offset);
            section.divide(labels);
        }
        Ok(map)
    }

    pub fn section(&self, index: usize) -> &LoadedSection<'a> {
        &self.sections[index]
    }

    /// Those that are not empty, each with its index, in address order.
    pub fn sections(&self) -> impl Iterator<Item = (usize, &LoadedSection<'a>)> {
        self.by_address.iter().map(|&index| (index, &self.sections[index]))
    }

    pub fn address_of(&self, place: Place) -> u64 {
        self.sections[place.section].address.wrapping_add(place.offset)
    }

    /// The relocation of the field of code at an offset in the outermost buffer.
    pub fn fixup_of_code(&self, offset: usize) -> Option<&Fixup<'a>> {
        let place = self.place_of_code(offset)?;
        let section = &self.sections[place.section];
        [&section.fixups, &section.applied].into_iter().find_map(|fixups| {
            let index = fixups.binary_search_by_key(&place.offset, |fixup| fixup.offset).ok()?;
            Some(&fixups[index])
        })
    }

    /// The place of an offset in the outermost buffer, if code is there.
    pub fn place_of_code(&self, offset: usize) -> Option<Place> {
        let after = self.by_offset.partition_point(|&index| self.sections[index].start <= offset);
        let section = *self.by_offset[..after].last()?;
        self.place_in(section, (offset - self.sections[section].start) as u64)
    }

    /// The place that is so many bytes from another. Only a linked object says what follows a section.
    pub fn place_from(&self, from: Place, distance: i64) -> Option<Place> {
        let offset = from.offset.wrapping_add_signed(distance);
        if self.is_unlinked {
            return self.place_in(from.section, offset);
        }
        self.place_at(self.sections[from.section].address.wrapping_add(offset))
    }

    /// The place of an address in a linked object.
    pub fn place_at(&self, address: u64) -> Option<Place> {
        let after =
            self.by_address.partition_point(|&index| self.sections[index].address <= address);
        let section = *self.by_address[..after].last()?;
        self.place_in(section, address - self.sections[section].address)
    }

    /// A place may be the end of its section.
    fn place_in(&self, section: usize, offset: u64) -> Option<Place> {
        let size = self.sections.get(section)?.size;
        if size > 0 && offset <= size { Some(Place { section, offset }) } else { None }
    }

    fn place_of_symbol(&self, symbol: &Sym) -> Option<Place> {
        if !(1..SHN_LORESERVE as usize).contains(&symbol.st_shndx) {
            None
        } else if self.is_unlinked {
            self.place_in(symbol.st_shndx, symbol.st_value)
        } else {
            self.place_at(symbol.st_value)
        }
    }

    fn add_sections(&mut self, elf: &Elf<'a>) -> Result<()> {
        for (index, header) in elf.sections.iter().enumerate() {
            let mut section = LoadedSection::default();
            if (header.is_alloc() || header.is_executable()) && header.sh_size > 0 {
                let data = elf.data(header)?;
                section.name = elf.name(header)?;
                section.alignment = header.sh_addralign;
                section.is_code = header.is_executable();
                section.is_writable = header.is_writable();
                section.bytes = data.bytes;
                section.start = data.start;
                section.address = header.sh_addr;
                section.size = header.sh_size;
                self.by_address.push(index);
                if header.is_executable() {
                    self.by_offset.push(index);
                }
            }
            self.sections.push(section);
        }
        self.by_address.sort_by_cached_key(|&index| self.sections[index].address);
        self.by_offset.sort_by_cached_key(|&index| self.sections[index].start);
        Ok(())
    }

    fn add_symbols(&mut self, elf: &Elf<'a>) -> Result<()> {
        for table_type in [SHT_SYMTAB, SHT_DYNSYM] {
            for Symbol { name, entry } in elf.symbols(table_type)? {
                let kind = match entry.st_type() {
                    STT_FILE | STT_SECTION => continue,
                    STT_NOTYPE => SymbolKind::Label,
                    STT_OBJECT => SymbolKind::Variable,
                    _ => SymbolKind::Function,
                };
                let next = self.symbols.len();
                let key = (name.bytes, entry.st_shndx, entry.st_value);
                if *self.symbol_indexes.entry(key).or_insert(next) == next {
                    let place = self.place_of_symbol(&entry);
                    let size = entry.st_size;
                    self.symbols.push(MappedSymbol { name: name.bytes, place, size, kind });
                }
            }
        }
        Ok(())
    }

    fn add_fixups(&mut self, elf: &Elf<'a>, header: &SectionHeader, limits: &Limits) -> Result<()> {
        // In a linked object, a table that is not loaded only tells what the linker has done.
        let is_applied = !self.is_unlinked && !header.is_alloc();
        let is_for_code = self.sections.get(header.sh_info as usize).is_some_and(|own| own.is_code);
        if !matches!(header.sh_type, SHT_REL | SHT_RELA) || (is_applied && !is_for_code) {
            return Ok(());
        }
        let table = RelocationTable::read(elf, header)?;
        for relocation in table.entries() {
            let field = if self.is_unlinked {
                self.place_in(header.sh_info as usize, relocation.r_offset)
            } else {
                self.place_at(relocation.r_offset)
            };
            let Some(Place { section, offset }) = field else { continue };
            let Relocation { r_type, r_addend: addend, .. } = relocation;
            let mut fixup =
                Fixup { offset, r_type, addend, symbol: Referent::None, symbol_index: None };
            if relocation.r_sym != 0 {
                let symbol = table.symbols()?.of(&relocation)?;
                let name = name_of(elf, header, limits, &symbol)?;
                fixup.symbol = self.referent(name, &symbol);
                let key = (name, symbol.st_shndx, symbol.st_value);
                fixup.symbol_index = self.symbol_indexes.get(&key).copied();
            }
            let section = &mut self.sections[section];
            if is_applied { section.applied.push(fixup) } else { section.fixups.push(fixup) }
        }
        Ok(())
    }

    fn referent(&self, name: &'a [u8], symbol: &Sym) -> Referent<'a> {
        let Some(place) = self.place_of_symbol(symbol) else {
            return Referent::External { name, value: symbol.st_value };
        };
        let size = if symbol.st_type() == STT_OBJECT { Some(symbol.st_size) } else { None };
        Referent::Defined { place, size }
    }

    /// The symbols of each section.
    fn labels(&self) -> Vec<Vec<Label<'a>>> {
        let mut labels = vec![Vec::new(); self.sections.len()];
        for &MappedSymbol { name, place, size, .. } in &self.symbols {
            if let Some(Place { section, offset }) = place {
                labels[section].push(Label { name, offset, size });
            }
        }
        labels
    }
}

/// `table` is the header of the relocations that name `symbol`.
fn name_of<'a>(
    elf: &Elf<'a>,
    table: &SectionHeader,
    limits: &Limits,
    symbol: &Sym,
) -> Result<&'a [u8]> {
    let symbols = elf.section(table.sh_link as usize, elf.file.start)?;
    let names = elf.data(elf.section(symbols.sh_link as usize, elf.file.start)?)?;
    Ok(names.name_at(symbol.st_name, limits)?.bytes)
}

impl<'a> LoadedSection<'a> {
    /// What an offset of a [`Place`] in it lies in.
    pub fn datum_at(&self, offset: u64) -> &Datum<'a> {
        &self.data[self.data.partition_point(|datum| datum.start <= offset) - 1]
    }

    pub fn fixups_in(&self, offsets: &Range<u64>) -> &[Fixup<'a>] {
        let first = self.fixups.partition_point(|fixup| fixup.offset < offsets.start);
        let end = self.fixups.partition_point(|fixup| fixup.offset < offsets.end);
        &self.fixups[first..end]
    }

    /// As many of these bytes as the file has.
    pub fn bytes_in(&self, offsets: &Range<u64>) -> &'a [u8] {
        let end = offsets.end.min(self.bytes.len() as u64);
        &self.bytes[offsets.start.min(end) as usize..end as usize]
    }

    pub fn is_offset_table(&self) -> bool {
        self.name == GLOBAL_OFFSET_TABLE
    }

    fn divide(&mut self, mut labels: Vec<Label<'a>>) {
        if self.is_offset_table() && !self.bytes.is_empty() {
            for start in (0..self.size).step_by(POINTER_BYTES) {
                let contents = start..start + POINTER_BYTES as u64;
                self.data.push(Datum { name: None, contents, start });
            }
            return;
        }
        labels.sort_unstable_by_key(|label| (label.offset, Reverse(label.size), label.name));
        labels.dedup_by_key(|label| label.offset);
        let mut covered = 0;
        for (index, label) in labels.iter().enumerate() {
            if label.offset < covered {
                continue;
            }
            self.add_unsized(None, covered..label.offset);
            let start = label.offset;
            if label.size == 0 {
                covered = labels.get(index + 1).map_or(self.size, |next| next.offset);
                self.add_unsized(Some(label.name), start..covered);
            } else {
                covered = start.saturating_add(label.size).min(self.size);
                self.data.push(Datum { name: Some(label.name), contents: start..covered, start });
            }
        }
        self.add_unsized(None, covered..self.size);
    }

    fn add_unsized(&mut self, name: Option<&'a [u8]>, offsets: Range<u64>) {
        if offsets.is_empty() {
            return;
        }
        let start = offsets.start;
        let mut contents = offsets;
        // A field that is yet to be filled in looks like padding.
        if self.fixups_in(&contents).is_empty() {
            let bytes = self.bytes_in(&contents);
            let first = bytes.iter().position(|&byte| byte != 0);
            let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            contents.end = start + end as u64;
            if name.is_none() {
                contents.start += first.unwrap_or(0) as u64;
            }
        }
        self.data.push(Datum { name, contents, start });
    }
}
