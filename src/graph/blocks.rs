//! Dividing a function into basic blocks.

use std::ops::{Index, Range};

use super::body::Body;
use super::destination::Destination;
use crate::isa::Flow;
use crate::position::Address;

/// The position of a block among those of its function, in address order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockId(pub usize);

/// Instructions that run one after another. Only the first is jumped to, and only the last jumps.
#[derive(Clone, Debug, Default)]
pub(crate) struct BasicBlock {
    pub range: Range<usize>,
    /// The block that the last instruction falls through to, or that a call returns to.
    pub next: Option<BlockId>,
    /// The blocks that it jumps to or calls.
    pub targets: Vec<BlockId>,
    pub predecessors: Vec<BlockId>,
    /// Whether code outside the function enters here.
    pub is_entry: bool,
    /// Whether code that the graph does not show may run next: a caller, a callee, another function,
    /// or whatever an unknown jump reaches.
    pub leaves: bool,
}

impl BasicBlock {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        self.next.iter().chain(&self.targets).copied()
    }

    pub fn last(&self) -> usize {
        self.range.end - 1
    }
}

/// The blocks of a function, which cover each of its instructions once.
#[derive(Clone, Debug)]
pub(crate) struct Blocks(Vec<BasicBlock>);

impl Blocks {
    /// `destination` says where the instruction at an index goes. `starts` has a flag for each
    /// instruction, which is set where the caller wants a block to start for reasons of its own.
    pub(super) fn divide(
        body: &Body,
        entries: &[Address],
        destination: impl Fn(usize) -> Option<Destination>,
        mut starts: Vec<bool>,
    ) -> Self {
        let mut labels = entries.to_vec();
        for (index, inst) in body.insts.iter().enumerate() {
            if inst.flow() == Flow::Next {
                continue;
            }
            labels.push(body.address_of(index + 1));
            if let Some(destination) = destination(index) {
                labels.extend(destination.addresses());
            }
        }
        for index in labels.into_iter().filter_map(|label| body.index_at(label)) {
            starts[index] = true;
        }

        let mut blocks = Self(Vec::new());
        for (index, is_start) in starts.into_iter().enumerate() {
            match blocks.0.last_mut() {
                Some(block) if !is_start => block.range.end = index + 1,
                _ => blocks.0.push(BasicBlock { range: index..index + 1, ..BasicBlock::default() }),
            }
        }
        for id in blocks.ids() {
            blocks.link(id, body, destination(blocks[id].last()));
        }
        for index in entries.iter().filter_map(|&entry| body.index_at(entry)) {
            let id = blocks.containing(index);
            blocks.0[id.0].is_entry = true;
        }
        blocks
    }

    /// Adds the edges out of a block, whose last instruction goes to `destination`.
    fn link(&mut self, id: BlockId, body: &Body, destination: Option<Destination>) {
        let flow = body.insts[self[id].last()].flow();
        let is_last = id.0 + 1 == self.len();
        let mut leaves = flow == Flow::Call || (flow.falls_through() && is_last);
        let mut targets = Vec::new();
        match destination {
            None => {}
            Some(Destination::Known(addresses)) => {
                for address in addresses {
                    match body.index_at(address) {
                        Some(index) => targets.push(self.containing(index)),
                        None => leaves = true,
                    }
                }
            }
            Some(_) => leaves = true,
        }

        let block = &mut self.0[id.0];
        block.leaves = leaves;
        block.targets = targets;
        if flow.falls_through() && !is_last {
            block.next = Some(BlockId(id.0 + 1));
        }
        let successors: Vec<BlockId> = block.successors().collect();
        for successor in successors {
            self.0[successor.0].predecessors.push(id);
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.len()).map(BlockId)
    }

    /// The block of the instruction at `index`.
    pub fn containing(&self, index: usize) -> BlockId {
        BlockId(self.0.partition_point(|block| block.range.end <= index))
    }
}

impl Index<BlockId> for Blocks {
    type Output = BasicBlock;

    fn index(&self, id: BlockId) -> &BasicBlock {
        &self.0[id.0]
    }
}
