//! Counting differences.

use amdpatch::Difference;
use serde::Serialize;

/// How much is said of each difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Counts,
    Instructions,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    /// Changes and settings. A function or object that has neither, but differs, counts as one.
    pub places: usize,
    /// Instructions.
    pub removed: usize,
    pub added: usize,
}

impl Tally {
    pub fn of(difference: &Difference) -> Self {
        let places = (difference.changes.len() + difference.settings.len()).max(1);
        let mut tally = Self { places, ..Self::default() };
        for (before, after) in &difference.changes {
            tally.removed += before.len();
            tally.added += after.len();
        }
        tally
    }

    pub fn of_all(differences: &[Difference]) -> Self {
        let mut all = Self::default();
        for tally in differences.iter().map(Self::of) {
            all.places += tally.places;
            all.removed += tally.removed;
            all.added += tally.added;
        }
        all
    }
}
