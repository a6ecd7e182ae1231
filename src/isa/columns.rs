//! The columns that a listing has before an instruction's text: its address and its words. Labels are here too.

use std::hint::select_unpredictable;

use super::page::{Line, Padded};
use crate::position::Address;

/// The two hexadecimal digits of each byte.
static DIGITS: [[u8; 2]; 256] = {
    let mut all = [[0; 2]; 256];
    let mut byte = 0;
    while byte < all.len() {
        all[byte] = [b"0123456789abcdef"[byte / 16], b"0123456789abcdef"[byte % 16]];
        byte += 1;
    }
    all
};

static BLANKS: [[u8; 2]; 256] = [*b"  "; _];

/// The addresses that differ only in their last four digits.
pub(super) struct Block {
    number: u64,
    /// The digits that they share. With the other four, an address has at least six.
    digits: Padded<16>,
}

impl Block {
    const BYTES: u64 = 1 << 16;

    pub fn of(address: Address) -> Self {
        let number = address.get() / Self::BYTES;
        Self { number, digits: Padded::new(&format!("{number:02x}")).unwrap_or(Padded::EMPTY) }
    }

    /// Becomes the block of `address`, and gives how many bytes of that are left from there on.
    #[inline]
    pub fn go_to(&mut self, address: Address) -> usize {
        if address.get() / Self::BYTES != self.number {
            *self = Self::of(address);
        }
        (Self::BYTES - address.get() % Self::BYTES) as usize
    }

    /// Adds an address that is in this block, and the first two words of the instruction there, which is `words` long.
    /// One that has one word gets blanks for the second.
    #[inline(always)]
    pub fn push_columns(
        &self,
        line: &mut Line<'_>,
        address: Address,
        bytes: &[u8; 8],
        words: usize,
    ) {
        // Lengths follow no pattern, so the CPU would often mispredict a branch.
        let second_digits = select_unpredictable(words > 1, &DIGITS, &BLANKS);
        let [low, high, ..] = address.get().to_le_bytes();
        line.push_padded(&self.digits);
        // The columns are those of `1a04  11111111 22222222  `.
        let columns: &mut [u8; 25] = line.extend();
        let mut put =
            |column: usize, pair: [u8; 2]| columns[column..column + 2].copy_from_slice(&pair);
        put(0, DIGITS[usize::from(high)]);
        put(2, DIGITS[usize::from(low)]);
        for column in [4, 14, 23] {
            put(column, *b"  ");
        }
        for place in 0..4 {
            put(12 - 2 * place, DIGITS[usize::from(bytes[place])]);
            put(21 - 2 * place, second_digits[usize::from(bytes[4 + place])]);
        }
    }
}

/// Adds a third word, or a later one. One space parts the words, and two follow the last.
pub(super) fn push_further_word(line: &mut Line<'_>, word: u32) {
    line.pop();
    line.push(digits_of(word));
    line.push(*b"  ");
}

/// Adds the name of the label at `address`, which has no zeros before its digits.
#[inline(always)]
pub(super) fn push_label(line: &mut Line<'_>, address: Address) {
    line.push(*b".L");
    let Ok(low) = u32::try_from(address.get()) else {
        return line.push_padded(&long_digits(address));
    };
    let zeros = (low | 1).leading_zeros() / 4;
    line.push_padded(&Padded { bytes: digits_of(low << (4 * zeros)), length: 8 - zeros as u8 });
}

#[cold]
fn long_digits(address: Address) -> Padded<16> {
    Padded::new(&format!("{address:x}")).unwrap_or(Padded::EMPTY)
}

#[inline(always)]
fn digits_of(word: u32) -> [u8; 8] {
    let mut digits = [0; 8];
    digits.copy_from_slice(word.to_be_bytes().map(|byte| DIGITS[usize::from(byte)]).as_flattened());
    digits
}
