//! Taking a state past one instruction, and finding what that instruction conflicts with.
//!
//! A conflict that counts is taken to be mended, so that one missing remedy is one problem. Waits and
//! hazards are judged apart: the wait that one problem lacks does not count as a wait state.

use super::conflict::{Conflict, Fix, Origin, Problem};
use super::errata::Surroundings;
use super::hazard::Remedy;
use super::loads::Unfinished;
use super::pending::Clash;
use super::processor::Processor;
use super::profile::{Profile, Profiles};
use super::remedies::{fix_for, has_wait_after};
use super::routine::Routine;
use super::soft_clause::SoftClauses;
use super::starts::find_starts;
use super::state::State;
use super::traffic::is_flat_on_gfx8;
use crate::isa::gcn::{Inst, WaitCounter};
use crate::isa::{Counter, Flow, Wait};

/// Says whether a conflict counts. One that does not is neither reported nor taken to be mended.
pub(crate) type Judge<'j> = dyn FnMut(&Conflict) -> bool + 'j;

/// Whether a missing wait is looked for. Following loads is a good part of the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Waits {
    Checked,
    /// The judge counts none.
    Ignored,
}

/// Whether an instruction leaves the function, and what that means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leaving {
    No,
    /// What is under way is followed to the other function.
    Followed,
    /// Whatever is under way conflicts with it.
    Guarded,
}

pub(super) struct Stepper<'a, 'j> {
    processor: &'a Processor,
    insts: &'a [Inst],
    profiles: Profiles<'a>,
    pub waits: Waits,
    judge: &'a mut Judge<'j>,
    /// For each instruction, the hazards that are followed from it.
    starts: Vec<u32>,
    clauses: SoftClauses,
    surroundings: Surroundings<'a>,
    pub problems: Vec<Problem>,
    // These keep their room from one instruction to the next.
    clashes: Vec<Clash>,
    unfinished: Vec<Unfinished>,
    scalar_conflicts: Vec<(Conflict, WaitCounter)>,
}

impl<'a, 'j> Stepper<'a, 'j> {
    pub fn new(
        processor: &'a Processor,
        routine: &Routine<'a>,
        profiles: Profiles<'a>,
        waits: Waits,
        judge: &'a mut Judge<'j>,
    ) -> Self {
        let uses_first_accumulator = profiles.iter().any(|profile| profile.has_first_accumulator);
        Self {
            processor,
            insts: routine.insts,
            profiles,
            waits,
            judge,
            starts: find_starts(processor, routine, profiles),
            clauses: SoftClauses::of(processor, uses_first_accumulator),
            surroundings: Surroundings::new(routine.insts, profiles, processor.machine),
            problems: Vec::new(),
            clashes: Vec::new(),
            unfinished: Vec::new(),
            scalar_conflicts: Vec::new(),
        }
    }

    #[inline]
    pub fn step(&mut self, state: &mut State, position: usize, leaving: Leaving) {
        let profile = self.profiles.at(position);
        if profile.may_meet_erratum {
            self.check_errata(position);
        }
        if self.waits == Waits::Checked {
            self.step_loads(state, profile, position, leaving);
        }
        if self.processor.tracks_scalar_reads {
            self.step_scalar_writes(state, profile, position, leaving);
        }
        if !state.shared.pending.0.is_empty() {
            self.check_hazards(state, profile, position, leaving);
        }
        if state.clause > 0 {
            self.check_clause(state, position);
        }
        state.clause = self.clauses.length_after(self.profiles, position, state.clause);
        let starts = self.starts[position];
        if starts != 0 || !state.shared.pending.0.is_empty() {
            state.shared.pending.step(self.processor, profile, position, starts);
        }
    }

    fn check_errata(&mut self, position: usize) {
        for &erratum in &self.processor.errata {
            if let Some(conflict) = self.surroundings.conflict(erratum, position)
                && (self.judge)(&conflict)
            {
                self.problems.push(self.surroundings.problem(erratum, conflict));
            }
        }
    }

    #[inline]
    fn step_loads(
        &mut self,
        state: &mut State,
        profile: &Profile,
        position: usize,
        leaving: Leaving,
    ) {
        let loads = &mut state.shared.loads;
        if profile.traffic.has_waits {
            loads.make_waits_of(profile);
        }
        loads.find_unfinished(&self.insts[position], profile, position, &mut self.unfinished);
        if leaving == Leaving::Guarded {
            loads.find_unfinished_at_exit(position, &mut self.unfinished);
        }
        if !self.unfinished.is_empty() {
            for wait in self.report_missing_waits() {
                loads.wait(wait);
            }
        }
        if profile.traffic.events[0].is_some() {
            loads.start(profile, position, self.processor.machine.family);
        }
    }

