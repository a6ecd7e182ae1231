//! What the checks know of the function around a site.

use std::cell::OnceCell;
use std::ops::Range;

use super::object_facts::ObjectFacts;
use super::registers::usage::Usage;
use super::replacement::Claim;
use crate::analysis::{
    Counted, LazyLiveness, Reading, RegisterSet, Slices, Straight, find_counted,
    find_embedded_data, find_indexed, look_ahead,
};
use crate::graph::{Body, Function};
use crate::isa::{Register, RegisterFile};
use crate::program::Kernel;
use crate::target::Target;

/// Each analysis runs when a check first needs it, and describes the function before any rewrite.
pub(super) struct Context<'a> {
    pub object: &'a ObjectFacts<'a>,
    pub kernel: Kernel<'a>,
    pub function: &'a Function,
    pub liveness: &'a LazyLiveness<'a>,
    /// What the rewritten code is for.
    pub target: Target,
    /// In order.
    claims: Vec<Claim<'a>>,
    slices: OnceCell<Slices>,
    counted: OnceCell<Vec<Counted>>,
    indexed: OnceCell<Vec<bool>>,
    usage: OnceCell<Usage>,
    embedded_data: OnceCell<Vec<Range<usize>>>,
    newly_live: OnceCell<RegisterSet>,
}

impl<'a> Context<'a> {
    pub fn new(
        object: &'a ObjectFacts<'a>,
        kernel: Kernel<'a>,
        liveness: &'a LazyLiveness<'a>,
        target: Target,
        claims: Vec<Claim<'a>>,
    ) -> Self {
        Self {
            object,
            kernel,
            function: liveness.function,
            liveness,
            target,
            claims,
            slices: OnceCell::new(),
            counted: OnceCell::new(),
            indexed: OnceCell::new(),
            usage: OnceCell::new(),
            embedded_data: OnceCell::new(),
            newly_live: OnceCell::new(),
        }
    }

    pub fn body(&self) -> &'a Body {
        &self.function.body
    }

    /// The site that the instruction at `index` is part of.
    pub fn claim_on(&self, index: usize) -> Option<&Claim<'a>> {
        let next = self.claims.partition_point(|claim| claim.range.end <= index);
        self.claims.get(next).filter(|claim| claim.range.contains(&index))
    }

    /// Whether the instruction at `index` is part of a site whose replacement is longer.
    pub fn grows_at(&self, index: usize) -> bool {
        let Some(Claim { range, replacement: Some(new) }) = self.claim_on(index) else {
            return false;
        };
        new.size() > self.body().size_of(range)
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
        let find = || {
            self.object.known_usage(self.kernel).unwrap_or_else(|| Usage::of(&self.body().insts))
        };
        *self.usage.get_or_init(find)
    }

    /// Whether the instruction at `index` is in truth data.
    pub fn is_data(&self, index: usize) -> bool {
        let ranges = self.embedded_data.get_or_init(|| find_embedded_data(self.function));
        let next = ranges.partition_point(|range| range.end <= index);
        ranges.get(next).is_some_and(|range| range.contains(&index))
    }

    /// Whether the value of `register` may be needed before the instruction at `index`. Liveness has
    /// everything live at a call and at a return, but no convention passes a value in SCC.
    pub fn is_live(&self, index: usize, register: Register) -> bool {
        if self.is_newly_live(register) {
            return true;
        }
        let is_scc = register.file == RegisterFile::Scc;
        if is_scc && look_ahead(self.function, index, register) == Reading::Unread {
            return false;
        }
        self.liveness.before(index).needs(register)
    }

    /// Whether some site may make `register` live where liveness has it dead: by reading it, or by
    /// no longer overwriting it. Where that is so is not followed, so it holds in the whole function.
    pub fn is_newly_live(&self, register: Register) -> bool {
        self.newly_live.get_or_init(|| self.find_newly_live()).overlaps(register)
    }

    fn find_newly_live(&self) -> RegisterSet {
        let mut newly_live = RegisterSet::EMPTY;
        for claim in &self.claims {
            let Some(replacement) = claim.replacement else { continue };
            let old = Straight::of(&self.body().insts[claim.range.clone()]);
            let new = Straight::of(replacement.insts);
            let mut added_reads = new.reads.without(&old.reads);
            for &temporary in replacement.temporaries {
                added_reads.remove(temporary);
            }
            newly_live.add(&added_reads);

            let dropped_writes = old.overwrites.without(&new.overwrites);
            if dropped_writes == RegisterSet::EMPTY {
                continue;
            }
            for register in dropped_writes.registers() {
                if !self.liveness.is_dead_after(claim.range.clone(), register) {
                    newly_live.insert(register);
                }
            }
        }
        newly_live
    }
}
