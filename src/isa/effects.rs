//! What an instruction does to registers, to the flow of control and to the wait counters.

use super::operand::Register;

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To the next instruction or elsewhere, by a condition.
    Branch,
    /// Always elsewhere, by an offset or through a register.
    Jump,
    /// Elsewhere, with the address of the next instruction saved in a register.
    Call,
    /// Back to the code that a trap interrupted.
    Return,
    /// Nowhere: the wave ends.
    End,
}

impl Flow {
    /// Whether the next instruction may run after this one.
    pub(crate) fn falls_through(self) -> bool {
        matches!(self, Self::Next | Self::Branch | Self::Call)
    }
}

/// How an instruction uses a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// It may read it. Of a vector register, it reads only lanes that EXEC turns on.
    Read,
    /// It may read lanes of a vector register that EXEC turns off.
    ReadAllLanes,
    /// It always writes every bit. Of a vector register, it writes each lane that EXEC turns on.
    Overwrite,
    /// It may write it, but some or all of the old value may stay.
    MayWrite,
}

/// Some registers, or half of one, and one way in which an instruction uses them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Use {
    pub register: Register,
    pub access: Access,
}

/// A count of operations that have started and not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Counter {
    /// `vmcnt`, which gfx12 calls `loadcnt`.
    Vm,
    /// `vscnt`, which gfx12 calls `storecnt`.
    Store,
    /// `lgkmcnt`, before gfx12.
    Lgkm,
    /// `expcnt`.
    Export,
}

/// An operation that a counter counts until it has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub counter: Counter,
    /// Whether it finishes in order with the counter's other operations that have this set.
    pub is_in_order: bool,
}

/// A wait until no more than `at_most` operations of a counter are unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wait {
    pub counter: Counter,
    pub at_most: u8,
}

/// All that an instruction may do, apart from what it does to memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effects {
    pub(crate) uses: Vec<Use>,
    pub(crate) flow: Flow,
    pub(crate) events: Vec<Event>,
    pub(crate) waits: Vec<Wait>,
}
