//! The instructions that go into a function's addresses, and so must not change.
//!
//! Each input of a jump, or of an addition to the program counter, is followed backwards along every
//! path to the instructions that write it, and their inputs in turn, as far as copies and scalar
//! arithmetic go. That works for jumps whose targets are unknown too.
//!
//! A location is followed across an instruction at most once, so the time is linear in the size of
//! the function.

use std::collections::{BTreeMap, HashSet, btree_map};
use std::ops::Range;

use crate::graph::{Blocks, Body, Destination, Function, Location, copies};
use crate::isa::gcn::Inst;
use crate::isa::{Access, Class, Flow, Op, RegisterFile};

/// What an instruction's result goes into. Instructions are given by their index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// An address made from the program counter, which this instruction reads.
    Reference(usize),
    /// The address that this instruction jumps to or calls.
    Jump(usize),
}

/// An instruction that an address depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dependency {
    pub index: usize,
    pub purpose: Purpose,
}

#[derive(Debug, Default)]
pub(crate) struct Slices {
    /// The instructions that compute a part of an address.
    computing: BTreeMap<usize, Purpose>,
    /// For each instruction, the parts that locations hold across it.
    holding: BTreeMap<usize, Vec<Trace>>,
    /// For each instruction, the parts that locations hold just before it.
    awaiting: BTreeMap<usize, Vec<Trace>>,
}

/// A location whose value, just before the instruction at `before`, goes into an address.
#[derive(Clone, Copy, Debug)]
struct Trace {
    before: usize,
    location: Location,
    purpose: Purpose,
}

impl Slices {
    pub fn of(function: &Function) -> Self {
        let mut search = Search {
            function,
            slices: Self::default(),
            traces: Vec::new(),
            followed: HashSet::new(),
            sought_at_unknown_jumps: HashSet::new(),
        };
        // A jump's slice takes in all of its inputs' own, and a reference's does not, so jumps go first.
        search.start_at_jumps();
        search.follow_all();
        search.start_at_references();
        search.follow_all();
        search.slices
    }

    /// Whether the function computes no address.
    pub fn is_empty(&self) -> bool {
        self.computing.is_empty() && self.holding.is_empty() && self.awaiting.is_empty()
    }

    /// The instructions of `range` that compute a part of an address.
    pub fn computed_in(&self, range: Range<usize>) -> impl Iterator<Item = Dependency> {
        self.computing.range(range).map(|(&index, &purpose)| Dependency { index, purpose })
    }

    /// An instruction of `range` across which a part of an address is held that `inst` would overwrite.
    pub fn overwritten_by(&self, inst: &Inst, range: Range<usize>) -> Option<Dependency> {
        first_lost(self.holding.range(range), inst)
    }

    /// The same for an instruction that is inserted, just before one of those in `range`.
    pub fn overwritten_before(&self, inst: &Inst, range: Range<usize>) -> Option<Dependency> {
        first_lost(self.awaiting.range(range), inst)
    }
}

fn first_lost(traces: btree_map::Range<'_, usize, Vec<Trace>>, inst: &Inst) -> Option<Dependency> {
    for (&index, held) in traces {
        for trace in held {
            if is_lost(trace.location, inst, CalleeChanges::UnsavedRegisters) {
                return Some(Dependency { index, purpose: trace.purpose });
            }
        }
    }
    None
}

struct Search<'a> {
    function: &'a Function,
    slices: Slices,
    traces: Vec<Trace>,
    /// Each place and location that has been followed back from.
    followed: HashSet<(usize, Location)>,
    sought_at_unknown_jumps: HashSet<Location>,
}

