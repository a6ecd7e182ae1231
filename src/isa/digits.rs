//! Appending numbers to text without `fmt`, which would take most of a listing's time.

use std::fmt::Write;

/// The last decimal digit of a number that is not negative.
#[inline(always)]
fn last_digit(value: i64) -> char {
    // The mask shows the compiler that the character is one byte long.
    char::from(b'0' + ((value % 10) as u8 & 15))
}

#[inline(always)]
pub(crate) fn push_decimal(out: &mut String, value: i64) {
    if !(0..1000).contains(&value) {
        let _ = write!(out, "{value}");
        return;
    }
    if value >= 100 {
        out.push(last_digit(value / 100));
    }
    if value >= 10 {
        out.push(last_digit(value / 10));
    }
    out.push(last_digit(value));
}

pub(crate) fn push_hex(out: &mut String, value: u64) {
    out.push_str("0x");
    let highest_place = (value | 1).ilog2() / 4;
    for place in (0..=highest_place).rev() {
        let digit = b"0123456789abcdef"[(value >> (4 * place) & 15) as usize];
        out.push(char::from(digit & 0x7f));
    }
}
