//! All that may be under way at one point of a function.

use super::loads::Loads;
use super::pending::{First, Pending};
use super::processor::Processor;
use super::scalar_writes::ScalarWrites;

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub shared: Shared,
    pub scalars: ScalarWrites,
    /// How many instructions just before are one soft clause.
    pub clause: u8,
}

impl State {
    /// Adds what another path has, and returns whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let has_longer_clause = other.clause > self.clause;
        self.clause = self.clause.max(other.clause);
        self.shared.join(&other.shared) | self.scalars.join(&other.scalars) | has_longer_clause
    }

    /// A measure of the work that a step with it takes.
    #[inline]
    pub fn size(&self) -> usize {
        1 + self.shared.pending.0.len() + self.shared.loads.held.0.len() + self.scalars.len()
    }
}

/// The part of a state that a caller and its callee share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shared {
    pub(super) pending: Pending,
    pub(super) loads: Loads,
}

impl Shared {
    pub(super) fn is_empty(&self) -> bool {
        self.pending.0.is_empty() && self.loads.is_empty()
    }

    /// Adds what another path has, and returns whether that changed anything.
    pub(super) fn join(&mut self, other: &Self) -> bool {
        self.pending.join(&other.pending) | self.loads.join(&other.loads)
    }

    /// Leaves what a call does not hand on. The rest comes back as an arrival, if the callee is known.
    pub(super) fn keep_what_no_callee_sees(&mut self, processor: &Processor) {
        self.pending.0.retain(|entry| !entry.what.crosses_calls(processor));
        self.loads = Loads::default();
    }

    /// The state as a callee gets it.
    pub(super) fn inherited(mut self) -> Self {
        self.pending.inherit();
        self.loads.held.inherit();
        self
    }

    /// What goes back from the end of a callee, which has `self`, to a caller that had `at_call`.
    pub(super) fn returned_to(&self, at_call: &Self) -> Self {
        Self {
            pending: self.pending.returned_to(&at_call.pending, First::may_become),
            loads: self.loads.returned_to(&at_call.loads),
        }
    }

    /// Gives each origin in the function its offset in the object.
    pub(super) fn leave_function(&mut self, offset_of: impl Fn(usize) -> u32) {
        self.pending.leave_function(&offset_of);
        self.loads.leave_function(&offset_of);
    }
}
