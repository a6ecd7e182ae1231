//! Following hazards and loads along every path of one function.
//!
//! The state at the start of a block only grows, and the block is gone through again when it does. Its
//! problems are those of the last time. So a function that has all their remedies has no problem left,
//! unless a remedy has one of its own.
//!
//! A call is no edge here. What is under way at it is a *departure*, and what comes back an *arrival*.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::comparisons::{Edge, Edges, find_edges};
use super::conflict::Problem;
use super::kinds::Kinds;
use super::processor::Processor;
use super::profile::Profiles;
use super::routine::{ExitKind, Routine};
use super::state::{Shared, State};
use super::step::{Judge, Leaving, Stepper, Waits};
use crate::limits::{
    HAZARD_ENTRIES_PER_INSTRUCTION, HAZARD_STEPS_PER_INSTRUCTION, SPARE_HAZARD_ENTRIES,
};

/// What other functions leave under way, by the position where control comes in.
pub(crate) type Arrivals = BTreeMap<usize, Shared>;

/// What happens to that which is under way when control leaves the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exits {
    /// It is handed on as a departure.
    Followed,
    /// It is a conflict, since what comes next is not known.
    Guarded,
}

/// Why some of a function was not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blind {
    /// Control reaches a word that is no instruction, at this position.
    UnknownWord(usize),
    TooComplex,
}

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// In the order of their second instructions.
    pub problems: Vec<Problem>,
    pub blind: Option<Blind>,
    /// By the position of the exit.
    pub(super) departures: BTreeMap<usize, Shared>,
}

#[derive(Debug)]
struct Block {
    range: Range<usize>,
    /// `None` until something leads to it.
    start: Option<State>,
    problems: Vec<Problem>,
}

pub(super) struct Walk<'a, 'j> {
    processor: &'a Processor,
    routine: &'a Routine<'a>,
    profiles: Profiles<'a>,
    stepper: Stepper<'a, 'j>,
    exits: Exits,
    blocks: Vec<Block>,
    /// For each block, or for none.
    edges: Vec<Edges>,
    /// The blocks whose state has grown since they were last gone through.
    waiting: BTreeSet<usize>,
    steps_left: usize,
    /// The size of all the states that its blocks start with.
    entries: usize,
    outcome: Outcome,
}

impl<'a, 'j> Walk<'a, 'j> {
    pub fn new(
        processor: &'a Processor,
        routine: &'a Routine<'a>,
        profiles: Profiles<'a>,
        exits: Exits,
        waits: Waits,
        judge: &'a mut Judge<'j>,
    ) -> Self {
        Self {
            processor,
            routine,
            profiles,
            stepper: Stepper::new(processor, routine, profiles, waits, judge),
            exits,
            blocks: Vec::new(),
            edges: Vec::new(),
            waiting: BTreeSet::new(),
            steps_left: HAZARD_STEPS_PER_INSTRUCTION * routine.insts.len(),
            entries: 0,
            outcome: Outcome::default(),
        }
    }

    pub fn run(mut self, arrivals: &Arrivals) -> Outcome {
        self.divide(arrivals);
        let mut called = State::default();
        called.scalars.track_all();
        for &position in &self.routine.launches {
            self.flow_to(position, &State::default());
        }
        for &position in &self.routine.callees {
            self.flow_to(position, &called);
        }
        for (&position, shared) in arrivals {
            self.flow_to(position, &State { shared: shared.clone(), ..called.clone() });
        }
        self.settle();
        self.visit_unreached_code();

        let mut outcome = self.outcome;
        for block in self.blocks {
            outcome.problems.extend(block.problems);
        }
        outcome
    }

    fn divide(&mut self, arrivals: &Arrivals) {
        let insts = self.routine.insts;
        let mut starts = self.routine.labels();
        starts.extend(arrivals.keys());
        for (position, profile) in self.profiles.iter().enumerate() {
            if profile.is(Kinds::JUMPS) {
                starts.push(position + 1);
            }
        }
        starts.extend([0, insts.len()]);
        starts.sort_unstable();
        starts.dedup();
        let ranges: Vec<Range<usize>> =
            starts.array_windows().map(|&[start, end]| start..end).collect();
        if self.stepper.waits == Waits::Checked {
            self.edges = find_edges(insts, self.profiles, &ranges);
        }
        for range in ranges {
            self.blocks.push(Block { range, start: None, problems: Vec::new() });
        }
    }

