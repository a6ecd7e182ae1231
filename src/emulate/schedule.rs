//! Runs all the work-groups of a launch. The result is always that of running them in order.
//!
//! Runs of neighbouring groups are tried side by side, each with a journal, and then accepted in order. One
//! that faulted, took far longer than the first group, or read what an earlier one wrote is thrown away and
//! run again by itself.

use std::collections::BTreeSet;
use std::ops::Range;

use super::code::Code;
use super::dispatch::Dispatch;
use super::fault::Fault;
use super::group::{Budget, Runner, Tally};
use super::memory::{AddressSpace, Journal, Journaled, Written};
use super::step::Step;
use super::trace::Tracer;
use crate::isa::Op;
use crate::limits::Limits;
use crate::parallel;

/// Less work than this is not worth starting threads for.
const FEWEST_PARALLEL_INSTRUCTIONS: u64 = 20_000;
/// About how many instructions one run of groups has.
const RUN_INSTRUCTIONS: u64 = 100_000;
const RUNS_FOR_EACH_THREAD: u64 = 4;
/// After so many runs have been thrown away, the groups evidently depend on each other.
const MOST_SETBACKS: u32 = 3;
/// A group that is tried may take so many times as long as the first, and so many more instructions. One that
/// waits for an earlier group would never end.
const PATIENCE: u64 = 8;
const SPARE_INSTRUCTIONS: u64 = 1 << 18;

/// What a launch ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    instructions: u64,
    ops: BTreeSet<Op>,
}

impl Summary {
    /// How many instructions its waves ran. Each counts once for all the lanes.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// The operations that ran. A VOPD pair counts as its two.
    pub fn ops(&self) -> &BTreeSet<Op> {
        &self.ops
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Schedule<'s> {
    pub code: &'s Code<'s>,
    pub dispatch: &'s Dispatch,
    /// The kernel's first instruction.
    pub first: &'s Step,
    pub limits: Limits,
}

/// Some groups that ran to their ends beside others.
struct Attempt {
    journal: Journal,
    tally: Tally,
}

impl<'s> Schedule<'s> {
    pub fn run<'t>(
        self,
        space: &mut AddressSpace<'_>,
        tracer: Option<&'s mut Tracer<'t>>,
    ) -> Result<Summary, Fault> {
        let count = self.dispatch.geometry.group_count();
        let is_traced = tracer.is_some();
        let mut runner = Runner::new(self.code, self.dispatch, tracer);
        self.run_alone(&mut runner, 0..1, space)?;

        let cost = runner.tally.instructions;
        let is_large = count > 2 && cost.saturating_mul(count) >= FEWEST_PARALLEL_INSTRUCTIONS;
        let threads = if is_large && !is_traced { self.threads() } else { 1 };
        let mut next = 1;
        let mut setbacks = 0;
        while next < count && threads > 1 && setbacks < MOST_SETBACKS {
            let runs = runs_of(next..count, cost, threads);
            let journal_bytes = self.limits.memory_bytes / runs.len() as u64;
            let attempts = parallel::map(runs.len(), |(): &mut (), index| {
                Ok(self.attempt(runs[index].clone(), cost, Journaled::new(space, journal_bytes)))
            });
            let mut written = Written::default();
            for (run, attempt) in runs.into_iter().zip(attempts.unwrap_or_default()) {
                next = run.end;
                match attempt {
                    Some(attempt) if self.accepts(&attempt, &written, &runner.tally) => {
                        attempt.journal.apply(space, &mut written);
                        runner.tally.add(&attempt.tally);
                    }
                    _ => {
                        self.run_alone(&mut runner, run, space)?;
                        setbacks += 1;
                        break;
                    }
                }
            }
        }
        self.run_alone(&mut runner, next..count, space)?;
        let Tally { instructions, ops } = runner.tally;
        Ok(Summary { instructions, ops: ops.into_iter().flatten().collect() })
    }

    /// Each thread holds the scratch memory of one work-group.
    fn threads(self) -> u64 {
        let threads = parallel::threads() as u64;
        let scratch_bytes = threads * self.dispatch.scratch_of_group();
        if scratch_bytes <= self.limits.memory_bytes { threads } else { 1 }
    }

    fn run_alone(
        self,
        runner: &mut Runner<'s, '_>,
        groups: Range<u64>,
        space: &mut AddressSpace<'_>,
    ) -> Result<(), Fault> {
        for group in groups {
            let left = self.limits.instructions - runner.tally.instructions;
            let budget = if left < self.limits.group_instructions {
                Budget {
                    instructions: left,
                    limit: "instructions",
                    limit_value: self.limits.instructions,
                }
            } else {
                self.budget_of_group()
            };
            runner.run(group, self.first, space, budget)?;
        }
        Ok(())
    }

    fn budget_of_group(self) -> Budget {
        let most = self.limits.group_instructions;
        Budget { instructions: most, limit: "group_instructions", limit_value: most }
    }

    /// `cost` is the instructions of the first group.
    fn attempt(
        self,
        groups: Range<u64>,
        cost: u64,
        mut memory: Journaled<'_, '_>,
    ) -> Option<Attempt> {
        let mut runner = Runner::new(self.code, self.dispatch, None);
        let patience = cost.saturating_mul(PATIENCE).saturating_add(SPARE_INSTRUCTIONS);
        let mut budget = self.budget_of_group();
        budget.instructions = budget.instructions.min(patience);
        for group in groups {
            runner.run(group, self.first, &mut memory, budget).ok()?;
            if runner.tally.instructions > self.limits.instructions {
                return None;
            }
        }
        Some(Attempt { journal: memory.journal, tally: runner.tally })
    }

    fn accepts(self, attempt: &Attempt, written: &Written, so_far: &Tally) -> bool {
        attempt.tally.instructions <= self.limits.instructions - so_far.instructions
            && !attempt.journal.is_stale(written)
    }
}

/// The runs to try next, from the start of `groups`.
fn runs_of(groups: Range<u64>, cost: u64, threads: u64) -> Vec<Range<u64>> {
    let most_runs = threads * RUNS_FOR_EACH_THREAD;
    let length =
        (RUN_INSTRUCTIONS / cost).clamp(1, (groups.end - groups.start).div_ceil(most_runs));
    let starts = groups.clone().step_by(length as usize).take(most_runs as usize);
    starts.map(|start| start..groups.end.min(start.saturating_add(length))).collect()
}
