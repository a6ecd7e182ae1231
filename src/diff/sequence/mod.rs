//! Aligning two lists of tokens, so that few are removed and added.
//!
//! It guarantees that the tokens that it keeps are equal and in order, and that its time is near linear.
//! It keeps as many as possible if one list only adds to the other, or if at most
//! [`MOST_EDITS`](myers::MOST_EDITS) are removed and added, not counting tokens that only one list has.
//! Beyond that it is a heuristic.

mod anchors;
mod myers;
mod slide;

use std::collections::HashSet;

use self::myers::Point;

/// Equal instructions have the same token.
pub(super) type Token = u32;

/// How often a stretch is cut at its anchors, and each piece at its own.
const MOST_CUTS: usize = 3;

/// For each token of two lists, whether the other list lacks it.
#[derive(Clone, Debug)]
pub(super) struct Edits {
    pub removed: Vec<bool>,
    pub added: Vec<bool>,
}

impl Edits {
    pub fn between(old: &[Token], new: &[Token]) -> Self {
        let mut edits = Self { removed: vec![true; old.len()], added: vec![true; new.len()] };
        let kept = match_shared(old, new);
        for point in &kept {
            edits.removed[point.old] = false;
            edits.added[point.new] = false;
        }
        // Among equal instructions, only its place tells which one a patch has replaced.
        if old.len() == new.len() {
            let differs: Vec<bool> = old.iter().zip(new).map(|(old, new)| old != new).collect();
            if count_kept(&differs) >= kept.len() {
                return Self { removed: differs.clone(), added: differs };
            }
        }
        slide::join_runs(old, &mut edits.removed, &edits.added);
        slide::join_runs(new, &mut edits.added, &edits.removed);
        edits
    }
}

/// How many tokens are not marked.
pub(super) fn count_kept(is_edited: &[bool]) -> usize {
    is_edited.iter().filter(|&&is_edited| !is_edited).count()
}

/// The pairs of tokens to keep. A token that only one list has can match nothing, so it is set aside.
fn match_shared(old: &[Token], new: &[Token]) -> Vec<Point> {
    let old_indexes = indexes_shared_with(old, new);
    let new_indexes = indexes_shared_with(new, old);
    let shared_old: Vec<Token> = old_indexes.iter().map(|&index| old[index]).collect();
    let shared_new: Vec<Token> = new_indexes.iter().map(|&index| new[index]).collect();

    let mut matcher = Matcher { old: &shared_old, new: &shared_new, kept: Vec::new() };
    let end = Point { old: shared_old.len(), new: shared_new.len() };
    matcher.match_stretch(Point::default(), end, MOST_CUTS);
    for point in &mut matcher.kept {
        *point = Point { old: old_indexes[point.old], new: new_indexes[point.new] };
    }
    matcher.kept
}

fn indexes_shared_with(own: &[Token], other: &[Token]) -> Vec<usize> {
    let others: HashSet<Token> = other.iter().copied().collect();
    (0..own.len()).filter(|&index| others.contains(&own[index])).collect()
}

struct Matcher<'a> {
    old: &'a [Token],
    new: &'a [Token],
    /// In no order.
    kept: Vec<Point>,
}

impl Matcher<'_> {
    fn match_stretch(&mut self, mut start: Point, mut end: Point, cuts_left: usize) {
        let has_both = |start: Point, end: Point| start.old < end.old && start.new < end.new;
        while has_both(start, end) && self.old[start.old] == self.new[start.new] {
            self.kept.push(start);
            start = start.plus(Point { old: 1, new: 1 });
        }
        while has_both(start, end) && self.old[end.old - 1] == self.new[end.new - 1] {
            end = Point { old: end.old - 1, new: end.new - 1 };
            self.kept.push(end);
        }
        if !has_both(start, end) {
            return;
        }

        let old = &self.old[start.old..end.old];
        let new = &self.new[start.new..end.new];
        if let Some(kept) = match_if_contained(old, new).or_else(|| myers::match_exactly(old, new))
        {
            self.kept.extend(kept.into_iter().map(|point| start.plus(point)));
            return;
        }
        // Anchors lead past long insertions, but in unrelated code they are chance and lead astray.
        let in_steps = myers::match_in_steps(old, new);
        let kept_before = self.kept.len();
        if cuts_left > 0 {
            self.match_pieces(start, &anchors::find(old, new), end, cuts_left - 1);
        }
        if self.kept.len() - kept_before < in_steps.len() {
            self.kept.truncate(kept_before);
            self.kept.extend(in_steps.into_iter().map(|point| start.plus(point)));
        }
    }

    /// `cuts` count from `start`. With none, nothing is matched.
    fn match_pieces(&mut self, start: Point, cuts: &[Point], end: Point, cuts_left: usize) {
        if cuts.is_empty() {
            return;
        }
        let mut previous = start;
        for &cut in cuts {
            self.match_stretch(previous, start.plus(cut), cuts_left);
            previous = start.plus(cut);
        }
        self.match_stretch(previous, end, cuts_left);
    }
}

/// A match for every token of the shorter list, if the longer one has them all in order.
fn match_if_contained(old: &[Token], new: &[Token]) -> Option<Vec<Point>> {
    let mut kept = Vec::new();
    let mut at = Point::default();
    while at.old < old.len() && at.new < new.len() {
        if old[at.old] == new[at.new] {
            kept.push(at);
            at = at.plus(Point { old: 1, new: 1 });
        } else if old.len() < new.len() {
            at.new += 1;
        } else {
            at.old += 1;
        }
    }
    if kept.len() == old.len().min(new.len()) { Some(kept) } else { None }
}

#[cfg(test)]
mod tests;
