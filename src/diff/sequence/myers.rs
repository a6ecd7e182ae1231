//! Myers's search for the fewest removals and additions, with a bound on how many it tries.
//!
//! For each number of edits, and each way to divide them into removals and additions, it finds how far
//! into the lists a path with those edits can get.

use std::cmp::Reverse;

/// A search takes time and memory in proportion to the square of this.
pub(super) const MOST_EDITS: usize = 256;

/// An index into each of the two lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Point {
    pub old: usize,
    pub new: usize,
}

impl Point {
    pub fn plus(self, other: Self) -> Self {
        Self { old: self.old + other.old, new: self.new + other.new }
    }
}

/// Equal tokens that follow an edit, or that start the lists. There may be none.
#[derive(Clone, Copy, Debug)]
struct Snake {
    start: Point,
    end: Point,
}

impl Snake {
    fn points(self) -> impl Iterator<Item = Point> {
        let indexes = (self.start.old..self.end.old).zip(self.start.new..self.end.new);
        indexes.map(|(old, new)| Point { old, new })
    }
}

/// The most tokens that can be kept, unless that takes more than [`MOST_EDITS`].
pub(super) fn match_exactly<T: PartialEq>(old: &[T], new: &[T]) -> Option<Vec<Point>> {
    let search = Search::run(old, new);
    if !search.is_complete {
        return None;
    }
    Some(search.best_path().into_iter().flat_map(Snake::points).collect())
}

/// Follows the path that gets furthest for half of its edits, and searches again from there.
pub(super) fn match_in_steps<T: PartialEq>(old: &[T], new: &[T]) -> Vec<Point> {
    let mut kept = Vec::new();
    let mut start = Point::default();
    loop {
        let search = Search::run(&old[start.old..], &new[start.new..]);
        let mut path = search.best_path();
        if !search.is_complete {
            path.truncate(MOST_EDITS / 2);
        }
        let mut end = start;
        for snake in path {
            kept.extend(snake.points().map(|point| start.plus(point)));
            end = start.plus(snake.end);
        }
        if search.is_complete {
            return kept;
        }
        start = end;
    }
}

struct Search {
    /// The lengths of the lists.
    end: Point,
    /// By the number of edits and then of removals, the old index where the furthest path ends. There is
    /// none where every such path would leave the lists.
    rows: Vec<Vec<Option<usize>>>,
    /// Whether a path of the last row reaches the end.
    is_complete: bool,
}

/// The last edit of a path.
struct Step {
    /// The removals before it.
    earlier_removals: usize,
    /// Where it leads.
    to: Point,
}

impl Search {
    fn run<T: PartialEq>(old: &[T], new: &[T]) -> Self {
        let end = Point { old: old.len(), new: new.len() };
        let mut search = Self { end, rows: Vec::new(), is_complete: false };
        for edits in 0..=MOST_EDITS {
            let mut row = Vec::with_capacity(edits + 1);
            for removals in 0..=edits {
                let Some(Step { to: mut at, .. }) = search.last_step(edits, removals) else {
                    row.push(None);
                    continue;
                };
                while at.old < end.old && at.new < end.new && old[at.old] == new[at.new] {
                    at = at.plus(Point { old: 1, new: 1 });
                }
                search.is_complete |= at == end;
                row.push(Some(at.old));
            }
            search.rows.push(row);
            if search.is_complete {
                break;
            }
        }
        search
    }

    #[inline]
    fn end_of(&self, edits: usize, removals: usize) -> Option<Point> {
        let old = (*self.rows[edits].get(removals)?)?;
        let additions = edits - removals;
        Some(Point { old, new: old - removals + additions })
    }

    /// The better of an addition and a removal, each after the furthest path with one edit fewer.
    #[inline]
    fn last_step(&self, edits: usize, removals: usize) -> Option<Step> {
        if edits == 0 {
            return Some(Step { earlier_removals: 0, to: Point::default() });
        }
        let mut best = None;
        if let Some(from) = self.end_of(edits - 1, removals)
            && from.new < self.end.new
        {
            best =
                Some(Step { earlier_removals: removals, to: Point { new: from.new + 1, ..from } });
        }
        if let Some(earlier_removals) = removals.checked_sub(1)
            && let Some(from) = self.end_of(edits - 1, earlier_removals)
            && from.old < self.end.old
            && best.as_ref().is_none_or(|addition| addition.to.old <= from.old)
        {
            best = Some(Step { earlier_removals, to: Point { old: from.old + 1, ..from } });
        }
        best
    }

    /// The snakes of the path that gets furthest. Of several, it is the one that leaves the lists most
    /// alike in length.
    fn best_path(&self) -> Vec<Snake> {
        let all_edits = self.rows.len() - 1;
        let merit = |&removals: &usize| {
            let at = self.end_of(all_edits, removals)?;
            let imbalance = (self.end.old - at.old).abs_diff(self.end.new - at.new);
            Some((at.old + at.new, Reverse(imbalance)))
        };
        let mut removals = (0..=all_edits).max_by_key(merit).unwrap_or(0);
        let mut path = Vec::new();
        for edits in (0..=all_edits).rev() {
            if let Some(end) = self.end_of(edits, removals)
                && let Some(step) = self.last_step(edits, removals)
            {
                path.push(Snake { start: step.to, end });
                removals = step.earlier_removals;
            }
        }
        path.reverse();
        path
    }
}
