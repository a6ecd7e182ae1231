//! Checking one function after another for the same targets.

use super::processor::Processor;
use super::profile::Profiler;
use super::remedies::before_any_read;
use super::routine::Routine;
use super::step::{Judge, Waits};
use super::walk::{Arrivals, Exits, Outcome, Walk};
use crate::isa::Flow;
use crate::isa::gcn::Inst;
use crate::target::{Target, WaveSize};

/// Knows the hazards and errata of some targets, and remembers the instructions that it has seen.
#[derive(Debug)]
pub(crate) struct Checker {
    targets: Vec<Target>,
    waits: Waits,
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
        Self { targets, waits: Waits::Checked, by_wave: [None, None] }
    }

    pub fn with_waits(self, waits: Waits) -> Self {
        Self { waits, ..self }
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
        // A load that is handed from one function to another also shows where control goes.
        let stands_alone = routine.exits.is_empty() && arrivals.is_empty();
        let waits = if stands_alone { self.waits } else { Waits::Checked };
        let wave = routine.insts.first().map(|inst| inst.machine.wave);
        let Some(ForWave { processor, profiler }) = wave.and_then(|wave| self.for_wave(wave))
        else {
            return Outcome::default();
        };
        let profiles = profiler.profile(routine.insts, processor);
        let mut outcome =
            Walk::new(processor, routine, profiles, exits, waits, judge).run(arrivals);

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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{RngSeed, TestRunner};

    use super::*;
    use crate::analysis::hazards::{Branch, Cause};
    use crate::program::Program;

    fn problems(routine: &Routine<'_>, target: Target, waits: Waits) -> Vec<String> {
        let mut checker = Checker::new(vec![target]).with_waits(waits);
        let outcome = checker.check(routine, &Arrivals::new(), Exits::Followed, &mut |conflict| {
            !matches!(conflict.cause, Cause::Wait(_))
        });
        outcome.problems.iter().map(|problem| format!("{problem:?}")).collect()
    }

    /// Compiled instructions in a random order have many hazards and many missing waits.
    #[test]
    fn a_judge_that_counts_no_wait_gets_the_same_problems_without_following_loads() {
        for name in ["mix-gfx90a.co", "hazards-gfx90a.co", "mix-gfx1201.co"] {
            let bytes =
                std::fs::read(format!("{}/fixtures/hsa/{name}", env!("CARGO_MANIFEST_DIR")))
                    .unwrap();
            let object = Program::parse(&bytes).unwrap().objects().next().unwrap().unwrap();
            let target = object.target().unwrap();
            let instructions =
                object.kernels().unwrap().flat_map(|kernel| kernel.instructions().unwrap());
            let compiled: Vec<Inst> = instructions.map(|one| *one.as_gcn().unwrap()).collect();

            let found = std::cell::Cell::new(0);
            let config = ProptestConfig {
                rng_seed: RngSeed::Fixed(1),
                failure_persistence: None,
                ..Default::default()
            };
            let picks = prop::collection::vec(any::<(Index, Index)>(), 1..200);
            let outcome = TestRunner::new(config).run(&picks, |picks| {
                let insts: Vec<Inst> = picks.iter().map(|(inst, _)| *inst.get(&compiled)).collect();
                let mut routine = Routine::without_ways(&insts);
                routine.launches.push(0);
                for (from, (_, to)) in picks.iter().enumerate() {
                    if insts[from].branch_distance().is_some() {
                        routine.branches.push(Branch { from, to: to.index(insts.len()) });
                    }
                }
                let expected = problems(&routine, target, Waits::Checked);
                found.set(found.get() + expected.len());
                prop_assert_eq!(problems(&routine, target, Waits::Ignored), expected);
                Ok(())
            });
            outcome.unwrap();
            assert!(found.get() > 0, "{name} gave no hazard");
        }
    }
}
