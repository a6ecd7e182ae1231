//! Whether an address in one object reaches what an address in the other does.
//!
//! | Both reach | They are the same if |
//! |---|---|
//! | Code | The functions have the same name, and the places in them are aligned with each other |
//! | Data | It has the same name, offset and bytes, and its own pointers reach the same |
//! | Another object | The symbol and the addend are the same |
//! | No section | The addresses are equal |
//!
//! What a function that is reached does is not compared here, since it has a difference of its own.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::aligned::Aligned;
use super::links;
use super::listing::{Form, Link, Target};
use super::pair::Pair;
use super::pointee::Pointee;
use super::side::{Occupant, Side, is_inside};
use crate::container::{Datum, SectionPlace};
use crate::error::Result;
use crate::position::Address;
use crate::program::Kernel;
use crate::program::relocation::RelocationKind;

/// Two objects, and what has been found out about them so far.
#[derive(Debug)]
pub(super) struct Sides<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
    /// Each pair of functions, by where their code starts. It is aligned once something leads into it.
    functions: HashMap<(usize, usize), OnceLock<Option<Box<Aligned<'a>>>>>,
    /// Whether each pair of data is the same.
    data: Mutex<HashMap<DataPair, bool>>,
    /// Whether each pair of sections is the same.
    sections: Mutex<HashMap<(usize, usize), bool>>,
}

/// The contents of a datum.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Extent {
    section: usize,
    offsets: Range<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct DataPair {
    old: Extent,
    new: Extent,
}

/// What can be said of two pointees without reading any data.
enum Likeness {
    Same,
    Different,
    SameIf(DataPair),
}

impl From<bool> for Likeness {
    fn from(is_same: bool) -> Self {
        if is_same { Self::Same } else { Self::Different }
    }
}

/// A pair of data that must be the same, if the one at `pointed_from` in the same list is to be.
struct Obligation {
    pair: DataPair,
    pointed_from: Option<usize>,
}

impl<'a> Sides<'a> {
    /// `pairs` has the indexes of their functions.
    pub fn new(old: Side<'a>, new: Side<'a>, pairs: &[Pair]) -> Self {
        let mut functions = HashMap::new();
        for pair in pairs {
            if let Pair { old: Some(old_index), new: Some(new_index) } = *pair {
                let starts = starts_of(old.functions[old_index], new.functions[new_index]);
                functions.insert(starts, OnceLock::new());
            }
        }
        Self { old, new, functions, data: Mutex::default(), sections: Mutex::default() }
    }

