//! Branches that go by the same comparison, so that some paths through both are never taken.
//!
//! Tensile's kernels skip their first loads if a count is 0, and later skip the wait for them after
//! comparing that count with 0 again. Each load remembers the outcomes that are known on all its paths,
//! and is not followed along a branch that needs another.

use std::collections::HashMap;
use std::ops::Range;

use super::kinds::Kinds;
use super::profile::Profiles;
use super::span::Files;
use crate::isa::gcn::{Class, Inst, Op};
use crate::isa::{Register, RegisterFile};

/// How many comparisons of one function are followed. Each takes two bits.
const MOST_FOLLOWED: usize = u64::BITS as usize / 2;
/// More than the number of any scalar register.
const SCALARS: usize = 128;

/// A set of outcomes, each of which is that some comparison holds, or that it fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Outcomes(u64);

impl Outcomes {
    pub const NONE: Self = Self(0);
    const ALL: Self = Self(u64::MAX);

    /// Keeps those that `other` has too, and returns whether it lost any.
    #[inline]
    pub fn narrow_to(&mut self, other: Self) -> bool {
        let has_lost = self.0 & !other.0 != 0;
        self.0 &= other.0;
        has_lost
    }

    /// Changes what is known at the start of a block into what is known on an edge out of it. Returns
    /// false if that edge is then never taken.
    #[inline]
    pub fn follow(&mut self, edge: Edge) -> bool {
        let kept = self.0 & !edge.spoilt.0;
        self.0 = kept | edge.needs.0;
        kept & edge.rules_out.0 == 0
    }
}

/// What a way out of a block says of the comparisons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Edge {
    /// The outcomes of those whose registers the block writes.
    spoilt: Outcomes,
    needs: Outcomes,
    rules_out: Outcomes,
}

/// The ways out of one block.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Edges {
    pub taken: Edge,
    pub fallen: Edge,
}

/// Those of each block. There are none if no comparison decides two branches.
pub(super) fn find_edges(
    insts: &[Inst],
    profiles: Profiles<'_>,
    blocks: &[Range<usize>],
) -> Vec<Edges> {
    let deciders: Vec<Option<usize>> =
        blocks.iter().map(|block| decider(insts, profiles, block.clone())).collect();
    let mut first_seen = HashMap::new();
    let mut followed: Vec<usize> = Vec::new();
    for &position in deciders.iter().flatten() {
        let first = *first_seen.entry(insts[position].padded_words()).or_insert(position);
        if first != position && !followed.contains(&first) && followed.len() < MOST_FOLLOWED {
            followed.push(first);
        }
    }
    if followed.is_empty() {
        return Vec::new();
    }

    let mut by_register = [Outcomes::NONE; SCALARS];
    for (number, &position) in followed.iter().enumerate() {
        for touch in profiles.at(position).touches.all() {
            for outcomes in &mut by_register[touch.span.first.into()..touch.span.end.into()] {
                outcomes.0 |= 0b11 << (2 * number);
            }
        }
    }
    let mut all = Vec::with_capacity(blocks.len());
    for (block, decider) in blocks.iter().zip(deciders) {
        let edge =
            Edge { spoilt: spoilt_by(profiles, block.clone(), &by_register), ..Edge::default() };
        let mut edges = Edges { taken: edge, fallen: edge };
        let is_decider =
            |&first: &usize| decider.is_some_and(|own| insts[own].has_bits_of(&insts[first]));
        if let Some(number) = followed.iter().position(is_decider) {
            let holds = Outcomes(0b01 << (2 * number));
            let fails = Outcomes(0b10 << (2 * number));
            edges.taken = Edge { needs: holds, rules_out: fails, ..edge };
            edges.fallen = Edge { needs: fails, rules_out: holds, ..edge };
            if insts[block.end - 1].op() == Some(Op::SCbranchScc0) {
                std::mem::swap(&mut edges.taken, &mut edges.fallen);
            }
        }
        all.push(edges);
    }
    all
}

/// The comparison of scalar registers that decides the branch at the end of a block, if one does and
/// still holds there.
fn decider(insts: &[Inst], profiles: Profiles<'_>, block: Range<usize>) -> Option<usize> {
    let branch = block.end - 1;
    if !matches!(insts[branch].op(), Some(Op::SCbranchScc0 | Op::SCbranchScc1)) {
        return None;
    }
    let writes_scalars = |position: usize| {
        let touches = profiles.at(position).touches.all();
        touches.iter().any(|touch| touch.is_written() && touch.file.meets(Files::SCALARS))
    };
    let is_scalar = |position: usize| insts[position].class() == Some(Class::Scalar);
    let last =
        (block.start..branch).rfind(|&position| is_scalar(position) || writes_scalars(position))?;
    let touches = profiles.at(last).touches.all();
    let only_reads = touches.iter().all(|touch| touch.file == Files::SGPR && !touch.is_written());
    let mut sets_scc = false;
    let mut has_other_source = false;
    insts[last].for_each_register(|operand| match operand.register {
        Register::SCC if !operand.is_read => sets_scc = true,
        register => has_other_source |= register.file != RegisterFile::Scalar,
    });
    if only_reads && sets_scc && !has_other_source { Some(last) } else { None }
}

fn spoilt_by(
    profiles: Profiles<'_>,
    block: Range<usize>,
    by_register: &[Outcomes; SCALARS],
) -> Outcomes {
    let mut spoilt = Outcomes::NONE;
    for profile in block.map(|position| profiles.at(position)) {
        // An index may reach any register.
        if profile.is(Kinds::SALU) && profile.is(Kinds::INDEXES_BY_M0) {
            return Outcomes::ALL;
        }
        for touch in profile.touches.all() {
            if touch.is_written() && touch.file == Files::SGPR {
                for outcomes in
                    by_register.iter().take(touch.span.end.into()).skip(touch.span.first.into())
                {
                    spoilt.0 |= outcomes.0;
                }
            }
        }
    }
    spoilt
}
