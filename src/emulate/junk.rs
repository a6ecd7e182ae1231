//! The values that registers and memory have before a kernel sets them. They are the same in every run.

use super::registers::{Allowance, Registers};

/// A word that looks random, and is neither 0 nor a small number.
#[inline]
pub(crate) fn word(place: u64) -> u32 {
    (mixed(place) >> 32) as u32 | 0x4000_0001
}

/// Fills bytes that lie `start` bytes into their memory.
pub(crate) fn fill(bytes: &mut [u8], start: usize) {
    for (place, chunk) in (start as u64 / 4..).zip(bytes.chunks_mut(4)) {
        chunk.copy_from_slice(&word(place).to_le_bytes()[..chunk.len()]);
    }
}

/// The output function of SplitMix64.
#[inline]
pub(crate) fn mixed(seed: u64) -> u64 {
    let mut value = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

/// A wave's registers, with nothing set.
pub(crate) fn registers(lanes: usize, allowance: Allowance) -> Registers {
    let mut registers = Registers::new(lanes, allowance);
    let words = registers.scalars.iter_mut().chain(registers.rows.as_flattened_mut());
    for (place, register) in (0..).zip(words) {
        *register = word(place);
    }
    registers.set_scc(true);
    registers
}
