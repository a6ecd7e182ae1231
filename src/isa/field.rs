//! A run of bits in an instruction.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    low: u8,
    width: u8,
}

/// Bits `low` to `high`, both included, as the manuals give them.
pub(crate) const fn bits(low: u8, high: u8) -> Field {
    Field { low, width: high - low + 1 }
}

pub(crate) const fn bit(index: u8) -> Field {
    bits(index, index)
}

impl Field {
    const fn ones(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    /// How many values it can hold.
    pub const fn values(self) -> usize {
        1 << self.width
    }

    /// A word in which this field is 1, and all else 0.
    pub const fn lowest_bit(self) -> u64 {
        1 << self.low
    }

    #[inline]
    pub fn get(self, word: impl Into<u128>) -> u32 {
        (word.into() >> self.low) as u32 & self.ones()
    }

    #[inline]
    pub fn is_set(self, word: impl Into<u128>) -> bool {
        self.get(word) != 0
    }

    /// `word` with this field changed, and every other bit kept.
    #[inline]
    pub fn with(self, word: u64, value: u32) -> u64 {
        word & !(u64::from(self.ones()) << self.low) | u64::from(value & self.ones()) << self.low
    }
}
