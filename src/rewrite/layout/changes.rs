//! The replacements of one function that have passed the checks.

use std::ops::Range;

use crate::isa::gcn::Inst;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Landing, Site};

/// Some instructions of a function, by their indexes, and the indexes of what replaces them in the list
/// of new ones.
#[derive(Clone, Debug)]
pub(super) struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The sites share their lists, so that one needs no allocation of its own.
#[derive(Debug, Default)]
pub(in crate::rewrite) struct Changes {
    /// In address order.
    pub(super) edits: Vec<Edit>,
    pub(super) insts: Vec<Inst>,
    /// Each of `insts` that is a branch, by its index there, with where it goes.
    pub(super) landings: Vec<(usize, Landing)>,
    /// For each old instruction of each edit, the position of its heir in the replacement.
    pub(super) heirs: Vec<Option<usize>>,
    /// Whether some replacement is longer than what it replaces.
    pub(super) grow: bool,
    /// Whether some `s_clause` or `s_delay_alu` may now count other instructions.
    pub(super) disturb_counts: bool,
}

impl Changes {
    pub fn with_capacity(sites: usize) -> Self {
        Self {
            edits: Vec::with_capacity(sites),
            insts: Vec::with_capacity(sites),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Adds a site that comes after the others. If it fails, nothing is added.
    pub fn add(&mut self, site: &Site<'_>, disturbs_counts: bool) -> Result<(), Refusal> {
        let first = self.insts.len();
        let mut landings = Vec::new();
        for new in site.placed_new() {
            if let Some(landing) = site.landing(new)? {
                landings.push((first + new.position, landing));
            }
        }
        self.landings.append(&mut landings);
        self.insts.extend_from_slice(site.new);
        self.heirs.extend_from_slice(&site.heirs);
        self.edits.push(Edit { old: site.range.clone(), new: first..self.insts.len() });
        self.grow |= site.grows();
        self.disturb_counts |= disturbs_counts;
        Ok(())
    }
}
