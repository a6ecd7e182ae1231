//! Changes to a buffer.

use std::ops::Range;

use super::rope::Rope;
use crate::position::sort_by_place;

#[derive(Clone, Debug)]
enum New {
    /// A range of `Edits::bytes`.
    Bytes(Range<usize>),
    Rope(Box<Rope>),
}

/// Replacements that share no byte. New bytes may differ in length from the old.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edits {
    list: Vec<(Range<usize>, New)>,
    bytes: Vec<u8>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn replace(&mut self, old: Range<usize>, new: &[u8]) {
        self.list.push((old, New::Bytes(self.bytes.len()..self.bytes.len() + new.len())));
        self.bytes.extend_from_slice(new);
    }

    pub fn overwrite(&mut self, at: usize, new: &[u8]) {
        self.replace(at..at + new.len(), new);
    }

    pub fn splice(&mut self, old: Range<usize>, new: Rope) {
        self.list.push((old, New::Rope(Box::new(new))));
    }

    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        for (old, new) in other.list {
            match new {
                New::Bytes(range) => self.replace(old, &other.bytes[range]),
                rope => self.list.push((old, rope)),
            }
        }
    }

    fn length_of(new: &New) -> usize {
        match new {
            New::Bytes(range) => range.len(),
            New::Rope(rope) => rope.len(),
        }
    }

    pub fn length_after(&self, before: usize) -> usize {
        self.list.iter().fold(before, |length, (old, new)| {
            (length + Self::length_of(new)).saturating_sub(old.len())
        })
    }

    pub fn keeps_lengths(&self) -> bool {
        self.list.iter().all(|(old, new)| old.len() == Self::length_of(new))
    }

    /// `range` of the input, with the edits made. `None` if two of them overlap or one lies outside,
    /// which only tables that lie about each other can cause.
    pub fn to_rope(&self, range: Range<usize>) -> Option<Rope> {
        let mut sorted: Vec<_> = self.list.iter().collect();
        // An insertion goes before an edit that starts at the same place.
        sort_by_place(&mut sorted, |(old, _)| old.start << 1 | usize::from(!old.is_empty()));
        let mut rope = Rope::default();
        let mut done = range.start;
        for (old, new) in sorted {
            if old.start < done || old.end > range.end {
                return None;
            }
            rope.copy(done..old.start);
            match new {
                New::Bytes(range) => rope.push(&self.bytes[range.clone()]),
                New::Rope(other) => rope.append(other),
            }
            done = old.end;
        }
        rope.copy(done..range.end);
        Some(rope)
    }

    /// Makes the edits where they are, if each only overwrites bytes.
    pub fn apply_in_place(&self, buffer: &mut [u8]) -> bool {
        let overwrites = |(old, new): &(Range<usize>, New)| matches!(new, New::Bytes(new) if new.len() == old.len());
        if !self.list.iter().all(overwrites) {
            return false;
        }
        for (old, new) in &self.list {
            if let New::Bytes(new) = new {
                buffer[old.clone()].copy_from_slice(&self.bytes[new.clone()]);
            }
        }
        true
    }
}

/// What is to become of one object.
#[derive(Clone, Debug, Default)]
pub(crate) struct Change {
    /// In the coordinates of the object's buffer.
    pub edits: Edits,
    pub is_dropped: bool,
    /// Its new id in its bundle.
    pub id: Option<Vec<u8>>,
}

impl Change {
    pub fn is_none(&self) -> bool {
        self.edits.is_empty() && !self.is_dropped
    }
}

impl From<Edits> for Change {
    fn from(edits: Edits) -> Self {
        Self { edits, ..Self::default() }
    }
}

#[cfg(test)]
#[test]
fn edits_apply_in_any_order_unless_they_overlap() {
    let applied = |list: &[(Range<usize>, &str)]| {
        let mut edits = Edits::default();
        list.iter().for_each(|(old, new)| edits.replace(old.clone(), new.as_bytes()));
        let bytes = edits.to_rope(0..6)?.slices(b"abcdef").flatten().copied().collect();
        String::from_utf8(bytes).ok()
    };
    assert_eq!(applied(&[(3..4, "D"), (2..3, "C"), (2..2, "+")]).unwrap(), "ab+CDef");
    assert_eq!(applied(&[(1..3, "X"), (2..4, "Y")]), None);
    assert_eq!(applied(&[(5..7, "X")]), None);
}
