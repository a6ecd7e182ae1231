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

use super::lane_masks::{LaneGroup, Masks};
use super::mask_program::MaskProgram;
use super::register_set::RegisterSet;
use super::solver::Node;
use crate::graph::{BasicBlock, BlockId, Blocks, Body};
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

impl Summary {
    /// With no successors yet.
    fn node(&self, block: &BasicBlock) -> Node {
        Node {
            reads: self.reads.clone(),
            overwrites: self.overwrites.clone(),
            leaves: block.leaves,
            successors: BTreeSet::new(),
        }
    }
}

/// A node for each block, as an active lane runs it. After those come the nodes of the places where
/// lanes are parked, and of the blocks that such lanes run apart from the others.
#[derive(Debug)]
pub(super) struct LaneGraph {
    pub nodes: Vec<Node>,
    /// For each block, the nodes of the lanes that are parked while it runs.
    pub parked: Vec<BTreeSet<usize>>,
    /// For each block, the nodes of the lanes that run it apart from the others.
    pub apart: Vec<BTreeSet<usize>>,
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
            apart: vec![BTreeSet::new(); blocks.len()],
        };
        for id in blocks.ids() {
            graph.nodes.push(summaries[id.0].node(&blocks[id]));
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
                nodes_apart: BTreeMap::new(),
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
    /// The node for the lanes of each visit that run its block apart from the others.
    nodes_apart: BTreeMap<Visit, usize>,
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
            let is_padding = self.blocks[id].range.clone().all(|index| self.body.is_padding(index));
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
                None => self.follow_active(visit.block, visit.block.0, None, &outcomes),
                Some(parking) if visit.is_active => self.follow_resumed(visit, parking, &outcomes),
                Some(parking) => self.follow_parked(visit.block, parking, &outcomes),
            }
        }
        Some(())
    }

    /// Adds the edges out of `node`, in which an active lane runs `block`. If the block turns the lane
    /// off, it is parked in `old_parking`, or else in the block's own.
    fn follow_active(
        &mut self,
        block: BlockId,
        node: usize,
        old_parking: Option<usize>,
        outcomes: &[Masks],
    ) {
        for masks in outcomes {
            if masks.is_active(self.group) {
                for successor in self.successors(block, masks) {
                    self.graph.nodes[node].successors.insert(successor.0);
                    self.flow_to(successor, None, masks);
                }
            } else {
                let parking = old_parking.unwrap_or_else(|| self.parking_after(block));
                self.graph.nodes[node].successors.insert(parking);
                for successor in self.successors(block, masks) {
                    self.flow_to(successor, Some(parking), masks);
                }
            }
        }
    }

    fn parking_after(&mut self, block: BlockId) -> usize {
        if let Some(&parking) = self.parkings.get(&block) {
            return parking;
        }
        let parking = self.new_parking();
        self.parkings.insert(block, parking);
        parking
    }

    fn follow_parked(&mut self, block: BlockId, parking: usize, outcomes: &[Masks]) {
        let node = &mut self.graph.nodes[parking];
        node.leaves |= self.blocks[block].leaves;
        node.reads.add(&self.summaries[block.0].reads_of_all_lanes);
        self.graph.parked[block.0].insert(parking);
        for masks in outcomes {
            for successor in self.successors(block, masks) {
                self.flow_to(successor, Some(parking), masks);
            }
        }
    }

    /// Follows a lane that EXEC has just taken back.
    ///
    /// If its own masks settle what the next write of EXEC does to it, it runs that block apart from
    /// the other lanes, since joining their masks would lose that. An `else` starts in this way, by
    /// turning on the lanes of both sides and then off those of the first. So does whole-wave code,
    /// after which the lane is parked as before.
    fn follow_resumed(&mut self, visit: Visit, parking: usize, outcomes: &[Masks]) {
        let block = visit.block;
        let active = outcomes.iter().filter(|masks| masks.is_active(self.group)).count();
        let is_settled = active == 0 || active == outcomes.len();
        if !(is_settled && self.summaries[block.0].writes_exec) {
            self.graph.nodes[parking].successors.insert(block.0);
            self.flow_to(block, None, &self.states[&visit].clone());
            return;
        }

        let node = self.node_apart(visit);
        self.graph.nodes[parking].successors.insert(node);
        let old_parking = if self.is_whole_wave_code(block) { Some(parking) } else { None };
        self.follow_active(block, node, old_parking, outcomes);
    }

    /// Whether the instruction before the block has -1 as its source, as one that turns on every lane does.
    fn is_whole_wave_code(&self, block: BlockId) -> bool {
        let Some(previous) = self.blocks[block].range.start.checked_sub(1) else { return false };
        self.body.insts[previous].constant_at(1).is_some_and(|bits| bits as u32 == u32::MAX)
    }

    fn node_apart(&mut self, visit: Visit) -> usize {
        *self.nodes_apart.entry(visit).or_insert_with(|| {
            let block = visit.block;
            let node = self.graph.nodes.len();
            self.graph.nodes.push(self.summaries[block.0].node(&self.blocks[block]));
            self.graph.apart[block.0].insert(node);
            node
        })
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
