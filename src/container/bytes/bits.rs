//! Fields of a 32-bit word.

/// Some adjacent bits of a word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BitField {
    shift: u32,
    mask: u32,
}

impl BitField {
    /// The `width` bits from bit `shift` up.
    pub const fn new(shift: u32, width: u32) -> Self {
        Self { shift, mask: u32::MAX >> (u32::BITS - width) }
    }

    pub const fn bit(shift: u32) -> Self {
        Self::new(shift, 1)
    }

    pub fn get(self, word: u32) -> u32 {
        word >> self.shift & self.mask
    }

    /// Whether any of its bits is set.
    pub fn is_set(self, word: u32) -> bool {
        self.get(word) != 0
    }

    pub fn set(self, word: &mut u32, value: u32) {
        *word = *word & !(self.mask << self.shift) | (value & self.mask) << self.shift;
    }
}
