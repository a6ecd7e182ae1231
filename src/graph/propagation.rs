//! Constant propagation: where a function's jumps through registers go, and which addresses it
//! computes from the program counter.
//!
//! Values flow forwards from each entry, through copies, spills to a lane and scalar arithmetic,
//! until nothing changes. A jump whose address is known carries them to its targets, which become
//! labels as they are found.
//!
//! It assumes that:
//! - a callee returns to the instruction after its call, and keeps what LLVM's calling convention
//!   has it keep
//! - other functions enter this one only at its entries, or where none of its own code leads.
//!
//! It guarantees that a jump with known targets goes nowhere else, and that every use of the low half
//! of the program counter is either a reference or an escape. It takes at most
//! [`STEPS_PER_INSTRUCTION`] steps for each instruction in each of two attempts, each step of bounded time,
//! and otherwise gives up.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::body::Body;
use super::destination::{Destination, direct_targets, is_indirect};
use super::location::Location;
use super::transfer::{Constants, PcUses, Transfer};
use super::value::{State, Value};
use crate::isa::gcn::Inst;
use crate::isa::{Flow, Op};
use crate::limits::STEPS_PER_INSTRUCTION;
use crate::position::Address;

/// What propagation finds. Instructions are given by their index.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    /// Where each jump or call without an offset of its own goes.
    pub destinations: BTreeMap<usize, Destination>,
    pub pc_uses: PcUses,
    /// The conditional branches that were taken to go one way only, since constants decide them.
    pub decided_branches: BTreeSet<usize>,
    /// Whether it ran out of steps, so that the rest is incomplete.
    pub has_given_up: bool,
}

/// How a function is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// The hardware starts it.
    Launched,
    /// It may be called, and then has a return address.
    Called,
}

/// `entries` are the addresses where the function is entered, its start among them.
pub(super) fn propagate(body: &Body, entries: &[Address], entry: Entry) -> Findings {
    if !body.insts.iter().any(needs_values) {
        return Findings::default();
    }
    // A distance is nearly always made after the program counter is read, and following only such
    // constants takes a tenth of the time.
    let findings = propagate_with(body, entries, entry, Constants::BesideAddresses);
    let has_unknown = findings.destinations.values().any(|known| *known == Destination::Unknown);
    if findings.pc_uses.escapes.is_empty() && !has_unknown {
        return findings;
    }
    propagate_with(body, entries, entry, Constants::Everywhere)
}

fn propagate_with(
    body: &Body,
    entries: &[Address],
    entry: Entry,
    constants: Constants,
) -> Findings {
    let mut at_entry = State::default();
    if entry == Entry::Called {
        at_entry.set(Location::RETURN_ADDRESS, Value::ReturnAddress);
    }

    let mut propagation = Propagation::new(body, constants);
    for &address in entries {
        if let Some(index) = body.index_at(address) {
            propagation.flow_to(index, &at_entry);
        }
    }
    propagation.settle();
    // Code that nothing leads to may be another function, whose symbol was stripped.
    for index in 0..body.len() {
        if propagation.is_unreached_code(index) {
            propagation.flow_to(index, &at_entry);
            propagation.settle();
        }
    }
    propagation.finish()
}

fn needs_values(inst: &Inst) -> bool {
    inst.op() == Some(Op::SGetpcB64) || is_indirect(inst)
}

/// A run is the instructions from a label up to the next one, or to one that never falls through.
struct Propagation<'a> {
    body: &'a Body,
    constants: Constants,
    labels: BTreeSet<usize>,
    /// The same, as a flag for each instruction and one for the end.
    is_label: Vec<bool>,
    /// The values at each label that has been reached.
    states: HashMap<usize, State>,
    /// The labels whose runs are yet to be followed with their present state.
    pending: BTreeSet<usize>,
    is_reached: Vec<bool>,
    /// Whether each instruction is on the side of a decided branch that is not taken.
    is_ruled_out: Vec<bool>,
    steps_left: usize,
    findings: Findings,
}

impl<'a> Propagation<'a> {
    fn new(body: &'a Body, constants: Constants) -> Self {
        let mut labels = BTreeSet::new();
        for target in direct_targets(body) {
            labels.extend(body.index_at(target));
        }
        let mut is_label = vec![false; body.len() + 1];
        for &label in &labels {
            is_label[label] = true;
        }
        Self {
            body,
            constants,
            labels,
            is_label,
            states: HashMap::new(),
            pending: BTreeSet::new(),
            is_reached: vec![false; body.len()],
            is_ruled_out: vec![false; body.len()],
            steps_left: STEPS_PER_INSTRUCTION * body.len(),
            findings: Findings::default(),
        }
    }

