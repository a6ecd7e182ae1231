//! Finding the branches of some code, without decoding it.

use std::sync::OnceLock;

use super::finder::Finder;
use crate::isa::gcn::tables::Op;
use crate::isa::gcn::{Machine, OpcodeSet};
use crate::position::Address;

/// Every encoding of a branch has its distance here, in words from the next word.
pub(crate) const DISTANCE_BITS: u32 = 0xffff;

/// A branch, or a jump or call through registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Branch {
    /// Where it is in its function.
    pub offset: usize,
    pub op: Op,
    pub first_word: u32,
}

impl Branch {
    /// Whether its target has to be found by following registers.
    #[inline]
    pub fn is_far(self) -> bool {
        is_far(self.op)
    }

    /// Where it goes, unless it is far. `start` is the address of its function.
    #[inline]
    pub fn target(self, start: Address) -> Option<Address> {
        if self.is_far() {
            None
        } else {
            Some(near_target(start.plus(self.offset), self.first_word))
        }
    }
}

/// Where the branch at `address` goes.
#[inline]
pub(crate) fn near_target(address: Address, first_word: u32) -> Address {
    address.offset_by(4 + 4 * i64::from((first_word & DISTANCE_BITS) as i16))
}

#[inline]
fn is_far(op: Op) -> bool {
    matches!(op, Op::SSetpcB64 | Op::SSwappcB64 | Op::SAddPcI64)
}

/// Those of a function, in order.
pub(crate) fn find_branches(code: &[u8], machine: Machine) -> Vec<Branch> {
    static FINDERS: [OnceLock<Finder>; Machine::COUNT] = [const { OnceLock::new() }; _];
    let finder = FINDERS[machine.index()].get_or_init(|| {
        let set = OpcodeSet::with_row(|row| {
            row.is_on(machine) && (row.form().is_branch || is_far(row.op()))
        });
        Finder::new(&set, machine)
    });
    let (words, _) = code.as_chunks();
    finder.find_with(code, |offset, op| Branch {
        offset,
        op,
        first_word: u32::from_le_bytes(words[offset / 4]),
    })
}
