//! What became of one function.

use std::collections::BTreeSet;

use super::caveat::Caveat;
use crate::container::StartChange;
use crate::isa::Instruction;
use crate::isa::gcn::{Erratum, Obstacle};
use crate::rewrite::Refusal;

#[derive(Debug, Default)]
pub(crate) struct Translated {
    /// The instructions that only got another opcode.
    pub reencoded: usize,
    pub lowered: usize,
    /// How many more instructions it has than it had.
    pub added: usize,
    /// The lowerings that borrow registers.
    pub spilled: usize,
    pub caveats: BTreeSet<Caveat>,
    /// If it has any, it is left as it was.
    pub blockers: Vec<Blocker>,
    /// For each of its names, in order.
    pub starts: Vec<StartChange>,
}

#[derive(Debug)]
pub(crate) struct Blocker {
    pub obstruction: Obstruction,
    /// `None` if it is about the whole function.
    pub instruction: Option<Instruction>,
    /// How many instructions it stands for, of which that one is the first.
    pub count: usize,
}

impl Blocker {
    pub(super) fn lacks_lowering_for(&self, trouble: Trouble) -> bool {
        matches!(self.obstruction, Obstruction::NoLowering(own) if own == trouble)
    }
}

/// Why an instruction needs a lowering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    /// The new GPU cannot encode it.
    Obstacle(Obstacle),
    Erratum(Erratum),
    OtherHalf,
    MisalignedLds,
}

#[derive(Debug)]
pub(crate) enum Obstruction {
    /// It has no lowering, or none that takes its operands.
    NoLowering(Trouble),
    /// It cannot have its other opcode.
    NotReencoded(Refusal),
    /// It cannot have its lowering.
    NotLowered(Refusal),
    /// Its lowering can have no temporaries.
    NoRegisters(Refusal),
    /// The new function cannot be laid out.
    Layout(Refusal),
    Start(StartObstacle),
}

/// Why a kernel cannot have the prologue that it needs. It displays as the reason.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum StartObstacle {
    #[error("its descriptor has fewer initial registers than it asks for by name")]
    TooFewRegisters,
    #[error("its first instruction is also the target of a jump")]
    JumpToStart,
    #[error("it shares its code with a kernel that starts with other registers")]
    Aliases,
    #[error("it has no code that loads the arguments which the firmware preloads")]
    OnlyPreloads,
}

impl Translated {
    /// Adds a blocker that is about the whole function.
    pub(super) fn block(&mut self, obstruction: Obstruction) {
        self.blockers.push(Blocker { obstruction, instruction: None, count: 1 });
    }

    pub(super) fn block_at(&mut self, instruction: Instruction, obstruction: Obstruction) {
        self.blockers.push(Blocker { obstruction, instruction: Some(instruction), count: 1 });
    }
}