    pub fn align(&self, old: Kernel<'a>, new: Kernel<'a>) -> Result<Aligned<'a>> {
        Ok(Aligned::new(links::read(old, &self.old.map)?, links::read(new, &self.new.map)?))
    }

    /// The links are those of a pair of instructions that `aligned` keeps.
    pub fn reach_the_same(&self, aligned: &Aligned<'a>, old: &Link<'a>, new: &Link<'a>) -> bool {
        if old.form != new.form {
            return false;
        }
        let old_pointee = self.old.pointee_of(aligned.old.listing.kernel, old.target);
        let new_pointee = self.new.pointee_of(aligned.new.listing.kernel, new.target);
        if let (Target::Address(old_address), Target::Address(new_address)) =
            (old.target, new.target)
            && self.is_local(aligned, old, old_address, old_pointee)
            && let Some(is_same) = aligned.is_same_place(old_address, new_address)
        {
            return is_same;
        }
        let may_be_read = old.form == Form::Distance { is_jumped_to: false };
        if let (Some(old), Some(new)) = (old_pointee, new_pointee) {
            // Bytes that no symbol covers are taken for a helper, but they may be a table.
            if may_be_read
                && let Some(old_bytes) = self.old.unnamed_code(old)
                && let Some(new_bytes) = self.new.unnamed_code(new)
                && old_bytes != new_bytes
            {
                return false;
            }
            return match self.likeness(old, new) {
                Likeness::Same => true,
                Likeness::Different => false,
                Likeness::SameIf(pair) => self.is_same_data(pair),
            };
        }
        match (old.target, new.target) {
            (Target::Implied, Target::Implied) => true,
            (Target::Unfollowed(old), Target::Unfollowed(new)) => old == new,
            (Target::Address(old), Target::Address(new)) => {
                old == new && old_pointee.is_none() && new_pointee.is_none()
            }
            _ => false,
        }
    }

    /// Whether an old link means a place of its own function. One that leads just past the last
    /// instruction may mean the function's end, or whatever follows that.
    fn is_local(
        &self,
        aligned: &Aligned<'a>,
        link: &Link<'a>,
        address: Address,
        pointee: Option<Pointee<'a>>,
    ) -> bool {
        if is_inside(&aligned.old.listing, address) || link.form == Form::Branch {
            return true;
        }
        let Some(Pointee::Defined { place, .. }) = pointee else { return true };
        match self.old.occupant(place) {
            Occupant::Code { .. } => false,
            data => !data.has_name(),
        }
    }

    fn likeness(&self, old: Pointee<'a>, new: Pointee<'a>) -> Likeness {
        let (
            Pointee::Defined { place: old_place, beyond: old_beyond },
            Pointee::Defined { place: new_place, beyond: new_beyond },
        ) = (old, new)
        else {
            return (old == new).into();
        };
        if old_beyond != new_beyond {
            return Likeness::Different;
        }
        let old = self.old.occupant(old_place);
        let new = self.new.occupant(new_place);
        // One file may be the other without its symbols.
        if !(old.has_name() && new.has_name()) && self.is_in_same_bytes(old_place, new_place) {
            return Likeness::Same;
        }
        match (old, new) {
            (
                Occupant::Code { function: old, offset: old_offset },
                Occupant::Code { function: new, offset: new_offset },
            ) => self.is_same_code(old, old_offset, new, new_offset).into(),
            (
                Occupant::Data { datum: old, offset: old_offset },
                Occupant::Data { datum: new, offset: new_offset },
            ) if old.name == new.name && old_offset == new_offset => {
                // A descriptor's settings are compared under its kernel's name.
                if old.is_descriptor() {
                    return Likeness::Same;
                }
                Likeness::SameIf(DataPair {
                    old: extent(old_place, old),
                    new: extent(new_place, new),
                })
            }
            _ => Likeness::Different,
        }
    }

    /// Whether the two are at the same offset of equal sections, which no relocation changes.
    fn is_in_same_bytes(&self, old: SectionPlace, new: SectionPlace) -> bool {
        if old.offset != new.offset {
            return false;
        }
        *lock(&self.sections).entry((old.section, new.section)).or_insert_with(|| {
            let old = self.old.map.section(old.section);
            let new = self.new.map.section(new.section);
            old.fixups.is_empty() && new.fixups.is_empty() && old.bytes == new.bytes
        })
    }

    fn is_same_code(
        &self,
        old: Kernel<'a>,
        old_offset: usize,
        new: Kernel<'a>,
        new_offset: usize,
    ) -> bool {
        let Some(cell) = self.functions.get(&starts_of(old, new)) else { return false };
        if old_offset == 0 && new_offset == 0 {
            return true;
        }
        let Some(aligned) = cell.get_or_init(|| self.align(old, new).ok().map(Box::new)) else {
            return false;
        };
        aligned.is_same_place(old.address().plus(old_offset), new.address().plus(new_offset))
            == Some(true)
    }

    /// Compares the data, and all that its pointers lead to. Those may run in a circle.
    fn is_same_data(&self, pair: DataPair) -> bool {
        let mut known = lock(&self.data);
        let mut seen = HashSet::from([pair.clone()]);
        let mut obligations = vec![Obligation { pair, pointed_from: None }];
        let mut next = 0;
        while let Some(Obligation { pair, .. }) = obligations.get(next) {
            let pointed_at = match known.get(pair) {
                Some(true) => Some(Vec::new()),
                Some(false) => None,
                None => self.compare_contents(pair),
            };
            let Some(pointed_at) = pointed_at else {
                let mut failed = Some(next);
                while let Some(index) = failed {
                    known.insert(obligations[index].pair.clone(), false);
                    failed = obligations[index].pointed_from;
                }
                return false;
            };
            for pair in pointed_at {
                if seen.insert(pair.clone()) {
                    obligations.push(Obligation { pair, pointed_from: Some(next) });
                }
            }
            next += 1;
        }
        known.extend(seen.into_iter().map(|pair| (pair, true)));
        true
    }

    /// The other data that must be the same if these are to be, or `None` if these differ in any case.
    fn compare_contents(&self, pair: &DataPair) -> Option<Vec<DataPair>> {
        let DataPair { old, new } = pair;
        let old_fixups = self.old.map.section(old.section).fixups_in(&old.offsets);
        let new_fixups = self.new.map.section(new.section).fixups_in(&new.offsets);
        let is_alike = old.offsets.end - old.offsets.start == new.offsets.end - new.offsets.start
            && old_fixups.len() == new_fixups.len()
            && fixed_bytes(&self.old, old) == fixed_bytes(&self.new, new);
        if !is_alike {
            return None;
        }
        let mut pointed_at = Vec::new();
        for (old_fixup, new_fixup) in old_fixups.iter().zip(new_fixups) {
            if old_fixup.r_type != new_fixup.r_type
                || old_fixup.offset - old.offsets.start != new_fixup.offset - new.offsets.start
            {
                return None;
            }
            let old_pointee = Pointee::of(&self.old.map, old.section, old_fixup, 0);
            let new_pointee = Pointee::of(&self.new.map, new.section, new_fixup, 0);
            match self.likeness(old_pointee, new_pointee) {
                Likeness::Same => {}
                Likeness::Different => return None,
                Likeness::SameIf(pair) => pointed_at.push(pair),
            }
        }
        Some(pointed_at)
    }
}

fn starts_of(old: Kernel<'_>, new: Kernel<'_>) -> (usize, usize) {
    (old.function.code.start, new.function.code.start)
}

fn extent(place: SectionPlace, datum: &Datum<'_>) -> Extent {
    Extent { section: place.section, offsets: datum.contents.clone() }
}

/// The bytes of some data, with zeros in the fields that relocations fill in.
fn fixed_bytes(side: &Side<'_>, extent: &Extent) -> Vec<u8> {
    let section = side.map.section(extent.section);
    let mut bytes = section.bytes_in(&extent.offsets).to_vec();
    for fixup in section.fixups_in(&extent.offsets) {
        let start = (fixup.offset - extent.offsets.start) as usize;
        let size = RelocationKind::numbered(fixup.r_type).field_size();
        for byte in bytes.iter_mut().skip(start).take(size) {
            *byte = 0;
        }
    }
    bytes
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
