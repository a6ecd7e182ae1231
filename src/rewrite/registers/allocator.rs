//! Finding registers for the new code of one function.
//!
//! A temporary is the lowest register that is dead in every lane, with no load in flight, and that no
//! other site has come to need. Where none is, it is one that no function of the wave uses, and the
//! kernels get more registers if they must.

use std::ops::Range;
use std::slice;

use super::budget::{Budget, Needs};
use super::usage::Usage;
use crate::analysis::{RegisterSet, Straight, left_in_flight};
use crate::container::{RegisterCounts, Resources};
use crate::isa::gcn::{Inst, Temporary, registers_of};
use crate::isa::{Flow, Register, RegisterFile};
use crate::program::Kernel;
use crate::rewrite::context::Context;
use crate::rewrite::refusal::{Refusal, RegisterKind};
use crate::rewrite::site::{Landing, Site};
use crate::target::Family;

/// The lanes in which new code writes its vector temporaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    /// Those that EXEC turns on.
    Active,
    Any,
}

pub(in crate::rewrite) struct Allocator<'a> {
    budget: &'a Budget,
    reserved: RegisterSet,
    /// Those of the new code so far.
    needs: Needs,
    named: Usage,
}

impl<'a> Allocator<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self {
            budget,
            reserved: RegisterSet::EMPTY,
            needs: Needs::default(),
            named: Usage::default(),
        }
    }

    pub fn reserve(&mut self, register: Register) {
        self.reserved.insert(register);
    }

    pub fn needs(&self) -> Needs {
        self.needs
    }

    /// The registers for each temporary of the site `old`, whose replacement is like `like`.
    pub fn choose_for_site(
        &self,
        context: &Context<'_>,
        old: Range<usize>,
        like: &[Inst],
        needs: &[Temporary],
        taken: &[Register],
    ) -> Result<Vec<Register>, Refusal> {
        let mut excluded: Vec<Register> =
            registers_of(&context.body().insts[old.clone()]).collect();
        excluded.extend(taken);
        self.choose_before(context, old.start, needs, lanes_of(like), &excluded)
    }

    /// One temporary for the instruction at `index`. It fails if the kernels cannot have it.
    pub fn find(
        &self,
        context: &Context<'_>,
        index: usize,
        need: Temporary,
        lanes: Lanes,
        excluded: &[Register],
    ) -> Result<Register, Refusal> {
        let chosen = self.choose_before(context, index, &[need], lanes, excluded)?;
        let counts = counts_for_temporaries(context, &chosen);
        if counts != RegisterCounts::default() {
            self.budget.check(context.object, context.kernel, counts)?;
        }
        Ok(chosen[0])
    }

    /// Up to `most` scalar registers after those that the wave uses. They start at an even one.
    pub fn spare_scalars(&self, context: &Context<'_>, most: u16) -> Register {
        let shared = context.object.call_graph().shared_usage(context.kernel);
        let first = shared.scalars.saturating_add(shared.scalars % 2);
        let left = context.body().machine.addressable(RegisterFile::Scalar).saturating_sub(first);
        let mut spare = Register::new(RegisterFile::Scalar, first, most.min(left));
        while spare.count > 0 {
            let counts = counts_for_temporaries(context, &[spare]);
            if is_unused(context, spare)
                && self.budget.costs_nothing(context.object, context.kernel, counts)
            {
                break;
            }
            spare.count -= 1;
        }
        spare
    }

    pub fn resources_with(
        &self,
        context: &Context<'_>,
        kernel: Kernel<'_>,
        temporaries: &[Register],
    ) -> Resources {
        let counts = counts_for_temporaries(context, temporaries);
        self.budget.resources_with(context.object, kernel, counts)
    }

    fn choose_before(
        &self,
        context: &Context<'_>,
        index: usize,
        needs: &[Temporary],
        lanes: Lanes,
        excluded: &[Register],
    ) -> Result<Vec<Register>, Refusal> {
        // A helper's liveness says nothing of the lanes that were off when it was called.
        let must_be_unused = context.kernel.is_helper() && lanes == Lanes::Any;
        self.choose(context, needs, |register| {
            let is_free = if must_be_unused && register.is_per_lane() {
                is_unused(context, register)
            } else {
                is_free_before(context, index, register)
            };
            is_free && !excluded.iter().any(|other| other.overlaps(register))
        })
    }

    /// Takes registers for a jump from the instruction at `from` to that at `to`, other than `taken`.
    pub fn take_for_jump(
        &mut self,
        context: &Context<'_>,
        from: usize,
        to: usize,
        needs: &[Temporary],
        taken: Option<Register>,
    ) -> Result<Vec<Register>, Refusal> {
        let at_source = context.liveness.before(from);
        let registers = self.choose(context, needs, |register| {
            if taken.is_some_and(|taken| taken.overlaps(register)) {
                false
            } else if at_source.is_in_flight(register) {
                is_unused(context, register)
            } else {
                is_free_before(context, to, register)
            }
        })?;
        for &register in &registers {
            self.named.add(register);
        }
        self.require(context, counts_for_temporaries(context, &registers))?;
        Ok(registers)
    }

    fn choose(
        &self,
        context: &Context<'_>,
        needs: &[Temporary],
        is_free: impl Fn(Register) -> bool,
    ) -> Result<Vec<Register>, Refusal> {
        let mut chosen: Vec<Register> = Vec::new();
        for need in needs {
            let found = need.candidates(context.body().machine).find(|&register| {
                !self.reserved.overlaps(register)
                    && !chosen.iter().any(|other| other.overlaps(register))
                    && is_free(register)
            });
            chosen.push(found.ok_or_else(|| none_left(context, need.file))?);
        }
        Ok(chosen)
    }

    /// Checks the temporaries of a site, and asks for the registers that it needs.
    pub fn admit(&mut self, site: &Site<'_>) -> Result<(), Refusal> {
        let temporaries = site.replacement.temporaries;
        let added = added_usage(site);
        let mut counts = counts_for_named(site, added);
        self.needs.named_agprs = self.needs.named_agprs.max(added.accumulators);
        if !temporaries.is_empty() {
            check_temporaries(site)?;
            counts = counts.max_each(counts_for_temporaries(site.context, temporaries));
        }
        self.named = self.named.max(added);
        self.require(site.context, counts)
    }

    fn require(&mut self, context: &Context<'_>, counts: RegisterCounts) -> Result<(), Refusal> {
        let mut counts = self.needs.counts.max_each(counts);
        // The reserved registers that one site needs come after the highest that another uses.
        if counts.sgprs > 0 {
            counts.sgprs = counts.sgprs.max(scalars_of(context, context.usage().max(self.named)));
        }
        if counts != self.needs.counts {
            self.budget.check(context.object, context.kernel, counts)?;
            self.needs.counts = counts;
        }
        Ok(())
    }
}

