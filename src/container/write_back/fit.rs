//! How a host takes bundles whose sizes have changed.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::container::tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Nothing moves. Freed space is zeroed, and a bundle that outgrows its place is refused.
    InPlace,
    /// The same, but freed space is cut out of the file, where the format allows.
    Shrink,
    /// In place if every bundle of the host fits. Otherwise they move to where there is room.
    Grow,
}

/// What the threads that rewrite the parts of one file share.
///
/// Once one bundle of a host has outgrown its place they all move, so it is no use to compress the
/// others harder. That only saves time: a host that grows takes each bundle as it was first compressed,
/// whichever thread came first.
#[derive(Debug)]
pub(crate) struct Fitting<'t> {
    tree: &'t Tree,
    pub(super) fit: Fit,
    /// For each member of the tree.
    must_grow: Vec<AtomicBool>,
}

impl<'t> Fitting<'t> {
    pub fn new(tree: &'t Tree, fit: Fit) -> Self {
        let must_grow = tree.members.iter().map(|_| AtomicBool::new(false)).collect();
        Self { tree, fit, must_grow }
    }

    /// Whether the host of the part at this offset in the file is known to need more room.
    pub(super) fn must_grow(&self, offset: usize) -> bool {
        self.flag_at(offset).load(Ordering::Relaxed)
    }

    pub(super) fn note_outgrown(&self, offset: usize) {
        self.flag_at(offset).store(true, Ordering::Relaxed);
    }

    fn flag_at(&self, offset: usize) -> &AtomicBool {
        &self.must_grow[self.tree.members.partition_point(|member| member.range.end <= offset)]
    }
}
