//! What a few instructions do to registers, if they run one after another.

use super::in_flight::InFlight;
use super::liveness::summarize;
use super::register_set::RegisterSet;
use crate::isa::gcn::Inst;
use crate::isa::{Class, Effects};

/// The registers that some instructions use, with any branch among them taken to fall through.
pub(crate) struct Straight {
    /// The registers that they read before they overwrite them.
    pub reads: RegisterSet,
    pub overwrites: RegisterSet,
}

impl Straight {
    pub fn of(insts: &[Inst]) -> Self {
        let effects: Vec<Effects> = insts.iter().map(Inst::effects).collect();
        let summary = summarize(&effects);
        Self { reads: summary.reads, overwrites: summary.overwrites }
    }
}

/// The registers that an operation which they start may still write, or read, after the last of them.
pub(crate) fn left_in_flight(insts: &[Inst]) -> RegisterSet {
    let mut in_flight = InFlight::default();
    // Arithmetic starts no operation, and waits for none.
    let is_arithmetic = |inst: &Inst| matches!(inst.class(), Some(Class::Vector | Class::Matrix));
    for inst in insts.iter().filter(|inst| !is_arithmetic(inst)) {
        in_flight.step(&inst.effects());
    }
    in_flight.registers()
}
