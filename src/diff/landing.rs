//! Whether a place in one version of a function is a given place in the other.
//!
//! An *item* is an instruction that is compared, and a *gap* is the items that were removed and added
//! between two that are kept. Either part of a gap may be empty.

use std::ops::Range;

use super::sequence::{Edits, Token, count_kept};

/// An item of each version, or the end of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Items {
    pub old: usize,
    pub new: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Gap {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The items that both versions have.
#[derive(Debug)]
pub(super) struct Alignment {
    /// In order.
    pub kept: Vec<Items>,
    end: Items,
}

impl Alignment {
    pub fn of(edits: &Edits) -> Self {
        let end = Items { old: edits.removed.len(), new: edits.added.len() };
        let old_kept = (0..end.old).filter(|&item| !edits.removed[item]);
        let new_kept = (0..end.new).filter(|&item| !edits.added[item]);
        Self { kept: old_kept.zip(new_kept).map(|(old, new)| Items { old, new }).collect(), end }
    }

    pub fn has_edits(&self) -> bool {
        self.kept.len() < self.end.old.max(self.end.new)
    }

    /// The gap before a kept pair, or after the last.
    pub fn gap(&self, number: usize) -> Gap {
        let end = self.kept.get(number).unwrap_or(&self.end);
        match self.kept[..number].last() {
            Some(previous) => {
                Gap { old: previous.old + 1..end.old, new: previous.new + 1..end.new }
            }
            None => Gap { old: 0..end.old, new: 0..end.new },
        }
    }

    /// The gap that both lie in or just after, if there is one.
    fn shared_gap(&self, items: Items) -> Option<Gap> {
        let gap = self.gap(self.kept.partition_point(|kept| kept.old < items.old));
        if (gap.new.start..=gap.new.end).contains(&items.new) { Some(gap) } else { None }
    }

    /// Whether a branch to the one item does what a branch to the other does. A label may stand
    /// anywhere among inserted instructions, but it may not pass over all that has been replaced.
    pub fn lands_alike(&self, items: Items) -> bool {
        let Some(Gap { old, new }) = self.shared_gap(items) else { return false };
        if old.len() == new.len() {
            return items.old - old.start == items.new - new.start;
        }
        let passes_over = (items.old == old.start && items.new == new.end)
            || (items.old == old.end && items.new == new.start);
        old.is_empty() || new.is_empty() || !passes_over
    }

    /// Whether the one item is the other, or has been replaced by code that has the other.
    pub fn is_heir(&self, items: Items) -> bool {
        let Some(Gap { old, new }) = self.shared_gap(items) else { return false };
        old.contains(&items.old) == new.contains(&items.new)
    }

    /// The new item that an old one is kept as.
    pub fn new_of(&self, old: usize) -> Option<usize> {
        Some(self.kept[self.kept.binary_search_by_key(&old, |kept| kept.old).ok()?].new)
    }

    /// The old item that a new one is kept from.
    pub fn old_of(&self, new: usize) -> Option<usize> {
        Some(self.kept[self.kept.binary_search_by_key(&new, |kept| kept.new).ok()?].old)
    }
}

/// Changes `edits` so that the two targets of each branch land alike, wherever that takes no more edits.
/// An inserted copy of a branch's target could otherwise be taken for the target itself.
///
/// Each stretch between two targets that land alike is aligned again at most once.
pub(super) fn agree_with_targets(
    old: &[Token],
    new: &[Token],
    edits: &mut Edits,
    mut targets: Vec<Items>,
) {
    let alignment = Alignment::of(edits);
    targets.push(alignment.end);
    targets.sort_unstable();
    targets.dedup();
    let mut start = Items { old: 0, new: 0 };
    let mut strays: Vec<Items> = Vec::new();
    for target in targets {
        if target.new < start.new {
            continue;
        }
        if !alignment.lands_alike(target) {
            strays.push(target);
            continue;
        }
        let mut cuts = vec![start];
        for stray in strays.drain(..) {
            if cuts.last().is_some_and(|last| (last.new..=target.new).contains(&stray.new)) {
                cuts.push(stray);
            }
        }
        if cuts.len() > 1 {
            cuts.push(target);
            try_cuts(old, new, edits, &cuts);
        }
        start = target;
    }
}

/// Aligns the pieces between the cuts, and takes the result unless it keeps less.
fn try_cuts(old: &[Token], new: &[Token], edits: &mut Edits, cuts: &[Items]) {
    let mut removed = Vec::new();
    let mut added = Vec::new();
    for [start, end] in cuts.array_windows() {
        let piece = Edits::between(&old[start.old..end.old], &new[start.new..end.new]);
        removed.extend(piece.removed);
        added.extend(piece.added);
    }
    let start = cuts[0];
    let removed_before = &mut edits.removed[start.old..][..removed.len()];
    if count_kept(&removed) >= count_kept(removed_before) {
        removed_before.copy_from_slice(&removed);
        edits.added[start.new..][..added.len()].copy_from_slice(&added);
    }
}
