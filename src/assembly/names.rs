//! A name for each place of an object that code may refer to.
//!
//! Each name stands for one place, and is safe in a line of assembly. A second symbol of the same name gets
//! a suffix, as in `table.2`. What has no usable name is `function.N` or `symbol.N`, or an offset from
//! `section.rodata`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use crate::container::{Fixup, MemoryMap, Referent, SectionPlace, SymbolKind};
use crate::error::Result;
use crate::isa::gcn::{Argument, Content};
use crate::position::Address;
use crate::program::{Kernel, Object};

/// What the labels of a text start with, which no assembler puts in a symbol table.
pub(super) const LOCAL_PREFIX: &str = ".L";

/// Places whose distances from one another are settled: all those of a linked object, or else those of one
/// section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Space {
    Linked,
    /// Code whose address 0 would be at this offset in the buffer.
    Code(usize),
    /// The section with this index.
    Data(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    space: Space,
    address: Address,
}

#[derive(Debug)]
struct Extent {
    name: String,
    size: u64,
}

/// So many bytes from what has a name.
#[derive(Clone, Copy, Debug)]
pub(super) struct Named<'n> {
    pub name: &'n str,
    pub offset: i64,
}

/// The symbol of a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Anchor {
    /// An index among the map's symbols.
    Symbol(usize),
    /// The start of the section with this index.
    Section(usize),
}

impl Anchor {
    pub fn of(fixup: &Fixup<'_>) -> Option<Self> {
        // An addend that is kept in the field itself cannot be written beside a symbol.
        fixup.addend?;
        match (fixup.symbol_index, fixup.symbol) {
            (Some(index), _) => Some(Self::Symbol(index)),
            (None, Referent::Defined { place: SectionPlace { section, offset: 0 }, .. }) => {
                Some(Self::Section(section))
            }
            (None, _) => None,
        }
    }
}

/// What a name means to the code of one function.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    At(Address),
    /// Only a linker can say how far away it is.
    Unlinked,
}

#[derive(Debug, Default)]
pub(super) struct Names<'a> {
    pub map: MemoryMap<'a>,
    /// Whether the object has one space of addresses for all its code and data.
    pub is_linked: bool,
    /// In the order of the object's functions.
    functions: Vec<String>,
    /// In the order of the map's.
    symbols: Vec<String>,
    sections: BTreeMap<usize, String>,
    /// `None` is a symbol of another object.
    spots: HashMap<String, Option<Spot>>,
    /// The last suffix that each name has got.
    suffixes: HashMap<String, usize>,
    /// The functions and variables, by their starts.
    extents: BTreeMap<Spot, Extent>,
    section_starts: BTreeMap<Spot, usize>,
    /// The symbol that each entry of the global offset table is for.
    table_entries: HashMap<Address, usize>,
    entries_by_name: HashMap<String, Address>,
}