impl Search<'_> {
    fn body(&self) -> &Body {
        &self.function.body
    }

    fn start_at_jumps(&mut self) {
        let findings = &self.function.findings;
        for (&jump, destination) in &findings.destinations {
            // Where a return or a linked call goes is not this function's to decide.
            let is_call = self.body().insts[jump].flow() == Flow::Call;
            let is_given = match destination {
                Destination::Caller => true,
                Destination::Linked => is_call,
                _ => false,
            };
            if !is_given {
                self.trace_inputs(jump, Purpose::Jump(jump));
            }
        }
        for &branch in &findings.decided_branches {
            let next_jump = findings.destinations.range(branch..).next();
            let purpose = Purpose::Jump(next_jump.map_or(branch, |(&jump, _)| jump));
            self.slices.computing.insert(branch, purpose);
            self.traces.push(Trace { before: branch, location: Location::SCC, purpose });
        }
    }

    fn start_at_references(&mut self) {
        for (&step, &origin) in &self.function.findings.pc_uses.steps {
            self.slices.computing.insert(step, Purpose::Reference(origin));
            self.trace_inputs(step, Purpose::Reference(origin));
        }
    }

    fn follow_all(&mut self) {
        while let Some(trace) = self.traces.pop() {
            if self.followed.insert((trace.before, trace.location)) {
                self.slices.awaiting.entry(trace.before).or_default().push(trace);
                self.step_back(trace);
            }
        }
    }

    fn step_back(&mut self, trace: Trace) {
        let previous = previous_instructions(self.function.basic_blocks(), trace.before);
        // Code that no known branch leads to is reached by one of the others.
        if previous.is_empty() && self.sought_at_unknown_jumps.insert(trace.location) {
            for before in self.function.unknown_destinations() {
                self.traces.push(Trace { before, ..trace });
            }
        }
        let callee_changes = match trace.purpose {
            Purpose::Jump(jump) if self.body().insts[jump].flow() == Flow::Call => {
                CalleeChanges::Nothing
            }
            _ => CalleeChanges::UnsavedRegisters,
        };
        for index in previous {
            if is_lost(trace.location, &self.body().insts[index], callee_changes) {
                self.add_writer(index, trace);
            } else {
                self.slices.holding.entry(index).or_default().push(trace);
                self.traces.push(Trace { before: index, ..trace });
            }
        }
    }

    fn add_writer(&mut self, index: usize, trace: Trace) {
        let inst = self.body().insts[index];
        if inst.flow() == Flow::Call {
            return;
        }
        self.slices.computing.entry(index).or_insert(trace.purpose);
        let copy = copies(&inst).into_iter().find(|copy| copy.to == trace.location);
        if let Some(copy) = copy {
            self.traces.push(Trace { before: index, location: copy.from, ..trace });
        } else if inst.class() == Some(Class::Scalar) {
            self.trace_inputs(index, trace.purpose);
        } else if matches!(inst.op(), Some(Op::VReadfirstlaneB32 | Op::VMovB32))
            && let Some(source) = inst.register_at(1)
        {
            self.traces.push(Trace {
                before: index,
                location: Location::first_of(source),
                ..trace
            });
        }
    }

    /// Follows what a scalar instruction reads, and what it may keep of its destination.
    fn trace_inputs(&mut self, index: usize, purpose: Purpose) {
        for used in self.body().insts[index].effects().uses {
            if used.access == Access::Overwrite {
                continue;
            }
            for location in Location::each_of(used.register) {
                self.traces.push(Trace { before: index, location, purpose });
            }
        }
    }
}

/// The instructions that may run just before the one at `index`.
pub(super) fn previous_instructions(blocks: &Blocks, index: usize) -> Vec<usize> {
    let block = &blocks[blocks.containing(index)];
    if index > block.range.start {
        return vec![index - 1];
    }
    block.predecessors.iter().map(|&predecessor| blocks[predecessor].last()).collect()
}

/// What a call is taken to change. A compiler keeps a function's address in any register that it
/// knows the callee to leave alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CalleeChanges {
    Nothing,
    UnsavedRegisters,
}

/// Whether `location` may hold something else after `inst`.
fn is_lost(location: Location, inst: &Inst, callee_changes: CalleeChanges) -> bool {
    let is_in_vector = matches!(location.file, RegisterFile::Vector | RegisterFile::Accumulator);
    if !is_in_vector && inst.writes_only_vectors() {
        return false;
    }
    let is_lost_in_call = inst.flow() == Flow::Call
        && callee_changes == CalleeChanges::UnsavedRegisters
        && !location.is_callee_saved();
    is_lost_in_call || location.is_written_by(inst, &inst.effects())
}
