//! Unsigned LEB128: seven bits in each byte, lowest first, with the top bit set in all but the last.

const MORE: u8 = 0x80;
const BITS: u32 = 7;

/// Splits a number off the front. A signed one has the same length, so this also skips those.
pub(super) fn take(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(BITS as usize) {
        let &byte = bytes.split_off_first()?;
        value |= u64::from(byte & !MORE) << shift;
        if byte & MORE == 0 {
            return Some(value);
        }
    }
    None
}

pub(super) fn append(mut value: u64, bytes: &mut Vec<u8>) {
    while value >= u64::from(MORE) {
        bytes.push(value as u8 | MORE);
        value >>= BITS;
    }
    bytes.push(value as u8);
}
