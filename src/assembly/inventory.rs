//! What must be known of a whole object in order to print or replace one of its functions.

use std::collections::BTreeMap;
use std::ptr;

use super::names::Names;
use crate::container::{Fixup, MappedSymbol, MemoryMap, Referent, SectionPlace, SymbolKind};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Function;
use crate::position::Address;
use crate::program::relocation::RelocationKind;
use crate::program::{Kernel, Object};
use crate::selection::Selection;

pub(super) struct Inventory<'a> {
    pub object: &'a Object<'a>,
    /// Its kernels and helpers, in file order.
    pub functions: Vec<Kernel<'a>>,
    pub names: Names<'a>,
    /// The offset in the buffer of all that some code or pointer leads to from outside its function, in
    /// order.
    entrances: Vec<usize>,
    /// The symbols in code that are no functions, by their offsets in the buffer.
    labels: BTreeMap<usize, Vec<MappedSymbol<'a>>>,
}

impl<'a> Inventory<'a> {
    pub fn of(object: &'a Object<'a>) -> Result<Self> {
        let functions: Vec<Kernel<'a>> = object.functions()?.collect();
        if let Some(&first) = functions.first()
            && first.machine()?.is_none()
        {
            let message = format!(
                "{} has no assembly language that can be read back, which only gfx6 and later have; use a plain listing and `patch`",
                object.known_target()?
            );
            return Err(object.locate(Error::new(ErrorKind::Unsupported, message)));
        }
        let names = Names::of(object, &functions)?;
        let mut inventory =
            Self { object, functions, names, entrances: Vec::new(), labels: BTreeMap::new() };
        inventory.add_labels();
        inventory.add_entrances()?;
        Ok(inventory)
    }

    /// The offset in the buffer of a place in code.
    fn offset_in_code(&self, place: Option<SectionPlace>) -> Option<usize> {
        let place = place?;
        let section = self.names.map.section(place.section);
        if section.is_code { section.start.checked_add(place.offset as usize) } else { None }
    }

    fn add_labels(&mut self) {
        for &symbol in &self.names.map.symbols {
            if symbol.kind == SymbolKind::Label
                && let Some(offset) = self.offset_in_code(symbol.place)
            {
                self.labels.entry(offset).or_default().push(symbol);
            }
        }
    }

    fn add_entrances(&mut self) -> Result<()> {
        let map = &self.names.map;
        for (_, section) in map.sections().filter(|(_, section)| !section.is_code) {
            for fixup in &section.fixups {
                self.entrances.extend(self.offset_in_code(target_of_pointer(map, fixup)));
            }
        }
        for kernel in self.object.select(&Selection::all())? {
            let function = Function::lift(kernel)?;
            for target in targets_known_by_place(&function) {
                let distance = target.distance_from(kernel.address());
                self.entrances.push(kernel.function.code.start.wrapping_add(distance));
            }
        }
        self.entrances.sort_unstable();
        self.entrances.dedup();
        Ok(())
    }

    /// The place of one of its functions among them.
    pub fn index_of(&self, function: Kernel<'_>) -> usize {
        let start = function.function.code.start;
        let first = self.functions.partition_point(|own| own.function.code.start < start);
        let mut aliases = self.functions[first..].iter();
        first + aliases.position(|own| ptr::eq(own.function, function.function)).unwrap_or(0)
    }

    pub fn name_of(&self, function: Kernel<'_>) -> &str {
        self.names.of_function(self.index_of(function))
    }

    /// The offsets after its start at which something outside a function leads into it, in order.
    pub fn entrances_of(&self, function: Kernel<'_>) -> impl Iterator<Item = usize> {
        let code = function.function.code.clone();
        let first = self.entrances.partition_point(|&offset| offset <= code.start);
        let inside = self.entrances[first..].iter().take_while(move |&&offset| offset < code.end);
        inside.map(move |offset| offset - code.start)
    }

    /// The symbols after the start of a function, each with its offset in it.
    pub fn symbols_in(&self, function: Kernel<'_>) -> Vec<(usize, MappedSymbol<'a>)> {
        let code = &function.function.code;
        let mut symbols = Vec::new();
        for (offset, at_offset) in self.labels.range(code.clone()) {
            if *offset > code.start {
                symbols.extend(at_offset.iter().map(|&symbol| (offset - code.start, symbol)));
            }
        }
        symbols
    }
}

/// `None` unless the field is a pointer into this object.
fn target_of_pointer(map: &MemoryMap<'_>, fixup: &Fixup<'_>) -> Option<SectionPlace> {
    match (RelocationKind::numbered(fixup.r_type), fixup.symbol) {
        (RelocationKind::Relative64, _) => map.place_at(fixup.addend?.cast_unsigned()),
        (RelocationKind::Abs64, Referent::Defined { place, .. }) => {
            map.place_from(place, fixup.addend?)
        }
        _ => None,
    }
}

/// What a function leads to outside itself, and what its relocations lead to.
fn targets_known_by_place(function: &Function) -> Vec<Address> {
    let body = &function.body;
    let mut targets = function.jump_targets();
    targets.retain(|&target| !body.contains(target));
    for reference in function.references() {
        let Some(target) = reference.target else { continue };
        let addition = body.index_at(reference.addition);
        let is_relocated = addition.is_some_and(|index| body.relocation_of(index).is_some());
        if is_relocated || !body.contains(target) {
            targets.push(target);
        }
    }
    targets
}
