//! Runs one work-group.
//!
//! Its waves take turns, in order. A turn ends at a barrier, or after some jumps backwards, so that a wave
//! which spins on a flag lets the others go on. Nothing depends on time, so if the waves are ever as they
//! were after an earlier round, and no memory has changed, they will go round for ever.

use super::batch::Batches;
use super::code::Code;
use super::dispatch::Dispatch;
use super::fault::{Cause, Fault};
use super::memory::{GlobalMemory, Lds, UNDEFINED};
use super::step::Step;
use super::trace::{Executed, Tracer};
use super::wave::{Context, Shared, State, Status, Traffic, Wave};
use crate::isa::Op;

const JUMPS_IN_A_TURN: u32 = 64;
/// The waves are first remembered after this many rounds, and again whenever that number has doubled.
const FIRST_CHECKPOINT: u64 = 64;

/// How many instructions a work-group may run, and the limit that says so.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub instructions: u64,
    pub limit: &'static str,
    pub limit_value: u64,
}

/// What some work-groups have run.
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    pub instructions: u64,
    /// Each operation that ran, at its own number.
    pub ops: Vec<Option<Op>>,
}

impl Default for Tally {
    fn default() -> Self {
        Self { instructions: 0, ops: vec![None; Op::Reserved as usize] }
    }
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.instructions += other.instructions;
        for (own, other) in self.ops.iter_mut().zip(&other.ops) {
            *own = own.or(*other);
        }
    }
}

/// Runs work-groups, one after another.
pub(crate) struct Runner<'r, 't> {
    code: &'r Code<'r>,
    dispatch: &'r Dispatch,
    tracer: Option<&'r mut Tracer<'t>>,
    unused_lds: Lds,
    batches: Box<Batches>,
    pub tally: Tally,
}

/// A work-group that is running.
struct Group<'r> {
    waves: Vec<Wave>,
    /// The last instruction of each wave.
    last_steps: Vec<&'r Step>,
    shared: Shared,
    budget: Budget,
}

/// A work-group as it was after some round.
struct Checkpoint {
    states: Vec<State>,
    changes: u64,
}

impl<'r, 't> Runner<'r, 't> {
    pub fn new(
        code: &'r Code<'r>,
        dispatch: &'r Dispatch,
        tracer: Option<&'r mut Tracer<'t>>,
    ) -> Self {
        let unused_lds = Lds::new(dispatch.lds_bytes as usize);
        Self {
            code,
            dispatch,
            tracer,
            unused_lds,
            batches: Box::default(),
            tally: Tally::default(),
        }
    }

    /// `first` is the kernel's first instruction.
    pub fn run(
        &mut self,
        number: u64,
        first: &'r Step,
        global: &mut dyn GlobalMemory,
        budget: Budget,
    ) -> Result<(), Fault> {
        let waves = self.dispatch.waves_of(number);
        let last_steps = vec![first; waves.len()];
        let aligns_lds = self.dispatch.aligns_lds();
        let shared = Shared { aligns_lds, ..Shared::new(self.unused_lds.clone()) };
        let mut group = Group { waves, last_steps, shared, budget };
        let mut checkpoint = None;
        for round in 1_u64.. {
            for index in 0..group.waves.len() {
                self.take_turn(&mut group, index, global)?;
            }
            group.open_barrier();
            let Some(running) = group.first_with(Status::Running) else { break };
            if checkpoint.as_ref().is_some_and(|checkpoint| group.is_at(checkpoint)) {
                return Err(group.fault(running, Cause::Spinning));
            }
            if round >= FIRST_CHECKPOINT && round.is_power_of_two() {
                checkpoint = Some(group.checkpoint());
            }
        }
        match group.first_with(Status::AtBarrier) {
            Some(stuck) => Err(group.fault(stuck, Cause::StuckAtBarrier)),
            None => Ok(()),
        }
    }

    fn take_turn(
        &mut self,
        group: &mut Group<'r>,
        index: usize,
        global: &mut dyn GlobalMemory,
    ) -> Result<(), Fault> {
        let mut context = Context {
            wave: &mut group.waves[index],
            shared: &mut group.shared,
            global,
            allowance: self.dispatch.allowance,
            traffic: Traffic::default(),
            batches: &mut self.batches,
        };
        let mut jumps = 0;
        while context.wave.state.status == Status::Running && jumps < JUMPS_IN_A_TURN {
            let pc = context.wave.state.pc;
            let Some(step) = self.code.at(pc) else {
                let cause = if pc == UNDEFINED { Cause::Undefined } else { Cause::OutsideCode(pc) };
                return Err(group.fault(index, cause));
            };
            group.last_steps[index] = step;
            if group.budget.instructions == 0 {
                let Budget { limit, limit_value, .. } = group.budget;
                return Err(group.fault(index, Cause::Limit { name: limit, most: limit_value }));
            }
            group.budget.instructions -= 1;
            self.tally.instructions += 1;
            for op in step.ops.into_iter().flatten() {
                self.tally.ops[op as usize] = Some(op);
            }
            let exec = context.wave.state.registers.exec();
            if let Err(cause) = step.run(&mut context) {
                return Err(group.fault(index, *cause));
            }
            if let Some(tracer) = &mut self.tracer {
                let instruction = step.instruction();
                let registers = &context.wave.state.registers;
                tracer(&Executed { wave: context.wave.id, instruction, exec, registers });
            }
            jumps += u32::from(context.wave.state.pc <= pc);
        }
        if context.wave.state.status == Status::Ended {
            context.wave.in_flight.finish(|words| context.shared.lds.release(words));
        }
        Ok(())
    }
}

impl Group<'_> {
    fn first_with(&self, status: Status) -> Option<usize> {
        self.waves.iter().position(|wave| wave.state.status == status)
    }

    /// The barrier opens once every wave has signalled it or ended. Each wave then passes it once.
    fn open_barrier(&mut self) {
        let is_ready = |wave: &Wave| wave.state.has_signalled || wave.state.status == Status::Ended;
        let opens = self.waves.iter().all(is_ready);
        self.shared.is_barrier_signalled &= !opens;
        for Wave { state, .. } in &mut self.waves {
            if opens {
                state.has_signalled = false;
                state.is_barrier_open = true;
            }
            if state.status == Status::AtBarrier && state.is_barrier_open {
                state.status = Status::Running;
                state.is_barrier_open = false;
            }
        }
    }

    fn checkpoint(&self) -> Checkpoint {
        let states = self.waves.iter().map(|wave| wave.state.clone()).collect();
        Checkpoint { states, changes: self.shared.changes() }
    }

    fn is_at(&self, checkpoint: &Checkpoint) -> bool {
        self.shared.changes() == checkpoint.changes
            && self.waves.iter().map(|wave| &wave.state).eq(&checkpoint.states)
    }

    /// A fault at the last instruction of the wave with this index.
    fn fault(&self, index: usize, cause: Cause) -> Fault {
        let step = self.last_steps[index];
        let instruction = Box::new(step.instruction());
        Fault { wave: self.waves[index].id, instruction, cause }
    }
}
