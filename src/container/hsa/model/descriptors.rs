//! Kernel descriptors: the distance to their code, and their registers.

use std::collections::{BTreeMap, HashSet};
use std::mem::offset_of;

use goblin::elf::sym::{STT_FUNC, st_type};

use super::counts::{Raise, Update, Updates};
use super::image::Image;
use super::symbols;
use crate::container::bytes::record::Record;
use crate::container::elf::Place;
use crate::container::elf::write::Sym64;
use crate::container::hsa::descriptor::{self, Descriptor, KernelDescriptor, RegisterCounts};
use crate::container::hsa::entry_change::EntryChange;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::target::Gpu;

/// The offset of the field that leads to the code.
pub(super) const ENTRY_FIELD: u64 =
    offset_of!(KernelDescriptor, kernel_code_entry_byte_offset) as u64;

#[derive(Debug)]
struct Found<'a> {
    place: Place,
    /// The names of its symbols, with their suffix.
    names: Vec<&'a [u8]>,
    old: KernelDescriptor,
    /// It has the new settings, but still the old distance to the code.
    new: KernelDescriptor,
    update: Option<Update>,
}

#[derive(Debug)]
pub(super) struct Descriptors<'a> {
    /// By their offsets in the outermost buffer.
    found: BTreeMap<usize, Found<'a>>,
}

impl<'a> Descriptors<'a> {
    pub fn read(image: &Image<'a>, limits: &Limits) -> Result<Self> {
        let mut descriptors = Self { found: BTreeMap::new() };
        for table in symbols::tables(image) {
            descriptors.add_table(image, table, limits)?;
        }
        Ok(descriptors)
    }

    fn add_table(&mut self, image: &Image<'a>, table: usize, limits: &Limits) -> Result<()> {
        let table = &image.sections[table];
        let names = image.section(table.old.sh_link as usize, table.data.start)?.data;
        limits.check_table("symbols", (table.data.len() / Sym64::SIZE) as u64, table.data.start)?;
        let mut total = 0;
        for (at, symbol) in table.entries::<Sym64>()? {
            let Some(place) = image.place_of_symbol(&symbol, at)? else { continue };
            // Names are long, so those of functions are not read unless they could be descriptors.
            if st_type(symbol.st_info) == STT_FUNC
                && image.sections[place.section].old.is_executable()
            {
                continue;
            }
            let name = names.name_at(symbol.st_name as usize, limits)?;
            total += name.len();
            limits.check_names(total, names.len() + table.data.len(), name.start)?;
            if name.bytes.ends_with(descriptor::SUFFIX) {
                self.add(image, place, name.bytes)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, image: &Image<'a>, place: Place, name: &'a [u8]) -> Result<()> {
        let section = image.sections[place.section].data;
        let old = section.read(place.offset, "a kernel descriptor")?;
        let new = Found { place, names: Vec::new(), old, new: old, update: None };
        self.found.entry(section.start + place.offset as usize).or_insert(new).names.push(name);
        Ok(())
    }

    /// Whether `field` is where a descriptor holds the distance to its code.
    pub fn has_entry_field_at(&self, image: &Image<'_>, field: Place) -> bool {
        let Some(offset) = field.offset.checked_sub(ENTRY_FIELD) else { return false };
        let start = image.sections[field.section].data.start;
        self.found.contains_key(&start.saturating_add(offset as usize))
    }

    /// `start` is the descriptor's offset in the outermost buffer.
    fn at(&mut self, start: usize) -> Result<&mut Found<'a>> {
        self.found.get_mut(&start).ok_or_else(|| {
            let message = "no kernel descriptor starts here, so no registers can be added";
            Error::new(ErrorKind::InvalidArgument, message).at(start)
        })
    }

    /// The one at `start` gets the settings of `new`.
    pub fn replace(&mut self, start: usize, new: &Descriptor, entry: EntryChange) -> Result<()> {
        let found = self.at(start)?;
        let kernel_code_entry_byte_offset = found.old.kernel_code_entry_byte_offset;
        found.new = KernelDescriptor { kernel_code_entry_byte_offset, ..new.fields };
        found.update = Some(Update::Change(entry));
        Ok(())
    }

    pub fn raise(&mut self, start: usize, gpu: Gpu, mut counts: RegisterCounts) -> Result<()> {
        let found = self.at(start)?;
        // Raising the old descriptor by all requests at once avoids rounding twice.
        if let Some(Update::Raise(earlier)) = &found.update {
            counts = counts.max_each(earlier.counts);
        }
        found.new = found.old.with_registers(gpu, counts).map_err(|error| error.at(start))?;
        let given = found.old.resources(Some(gpu));
        let given_vgprs = given.vgprs.unwrap_or(0);
        found.update = Some(Update::Raise(Raise { gpu, counts, given_vgprs }));
        Ok(())
    }

    /// What was asked for, by the name of each descriptor's symbol.
    pub fn updates(&self) -> Updates<'_> {
        let mut updates = Updates::new();
        for found in self.found.values() {
            let Some(update) = &found.update else { continue };
            for &name in &found.names {
                updates.insert(name, update);
            }
        }
        updates
    }

    /// `relocated` has the entry fields that a linker will fill in.
    pub fn fix_up(&self, image: &mut Image<'_>, relocated: &HashSet<Place>) -> Result<()> {
        for found in self.found.values() {
            let place = found.place;
            let mut new = found.new;
            if !relocated.contains(&Place { offset: place.offset + ENTRY_FIELD, ..place }) {
                new.kernel_code_entry_byte_offset = new_distance(image, found);
            }
            let section = &mut image.sections[place.section];
            section.overwrite(section.start_of(place.offset), &new.to_bytes())?;
        }
        Ok(())
    }
}

fn new_distance(image: &Image<'_>, found: &Found<'_>) -> i64 {
    let place = found.place;
    let offset = place.offset.wrapping_add_signed(found.old.kernel_code_entry_byte_offset);
    let entry = if image.is_linked() {
        image.new_address(image.sections[place.section].old.sh_addr.wrapping_add(offset))
    } else {
        image.value_of(Place { offset, ..place })
    };
    entry.wrapping_sub(image.value_of(place)).cast_signed()
}
