//! Relocations, for the loader or for a linker: where each field is, and what it refers to.
//!
//! A relocation names its target as a symbol plus an addend. The addend of a PC-relative one also holds
//! a *bias*: the distance from the address that the value is added to, up to the field.
//!
//! ```text
//! s_getpc_b64 s[0:1]                  the base is the end of this instruction
//! s_add_u32   s0, s0, f@rel32@lo+4    the field is 4 bytes past it, so the target is f + 4 - 4
//! ```

use std::collections::HashSet;

use goblin::elf::section_header::SHT_RELA;
use goblin::elf::sym::{STT_SECTION, st_type};

use super::descriptors::{Descriptors, ENTRY_FIELD};
use super::formula::{Bits, Formula};
use super::image::Image;
use super::refusal::{not_understood, refused};
use super::section::{EH_FRAME, Role};
use super::symbols;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::container::elf::Place;
use crate::container::elf::write::Sym64;
use crate::error::{Error, Result};

record! {
    /// `Elf64_Rela`, with `r_info` as its two halves.
    pub(super) struct Rela64, 24 bytes {
        r_offset: u64,
        r_type: u32,
        r_sym: u32,
        r_addend: i64,
    }
}

/// A number before and after the change.
#[derive(Clone, Copy, Debug)]
struct Change {
    old: u64,
    new: u64,
}

impl Change {
    fn none(value: u64) -> Self {
        Self { old: value, new: value }
    }

    fn minus(self, other: Self) -> Self {
        Self { old: self.old.wrapping_sub(other.old), new: self.new.wrapping_sub(other.new) }
    }
}

/// The field that a relocation fills in.
#[derive(Clone, Copy, Debug)]
struct Field {
    place: Place,
    new_offset: u64,
    /// `None` if nothing says what a PC-relative value is added to.
    bias: Option<Change>,
}

/// Returns the entry fields of descriptors that a linker has yet to fill in.
pub(super) fn fix_up(
    image: &mut Image<'_>,
    descriptors: &Descriptors<'_>,
) -> Result<HashSet<Place>> {
    let mut unfilled = HashSet::new();
    for index in image.sections_of_type(SHT_RELA) {
        let section = &image.sections[index];
        let entries = section.entries::<Rela64>()?;
        let mut bytes = Vec::with_capacity(section.data.len());
        let mut table = Table {
            symbols: image.section(section.old.sh_link as usize, section.data.start)?.data,
            section: filled_section(image, index)?,
            image,
            descriptors,
            unfilled: &mut unfilled,
        };
        for (at, entry) in entries {
            table.fix_up(entry, at)?.append_to(&mut bytes);
        }
        image.sections[index].set_bytes(bytes);
    }
    Ok(unfilled)
}

/// The section whose fields a table fills in, or `None` for the loader's, which may be anywhere.
fn filled_section(image: &Image<'_>, table: usize) -> Result<Option<usize>> {
    let table = &image.sections[table];
    if image.is_linked() && table.old.is_alloc() {
        return Ok(None);
    }
    let index = table.old.sh_info as usize;
    image.section(index, table.data.start)?;
    Ok(Some(index))
}

#[derive(Debug)]
struct Table<'t, 'a> {
    image: &'t mut Image<'a>,
    descriptors: &'t Descriptors<'t>,
    symbols: Region<'a>,
    section: Option<usize>,
    unfilled: &'t mut HashSet<Place>,
}

impl Table<'_, '_> {
    /// The new entry. `at` is the offset of the old one, for errors.
    fn fix_up(&mut self, old: Rela64, at: usize) -> Result<Rela64> {
        let Some(formula) = Formula::of(old.r_type) else {
            let what = format_args!("the relocation type {} is not known", old.r_type);
            return Err(not_understood(at, what));
        };
        let place = match self.section {
            Some(section) => Some(self.image.place_in(section, old.r_offset)),
            None => self.image.place_at(old.r_offset),
        };
        if formula == Formula::Nothing {
            let r_offset = place.map_or(old.r_offset, |place| self.image.value_of(place));
            return Ok(Rela64 { r_offset, ..old });
        }
        let field = self.field(place, formula, at)?;
        let mut new = old;
        new.r_offset = self.image.value_at(field.place.section, field.new_offset);

        let mut symbol = Change::none(0);
        if formula == Formula::Relative64 {
            new.r_addend = self.image.new_address(old.r_addend.cast_unsigned()).cast_signed();
        } else {
            let entry = self.symbol(old.r_sym)?;
            symbol = Change::none(entry.st_value);
            let home = self.image.place_of_symbol(&entry, at)?;
            if let Some(home) = home {
                symbol.new = symbols::moved(self.image, entry, home).st_value;
            }
            // The addend of a GOT relocation leads to no place near the symbol.
            let home = if formula == Formula::GotEntry { None } else { home };
            new.r_addend = self.new_addend(old.r_addend, &entry, home, field, at)?;
        }

        if self.image.is_linked() {
            let value = Change {
                old: symbol.old.wrapping_add_signed(old.r_addend),
                new: symbol.new.wrapping_add_signed(new.r_addend),
            };
            let addend =
                Change { old: old.r_addend.cast_unsigned(), new: new.r_addend.cast_unsigned() };
            let address = Change { old: old.r_offset, new: new.r_offset };
            match formula {
                Formula::Absolute(bits) => {
                    self.store(field, bits, addend)?;
                    self.store(field, bits, value)?;
                }
                Formula::Relative64 => self.store(field, Bits::All, value)?,
                Formula::PcRelative(bits) => self.store(field, bits, value.minus(address))?,
                Formula::Nothing | Formula::GotEntry | Formula::Branch => {}
            }
        }
        Ok(new)
    }