    /// A jump that was not followed may lead to any code. But where some word is no instruction, what
    /// nothing leads to is more likely to be data.
    fn visit_unreached_code(&mut self) {
        if self.blocks.iter().all(|block| block.start.is_some())
            || !self.profiles.iter().all(|profile| profile.is(Kinds::ANY))
        {
            return;
        }
        let data = &self.routine.data;
        for index in 0..self.blocks.len() {
            let range = self.blocks[index].range.clone();
            let next_data = data.get(data.partition_point(|data| data.end <= range.start));
            let is_data = next_data.is_some_and(|data| data.start < range.end);
            if self.blocks[index].start.is_none() && !is_data {
                self.flow_to(range.start, &State::default());
                self.settle();
            }
        }
    }

    fn flow_to(&mut self, position: usize, state: &State) {
        let index = self.blocks.partition_point(|block| block.range.end <= position);
        let Some(block) = self.blocks.get_mut(index) else { return };
        let has_grown = match &mut block.start {
            Some(start) => {
                self.steps_left = self.steps_left.saturating_sub(start.size() * state.size() / 8);
                self.entries -= start.size();
                start.join(state)
            }
            none => {
                *none = Some(state.clone());
                true
            }
        };
        self.entries += block.start.as_ref().map_or(0, State::size);
        let room = HAZARD_ENTRIES_PER_INSTRUCTION * self.routine.insts.len() + SPARE_HAZARD_ENTRIES;
        if self.entries > room {
            self.steps_left = 0;
        }
        if has_grown {
            self.waiting.insert(index);
        }
    }

    fn settle(&mut self) {
        while let Some(index) = self.waiting.pop_first() {
            let state = self.blocks[index].start.clone().unwrap_or_default();
            let range = self.blocks[index].range.clone();
            let end = self.go_through(range.clone(), state);
            self.blocks[index].problems = std::mem::take(&mut self.stepper.problems);
            match end {
                Ok(state) => self.go_on_from(index, state),
                Err(blind) => self.outcome.blind = Some(blind),
            }
        }
    }

    fn go_through(&mut self, range: Range<usize>, mut state: State) -> Result<State, Blind> {
        let last = range.end - 1;
        let at_last = match (self.routine.exit_at(last), self.exits) {
            (None, _) => Leaving::No,
            (Some(_), Exits::Followed) => Leaving::Followed,
            (Some(_), Exits::Guarded) => Leaving::Guarded,
        };
        for position in range {
            if !self.profiles.at(position).is(Kinds::ANY) {
                return Err(Blind::UnknownWord(position));
            }
            self.steps_left = self.steps_left.checked_sub(state.size()).ok_or(Blind::TooComplex)?;
            self.stepper.step(
                &mut state,
                position,
                if position == last { at_last } else { Leaving::No },
            );
        }
        Ok(state)
    }

    /// Hands on the state at the end of a block.
    fn go_on_from(&mut self, index: usize, mut state: State) {
        let last = self.blocks[index].range.end - 1;
        let edges = self.edges.get(index).copied().unwrap_or_default();
        let routine = self.routine;
        if let Some(exit) = routine.exit_at(last) {
            let mut departure = state.shared.clone();
            departure.pending.0.retain(|entry| entry.what.crosses_calls(self.processor));
            self.outcome.departures.entry(last).or_default().join(&departure);
            if exit.kind == ExitKind::Call {
                state.shared.keep_what_no_callee_sees(self.processor);
                state.scalars = Default::default();
                state.scalars.track_all();
            }
        }
        for target in routine.targets_of(last) {
            if edges.taken == Edge::default() {
                self.flow_to(target, &state);
            } else {
                let mut taken = state.clone();
                taken.shared.loads.follow(edges.taken);
                self.flow_to(target, &taken);
            }
        }
        if routine.insts[last].flow().falls_through() {
            state.shared.loads.follow(edges.fallen);
            self.flow_to(last + 1, &state);
        }
    }
}
