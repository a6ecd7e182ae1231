//! The changes between two versions of a function, and the instructions around them.

use std::collections::HashSet;
use std::ops::Range;

use super::aligned::{Aligned, Version};
use super::difference::{Context, Difference, Reach, Redirection};
use super::landing::{Gap, Items};
use super::listing::Link;
use super::reach::Sides;
use super::recounts::Recounts;
use crate::isa::{Instruction, Op};

/// How a pair of instructions with the same key turns out to differ.
enum Mismatch {
    Meaning,
    Reach { before: Option<Reach>, after: Option<Reach> },
}

/// Fills in the changes of `difference`, with so many instructions of context if any is wanted.
pub(super) fn add<'a>(
    difference: &mut Difference,
    sides: &Sides<'a>,
    aligned: &Aligned<'a>,
    context: Option<usize>,
) {
    let checker = Checker::new(sides, aligned);
    let kept = &aligned.alignment.kept;
    let mut runs = Vec::new();
    for number in 0..=kept.len() {
        divide(aligned, aligned.alignment.gap(number), &mut runs);
        if let Some(&items) = kept.get(number)
            && let Some(mismatch) = checker.check(items)
        {
            if let Mismatch::Reach { before, after } = mismatch {
                difference.redirections.push(Redirection { change: runs.len(), before, after });
            }
            runs.push(Gap { old: items.old..items.old + 1, new: items.new..items.new + 1 });
        }
    }

    for run in &runs {
        let before = instructions_of(&aligned.old, &run.old);
        difference.changes.push((before, instructions_of(&aligned.new, &run.new)));
    }
    if let Some(length) = context {
        difference.contexts = contexts(aligned, &runs, length);
    }
}

fn instructions_of(version: &Version<'_>, items: &Range<usize>) -> Vec<Instruction> {
    version.items[items.clone()].iter().map(|&index| version.listing.instructions[index]).collect()
}

/// Adds the changes of a gap. Code that was replaced by as many bytes is cut wherever both versions start
/// an instruction, so that each site of a patch that moves nothing is a change of its own.
fn divide(aligned: &Aligned<'_>, gap: Gap, runs: &mut Vec<Gap>) {
    if gap.old.is_empty() && gap.new.is_empty() {
        return;
    }
    let old_ends = ends_of(&aligned.old, &gap.old);
    let new_ends = ends_of(&aligned.new, &gap.new);
    if old_ends.last() != new_ends.last() {
        runs.push(gap);
        return;
    }
    let mut start = Items { old: gap.old.start, new: gap.new.start };
    for (old, bytes) in old_ends.iter().enumerate() {
        if let Ok(new) = new_ends.binary_search(bytes) {
            let end = Items { old: gap.old.start + old + 1, new: gap.new.start + new + 1 };
            runs.push(Gap { old: start.old..end.old, new: start.new..end.new });
            start = end;
        }
    }
}

/// The bytes that some items take, up to the end of each.
fn ends_of(version: &Version<'_>, items: &Range<usize>) -> Vec<usize> {
    let mut bytes = 0;
    let mut ends = Vec::new();
    for &index in &version.items[items.clone()] {
        bytes += version.listing.instructions[index].size();
        ends.push(bytes);
    }
    ends
}

fn contexts(aligned: &Aligned<'_>, runs: &[Gap], length: usize) -> Vec<Context> {
    let Aligned { old, new, .. } = aligned;
    let mut contexts = Vec::new();
    // The first new item that no change or context has.
    let mut unshown = 0;
    for (number, run) in runs.iter().enumerate() {
        let next_change = runs.get(number + 1).map_or(new.items.len(), |next| next.new.start);
        let leading = run.new.start.saturating_sub(length).max(unshown)..run.new.start;
        let trailing = run.new.end..run.new.end.saturating_add(length).min(next_change);
        contexts.push(Context {
            first: old.listing.address_of(old.index_of(run.old.start)),
            second: new.listing.address_of(new.index_of(run.new.start)),
            leading: instructions_of(new, &leading),
            trailing: instructions_of(new, &trailing),
            continues_previous: number > 0 && leading.start == unshown,
        });
        unshown = trailing.end;
    }
    contexts
}

/// Whether two GPUs of one family read some words by the same row of the tables, in one wave size.
fn has_same_form(old: &Instruction, new: &Instruction) -> bool {
    let (Some(old), Some(new)) = (old.as_gcn(), new.as_gcn()) else { return false };
    old.known == new.known
        && old.machine.family == new.machine.family
        && old.machine.wave == new.machine.wave
}

/// Checks what the keys leave out.
struct Checker<'f, 'a> {
    sides: &'f Sides<'a>,
    aligned: &'f Aligned<'a>,
    recounts: Recounts<'f, 'a>,
    /// The old items where the function is no longer entered.
    moved_entries: HashSet<usize>,
}

impl<'f, 'a> Checker<'f, 'a> {
    fn new(sides: &'f Sides<'a>, aligned: &'f Aligned<'a>) -> Self {
        let mut moved_entries = HashSet::new();
        for (old, new) in aligned.entries() {
            if aligned.is_same_place(old, new) != Some(true)
                && let Some(position) = aligned.old.listing.position_of(old)
            {
                let item = aligned.old.item_at(position.index);
                let last = aligned.old.items.len().saturating_sub(1);
                moved_entries.insert(item.min(last));
            }
        }
        Self { sides, aligned, recounts: Recounts::new(aligned), moved_entries }
    }

    fn check(&self, items: Items) -> Option<Mismatch> {
        let old_index = self.aligned.old.items[items.old];
        let new_index = self.aligned.new.items[items.new];
        if !self.means_the_same(old_index, new_index) {
            return Some(Mismatch::Meaning);
        }
        let old_links = self.aligned.old.listing.links_of(old_index);
        let new_links = self.aligned.new.listing.links_of(new_index);
        for number in 0..old_links.len().max(new_links.len()) {
            match (old_links.get(number), new_links.get(number)) {
                (Some(old), Some(new)) if self.sides.reach_the_same(self.aligned, old, new) => {}
                (old, new) => return Some(self.describe(old, new)),
            }
        }
        if self.moved_entries.contains(&items.old) { Some(Mismatch::Meaning) } else { None }
    }

    fn means_the_same(&self, old_index: usize, new_index: usize) -> bool {
        let old = &self.aligned.old.listing.instructions[old_index];
        let new = &self.aligned.new.listing.instructions[new_index];
        if old.decoded == new.decoded {
            return true;
        }
        // Equal words may mean something else on another GPU, or in another wave size.
        if old.words().eq(new.words()) {
            return has_same_form(old, new) || old.to_string() == new.to_string();
        }
        if matches!(old.op(), Some(Op::SClause | Op::SDelayAlu)) {
            return self.recounts.mean_the_same(old_index, new_index);
        }
        old.mnemonic() == new.mnemonic()
    }

    fn describe(&self, old: Option<&Link<'a>>, new: Option<&Link<'a>>) -> Mismatch {
        let before = old.and_then(|link| self.sides.old.describe(&self.aligned.old.listing, link));
        let after = new.and_then(|link| self.sides.new.describe(&self.aligned.new.listing, link));
        if before.is_none() && after.is_none() {
            Mismatch::Meaning
        } else {
            Mismatch::Reach { before, after }
        }
    }
}