    /// Makes one problem of all that an instruction must wait for, and gives the waits.
    fn report_missing_waits(&mut self) -> Vec<Wait> {
        let machine = self.processor.machine;
        self.unfinished.retain(|unfinished| (self.judge)(&unfinished.conflict));
        self.unfinished.sort_by_key(|unfinished| unfinished.wait.at_most);
        let Some(&Unfinished { conflict, span, .. }) = self.unfinished.first() else {
            return Vec::new();
        };
        let mut waits: Vec<Wait> = Vec::new();
        let mut may_be_in_lds = false;
        for Unfinished { wait, conflict, .. } in self.unfinished.drain(..) {
            if let Some(Origin::Here(first)) = conflict.first {
                may_be_in_lds |= is_flat_on_gfx8(&self.insts[first as usize]);
            }
            if !waits.iter().any(|own| own.counter == wait.counter) {
                // The largest count waits for nothing.
                let at_most = wait.at_most.min(wait.counter.capacity(machine.family) - 1);
                waits.push(Wait { at_most, ..wait });
            }
        }
        if may_be_in_lds {
            waits.retain(|wait| wait.counter == Counter::Export);
            waits.extend([Counter::Vm, Counter::Lgkm].map(|counter| Wait { counter, at_most: 0 }));
        }
        let fix = Inst::waits_for(&waits, machine).map(Fix::before);
        self.problems.push(Problem { conflict, register: span.register(), fix });
        waits
    }

    #[inline]
    fn step_scalar_writes(
        &mut self,
        state: &mut State,
        profile: &Profile,
        position: usize,
        leaving: Leaving,
    ) {
        let machine = self.processor.machine;
        let leaves = leaving != Leaving::No && self.insts[position].flow() != Flow::Next;
        state.scalars.find_conflicts(profile, position, leaves, &mut self.scalar_conflicts);
        self.scalar_conflicts.retain(|(conflict, _)| (self.judge)(conflict));
        if let Some(&(conflict, _)) = self.scalar_conflicts.last() {
            let counters: Vec<WaitCounter> =
                self.scalar_conflicts.drain(..).map(|(_, counter)| counter).collect();
            for &counter in &counters {
                state.scalars.wait(counter);
            }
            let fix = Inst::dependency_wait(&counters, machine).map(|wait| Fix::before(vec![wait]));
            self.problems.push(Problem::new(conflict, fix));
        }
        state.scalars.step(profile, position, machine.wave);
    }

    #[inline]
    fn check_hazards(
        &mut self,
        state: &mut State,
        profile: &Profile,
        position: usize,
        leaving: Leaving,
    ) {
        // Those whose remedy is not an instruction before this one, and so changes no state.
        let mut reported: Vec<Remedy> = Vec::new();
        loop {
            let pending = &state.shared.pending;
            pending.find_clashes(self.processor, profile, position, &mut self.clashes);
            if leaving == Leaving::Guarded {
                pending.find_clashes_at_exit(self.processor, position, &mut self.clashes);
            }
            if self.clashes.is_empty() {
                return;
            }
            let Some(clash) = self.take_worst_clash(&reported) else { return };
            reported.push(clash.remedy);
            let fix = fix_for(&clash, &self.insts[position], profile, self.processor.machine);
            for inst in fix.iter().flat_map(|fix| &fix.before) {
                state.shared.pending.step(
                    self.processor,
                    &Profile::of(inst, self.processor),
                    position,
                    0,
                );
                state.clause = 0;
            }
            self.problems.push(Problem::new(clash.conflict, fix));
        }
    }

    /// Any other remedy is a wait state too, so those come before the `s_nop` that lack most.
    fn take_worst_clash(&mut self, reported: &[Remedy]) -> Option<Clash> {
        self.clashes.retain(|clash| {
            let is_mended = clash.remedy == Remedy::WaitAfter
                && has_wait_after(self.insts, self.profiles, clash.conflict.second);
            !is_mended && !reported.contains(&clash.remedy) && (self.judge)(&clash.conflict)
        });
        self.clashes.drain(..).max_by_key(|clash| {
            let is_nops = clash.remedy == Remedy::Nops;
            (!is_nops, clash.conflict.gap.shortfall(), u8::MAX - clash.later_valus)
        })
    }

    fn check_clause(&mut self, state: &mut State, position: usize) {
        if let Some(conflict) = self.clauses.conflict(self.profiles, position, state.clause)
            && (self.judge)(&conflict)
        {
            let nop = Inst::no_operation(self.processor.machine);
            state.shared.pending.step(
                self.processor,
                &Profile::of(&nop, self.processor),
                position,
                0,
            );
            state.clause = 0;
            self.problems.push(Problem::new(conflict, Some(Fix::before(vec![nop]))));
        }
    }
}