fn none_left(context: &Context<'_>, file: RegisterFile) -> Refusal {
    let kind =
        if file == RegisterFile::Scalar { RegisterKind::Scalar } else { RegisterKind::Vector };
    if context.object.has_only_unknown_callers(context.kernel) {
        return Refusal::UnknownCallers(kind);
    }
    Refusal::NoRegistersLeft { kind, most: context.body().machine.addressable(file).into() }
}

fn is_free_before(context: &Context<'_>, index: usize, register: Register) -> bool {
    // A function whose temporaries are all spare needs no liveness.
    if !context.liveness.is_solved() && is_unused(context, register) {
        return true;
    }
    if context.liveness.before(index).is_wholly_free(register) {
        return !context.is_newly_live(register);
    }
    is_unused(context, register)
}

/// Whether no function that runs in the same wave uses it. Liveness cannot show that where control
/// leaves the function.
fn is_unused(context: &Context<'_>, register: Register) -> bool {
    if !context.usage().is_below(register) || context.is_newly_live(register) {
        return false;
    }
    let graph = context.object.call_graph();
    graph.shared_usage(context.kernel).is_below(register)
        && !context.object.has_only_unknown_callers(context.kernel)
}

fn lanes_of(insts: &[Inst]) -> Lanes {
    for inst in insts {
        let writes = inst.effects().writes();
        let writes_exec = writes.iter().any(|register| register.file == RegisterFile::Exec);
        if writes_exec || inst.writes_inactive_lanes() {
            return Lanes::Any;
        }
    }
    Lanes::Active
}

