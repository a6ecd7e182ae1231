//! Telling whether many instructions are valid.
//!
//! Compiled code repeats itself, so the keys of valid instructions are remembered. Each key has one
//! slot, and a hit compares the whole key, so the answer is always that of [`Inst::is_valid`].

use super::inst::Inst;

const SLOTS: usize = 1 << 12;
/// 2^64 divided by the golden ratio. A product with it has all of a key's bits in its top ones.
pub(crate) const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) struct ValidInsts(Box<[[u64; 2]]>);

impl ValidInsts {
    pub fn new() -> Self {
        // No key is zero.
        Self(vec![[0; 2]; SLOTS].into())
    }

    #[inline]
    pub fn is_valid(&mut self, inst: &Inst) -> bool {
        let Some(key) = inst.key() else { return inst.is_valid() };
        let slot = &mut self.0[slot_of(key, SLOTS)];
        if *slot != key && inst.is_valid() {
            *slot = key;
        }
        *slot == key
    }
}

/// The slot of an instruction's key, in a table whose size is a power of two.
#[inline(always)]
pub(crate) fn slot_of([low, high]: [u64; 2], slots: usize) -> usize {
    let hash = (low ^ high.rotate_left(13)).wrapping_mul(SPREAD);
    (hash >> (u64::BITS - slots.ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::gcn::{Machine, Walk};

    #[test]
    fn a_remembered_answer_is_the_plain_one() {
        let mut state = 1_u32;
        let mut code = Vec::new();
        for _ in 0..4 * SLOTS {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            code.extend(state.rotate_left(9).to_le_bytes());
        }
        let mut known = ValidInsts::new();
        let mut invalid = 0;
        for gpu in ["gfx803", "gfx803", "gfx90a", "gfx1201"] {
            let machine = Machine::of(gpu.parse().unwrap(), None).unwrap();
            for (_, inst) in Walk::new(&code, machine) {
                assert_eq!(known.is_valid(&inst), inst.is_valid());
                invalid += usize::from(inst.op().is_some() && !inst.is_valid());
            }
        }
        assert!(invalid > 100);
    }
}
