//! The instructions that must start at a certain place, and the `s_nop 0` that puts them there.
//!
//! No table says which loops were aligned. One is taken to be if it starts a cache line on a GPU for
//! which LLVM aligns loops, or if padding brings it to a multiple of 16 bytes or more.

use super::draft::{Draft, Field, Splice, Target};
use crate::container::{Descriptor, S_NOP_0};
use crate::graph::Body;
use crate::isa::gcn::{Class, Fact, Inst};
use crate::rewrite::context::Context;
use crate::rewrite::refusal::Refusal;
use crate::target::{Family, GpuSet};

const WORD: usize = 4;
const CACHE_LINE: usize = 64;
const LEAST_ALIGNMENT: usize = 16;
const MOST_ALIGNMENT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Demand {
    /// Its address is a multiple of this.
    Aligned(usize),
    /// It is where firmware starts a kernel whose arguments it has preloaded.
    SecondEntry,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Anchor {
    /// The old instruction.
    pub index: usize,
    demand: Demand,
    /// How many of the instructions just before it are padding that can go.
    removable: usize,
}

impl Anchor {
    /// The offset that it gets, if what comes before it ends at `end`.
    pub fn offset_after(&self, end: usize, body: &Body) -> Result<usize, Refusal> {
        match self.demand {
            Demand::Aligned(alignment) => {
                let start = body.address().get() as usize % alignment;
                Ok((start + end).next_multiple_of(alignment) - start)
            }
            Demand::SecondEntry if end <= Descriptor::PRELOADED_ENTRY => {
                Ok(Descriptor::PRELOADED_ENTRY)
            }
            Demand::SecondEntry => {
                Err(Refusal::PrologueTooLong { size: end, limit: Descriptor::PRELOADED_ENTRY })
            }
        }
    }
}

/// Those of one function, in order.
#[derive(Debug, Default)]
pub(super) struct Anchors(pub Vec<Anchor>);

impl Anchors {
    pub fn of(context: &Context<'_>, draft: &Draft) -> Self {
        let body = context.body();
        let mut anchors = Vec::new();
        let second_entry = body.address().plus(Descriptor::PRELOADED_ENTRY);
        if context.kernel.has_preloaded_entry()
            && let Some(index) = body.index_at(second_entry)
        {
            let removable = padding_before(context, index);
            anchors.push(Anchor { index, demand: Demand::SecondEntry, removable });
        }
        for link in &draft.links {
            if let Target::Old { index, bytes: 0 } = link.target
                && link.field == Field::Branch
                && (1..=link.source).contains(&index)
                && !context.is_data(link.source)
            {
                anchors.extend(aligned_loop(context, index));
            }
        }
        anchors.sort_by_cached_key(|anchor| anchor.index);
        anchors.dedup_by_key(|anchor| anchor.index);
        Self(anchors)
    }

    /// The function must move by a multiple of this.
    pub fn alignment(&self) -> usize {
        let mut most = WORD;
        for anchor in &self.0 {
            if let Demand::Aligned(alignment) = anchor.demand {
                most = most.max(alignment);
            }
        }
        most
    }

    pub fn remove_padding(&self, draft: &mut Draft) {
        let mut splices = Vec::new();
        let mut previous = 0;
        for anchor in &self.0 {
            let first = (anchor.index - anchor.removable).max(previous);
            if first < anchor.index {
                splices.push(Splice::removing(draft.start_of(first)..draft.start_of(anchor.index)));
            }
            previous = anchor.index + 1;
        }
        draft.splice(&splices);
    }
}

/// The anchor for the loop that starts at `index`, if it is aligned.
fn aligned_loop(context: &Context<'_>, index: usize) -> Option<Anchor> {
    let body = context.body();
    let address = body.address_of(index).get();
    let most_possible = 1 << address.trailing_zeros().min(MOST_ALIGNMENT.ilog2());
    if most_possible < LEAST_ALIGNMENT {
        return None;
    }
    let nops = padding_before(context, index);
    let padding = WORD * nops;
    let alignment = (padding + WORD).next_power_of_two().max(CACHE_LINE).min(most_possible);
    let is_padded = (WORD..alignment).contains(&padding);
    let is_recent = body.machine.family >= Family::Gfx10;
    if !is_padded {
        let starts_line = is_recent && padding == 0 && alignment == CACHE_LINE;
        let anchor = Anchor { index, demand: Demand::Aligned(CACHE_LINE), removable: 0 };
        return if starts_line { Some(anchor) } else { None };
    }
    let may_be_run = body.insts[(index - nops).saturating_sub(1)].flow().falls_through();
    let removable = if may_be_run && may_be_wait_states(body, index - nops) { 0 } else { nops };
    Some(Anchor { index, demand: Demand::Aligned(alignment), removable })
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

/// How many `s_nop 0` that no site claims come just before `index`, up to more than any padding has.
/// In data, those bits are the number -1.0.
fn padding_before(context: &Context<'_>, index: usize) -> usize {
    let is_padding = |&earlier: &usize| {
        context.body().insts[earlier].words() == [S_NOP_0]
            && context.claim_on(earlier).is_none()
            && !context.is_data(earlier)
    };
    (0..index).rev().take(MOST_ALIGNMENT / WORD).take_while(is_padding).count()
}
