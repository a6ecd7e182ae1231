//! A list of things that started at some instruction, and are not over yet.
//!
//! Each has an age, and the younger is the worse. So where paths join, the least age is kept.

use super::comparisons::Outcomes;
use super::conflict::Origin;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry<T> {
    /// Two entries with the same `what` are one.
    pub what: T,
    pub age: u8,
    pub origin: Origin,
    /// What is known on every path that has it.
    pub known: Outcomes,
    /// Whether it was there when the function was called, so that it goes back only to callers that had it.
    pub is_inherited: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Carried<T>(pub Vec<Entry<T>>);

impl<T> Default for Carried<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + PartialEq> Carried<T> {
    /// Adds an entry, and returns whether that made the list worse.
    #[inline]
    pub fn add(&mut self, new: Entry<T>) -> bool {
        for own in &mut self.0 {
            if own.what == new.what && own.is_inherited == new.is_inherited {
                let is_younger = new.age < own.age;
                if is_younger {
                    *own = Entry { known: own.known, ..new };
                }
                return own.known.narrow_to(new.known) || is_younger;
            }
        }
        self.0.push(new);
        true
    }

    #[inline]
    pub fn start(&mut self, what: T, position: usize, known: Outcomes) {
        let origin = Origin::Here(position as u32);
        self.add(Entry { what, age: 0, origin, known, is_inherited: false });
    }

    /// Adds what another path has, and returns whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        if self.0.is_empty() {
            self.0.clone_from(&other.0);
            return !self.0.is_empty();
        }
        let mut has_changed = false;
        for &entry in &other.0 {
            has_changed |= self.add(entry);
        }
        has_changed
    }

    pub fn inherit(&mut self) {
        for entry in &mut self.0 {
            entry.is_inherited = true;
        }
    }

    /// What goes back from the end of a callee, which has `self`, to a caller that had `at_call`.
    /// `is_same` says whether an entry of the caller may have become one of the callee.
    pub fn returned_to(&self, at_call: &Self, is_same: impl Fn(&T, &T) -> bool) -> Self {
        let mut returned = Self::default();
        for &entry in &self.0 {
            if !entry.is_inherited {
                returned.add(entry);
                continue;
            }
            for &own in at_call.0.iter().filter(|own| is_same(&own.what, &entry.what)) {
                returned.add(Entry { what: entry.what, age: entry.age.max(own.age), ..own });
            }
        }
        returned
    }

    /// Gives each origin in the function its offset in the object.
    pub fn leave_function(&mut self, offset_of: impl Fn(usize) -> u32) {
        for entry in &mut self.0 {
            entry.known = Outcomes::NONE;
            if let Origin::Here(position) = entry.origin {
                entry.origin = Origin::At(offset_of(position as usize));
            }
        }
    }
}
