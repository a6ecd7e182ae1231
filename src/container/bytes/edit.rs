//! Changes to a buffer.

use std::ops::Range;

use super::rope::Rope;
use crate::error::{Error, Result};
use crate::position::sort_by_place;

#[derive(Clone, Debug)]
struct Edit {
    old: Range<usize>,
    new: Replacement,
}

#[derive(Clone, Debug)]
enum Replacement {
    /// A range of `Edits::bytes`.
    Bytes(Range<usize>),
    Rope(Box<Rope>),
}

impl Edit {
    fn new_len(&self) -> usize {
        match &self.new {
            Replacement::Bytes(range) => range.len(),
            Replacement::Rope(rope) => rope.len(),
        }
    }

    fn keeps_length(&self) -> bool {
        self.old.len() == self.new_len()
    }

    fn is_overwrite(&self) -> bool {
        matches!(self.new, Replacement::Bytes(_)) && self.keeps_length()
    }

    /// Its rank in file order. An insertion goes before an edit that starts at the same place.
    fn rank(&self) -> usize {
        let is_insertion = self.old.is_empty();
        self.old.start << 1 | usize::from(!is_insertion)
    }
}

/// Replacements that share no byte, in any order. New bytes may differ in length from the old.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edits {
    list: Vec<Edit>,
    /// The new bytes of them all, so that an edit needs no allocation of its own.
    bytes: Vec<u8>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn replace(&mut self, old: Range<usize>, new: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(new);
        self.list.push(Edit { old, new: Replacement::Bytes(start..self.bytes.len()) });
    }

    pub fn overwrite(&mut self, at: usize, new: &[u8]) {
        self.replace(at..at + new.len(), new);
    }

    pub fn splice(&mut self, old: Range<usize>, new: Rope) {
        self.list.push(Edit { old, new: Replacement::Rope(Box::new(new)) });
    }

    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        for edit in other.list {
            match edit.new {
                Replacement::Bytes(range) => self.replace(edit.old, &other.bytes[range]),
                Replacement::Rope(_) => self.list.push(edit),
            }
        }
    }

    /// Takes out the edits that lie wholly in `range`.
    pub fn take_within(&mut self, range: &Range<usize>) -> Self {
        let is_within =
            |edit: &mut Edit| range.start <= edit.old.start && edit.old.end <= range.end;
        Self { list: self.list.extract_if(.., is_within).collect(), bytes: self.bytes.clone() }
    }

    /// The length of a buffer of `before` bytes, once the edits are made.
    pub fn length_after(&self, before: usize) -> usize {
        let mut length = before;
        for edit in &self.list {
            length = (length + edit.new_len()).saturating_sub(edit.old.len());
        }
        length
    }

    pub fn keeps_lengths(&self) -> bool {
        self.list.iter().all(Edit::keeps_length)
    }

    /// `range` of the input, with the edits made. Fails if two of them overlap or one lies outside,
    /// which only tables that lie about each other can cause.
    pub fn rope(&self, range: Range<usize>) -> Result<Rope> {
        let mut sorted: Vec<&Edit> = self.list.iter().collect();
        sort_by_place(&mut sorted, |edit| edit.rank());
        let mut rope = Rope::default();
        let mut done = range.start;
        for Edit { old, new } in sorted {
            if old.start < done || old.end > range.end {
                let message = "tables that must change share bytes; the file is damaged";
                return Err(Error::malformed(range.start, message));
            }
            rope.copy(done..old.start);
            match new {
                Replacement::Bytes(range) => rope.push(&self.bytes[range.clone()]),
                Replacement::Rope(other) => rope.append(other),
            }
            done = old.end;
        }
        rope.copy(done..range.end);
        Ok(rope)
    }

    /// Makes the edits where they are, if each only overwrites bytes. Returns whether it did.
    pub fn apply_in_place(&self, buffer: &mut [u8]) -> bool {
        if !self.list.iter().all(Edit::is_overwrite) {
            return false;
        }
        for edit in &self.list {
            if let Replacement::Bytes(new) = &edit.new {
                buffer[edit.old.clone()].copy_from_slice(&self.bytes[new.clone()]);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(list: &[(Range<usize>, &str)]) -> Option<String> {
        let mut edits = Edits::default();
        for (old, new) in list {
            edits.replace(old.clone(), new.as_bytes());
        }
        let bytes = edits.rope(0..6).ok()?.to_vec(b"abcdef");
        String::from_utf8(bytes).ok()
    }

    #[test]
    fn edits_apply_in_any_order_unless_they_overlap() {
        assert_eq!(applied(&[(3..4, "D"), (2..3, "C"), (2..2, "+")]).unwrap(), "ab+CDef");
        assert_eq!(applied(&[(1..3, "X"), (2..4, "Y")]), None);
        assert_eq!(applied(&[(5..7, "X")]), None);
    }
}
