//! Runs two sequences of instructions on the same made-up registers and memory, and finds where they differ.
//!
//! This is testing, not proof. The values are seeded, so a trial always gives the same answer.

mod bench;
mod differences;
#[cfg(test)]
mod effects_tests;
#[cfg(test)]
mod fast_path_tests;
mod modes;
mod side;
mod untested;
mod usage;
mod values;

pub(crate) use differences::{Difference, Differing};
pub(crate) use modes::{Modes, ObjectModes};
pub(crate) use side::{Landing, Side};
pub(crate) use untested::Untested;

use super::fault::Cause;
use super::float::Mode;
use super::ops::Processor;
use super::registers::{EXEC, M0, MOST_LANES, Registers};
use crate::isa::gcn::Machine;
use crate::target::{Family, Target};
use bench::Bench;
use differences::Found;
use side::{Planned, Stop};
use usage::Usage;
use values::Values;

/// How many sets of values are tried. Each has other values in each lane.
const ROUNDS: u32 = 512;
/// A scalar register has just one value in a round, so sequences that use only those get more.
const SCALAR_ROUNDS: u32 = 2048;

/// What the trials for one GPU share.
pub(crate) struct Trials {
    processor: Processor,
    values: Values,
    /// The inputs of a round, and what each side makes of them.
    start: Registers,
    benches: [Bench; 2],
}

impl Trials {
    pub fn new(machine: Machine, target: Target) -> Result<Self, Untested> {
        let processor = Processor::new(machine, Some(target)).ok_or(Untested::OtherGpu)?;
        let benches = [Bench::new(processor), Bench::new(processor)];
        let start = benches[0].registers().clone();
        Ok(Self { processor, values: Values::new(), start, benches })
    }

    /// Each thing that the two sides were seen to leave different.
    pub fn compare(
        &mut self,
        old: &Side,
        new: &Side,
        modes: Modes,
    ) -> Result<Vec<Difference>, Untested> {
        let sides = [Planned::new(old, self.processor)?, Planned::new(new, self.processor)?];
        let usage = Usage::of(&old.insts, &new.insts);
        let has_lanes = usage.touched.iter().any(|register| register.is_per_lane());
        let mut differences = Vec::new();
        let mut has_run = false;
        self.values.restart();
        for round in 0..if has_lanes { ROUNDS } else { SCALAR_ROUNDS } {
            self.set_inputs(&usage, round, modes);
            let [old_bench, new_bench] = &mut self.benches;
            let Ok(old_exit) = sides[0].run(old_bench) else { continue };
            has_run = true;
            let mut found = Found {
                differences: &mut differences,
                start: &self.start,
                usage: &usage,
                usual_mode: modes.usual,
            };
            match sides[1].run(new_bench) {
                Ok(new_exit) => found.compare(&self.benches, [old_exit, new_exit]),
                Err(Stop::Endless) => return Err(Untested::Endless),
                Err(Stop::Fault(step, cause)) if *cause == Cause::NotModelled => {
                    return Err(Untested::NotModelled(step));
                }
                Err(Stop::Fault(step, cause)) => found.add_fault(step, &cause),
            }
        }
        if has_run { Ok(differences) } else { Err(Untested::OriginalNeverRuns) }
    }

    fn set_inputs(&mut self, usage: &Usage, round: u32, modes: Modes) {
        let draw = self.values.draw(round, &usage.constants);
        for &register in &usage.touched {
            self.values.fill_from(self.start.words_of_mut(register), draw, &usage.constants);
        }
        let mut memory = [0; MOST_LANES];
        if !usage.addresses.is_empty() || usage.uses_lds {
            self.values.fill_from(&mut memory, draw, &usage.constants);
        }
        // gfx8 takes M0 as the size of LDS, and compilers set it to the largest.
        if usage.uses_lds && self.processor.machine.family == Family::Gfx8 {
            self.start.scalars[M0] = u32::MAX;
        }
        self.start.set_scc(self.values.word().is_multiple_of(2));
        self.start.set_lane_mask(EXEC, self.values.exec(round) & self.start.all_lanes());
        let varied = if round < ROUNDS / 4 { 0 } else { self.values.word() & modes.varying };
        self.start.mode = Mode(modes.usual ^ varied);
        self.shape_addresses(usage);
        for bench in &mut self.benches {
            bench.reset(&self.start, &usage.touched);
            bench.fill_memory(memory);
        }
    }

    /// Aligns them in half of the rounds. Lanes whose stores overlap would race, so each gets a range of its own.
    fn shape_addresses(&mut self, usage: &Usage) {
        const WIDEST_ACCESS: u32 = 16;
        /// Below these bits, there is room for the largest offset of LDS.
        const LANE_SHIFT: u32 = 17;
        const LANE_BITS: u32 = 0x7f << (LANE_SHIFT - 1);
        if self.values.word().is_multiple_of(2) {
            for &register in &usage.addresses {
                for word in self.start.words_of_mut(register) {
                    *word &= !(WIDEST_ACCESS - 1);
                }
            }
        }
        if self.start.exec().count_ones() < 2 {
            return;
        }
        for &register in usage.store_addresses.iter().filter(|register| register.is_per_lane()) {
            for (lane, word) in (0..).zip(self.start.words_of_mut(register)) {
                *word = *word & !LANE_BITS | lane << LANE_SHIFT;
            }
        }
    }
}
