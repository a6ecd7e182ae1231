//! What the analysis finds: an instruction that comes too early, or that meets an erratum.

use super::hazard::About;
use crate::isa::gcn::{Erratum, Inst};
use crate::isa::{Counter, Register};

/// Where the first of two instructions is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// At this position of the same function.
    Here(u32),
    /// At this offset from the start of the object, in a caller or a callee.
    At(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    Hazard(&'static About),
    /// An operation of this counter may be unfinished.
    Wait(Counter),
    Erratum(Erratum),
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hazard(about) => about.name,
            Self::Wait(counter) => counter.name(),
            Self::Erratum(erratum) => erratum.name(),
        }
    }
}

/// What lies between two instructions, and what should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    WaitStates {
        found: u8,
        needed: u8,
    },
    /// Only the remedy will do.
    NoRemedy,
}

impl Gap {
    /// How far it is from being enough.
    pub fn shortfall(self) -> u8 {
        match self {
            Self::WaitStates { found, needed } => needed - found,
            Self::NoRemedy => 1,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    pub cause: Cause,
    /// An erratum has none, unless an earlier instruction has a part in it.
    pub first: Option<Origin>,
    /// The position of the second instruction.
    pub second: usize,
    pub gap: Gap,
    /// Whether the second only leaves the function, so that the conflict is with whatever may come next.
    pub is_at_exit: bool,
    /// Tells apart the conflicts of one instruction that have the same cause.
    pub(super) register: u16,
}

/// What two versions of a function must agree in, besides the second instruction, for a conflict to be
/// the same one in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    name: &'static str,
    register: u16,
    is_at_exit: bool,
}

impl Conflict {
    pub(super) fn new(cause: Cause, first: Option<Origin>, second: usize) -> Self {
        Self { cause, first, second, gap: Gap::NoRemedy, is_at_exit: false, register: 0 }
    }

    pub fn identity(&self) -> Identity {
        Identity { name: self.cause.name(), register: self.register, is_at_exit: self.is_at_exit }
    }
}

/// How the code around the second instruction must change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fix {
    pub before: Vec<Inst>,
    pub instead: Option<Inst>,
    pub after: Vec<Inst>,
    /// What the function must start with.
    pub at_entry: Option<Inst>,
    /// Whether the layout adds what is needed, once the function may move.
    pub is_left_to_layout: bool,
}

impl Fix {
    pub(super) fn before(before: Vec<Inst>) -> Self {
        Self { before, ..Self::default() }
    }

    pub(super) fn instead(inst: Inst) -> Self {
        Self { instead: Some(inst), ..Self::default() }
    }

    pub(super) fn after(after: Vec<Inst>) -> Self {
        Self { after, ..Self::default() }
    }
}

/// A conflict that counts, with its remedy if there is one.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub conflict: Conflict,
    /// The register whose load is in flight, for a missing wait.
    pub register: Option<Register>,
    pub fix: Option<Fix>,
}

impl Problem {
    pub(super) fn new(conflict: Conflict, fix: Option<Fix>) -> Self {
        Self { conflict, register: None, fix }
    }

    /// Whether its remedy is one wait behind its second instruction.
    pub(super) fn is_wait_after(&self) -> bool {
        matches!(self.conflict.cause, Cause::Hazard(_))
            && self.fix.as_ref().is_some_and(|fix| fix.after.len() == 1)
    }

    /// Joins the wait behind an earlier problem into its own.
    pub(super) fn take_wait_of(&mut self, earlier: &mut Self) {
        if let (Some(own), Some(other)) = (&mut self.fix, &mut earlier.fix)
            && let Some(joined) = own.after[0].joined_with_wait(&other.after[0])
        {
            own.after[0] = joined;
            other.after.clear();
        }
    }
}
