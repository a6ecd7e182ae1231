//! The bits of one instruction, and fields of them.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(pub [u8; 20]);

impl Word {
    pub fn bit(self, bit: u8) -> bool {
        self.0[usize::from(bit / 8)] >> (bit % 8) & 1 != 0
    }

    pub fn flipped(mut self, bit: u8) -> Self {
        self.0[usize::from(bit / 8)] ^= 1 << (bit % 8);
        self
    }

    pub fn with_bit(self, bit: u8, value: bool) -> Self {
        if self.bit(bit) == value { self } else { self.flipped(bit) }
    }

    pub fn get(self, field: &Field) -> u64 {
        field.0.iter().map(|&(bit, place)| u64::from(self.bit(bit)) << place).sum()
    }

    pub fn with(self, field: &Field, value: u64) -> Self {
        field.0.iter().fold(self, |word, &(bit, place)| word.with_bit(bit, value >> place & 1 != 0))
    }

    /// No opcode has a bit beyond these.
    pub fn low(self) -> u128 {
        u128::from_le_bytes(std::array::from_fn(|index| self.0[index]))
    }
}

/// Bits of a word, each with its place in the field's value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field(pub Vec<(u8, u8)>);

impl Field {
    pub fn of(bits: impl IntoIterator<Item = u8>) -> Self {
        Self(bits.into_iter().zip(0..).collect())
    }

    pub fn bits(&self) -> impl Iterator<Item = u8> {
        self.0.iter().map(|&(bit, _)| bit)
    }

    pub fn bit_at(&self, place: u8) -> Option<u8> {
        self.0.iter().find(|pair| pair.1 == place).map(|pair| pair.0)
    }

    /// How many values it has, if its places have no gap.
    pub fn values(&self) -> u64 {
        1 << self.0.len()
    }
}

/// As Rust source: runs of bits that stay within one 32-bit word.
impl Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pairs = self.0.clone();
        pairs.sort_by_key(|&(_, place)| place);
        let runs = pairs.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b && b.0 % 32 != 0);
        let runs: Vec<_> =
            runs.map(|run| format!("Run({}, {}, {})", run[0].0, run.len(), run[0].1)).collect();
        write!(f, "Bits(&[{}])", runs.join(", "))
    }
}
