//! Hexadecimal without `fmt`, which would take most of the time of a listing.

/// Copying a fixed length and cutting it back is quicker than copying a variable one.
#[inline(always)]
fn push_start_of<const SIZE: usize>(text: &mut Vec<u8>, bytes: [u8; SIZE], length: usize) {
    let end = text.len() + length;
    text.extend_from_slice(&bytes);
    text.truncate(end);
}

/// Eight digits, with the first in the top byte.
#[inline(always)]
pub fn hex_digits(word: u32) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    let halves = (u64::from(word) << 16 | u64::from(word)) & 0x0000_ffff_0000_ffff;
    let bytes = (halves << 8 | halves) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes << 4 | bytes) & (15 * ONES);
    let letters = (nibbles + 6 * ONES) >> 4 & ONES;
    nibbles + u64::from(b'0') * ONES + u64::from(b'a' - b'9' - 1) * letters
}

#[inline(always)]
pub fn push_hex(text: &mut Vec<u8>, value: u64, least_digits: u32) {
    match u32::try_from(value) {
        Ok(word) => {
            let zeros = (word.leading_zeros() / 4).min(8 - least_digits);
            push_start_of(
                text,
                (hex_digits(word) << (8 * zeros)).to_be_bytes(),
                8 - zeros as usize,
            );
        }
        Err(_) => text.extend_from_slice(format!("{value:x}").as_bytes()),
    }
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
