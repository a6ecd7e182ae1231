//! What the checks know of the function around a site.

use std::cell::OnceCell;
use std::ops::Range;

use super::object_facts::ObjectFacts;
use super::usage::Usage;
use crate::analysis::{Counted, Slices, find_counted, find_indexed};
use crate::graph::{Body, Function};
use crate::program::Kernel;
use crate::target::Target;

/// Each analysis runs when a check first needs it, and describes the function before any rewrite.
pub(super) struct Context<'a> {
    pub object: &'a ObjectFacts<'a>,
    pub kernel: Kernel<'a>,
    pub function: &'a Function,
    /// What the rewritten code is for.
    pub target: Target,
    /// The instructions of each site, in order.
    claimed: Vec<Range<usize>>,
    slices: OnceCell<Slices>,
    counted: OnceCell<Vec<Counted>>,
    indexed: OnceCell<Vec<bool>>,
    usage: OnceCell<Usage>,
}

impl<'a> Context<'a> {
    pub fn new(
        object: &'a ObjectFacts<'a>,
        kernel: Kernel<'a>,
        function: &'a Function,
        target: Target,
        claimed: Vec<Range<usize>>,
    ) -> Self {
        Self {
            object,
            kernel,
            function,
            target,
            claimed,
            slices: OnceCell::new(),
            counted: OnceCell::new(),
            indexed: OnceCell::new(),
            usage: OnceCell::new(),
        }
    }

    pub fn body(&self) -> &'a Body {
        &self.function.body
    }

    /// Whether the instruction at `index` is part of a site.
    pub fn is_claimed(&self, index: usize) -> bool {
        let next = self.claimed.partition_point(|site| site.end <= index);
        self.claimed.get(next).is_some_and(|site| site.contains(&index))
    }

    pub fn slices(&self) -> &Slices {
        self.slices.get_or_init(|| Slices::of(self.function))
    }

    pub fn counted(&self) -> &[Counted] {
        self.counted.get_or_init(|| find_counted(self.body()))
    }

    pub fn indexed(&self) -> &[bool] {
        self.indexed.get_or_init(|| find_indexed(self.body()))
    }

    pub fn usage(&self) -> Usage {
        *self.usage.get_or_init(|| Usage::of(&self.body().insts))
    }
}