    fn flow_to(&mut self, label: usize, state: &State) {
        self.is_label[label] = true;
        // The run that a new label cuts in two must hand its values on to it.
        if self.labels.insert(label)
            && self.is_reached[label]
            && let Some(&previous) = self.labels.range(..label).next_back()
        {
            self.pending.insert(previous);
        }
        let has_changed = match self.states.get_mut(&label) {
            Some(known) => known.join(state),
            None => self.states.insert(label, state.clone()).is_none(),
        };
        if has_changed {
            self.pending.insert(label);
        }
    }

    /// Takes the runs in address order, in which most come after those that lead to them.
    fn settle(&mut self) {
        while let Some(label) = self.pending.pop_first() {
            self.follow_run(label);
        }
    }

    fn follow_run(&mut self, label: usize) {
        let Some(mut state) = self.states.get(&label).cloned() else { return };
        for index in label..self.body.len() {
            if index > label && self.is_label[index] {
                self.flow_to(index, &state);
                return;
            }
            if self.steps_left == 0 {
                self.findings.has_given_up = true;
                return;
            }
            self.steps_left -= 1;
            self.is_reached[index] = true;
            if !self.step(index, &mut state) {
                return;
            }
        }
    }

    /// Runs one instruction, and returns whether the next one may follow.
    fn step(&mut self, index: usize, state: &mut State) -> bool {
        let inst = &self.body.insts[index];
        let flow = inst.flow();
        if flow == Flow::Next && self.is_passed_over(index, state) {
            return true;
        }
        let decision = decision(inst, state);
        let pc_uses = &mut self.findings.pc_uses;
        let mut transfer =
            Transfer { body: self.body, index, state, pc_uses, constants: self.constants };
        if flow == Flow::Next {
            transfer.apply();
            return true;
        }
        let destination = if is_indirect(inst) {
            let destination = transfer.destination();
            self.findings.destinations.insert(index, destination.clone());
            Some(destination)
        } else {
            Destination::of_direct(self.body, index)
        };
        transfer.apply();

        for &target in destination.as_ref().map_or(&[][..], Destination::addresses) {
            let Some(label) = self.body.index_at(target) else { continue };
            if flow == Flow::Call {
                self.call(index, label);
            } else if decision == Some(Decision::NotTaken) {
                self.rule_out(index, label);
            } else {
                self.flow_to(label, state);
            }
        }
        if decision == Some(Decision::Taken) {
            self.rule_out(index, index + 1);
            return false;
        }
        flow.falls_through()
    }

    /// Whether the instruction at `index` neither has anything to change, nor starts an address.
    fn is_passed_over(&self, index: usize, state: &State) -> bool {
        self.constants == Constants::BesideAddresses
            && state.is_empty()
            && self.body.insts[index].op() != Some(Op::SGetpcB64)
            && self.body.relocation_of(index).is_none()
    }

    /// A callee within the function knows only its return address, so that no caller's values leak
    /// to another's return point.
    fn call(&mut self, call: usize, callee: usize) {
        let mut state = State::default();
        if let Some(link) = self.body.insts[call].register_at(0) {
            state.set(Location::first_of(link), Value::ReturnPoint(call));
        }
        self.flow_to(callee, &state);
    }

    /// Marks the straight code from `start` on, which `branch` does not lead to after all.
    fn rule_out(&mut self, branch: usize, start: usize) {
        self.findings.decided_branches.insert(branch);
        for index in start..self.body.len() {
            let was_marked = std::mem::replace(&mut self.is_ruled_out[index], true);
            let is_last = self.body.insts[index].flow() != Flow::Next;
            if was_marked || is_last || self.is_label[index + 1] {
                break;
            }
        }
    }

    fn is_unreached_code(&self, index: usize) -> bool {
        let is_settled = self.is_reached[index] || self.is_ruled_out[index];
        !(is_settled || self.body.is_padding(index) || self.findings.has_given_up)
    }

    fn finish(mut self) -> Findings {
        for (index, inst) in self.body.insts.iter().enumerate() {
            if !is_indirect(inst) {
                continue;
            }
            if self.findings.has_given_up {
                self.findings.destinations.insert(index, Destination::Unknown);
            } else if !self.is_reached[index] {
                self.findings.destinations.insert(index, Destination::Known(Vec::new()));
            }
        }
        self.findings
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Decision {
    Taken,
    NotTaken,
}

/// Tensile's far branch tests the sign of its distance, and has a jump for each. Only a branch within
/// such a computation is decided, because whatever decides one must then be kept from changing.
fn decision(inst: &Inst, state: &State) -> Option<Decision> {
    let taken_on = match inst.op()? {
        Op::SCbranchScc0 => 0,
        Op::SCbranchScc1 => 1,
        _ => return None,
    };
    match state.get(Location::SCC) {
        Value::Constant(_) if !state.holds_pc() => None,
        Value::Constant(scc) if scc == taken_on => Some(Decision::Taken),
        Value::Constant(_) => Some(Decision::NotTaken),
        _ => None,
    }
}
