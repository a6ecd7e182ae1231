//! Output that is mostly runs of the input, so that gigabytes can move without being copied.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug)]
enum Piece {
    Input(Range<usize>),
    /// A range of the rope's own bytes.
    New(Range<usize>),
    /// New bytes that are too many to copy from one rope to another.
    Shared(Arc<Vec<u8>>),
    Zeros(usize),
}

/// A sequence of bytes. It does not borrow the input, so whatever reads it is given that.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rope {
    pieces: Vec<Piece>,
    bytes: Vec<u8>,
    len: usize,
}

impl From<Vec<u8>> for Rope {
    fn from(bytes: Vec<u8>) -> Self {
        Self { len: bytes.len(), pieces: vec![Piece::Shared(bytes.into())], bytes: Vec::new() }
    }
}

impl Rope {
    pub fn of_input(range: Range<usize>) -> Self {
        let mut rope = Self::default();
        rope.copy(range);
        rope
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds a range of the input.
    pub fn copy(&mut self, input: Range<usize>) {
        self.len += input.len();
        self.pieces.push(Piece::Input(input));
    }

    /// Adds new bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        self.len += bytes.len();
        self.pieces.push(Piece::New(self.bytes.len()..self.bytes.len() + bytes.len()));
        self.bytes.extend_from_slice(bytes);
    }

    /// Adds zeros up to `len`, if the rope is shorter.
    pub fn pad_to(&mut self, len: usize) {
        if len > self.len {
            self.pieces.push(Piece::Zeros(len - self.len));
            self.len = len;
        }
    }

    /// Adds zeros up to a multiple of `alignment`.
    pub fn align_to(&mut self, alignment: usize) {
        self.pad_to(self.len.next_multiple_of(alignment));
    }

    pub fn append(&mut self, other: &Self) {
        for piece in &other.pieces {
            match piece {
                Piece::Input(range) => self.copy(range.clone()),
                Piece::New(range) => self.push(&other.bytes[range.clone()]),
                Piece::Shared(bytes) => {
                    self.len += bytes.len();
                    self.pieces.push(piece.clone());
                }
                Piece::Zeros(count) => self.pad_to(self.len + count),
            }
        }
    }

    /// Its bytes in order, in runs of any length.
    pub fn slices<'a>(&'a self, input: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        static ZERO_PAGE: [u8; 4096] = [0; 4096];
        self.pieces.iter().flat_map(move |piece| {
            let (zero_pages, rest) = match piece {
                Piece::Input(range) => (0, &input[range.clone()]),
                Piece::New(range) => (0, &self.bytes[range.clone()]),
                Piece::Shared(bytes) => (0, &bytes[..]),
                Piece::Zeros(count) => {
                    (count / ZERO_PAGE.len(), &ZERO_PAGE[..count % ZERO_PAGE.len()])
                }
            };
            std::iter::repeat_n(&ZERO_PAGE[..], zero_pages).chain([rest])
        })
    }

    pub fn to_vec(&self, input: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len);
        for slice in self.slices(input) {
            bytes.extend_from_slice(slice);
        }
        bytes
    }

    pub fn write(&self, input: &[u8], output: &mut dyn Write) -> io::Result<()> {
        // Pieces can be small and many, and each write may be a system call.
        const BUFFER_SIZE: usize = 1 << 16;
        let mut output = io::BufWriter::with_capacity(BUFFER_SIZE, output);
        for slice in self.slices(input) {
            output.write_all(slice)?;
        }
        output.flush()
    }
}
