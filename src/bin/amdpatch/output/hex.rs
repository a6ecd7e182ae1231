//! Hexadecimal without `fmt`, which would take much of the time of a long listing or report.

/// Addresses are padded with zeros to this many digits.
pub const ADDRESS_DIGITS: u32 = 6;

/// Adds `value`, padded with zeros to `least_digits`, which is at most 16.
#[inline]
pub fn push_hex(text: &mut Vec<u8>, value: u64, least_digits: u32) {
    let digits = (u64::BITS - value.leading_zeros()).div_ceil(4).max(least_digits);
    let digit = |place: u32| b"0123456789abcdef"[(value >> (4 * place) & 15) as usize];
    text.extend((0..digits).rev().map(digit));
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