    fn symbol(&self, index: u32) -> Result<Sym64> {
        if index == 0 {
            return Ok(Sym64::from_bytes(&[0; Sym64::SIZE]));
        }
        self.symbols.read(u64::from(index) * Sym64::SIZE as u64, "a relocation's symbol")
    }

    fn field(&mut self, place: Option<Place>, formula: Formula, at: usize) -> Result<Field> {
        let sections = &self.image.sections;
        let Some(place) = place.filter(|place| place.offset < sections[place.section].old.sh_size)
        else {
            let message = "a relocation's field lies in no section; the file is damaged";
            return Err(Error::malformed(at, message));
        };
        let section = &sections[place.section];
        if section.is_dropped {
            let what = format_args!("the loader fills in {section}, which would be stale");
            return Err(not_understood(at, what));
        }
        let mut field = Field { place, new_offset: section.start_of(place.offset), bias: None };
        if self.descriptors.has_entry_field_at(self.image, place) {
            field.bias = Some(Change::none(ENTRY_FIELD));
            if !self.image.is_linked() {
                self.unfilled.insert(place);
            }
        } else if section.name == EH_FRAME {
            field.bias = Some(Change::none(0));
        } else if let Ok(index) =
            section.fields.binary_search_by_key(&place.offset, |moved| moved.old as u64)
        {
            let moved = section.fields[index];
            let offset = Change { old: moved.old as u64, new: moved.new as u64 };
            let base = Change { old: moved.old_base as u64, new: moved.new_base as u64 };
            field.new_offset = offset.new;
            if moved.old_base != moved.old {
                field.bias = Some(offset.minus(base));
            }
        } else if section.role == Role::Code && section.is_rearranged() {
            let why = format_args!(
                "a relocation fills in offset {:#x} of {section}, and the new code has no such field; \
                 leave that instruction as it is",
                place.offset
            );
            return Err(refused(at, why));
        }
        if !matches!(formula, Formula::PcRelative(_) | Formula::GotEntry) {
            field.bias = Some(Change::none(0));
        }
        Ok(field)
    }

    /// `home` is the old place of `symbol`.
    fn new_addend(
        &self,
        addend: i64,
        symbol: &Sym64,
        home: Option<Place>,
        field: Field,
        at: usize,
    ) -> Result<i64> {
        let bias = field.bias.unwrap_or(Change::none(0));
        let mut distance = addend.cast_unsigned().wrapping_sub(bias.old);
        if let Some(home) = home {
            let section = &self.image.sections[home.section];
            let is_section = st_type(symbol.st_info) == STT_SECTION;
            let start = if is_section { home.offset } else { section.start_of(home.offset) };
            distance = section.start_of(home.offset.wrapping_add(distance)).wrapping_sub(start);
        }
        let new = distance.wrapping_add(bias.new).cast_signed();
        if field.bias.is_none() && new != addend {
            let why = format_args!(
                "a PC-relative field at offset {:#x} of {} leads into code that moves, and nothing \
                 says what it is added to; give its target a global symbol of its own",
                field.place.offset, self.image.sections[field.place.section]
            );
            return Err(refused(at, why));
        }
        Ok(new)
    }

    /// A linker may have stored a value in the field, or have left that to the loader. So the field changes only
    /// if it held the old value.
    fn store(&mut self, field: Field, bits: Bits, value: Change) -> Result<()> {
        let section = &mut self.image.sections[field.place.section];
        let stored = section.data.bytes.get(field.place.offset as usize..).unwrap_or_default();
        if value.old != value.new && stored.starts_with(bits.of(&value.old.to_le_bytes())) {
            section.overwrite(field.new_offset, bits.of(&value.new.to_le_bytes()))?;
        }
        Ok(())
    }
}
