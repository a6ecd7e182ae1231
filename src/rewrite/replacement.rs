//! What the layers above ask for.

use std::ops::Range;

use crate::isa::Register;
use crate::isa::gcn::{Inst, Lineage};

/// What should take the place of some instructions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Replacement<'a> {
    pub insts: &'a [Inst],
    /// One for each instruction. One that has none is new, and goes where it is written to.
    pub lineages: &'a [Lineage],
    /// The registers that it leaves with another value, because it writes them in another order.
    pub reordered: &'a [Register],
    /// The registers that it uses for itself.
    pub temporaries: &'a [Register],
    /// The registers that it counts on being dead after it.
    pub dead: &'a [Register],
}

impl Replacement<'_> {
    pub(super) fn size(&self) -> usize {
        self.insts.iter().map(Inst::size).sum()
    }
}

/// A site that is going to be asked for, which the checks on the others must know of.
#[derive(Clone, Debug)]
pub(crate) struct Claim<'a> {
    /// The indexes of its instructions.
    pub range: Range<usize>,
    /// `None` if it has none. Its temporaries may still be others than the final ones.
    pub replacement: Option<Replacement<'a>>,
}
