//! Which loops were aligned on purpose.
//!
//! No table says so. A loop is taken to be aligned if it starts a cache line on a GPU for which LLVM
//! aligns loops, or if padding brings it to a multiple of 16 bytes or more.

use crate::graph::Body;
use crate::isa::gcn::{Class, Fact, Inst};
use crate::target::{Family, GpuSet};

const WORD: usize = 4;
const CACHE_LINE: usize = 64;
const LEAST_ALIGNMENT: usize = 16;
const MOST_ALIGNMENT: usize = 256;

/// How a loop is aligned.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AlignedLoop {
    /// Its address is a multiple of this.
    pub alignment: usize,
    /// How many of the `s_nop 0` before it can go, since no hazard may count on them.
    pub removable: usize,
}

impl AlignedLoop {
    /// The loop that starts at `index`, after so many `s_nop 0`, if it is aligned.
    pub fn at(body: &Body, index: usize, nops: usize) -> Option<Self> {
        let address = body.address_of(index).get();
        let most_possible = 1 << address.trailing_zeros().min(MOST_ALIGNMENT.ilog2());
        if most_possible < LEAST_ALIGNMENT {
            return None;
        }
        let padding = WORD * nops;
        let alignment = (padding + WORD).next_power_of_two().max(CACHE_LINE).min(most_possible);
        if !(WORD..alignment).contains(&padding) {
            let is_recent = body.machine.family >= Family::Gfx10;
            let starts_line = is_recent && padding == 0 && alignment == CACHE_LINE;
            return if starts_line { Some(Self { alignment, removable: 0 }) } else { None };
        }
        let may_be_run = body.insts[(index - nops).saturating_sub(1)].flow().falls_through();
        let removable = if may_be_run && may_be_wait_states(body, index - nops) { 0 } else { nops };
        Some(Self { alignment, removable })
    }
}

/// Whether a hazard may count on the `s_nop 0` that start at `index`. gfx10 has three that wait states
/// mend, each after a memory instruction, and later GPUs have none.
fn may_be_wait_states(body: &Body, index: usize) -> bool {
    const LONGEST_ON_GFX10: usize = 3;
    let is_first = |inst: &Inst| {
        let starts_clause = matches!(inst.class(), Some(Class::ScalarMemory | Class::Image));
        inst.op().is_some_and(|op| op.has(Fact::Atomic))
            || (starts_clause && GpuSet::Gfx10_1.contains(inst.machine.gpu))
    };
    match body.machine.family {
        Family::Gfx10 => body.insts[..index].iter().rev().take(LONGEST_ON_GFX10).any(is_first),
        family => family < Family::Gfx10,
    }
}
