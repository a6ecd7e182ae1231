//! The backward data-flow problem of liveness, on any graph.
//!
//! A node is looked at again only when a successor's set has grown, and a set has a fixed number of
//! bits. So the time is linear in the number of nodes and edges.

use std::collections::BTreeSet;

use super::register_set::RegisterSet;

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// What it reads before it overwrites it.
    pub reads: RegisterSet,
    pub overwrites: RegisterSet,
    /// Whether unknown code may follow, which may read anything.
    pub leaves: bool,
    /// Indexes of nodes.
    pub successors: BTreeSet<usize>,
}

/// What is live after each node.
pub(super) fn solve(nodes: &[Node]) -> Vec<RegisterSet> {
    let mut predecessors = vec![Vec::new(); nodes.len()];
    let mut live_after = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        for &successor in &node.successors {
            predecessors[successor].push(index);
        }
        live_after.push(if node.leaves { RegisterSet::ALL } else { RegisterSet::EMPTY });
    }

    // From the last node back, most come after their successors.
    let mut pending: BTreeSet<usize> = (0..nodes.len()).collect();
    while let Some(index) = pending.pop_last() {
        let live = nodes[index].live_before(&live_after[index]);
        for &predecessor in &predecessors[index] {
            if live_after[predecessor].add(&live) {
                pending.insert(predecessor);
            }
        }
    }
    live_after
}

impl Node {
    pub fn live_before(&self, live_after: &RegisterSet) -> RegisterSet {
        let mut live = live_after.clone().without(&self.overwrites);
        live.add(&self.reads);
        live
    }
}
