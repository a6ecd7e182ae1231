//! Changes to a buffer, and streaming the buffer through them.

use std::io::{self, Write};
use std::ops::Range;

/// A list of replacements, in order and apart. New bytes may differ in length from the old.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edits {
    /// Each old range, with the range of its replacement in `bytes`.
    list: Vec<(Range<usize>, Range<usize>)>,
    bytes: Vec<u8>,
}

impl Edits {
    pub fn replace(&mut self, old: Range<usize>, new: &[u8]) {
        self.list.push((old, self.bytes.len()..self.bytes.len() + new.len()));
        self.bytes.extend_from_slice(new);
    }

    pub fn append(&mut self, other: &Self) {
        other.iter().for_each(|(old, new)| self.replace(old, new));
    }

    /// Restores the order after edits were added out of it.
    pub fn sort(&mut self) {
        self.list.sort_by_key(|(old, _)| (old.start, old.end));
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<usize>, &[u8])> {
        self.list.iter().map(|(old, new)| (old.clone(), &self.bytes[new.clone()]))
    }

    /// `input` with the edits made, as runs of old and new bytes.
    fn pieces<'a>(&'a self, input: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let mut done = 0;
        let edited = self.iter().flat_map(move |(old, new)| {
            [&input[std::mem::replace(&mut done, old.end)..old.start], new]
        });
        edited.chain([&input[self.list.last().map_or(0, |(old, _)| old.end)..]])
    }

    pub fn write(&self, input: &[u8], output: &mut dyn Write) -> io::Result<()> {
        // Edits are small and many, and each write may be a system call.
        let mut output = io::BufWriter::with_capacity(1 << 16, output);
        self.pieces(input).try_for_each(|piece| output.write_all(piece))?;
        output.flush()
    }

    /// Makes the edits, in place if none of them changes a length.
    pub fn apply(&self, buffer: &mut Vec<u8>) {
        if self.list.iter().all(|(old, new)| old.len() == new.len()) {
            self.iter().for_each(|(old, new)| buffer[old].copy_from_slice(new));
        } else {
            *buffer = self.pieces(buffer).collect::<Vec<_>>().concat();
        }
    }
}
