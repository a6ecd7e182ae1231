//! The paths that a single lane takes through a function.
//!
//! A wave runs both sides of a divergent `if`, each with some lanes turned off. A lane that is off is
//! *parked*: no vector instruction writes its registers, and it skips ahead to wherever EXEC takes it
//! back. So on a lane's own paths a vector write does end the life of the old value, although on the
//! wave's it may not.
//!
//! The paths are found by following one lane's bit in every mask, once for the lane while it is active
//! and once for each place where it can be parked. Where a bit is unknown, both values are tried, so
//! every path that a lane can take is in the graph. It assumes that a callee restores EXEC, and that the
//! function is entered only at its entries or where none of its own code leads. The search gives up past
//! a number of steps that is linear in the size of the function.

use std::collections::{BTreeMap, BTreeSet};

use super::lane_masks::{LaneGroup, MaskProgram, Masks};
use super::register_set::RegisterSet;
use super::solver::Node;
use crate::graph::{BlockId, Blocks, Body};
use crate::isa::Op;
use crate::limits::{LANE_STATES_PER_INSTRUCTION, LANE_STEPS_PER_INSTRUCTION};
use crate::target::WaveSize;

/// What a block does to vector and accumulation registers.
#[derive(Clone, Debug)]
pub(super) struct Summary {
    /// What an active lane reads before it overwrites it.
    pub reads: RegisterSet,
    pub overwrites: RegisterSet,
    /// What it reads of lanes that are not active.
    pub reads_of_all_lanes: RegisterSet,
    pub writes_exec: bool,
}

/// A node for each block, as an active lane runs it, and then one for each place where lanes are parked.
#[derive(Debug)]
pub(super) struct LaneGraph {
    pub nodes: Vec<Node>,
    /// For each block, the nodes of the lanes that are parked while it runs.
    pub parked: Vec<BTreeSet<usize>>,
    /// For each block, the nodes of the parked lanes that are active only in passing.
    pub passing: Vec<BTreeSet<usize>>,
}

impl LaneGraph {
    /// Only the last instruction of a block may write EXEC. `None` if it takes too many steps.
    pub fn new(
        body: &Body,
        blocks: &Blocks,
        summaries: &[Summary],
        program: &MaskProgram,
    ) -> Option<Self> {
        let mut graph = Self {
            nodes: Vec::new(),
            parked: vec![BTreeSet::new(); blocks.len()],
            passing: vec![BTreeSet::new(); blocks.len()],
        };
        for (id, summary) in blocks.ids().zip(summaries) {
            graph.nodes.push(Node {
                reads: summary.reads.clone(),
                overwrites: summary.overwrites.clone(),
                leaves: blocks[id].leaves,
                successors: BTreeSet::new(),
            });
        }
        let groups: &[LaneGroup] = match body.machine.wave {
            WaveSize::Wave32 => &[LaneGroup::Low],
            _ => &[LaneGroup::Low, LaneGroup::High],
        };
        for &group in groups {
            let search = Search {
                body,
                blocks,
                summaries,
                program,
                group,
                graph: &mut graph,
                states: BTreeMap::new(),
                pending: BTreeSet::new(),
                is_visited: vec![false; blocks.len()],
                parkings: BTreeMap::new(),
                steps: 0,
            };
            search.run()?;
        }
        Some(graph)
    }
}

/// A lane at the start of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    block: BlockId,
    /// The node of the place where it was parked, unless it has run on since.
    parking: Option<usize>,
    is_active: bool,
}

struct Search<'a> {
    body: &'a Body,
    blocks: &'a Blocks,
    summaries: &'a [Summary],
    program: &'a MaskProgram,
    group: LaneGroup,
    graph: &'a mut LaneGraph,
    states: BTreeMap<Visit, Masks>,
    pending: BTreeSet<Visit>,
    is_visited: Vec<bool>,
    /// The node for the lanes that the last instruction of a block turns off.
    parkings: BTreeMap<BlockId, usize>,
    steps: usize,
}

