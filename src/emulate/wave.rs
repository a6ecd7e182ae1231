//! One wave, and what an instruction can reach while it runs.

use std::ops::Range;

use super::batch::Batches;
use super::fault::{Outcome, WaveId};
use super::in_flight::{InFlight, User};
use super::memory::{GlobalMemory, Lds, Scratch};
use super::registers::{Allowance, Registers};
use crate::isa::{Access, Register, Use};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Running,
    AtBarrier,
    Ended,
}

/// All that decides what a wave does next, apart from memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct State {
    /// The address of the next instruction.
    pub pc: u64,
    pub status: Status,
    /// Whether it has reached the work-group's barrier, and whether all the others have too.
    pub has_signalled: bool,
    pub is_barrier_open: bool,
    /// Until it gives them back.
    pub has_vectors: bool,
    pub registers: Registers,
}

#[derive(Clone, Debug)]
pub(crate) struct Wave {
    pub id: WaveId,
    pub state: State,
    pub in_flight: InFlight,
    pub scratch: Scratch,
    /// How many instructions it has run. Its clocks read this.
    pub clock: u64,
}

impl Wave {
    pub fn new(id: WaveId, pc: u64, registers: Registers, scratch: Scratch) -> Self {
        let status = Status::Running;
        let state = State {
            pc,
            status,
            has_signalled: false,
            is_barrier_open: false,
            has_vectors: true,
            registers,
        };
        Self { id, state, in_flight: InFlight::default(), scratch, clock: 0 }
    }
}

/// What the waves of a work-group share.
#[derive(Clone, Debug)]
pub(crate) struct Shared {
    pub lds: Lds,
    /// In a trial, LDS has no end, and lies in global memory from this address on.
    pub lds_window: Option<u64>,
    /// Whether an access to several words of LDS must be aligned to its size (LdsMisalignedBug).
    pub aligns_lds: bool,
    /// Whether a wave has signalled the barrier since that last opened.
    pub is_barrier_signalled: bool,
    /// How many stores have gone to global and scratch memory.
    pub stores: u64,
}

impl Shared {
    pub fn new(lds: Lds) -> Self {
        Self { lds, lds_window: None, aligns_lds: false, is_barrier_signalled: false, stores: 0 }
    }

    /// It rises whenever memory of any kind may have changed.
    pub fn changes(&self) -> u64 {
        self.stores + self.lds.changes
    }
}

/// Where the memory instruction that has just run went.
#[derive(Debug, Default)]
pub(crate) struct Traffic {
    pub went_to_lds: bool,
    pub went_to_memory: bool,
    /// The words of LDS that it loads into.
    pub arriving: Vec<Range<usize>>,
}

pub(crate) struct Context<'c> {
    pub wave: &'c mut Wave,
    pub shared: &'c mut Shared,
    pub global: &'c mut dyn GlobalMemory,
    pub allowance: Allowance,
    pub traffic: Traffic,
    pub batches: &'c mut Batches,
}

impl Context<'_> {
    #[inline]
    pub fn registers(&mut self) -> &mut Registers {
        &mut self.wave.state.registers
    }

    /// The register that lies `index` after `base`, if the wave has it and no load holds it.
    pub fn indexed(&self, base: Register, index: u32) -> Outcome<Register> {
        let first = u32::from(base.first).saturating_add(index);
        let register = Register { first: first.min(u16::MAX as u32 / 2) as u16, ..base };
        self.allowance.check(register)?;
        let uses = &[Use { register, access: Access::Read }];
        let exec = self.wave.state.registers.exec();
        self.wave.in_flight.check(User { uses, exec, follows: &[] })?;
        Ok(register)
    }
}
