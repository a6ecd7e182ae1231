//! One of the two sequences of a trial.

use std::fmt::{self, Display};

use super::bench::Bench;
use super::untested::Untested;
use crate::emulate::fault::Cause;
use crate::emulate::ops::Processor;
use crate::emulate::registers::Allowance;
use crate::emulate::step::{Step, is_modelled};
use crate::emulate::wave::Status;
use crate::isa::gcn::{HardwareRegister, Inst};
use crate::isa::{Flow, Instruction, Op};
use crate::limits::TRIAL_STEPS;
use crate::position::Address;

/// Where a branch goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Landing {
    /// To this position of its own side, which may be the end.
    Inside(usize),
    /// To other code, this many bytes from the start of the original.
    Outside(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Side {
    pub insts: Vec<Inst>,
    /// One for each instruction.
    pub landings: Vec<Option<Landing>>,
}

/// How control leaves a side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Next,
    Branch(i64),
    End,
}

impl Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Next => f.write_str("goes on to the next instruction"),
            Self::Branch(distance) => write!(f, "branches to {distance} bytes from the site"),
            Self::End => f.write_str("ends the wave"),
        }
    }
}

/// Why a side reached no exit.
#[derive(Debug)]
pub(super) enum Stop {
    Fault(Instruction, Box<Cause>),
    Endless,
}

pub(super) struct Planned<'s> {
    steps: Vec<Step>,
    landings: &'s [Option<Landing>],
}

impl<'s> Planned<'s> {
    pub fn new(side: &'s Side, processor: Processor) -> Result<Self, Untested> {
        let mut steps = Vec::new();
        for (inst, landing) in side.insts.iter().zip(&side.landings) {
            let instruction = Instruction::gcn(Address::new(0), *inst);
            if !is_modelled(inst, processor) {
                return Err(Untested::NotModelled(instruction));
            }
            if depends_on_other_code(inst) || (inst.flow() == Flow::Jump && landing.is_none()) {
                return Err(Untested::NotSelfContained(instruction));
            }
            if reads_the_gpus_state(inst) {
                return Err(Untested::Unpredictable(instruction));
            }
            // A branch that is taken is then seen to move, even if its own offset is 0.
            let moving = if landing.is_some() { inst.with_branch_distance(0).ok() } else { None };
            steps.push(Step::new(
                moving.unwrap_or(*inst),
                Address::new(0),
                processor,
                Allowance::ALL,
            ));
        }
        Ok(Self { steps, landings: &side.landings })
    }

    pub fn run(&self, bench: &mut Bench) -> Result<Exit, Stop> {
        let mut position = 0;
        for _ in 0..TRIAL_STEPS {
            let Some(step) = self.steps.get(position) else { return Ok(Exit::Next) };
            if let Err(cause) = bench.run(step) {
                return Err(Stop::Fault(step.instruction(), cause));
            }
            if bench.state().status == Status::Ended {
                return Ok(Exit::End);
            }
            let is_taken = bench.state().pc != step.size.into();
            position = match self.landings[position] {
                Some(Landing::Inside(target)) if is_taken => target,
                Some(Landing::Outside(distance)) if is_taken => return Ok(Exit::Branch(distance)),
                _ => position + 1,
            };
        }
        Err(Stop::Endless)
    }
}

/// Whether it reads a clock, or another register for which the emulator only has a stand-in.
fn reads_the_gpus_state(inst: &Inst) -> bool {
    use Op::*;
    match inst.op() {
        Some(SGetregB32) => {
            inst.hardware_register().is_some_and(|read| read.id != HardwareRegister::MODE)
        }
        op => matches!(op, Some(SMemtime | SMemrealtime | SSendmsgRtnB32 | SSendmsgRtnB64)),
    }
}

fn depends_on_other_code(inst: &Inst) -> bool {
    use Op::*;
    inst.flow() == Flow::Call
        || matches!(
            inst.op(),
            Some(
                SGetpcB64
                    | SBarrier
                    | SBarrierSignal
                    | SBarrierSignalIsfirst
                    | SBarrierWait
                    | DsGwsBarrier
            )
        )
}
