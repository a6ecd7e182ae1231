//! The code that the analysis goes through: that of a function, or a draft of its rewrite.

use std::ops::Range;

use crate::analysis::embedded_data::find_embedded_data;
use crate::graph::{Destination, Entry, Function};
use crate::isa::Flow;
use crate::isa::gcn::Inst;
use crate::position::Address;

/// Some instructions, and the ways between them. A *position* counts them from the first.
#[derive(Clone, Debug)]
pub(crate) struct Routine<'a> {
    pub insts: &'a [Inst],
    /// In the order of `from`.
    pub branches: Vec<Branch>,
    /// In order.
    pub exits: Vec<Exit>,
    /// Where the hardware starts it.
    pub launches: Vec<usize>,
    /// Where a call may start it.
    pub callees: Vec<usize>,
    /// What only decodes as instructions.
    pub data: Vec<Range<usize>>,
}

/// A way from one of its instructions to another, other than to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Branch {
    pub from: usize,
    pub to: usize,
}

/// A call, a return, or a way into another function.
#[derive(Clone, Debug)]
pub(crate) struct Exit {
    pub position: usize,
    pub kind: ExitKind,
    /// Those that are known.
    pub targets: Vec<Address>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExitKind {
    /// Its targets may be in the same function.
    Call,
    Return,
    Jump,
}

impl<'a> Routine<'a> {
    pub fn of(function: &'a Function) -> Self {
        let body = &function.body;
        let mut routine = Self::without_ways(&body.insts);
        routine.data = find_embedded_data(function);
        let entries = function.entries().iter().filter_map(|&entry| body.index_at(entry));
        match function.entry {
            Entry::Launched => routine.launches.extend(entries),
            Entry::Called => routine.callees.extend(entries),
        }
        for (index, inst) in body.insts.iter().enumerate() {
            if !matches!(inst.flow(), Flow::Next | Flow::End) {
                routine.add_ways_from(function, index);
            }
        }
        if runs_off_its_end(function) && routine.exit_at(body.len() - 1).is_none() {
            let targets = vec![body.address_of(body.len())];
            routine.exits.push(Exit { position: body.len() - 1, kind: ExitKind::Jump, targets });
        }
        routine
    }

    pub fn without_ways(insts: &'a [Inst]) -> Self {
        Self {
            insts,
            branches: Vec::new(),
            exits: Vec::new(),
            launches: Vec::new(),
            callees: Vec::new(),
            data: Vec::new(),
        }
    }

    fn add_ways_from(&mut self, function: &Function, position: usize) {
        let body = &function.body;
        let is_call = self.insts[position].flow() == Flow::Call;
        let destination = function.destination_of(position).unwrap_or(Destination::Unknown);
        let mut targets = Vec::new();
        for &address in destination.addresses() {
            match body.index_at(address) {
                Some(to) if !is_call => self.branches.push(Branch { from: position, to }),
                callee => {
                    self.callees.extend(callee);
                    targets.push(address);
                }
            }
        }
        let kind = match destination {
            _ if is_call => ExitKind::Call,
            Destination::Caller => ExitKind::Return,
            Destination::Known(_) if targets.is_empty() => return,
            _ => ExitKind::Jump,
        };
        self.exits.push(Exit { position, kind, targets });
    }

    pub fn exit_at(&self, position: usize) -> Option<&Exit> {
        let place = self.exits.binary_search_by_key(&position, |exit| exit.position).ok()?;
        Some(&self.exits[place])
    }

    /// Where the instruction at `from` may branch to.
    pub fn targets_of(&self, from: usize) -> impl Iterator<Item = usize> {
        let first = self.branches.partition_point(|branch| branch.from < from);
        let own = self.branches[first..].iter().take_while(move |branch| branch.from == from);
        own.map(|branch| branch.to)
    }

    /// The positions that something other than the instruction before leads to, in order.
    pub fn labels(&self) -> Vec<usize> {
        let mut labels: Vec<usize> = self.branches.iter().map(|branch| branch.to).collect();
        labels.extend(&self.launches);
        labels.extend(&self.callees);
        labels.sort_unstable();
        labels.dedup();
        labels
    }
}

/// Whether its last instruction that is no padding may be followed by the next function's first.
fn runs_off_its_end(function: &Function) -> bool {
    let body = &function.body;
    let last =
        (0..body.len()).rfind(|&index| !body.is_padding(index) && body.insts[index].words() != [0]);
    last.is_some_and(|index| body.insts[index].flow().falls_through())
}
