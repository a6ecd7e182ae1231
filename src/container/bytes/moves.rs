//! Where the bytes of a section went when it was laid out again.

use std::ops::Range;

/// The byte that was at `old` is now at `new`, and so on up to the next move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Move {
    old: usize,
    new: usize,
}

/// A map from old offsets to new ones, which keeps their order. With no move, each offset stays.
///
/// Padding may come between two things that touched. The offset where they met then has two moves:
/// one for the end of the first, and one for the start of the second.
#[derive(Clone, Debug, Default)]
pub(crate) struct Moves(Vec<Move>);

impl Moves {
    /// Neither offset is less than that of the move before.
    pub fn push(&mut self, old: usize, new: usize) {
        self.0.push(Move { old, new });
    }

    /// Adds the moves of a part that had the offsets `old`, and now starts at `new`.
    pub fn append(&mut self, old: Range<usize>, new: usize, part: &Self) {
        self.push(old.start, new);
        for inner in part.0.iter().take_while(|inner| inner.old <= old.len()) {
            self.push(old.start + inner.old, new + inner.new);
        }
    }

    /// Whether every offset stays.
    pub fn is_identity(&self) -> bool {
        self.0.iter().all(|known| known.old == known.new)
    }

    /// Where what started at `old` starts now. This is the one for a label.
    pub fn start_of(&self, old: usize) -> usize {
        self.between(self.0.partition_point(|known| known.old <= old), old)
    }

    /// Where what ended at `old` ends now.
    pub fn end_of(&self, old: usize) -> usize {
        let next = self.0.partition_point(|known| known.old < old);
        match self.0.get(next) {
            Some(known) if known.old == old => known.new,
            _ => self.between(next, old),
        }
    }

    /// `old` lies before the move at `next`. In padding that has shrunk, it stops at that move.
    fn between(&self, next: usize, old: usize) -> usize {
        let new = match self.0[..next].last() {
            Some(previous) => previous.new + (old - previous.old),
            None => old,
        };
        match self.0.get(next) {
            Some(known) => new.min(known.new),
            None => new,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_and_a_start_part_where_padding_comes_between() {
        let mut moves = Moves::default();
        moves.push(8, 12);
        moves.push(256, 260);
        moves.push(256, 512);
        assert_eq!([4, 8, 252, 256, 260].map(|old| moves.start_of(old)), [4, 12, 256, 512, 516]);
        assert_eq!([4, 8, 256, 260].map(|old| moves.end_of(old)), [4, 12, 260, 516]);
    }

    #[test]
    fn an_offset_in_padding_that_shrank_stays_in_order() {
        let mut moves = Moves::default();
        moves.push(8, 248);
        moves.push(256, 256);
        assert_eq!([12, 100, 256].map(|old| moves.start_of(old)), [252, 256, 256]);
    }
}
