//! An instruction's bytes as words.

use crate::isa::gcn::tables::form::Words;

const MOST_BYTES: usize = size_of::<Words>();

/// The first 20 bytes, with zeros for any that are missing.
#[inline]
pub(crate) fn load(code: &[u8]) -> Words {
    let bytes = match code.first_chunk() {
        Some(bytes) => bytes,
        None => &padded(code),
    };
    let (words, _) = bytes.as_chunks();
    std::array::from_fn(|index| u32::from_le_bytes(words[index]))
}

#[cold]
fn padded(code: &[u8]) -> [u8; MOST_BYTES] {
    let mut bytes = [0; MOST_BYTES];
    bytes[..code.len()].copy_from_slice(code);
    bytes
}

/// The first 128 bits. No opcode has a bit beyond these.
pub(crate) fn low_bits(words: &Words) -> u128 {
    let mut bits = 0;
    for (index, &word) in words[..4].iter().enumerate() {
        bits |= u128::from(word) << (32 * index);
    }
    bits
}
