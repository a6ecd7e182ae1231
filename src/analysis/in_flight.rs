//! The registers that an unfinished operation may still write, or read.
//!
//! An operation is in flight from its instruction until a wait shows that it has finished, on every
//! path. A wait for zero shows that of all the operations of its counter. A wait for `n` shows it of
//! one that finishes in order, if at least `n` more such operations came after it.
//!
//! It assumes that a callee returns with none of its own operations in flight, as LLVM's do. A block is
//! looked at again only when its state has grown, and a state has a bounded size, so the time is linear.

use std::collections::{BTreeMap, BTreeSet};

use super::register_set::RegisterSet;
use crate::graph::Blocks;
use crate::isa::{Access, Counter, Effects, Event, Register, RegisterFile};

/// The part of an operation that concerns one range of registers and one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Operation {
    counter: Counter,
    is_in_order: bool,
    registers: Register,
}

/// The operations that may be unfinished, each with the fewest later ones that finish in order with it.
#[derive(Clone, Debug, Default)]
pub(super) struct InFlight(BTreeMap<Operation, u8>);

impl InFlight {
    /// The state at the start of each block. `effects` has those of each instruction.
    pub fn at_each(blocks: &Blocks, effects: &[Effects]) -> Vec<Self> {
        let mut states = vec![Self::default(); blocks.len()];
        let mut pending: BTreeSet<_> = blocks.ids().collect();
        while let Some(id) = pending.pop_first() {
            let mut state = states[id.0].clone();
            for effects in &effects[blocks[id].range.clone()] {
                state.step(effects);
            }
            for successor in blocks[id].successors() {
                if states[successor.0].join(&state) {
                    pending.insert(successor);
                }
            }
        }
        states
    }

    /// Changes the state into the one after an instruction.
    pub fn step(&mut self, effects: &Effects) {
        for wait in &effects.waits {
            self.0.retain(|operation, &mut later| {
                let has_finished =
                    wait.at_most == 0 || (operation.is_in_order && later >= wait.at_most);
                operation.counter != wait.counter || !has_finished
            });
        }
        for event in &effects.events {
            self.start(event, effects);
        }
    }

    fn start(&mut self, event: &Event, effects: &Effects) {
        if event.is_in_order {
            for (operation, later) in &mut self.0 {
                if operation.counter == event.counter {
                    *later = later.saturating_add(1);
                }
            }
        }
        for used in &effects.uses {
            let is_held = match used.access {
                Access::Overwrite | Access::MayWrite => event.counter.guards_results(),
                Access::Read | Access::ReadAllLanes => {
                    event.counter.guards_sources() && holds_data(used.register)
                }
            };
            if is_held {
                let Event { counter, is_in_order } = *event;
                self.0.insert(Operation { counter, is_in_order, registers: used.register }, 0);
            }
        }
    }

    /// Adds what may be in flight on another path, and returns whether that changed anything.
    fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for (&operation, &later) in &other.0 {
            if self.0.get(&operation).is_none_or(|&own| later < own) {
                self.0.insert(operation, later);
                has_changed = true;
            }
        }
        has_changed
    }

    pub fn registers(&self) -> RegisterSet {
        let mut registers = RegisterSet::EMPTY;
        for operation in self.0.keys() {
            registers.insert(operation.registers);
        }
        registers
    }
}

fn holds_data(register: Register) -> bool {
    matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator | RegisterFile::Scalar)
}
