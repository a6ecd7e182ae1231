//! One of the two objects, and what lies at its addresses.

use super::difference::Reach;
use super::listing::{Link, Listing, Target};
use super::pointee::Pointee;
use crate::container::{Datum, MemoryMap, SectionPlace};
use crate::error::Result;
use crate::position::Address;
use crate::program::{Kernel, Object};
use crate::target::Family;

#[derive(Debug)]
pub(super) struct Side<'a> {
    /// In file order.
    pub functions: Vec<Kernel<'a>>,
    pub map: MemoryMap<'a>,
}

/// What lies at a place.
#[derive(Clone, Copy, Debug)]
pub(super) enum Occupant<'s, 'a> {
    Code {
        function: Kernel<'a>,
        offset: usize,
    },
    /// `offset` counts from the start of its contents.
    Data {
        datum: &'s Datum<'a>,
        offset: i64,
    },
}

impl<'a> Side<'a> {
    pub fn read(object: &'a Object<'a>) -> Result<Self> {
        let mut map = MemoryMap::default();
        // TeraScale code has no address of anything outside its kernel.
        if object.target().and_then(|target| target.gpu().family()) >= Some(Family::Gfx6) {
            map = MemoryMap::read(object.layout()?, object.buffer(), &object.limits())
                .map_err(|error| object.locate(error))?;
        }
        Ok(Self { functions: object.functions()?.collect(), map })
    }

    /// What a link of `kernel` leads to, unless that is in no section.
    pub fn pointee_of(&self, kernel: Kernel<'_>, target: Target<'a>) -> Option<Pointee<'a>> {
        match target {
            Target::Pointee(pointee) => Some(pointee),
            Target::Address(address) => {
                let start = self.map.place_of_code(kernel.function.code.start)?;
                let distance = address.distance_from(kernel.address()) as i64;
                Some(Pointee::Defined { place: self.map.place_from(start, distance)?, beyond: 0 })
            }
            Target::Unfollowed(_) | Target::Implied => None,
        }
    }

    pub fn occupant(&self, place: SectionPlace) -> Occupant<'_, 'a> {
        let section = self.map.section(place.section);
        if place.offset < section.bytes.len() as u64 {
            let in_buffer = section.start + place.offset as usize;
            // Of several names for the same code, this is the first.
            let next = self.functions.partition_point(|own| own.function.code.end <= in_buffer);
            if let Some(&function) = self.functions.get(next)
                && let Some(offset) = in_buffer.checked_sub(function.function.code.start)
            {
                return Occupant::Code { function, offset };
            }
        }
        let datum = section.datum_at(place.offset);
        let offset = place.offset.wrapping_sub(datum.contents.start).cast_signed();
        Occupant::Data { datum, offset }
    }

    /// The code of the helper with no name that a pointee lies in, if it lies in one.
    pub fn unnamed_code(&self, pointee: Pointee<'_>) -> Option<&'a [u8]> {
        let Pointee::Defined { place, .. } = pointee else { return None };
        match self.occupant(place) {
            Occupant::Code { function, .. } if is_unnamed(function) => Some(function.code()),
            _ => None,
        }
    }

    /// What a link of `listing` leads to, for a person to read.
    pub fn describe(&self, listing: &Listing<'a>, link: &Link<'a>) -> Option<Reach> {
        match (link.target, self.pointee_of(listing.kernel, link.target)) {
            (Target::Implied, _) => None,
            (Target::Address(address), _) if is_inside(listing, address) => {
                Some(Reach::Address(address))
            }
            (_, Some(pointee)) => Some(self.describe_pointee(self.through_offset_table(pointee))),
            (Target::Address(address), None) => Some(Reach::Address(address)),
            (_, None) => Some(Reach::Unknown),
        }
    }

    /// What an entry of the table of addresses points at. Anything else stands for itself.
    fn through_offset_table(&self, pointee: Pointee<'a>) -> Pointee<'a> {
        if let Pointee::Defined { place, .. } = pointee
            && let section = self.map.section(place.section)
            && section.is_offset_table()
            && let [fixup] = section.fixups_in(&section.datum_at(place.offset).contents)
        {
            return Pointee::of(&self.map, place.section, fixup, 0);
        }
        pointee
    }

    fn describe_pointee(&self, pointee: Pointee<'a>) -> Reach {
        let (place, beyond) = match pointee {
            Pointee::Defined { place, beyond } => (place, beyond),
            Pointee::External { name, addend, .. } => {
                return Reach::Symbol { name: name.into(), offset: addend };
            }
        };
        let (name, offset) = match self.occupant(place) {
            Occupant::Code { function, offset } if !is_unnamed(function) => {
                (function.name().as_bytes(), offset as i64)
            }
            Occupant::Data { datum: &Datum { name: Some(name), .. }, offset } => (name, offset),
            _ => (self.map.section(place.section).name, place.offset.cast_signed()),
        };
        Reach::Symbol { name: name.into(), offset: offset.wrapping_add(beyond) }
    }
}

impl Occupant<'_, '_> {
    pub fn has_name(&self) -> bool {
        match *self {
            Self::Code { function, .. } => !is_unnamed(function),
            Self::Data { datum, .. } => datum.name.is_some(),
        }
    }
}

fn is_unnamed(function: Kernel<'_>) -> bool {
    function.name().as_bytes().is_empty()
}

pub(super) fn is_inside(listing: &Listing<'_>, address: Address) -> bool {
    address.distance_from(listing.kernel.address()) < listing.kernel.code().len()
}
