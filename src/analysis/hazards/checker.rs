//! Checking one function after another for the same targets.

use super::processor::Processor;
use super::profile::Profiler;
use super::remedies::before_any_read;
use super::routine::Routine;
use super::step::Judge;
use super::walk::{Arrivals, Exits, Outcome, Walk};
use crate::isa::Flow;
use crate::isa::gcn::Inst;
use crate::target::{Target, WaveSize};

/// Knows the hazards and errata of some targets, and remembers the instructions that it has seen.
#[derive(Debug)]
pub(crate) struct Checker {
    targets: Vec<Target>,
    /// By wave size. Each is made on first use.
    by_wave: [Option<ForWave>; 2],
}

#[derive(Debug)]
struct ForWave {
    processor: Processor,
    profiler: Profiler,
}

impl Checker {
    /// For code that has the label of the first of `targets`, and must be right on each of them.
    pub fn new(targets: Vec<Target>) -> Self {
        Self { targets, by_wave: [None, None] }
    }

    fn for_wave(&mut self, wave: WaveSize) -> Option<&mut ForWave> {
        let known = &mut self.by_wave[wave as usize];
        if known.is_none() {
            let processor = Processor::of(&self.targets, wave)?;
            *known = Some(ForWave { processor, profiler: Profiler::default() });
        }
        known.as_mut()
    }

    /// It finds nothing for a GPU whose hazards are not known.
    pub fn check(
        &mut self,
        routine: &Routine<'_>,
        arrivals: &Arrivals,
        exits: Exits,
        judge: &mut Judge<'_>,
    ) -> Outcome {
        let wave = routine.insts.first().map(|inst| inst.machine.wave);
        let Some(ForWave { processor, profiler }) = wave.and_then(|wave| self.for_wave(wave))
        else {
            return Outcome::default();
        };
        let profiles = profiler.profile(routine.insts, processor);
        let mut outcome = Walk::new(processor, routine, profiles, exits, judge).run(arrivals);

        // One wait behind a write of a scalar register serves the next too, if nothing reads between.
        for index in 1..outcome.problems.len() {
            let [earlier, later] = &mut outcome.problems[index - 1..=index] else { continue };
            let mut unread = before_any_read(routine.insts, profiles, earlier.conflict.second);
            if earlier.is_wait_after()
                && later.is_wait_after()
                && unread.any(|next| next == later.conflict.second)
            {
                later.take_wait_of(earlier);
            }
        }
        outcome
    }

    /// Whether putting `new` in the place of `old` certainly makes no hazard. It has an instruction like each
    /// of those, in their order, and otherwise only ones that pass time or wait.
    pub fn is_harmless(&mut self, old: &[Inst], new: &[Inst]) -> bool {
        let wave = old.iter().chain(new).next().map(|inst| inst.machine.wave);
        let Some(ForWave { processor, profiler }) = wave.and_then(|wave| self.for_wave(wave))
        else {
            return true;
        };
        // It may take in an instruction that must not be in a clause.
        if new.iter().any(|inst| inst.clause_length().is_some()) {
            return false;
        }
        let profiles = profiler.profile(&[old, new].concat(), processor);
        let mut matched = 0;
        for (index, inst) in new.iter().enumerate() {
            let profile = profiles.at(old.len() + index);
            let is_next_of_old = old.get(matched).is_some_and(|next| {
                next.flow() == inst.flow()
                    && next.branch_distance() == inst.branch_distance()
                    && profile.is_like(profiles.at(matched))
            });
            if is_next_of_old {
                matched += 1;
            } else if inst.flow() != Flow::Next || !profile.only_waits() {
                return false;
            }
        }
        matched == old.len()
    }

    /// Whether its targets have a hazard or an erratum that `other` lacks.
    pub fn exceeds(&mut self, other: Target) -> bool {
        // Wave64 has all the hazards of wave32.
        let Some(other) = Processor::of(&[other], WaveSize::Wave64) else { return false };
        self.for_wave(WaveSize::Wave64).is_some_and(|own| own.processor.exceeds(&other))
    }
}
