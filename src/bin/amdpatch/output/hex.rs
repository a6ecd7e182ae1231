//! Hexadecimal without `fmt`, which would take most of the time of a listing.

/// Addresses are padded with zeros to this many digits.
pub const ADDRESS_DIGITS: u32 = 6;

/// Copying a fixed length and cutting it back is quicker than copying a variable one.
#[inline(always)]
fn push_start_of<const SIZE: usize>(text: &mut Vec<u8>, bytes: [u8; SIZE], length: usize) {
    let end = text.len() + length;
    text.extend_from_slice(&bytes);
    text.truncate(end);
}

/// The eight ASCII digits of `word`, with the first in the top byte. All eight are worked out at
/// once, each in its own byte of a `u64`.
#[inline(always)]
pub fn hex_digits(word: u32) -> u64 {
    const ONE_IN_EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    const GAP_FROM_DIGITS_TO_LETTERS: u64 = (b'a' - b'9' - 1) as u64;

    // Three steps spread the word out until each nibble has a byte to itself.
    let word = u64::from(word);
    let halves = (word << 16 | word) & 0x0000_ffff_0000_ffff;
    let bytes = (halves << 8 | halves) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes << 4 | bytes) & 0x0f0f_0f0f_0f0f_0f0f;
    // Adding 6 carries into bit 4 just where a nibble is 10 or more.
    let is_letter = ((nibbles + 6 * ONE_IN_EACH_BYTE) >> 4) & ONE_IN_EACH_BYTE;
    nibbles + u64::from(b'0') * ONE_IN_EACH_BYTE + GAP_FROM_DIGITS_TO_LETTERS * is_letter
}

/// Adds `value`, padded with zeros to `least_digits`, which is at most 8.
#[inline(always)]
pub fn push_hex(text: &mut Vec<u8>, value: u64, least_digits: u32) {
    const WORD_DIGITS: u32 = 8;
    let Ok(word) = u32::try_from(value) else {
        text.extend_from_slice(format!("{value:x}").as_bytes());
        return;
    };
    let dropped_zeros = (word.leading_zeros() / 4).min(WORD_DIGITS - least_digits);
    let digits = hex_digits(word) << (u8::BITS * dropped_zeros);
    push_start_of(text, digits.to_be_bytes(), (WORD_DIGITS - dropped_zeros) as usize);
}

#[cfg(test)]
#[test]
fn hexadecimal_is_what_the_standard_library_prints() {
    for value in (0..40).flat_map(|shift| [0xf_edcb_a987_u64 >> shift, 0x9_0123_4569 >> shift]) {
        let mut text = Vec::new();
        push_hex(&mut text, value, 6);
        assert_eq!(text, format!("{value:06x}").as_bytes());
    }
}
