//! The instructions that must start at a certain place, and the `s_nop 0` that puts them there.

use super::draft::{Draft, Field, Splice, Target};
use crate::analysis::AlignedLoop;
use crate::container::{Descriptor, S_NOP_0};
use crate::graph::Body;
use crate::rewrite::context::Context;
use crate::rewrite::refusal::Refusal;

const WORD: usize = 4;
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
    let AlignedLoop { alignment, removable } =
        AlignedLoop::at(context.body(), index, padding_before(context, index))?;
    Some(Anchor { index, demand: Demand::Aligned(alignment), removable })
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