impl Search<'_> {
    fn run(mut self) -> Option<()> {
        for id in self.blocks.ids() {
            if self.blocks[id].is_entry {
                self.enter(id);
            }
        }
        self.settle()?;
        for id in self.blocks.ids() {
            let is_padding = self.body.insts[self.blocks[id].range.clone()]
                .iter()
                .all(|inst| matches!(inst.op(), Some(Op::SNop | Op::SCodeEnd)));
            if !self.is_visited[id.0] && !is_padding {
                self.enter(id);
                self.settle()?;
            }
        }
        Some(())
    }

    /// At an entry, a lane may be active or not.
    fn enter(&mut self, block: BlockId) {
        let parking = self.new_parking();
        self.flow_to(block, None, &Masks::with_exec(self.group, true));
        self.flow_to(block, Some(parking), &Masks::with_exec(self.group, false));
    }

    fn new_parking(&mut self) -> usize {
        self.graph.nodes.push(Node::default());
        self.graph.nodes.len() - 1
    }

    fn flow_to(&mut self, block: BlockId, parking: Option<usize>, masks: &Masks) {
        let visit = Visit { block, parking, is_active: masks.is_active(self.group) };
        let has_changed = match self.states.get_mut(&visit) {
            Some(known) => known.join(masks),
            None => self.states.insert(visit, masks.clone()).is_none(),
        };
        if has_changed {
            self.pending.insert(visit);
        }
    }

    fn settle(&mut self) -> Option<()> {
        // A short function may have as many nested masks as a long one.
        let size = self.body.len() + 1024;
        while let Some(visit) = self.pending.pop_first() {
            let block = &self.blocks[visit.block];
            self.steps += 1 + self.program.cost(&block.range) + block.targets.len();
            if self.steps > LANE_STEPS_PER_INSTRUCTION * size
                || self.states.len() > LANE_STATES_PER_INSTRUCTION * size
            {
                return None;
            }
            self.is_visited[visit.block.0] = true;
            let outcomes = self.program.run(&block.range, self.group, self.states[&visit].clone());
            match visit.parking {
                None => self.follow_active(visit.block, &outcomes),
                Some(parking) => self.follow_parked(visit, parking, &outcomes),
            }
        }
        Some(())
    }

    fn follow_active(&mut self, block: BlockId, outcomes: &[Masks]) {
        for masks in outcomes {
            let mut parking = None;
            if !masks.is_active(self.group) {
                let node = match self.parkings.get(&block) {
                    Some(&node) => node,
                    None => self.new_parking(),
                };
                self.parkings.insert(block, node);
                self.graph.nodes[block.0].successors.insert(node);
                parking = Some(node);
            }
            for successor in self.successors(block, masks) {
                if parking.is_none() {
                    self.graph.nodes[block.0].successors.insert(successor.0);
                }
                self.flow_to(successor, parking, masks);
            }
        }
    }

    fn follow_parked(&mut self, visit: Visit, parking: usize, outcomes: &[Masks]) {
        let block = visit.block;
        let summary = &self.summaries[block.0];
        if visit.is_active && !self.is_only_passing(summary, outcomes) {
            self.graph.nodes[parking].successors.insert(block.0);
            self.flow_to(block, None, &self.states[&visit].clone());
            return;
        }

        let node = &mut self.graph.nodes[parking];
        node.leaves |= self.blocks[block].leaves;
        if visit.is_active {
            node.reads.add(&summary.reads);
            self.graph.passing[block.0].insert(parking);
        } else {
            node.reads.add(&summary.reads_of_all_lanes);
            self.graph.parked[block.0].insert(parking);
        }
        for masks in outcomes {
            for successor in self.successors(block, masks) {
                self.flow_to(successor, Some(parking), masks);
            }
        }
    }

    /// Whether a lane that was parked is better kept apart from the active ones for one more block,
    /// because mixing their masks would lose what tells them apart. That is so in whole-wave code,
    /// which turns it off again at once, and between the two instructions that start an `else`.
    fn is_only_passing(&self, summary: &Summary, outcomes: &[Masks]) -> bool {
        let is_parked_again = outcomes.iter().all(|masks| !masks.is_active(self.group));
        let has_no_vectors =
            summary.reads == RegisterSet::EMPTY && summary.overwrites == RegisterSet::EMPTY;
        summary.writes_exec && (is_parked_again || has_no_vectors)
    }

    /// While one lane is active, EXEC is not zero.
    fn successors(&self, id: BlockId, masks: &Masks) -> Vec<BlockId> {
        let block = &self.blocks[id];
        match self.body.insts[block.last()].op() {
            Some(Op::SCbranchExecz) if masks.is_active(self.group) => Vec::from_iter(block.next),
            Some(Op::SCbranchExecnz) if masks.is_active(self.group) => block.targets.clone(),
            _ => block.successors().collect(),
        }
    }
}