impl<'a> Names<'a> {
    /// `functions` are all those of `object`.
    pub fn of(object: &'a Object<'_>, functions: &[Kernel<'_>]) -> Result<Self> {
        let mut names = Self::default();
        let layout = object.layout()?;
        if layout.is_elf_file(&object.span.range) {
            let map = MemoryMap::read(layout, object.buffer(), &object.limits());
            names.map = map.map_err(|error| object.locate(error))?;
            names.is_linked = !names.map.is_unlinked;
        }
        names.add_functions(functions);
        names.add_symbols();
        names.add_sections();
        names.add_table_entries();
        Ok(names)
    }

    fn add_functions(&mut self, functions: &[Kernel<'_>]) {
        for (index, &function) in functions.iter().enumerate() {
            let spot = Spot { space: self.space_of(function), address: function.address() };
            let wanted = usable(function.name().as_bytes())
                .map_or_else(|| format!("function.{index}"), str::to_owned);
            let name = self.claim(wanted, Some(spot));
            let size = function.code().len() as u64;
            self.extents.entry(spot).or_insert_with(|| Extent { name: name.clone(), size });
            self.functions.push(name);
        }
    }

    fn add_symbols(&mut self) {
        for index in 0..self.map.symbols.len() {
            let symbol = self.map.symbols[index];
            let spot = symbol.place.map(|place| self.spot_of(place));
            let wanted =
                usable(symbol.name).map_or_else(|| format!("symbol.{index}"), str::to_owned);
            let name = self.claim(wanted, spot);
            if let Some(spot) = spot
                && symbol.kind == SymbolKind::Variable
            {
                let extent = Extent { name: name.clone(), size: symbol.size };
                self.extents.entry(spot).or_insert(extent);
            }
            self.symbols.push(name);
        }
    }

    fn add_sections(&mut self) {
        let sections: Vec<(usize, &[u8])> =
            self.map.sections().map(|(index, section)| (index, section.name)).collect();
        for (index, name) in sections {
            let spot = self.spot_of(SectionPlace { section: index, offset: 0 });
            let wanted = match usable(name) {
                Some(name) => format!("section.{}", name.trim_start_matches('.')),
                None => format!("section.{index}"),
            };
            let name = self.claim(wanted, Some(spot));
            self.sections.insert(index, name);
            self.section_starts.insert(spot, index);
        }
    }

    fn add_table_entries(&mut self) {
        for (_, table) in self.map.sections().filter(|(_, section)| section.is_offset_table()) {
            for fixup in table.fixups.iter().filter(|fixup| fixup.addend == Some(0)) {
                let Some(symbol) = fixup.symbol_index else { continue };
                let address = Address(table.address.wrapping_add(fixup.offset));
                self.table_entries.insert(address, symbol);
                self.entries_by_name.insert(self.symbols[symbol].clone(), address);
            }
        }
    }

    /// `wanted`, with a suffix if some other place has that name.
    fn claim(&mut self, wanted: String, spot: Option<Spot>) -> String {
        let mut name = wanted.clone();
        while *self.spots.entry(name.clone()).or_insert(spot) != spot {
            let suffix = self.suffixes.entry(wanted.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{wanted}.{suffix}");
        }
        name
    }

    fn space_of(&self, function: Kernel<'_>) -> Space {
        if self.is_linked {
            return Space::Linked;
        }
        Space::Code(function.function.code.start.wrapping_sub(function.address().get() as usize))
    }

    fn spot_of(&self, place: SectionPlace) -> Spot {
        let section = self.map.section(place.section);
        let space = if self.is_linked {
            Space::Linked
        } else if section.is_code {
            Space::Code(section.start.wrapping_sub(section.address as usize))
        } else {
            Space::Data(place.section)
        };
        Spot { space, address: Address(self.map.address_of(place)) }
    }

    pub fn of_function(&self, index: usize) -> &str {
        &self.functions[index]
    }

    /// What a relocation leads to. One to a local symbol has only the symbol's section, and an offset there.
    pub fn of_anchor(&self, anchor: Anchor, addend: i64) -> Named<'_> {
        match anchor {
            Anchor::Symbol(index) => Named { name: &self.symbols[index], offset: addend },
            Anchor::Section(section) => {
                let spot = self.spot_of(SectionPlace { section, offset: addend as u64 });
                self.within_extent(spot)
                    .unwrap_or(Named { name: &self.sections[&section], offset: addend })
            }
        }
    }

    /// The function or variable that has an address which `user` computes, or else the nearest section.
    pub fn of_address(&self, user: Kernel<'_>, address: Address) -> Option<Named<'_>> {
        let spot = Spot { space: self.space_of(user), address };
        if let Some(named) = self.within_extent(spot) {
            return Some(named);
        }
        let (start, index) = self.section_starts.range(..=spot).next_back()?;
        let offset = address.distance_from(start.address) as i64;
        (start.space == spot.space).then_some(Named { name: &self.sections[index], offset })
    }

    fn within_extent(&self, spot: Spot) -> Option<Named<'_>> {
        let (start, extent) = self.extents.range(..=spot).next_back()?;
        let offset = spot.address.distance_from(start.address) as u64;
        let is_within = start.space == spot.space && offset < extent.size.max(1);
        is_within.then_some(Named { name: &extent.name, offset: offset as i64 })
    }

    /// The symbol whose entry in the global offset table is at `address`.
    pub fn of_table_entry(&self, address: Address) -> Option<&str> {
        Some(&self.symbols[*self.table_entries.get(&address)?])
    }

    /// The address of a symbol's entry in the global offset table.
    pub fn table_entry(&self, name: &str) -> Option<Address> {
        self.entries_by_name.get(name).copied()
    }

    pub fn meaning(&self, user: Kernel<'_>, name: &str) -> Option<Meaning> {
        match *self.spots.get(name)? {
            Some(spot) if spot.space == self.space_of(user) => Some(Meaning::At(spot.address)),
            _ => Some(Meaning::Unlinked),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.spots.keys().map(String::as_str)
    }
}

/// A name that every assembler reads alike between quotes, and that no label of ours can have.
fn usable(name: &[u8]) -> Option<&str> {
    let is_plain = |&byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'@');
    let name = str::from_utf8(name).ok()?;
    let is_reserved = matches!(name, "" | ".") || name.starts_with(LOCAL_PREFIX);
    if name.as_bytes().iter().all(is_plain) && !is_reserved { Some(name) } else { None }
}

pub(super) fn is_in_identifier(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// Whether an operand with this text is a register, a number or a modifier.
pub(super) fn is_known_operand(text: &str) -> bool {
    match Argument::read(&text.to_ascii_lowercase()) {
        Argument::Plain(plain) => plain.content != Content::Invalid,
        _ => true,
    }
}

/// A name as a text has it: in quotes if it could be taken for something else.
pub(super) fn spelled(name: &str) -> Cow<'_, str> {
    let is_identifier = name.chars().all(is_in_identifier)
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    let is_function = matches!(name, "abs" | "neg" | "sext" | "lit" | "lit64");
    if is_identifier && !is_function && !is_known_operand(name) {
        Cow::Borrowed(name)
    } else {
        Cow::Owned(format!("\"{name}\""))
    }
}