fn check_temporaries(site: &Site<'_>) -> Result<(), Refusal> {
    let mut places = vec![site.range.start];
    for new in site.changed() {
        if let Some(Landing::At(target)) = site.landing(new)? {
            places.push(site.body().index_at(target).unwrap_or(site.body().len()));
        }
    }
    let in_flight = left_in_flight(site.new);
    for &register in site.replacement.temporaries {
        let is_free = places.iter().all(|&index| is_free_before(site.context, index, register));
        if !is_free || names(site.old, register) {
            return Err(Refusal::TemporaryIsLive(register));
        }
        if in_flight.overlaps(register) {
            return Err(Refusal::TemporaryInFlight(register));
        }
        for call in site.placed_new().filter(|new| new.inst.flow() == Flow::Call) {
            let (before, after) = site.new.split_at(call.position + 1);
            if Straight::of(after).reads.overlaps(register) && names(before, register) {
                return Err(Refusal::TemporaryAcrossCall(register));
            }
        }
    }
    Ok(())
}

fn names(insts: &[Inst], register: Register) -> bool {
    registers_of(insts).any(|own| own.overlaps(register))
}

/// The counts that some temporaries need, where the function's own code does not have them already.
fn counts_for_temporaries(context: &Context<'_>, temporaries: &[Register]) -> RegisterCounts {
    let before = context.usage();
    let mut after = before;
    for &register in temporaries {
        after.add(register);
    }
    let mut counts = RegisterCounts::default();
    if after.vectors > before.vectors {
        counts.vgprs = after.vectors.into();
    }
    if after.scalars > before.scalars {
        counts.sgprs = scalars_of(context, after);
    }
    counts
}

/// The registers that the new instructions of a site name.
fn added_usage(site: &Site<'_>) -> Usage {
    let mut added = Usage::default();
    if !site.keeps_operands {
        for new in site.changed() {
            added = added.with(slice::from_ref(new.inst));
        }
    }
    added
}

/// The counts that `added` needs, where neither the function's own code nor the descriptor has them.
fn counts_for_named(site: &Site<'_>, added: Usage) -> RegisterCounts {
    let mut counts = RegisterCounts::default();
    // Most rewrites use only what they replace.
    if added == Usage::default() || Usage::of(site.old).max(added) == Usage::of(site.old) {
        return counts;
    }
    let context = site.context;
    let given = context.object.given_to(context.kernel);
    // With a descriptor that has them all, the function's own code need not be looked at.
    let fits_vectors = u32::from(added.vectors) <= given.vgprs.unwrap_or(0);
    if fits_vectors && (Usage { vectors: 0, ..added }) == Usage::default() {
        return counts;
    }
    let before = context.usage();
    let after = before.max(added);
    counts.vgprs = beyond(before.vectors.into(), after.vectors.into(), given.vgprs);
    counts.agprs = beyond(before.accumulators.into(), after.accumulators.into(), given.agprs);
    // From gfx10 on, every wave has all the scalar registers.
    if context.body().machine.family < Family::Gfx10 {
        counts.sgprs = beyond(scalars_of(context, before), scalars_of(context, after), given.sgprs);
    }
    counts
}

/// `needed`, or 0 if the function used as many already, or is given them.
fn beyond(used: u32, needed: u32, given: Option<u32>) -> u32 {
    if needed > used.max(given.unwrap_or(0)) { needed } else { 0 }
}

fn scalars_of(context: &Context<'_>, usage: Usage) -> u32 {
    let on = |target| usage.scalars_with_reserved(target, context.object.has_helpers());
    // Code that moves to another GPU keeps the room for what its own reserves.
    on(context.target).max(context.object.object.target().map_or(0, on)).into()
}
