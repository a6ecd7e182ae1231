//! The instructions that only fill space.
//!
//! Those that are never run are left out of a comparison. So are the `s_nop 0` that bring a loop or a
//! kernel's second entry to its place, but only once the other version is seen to have that place too.

use std::collections::BTreeMap;

use super::listing::Listing;
use crate::analysis::AlignedLoop;
use crate::container::{Descriptor, PADDING, S_NOP_0};
use crate::graph::Function;
use crate::isa::gcn::Inst;

const WORD: usize = 4;

#[derive(Debug)]
pub(super) struct Padding {
    /// For each instruction, whether it is left out.
    is_left_out: Vec<bool>,
    /// The start of each loop and the second entry, with the `s_nop 0` that are run just before it.
    pub nops_before: BTreeMap<usize, usize>,
}

impl Padding {
    pub fn of(listing: &Listing<'_>) -> Self {
        let mut padding =
            Self { is_left_out: vec![false; listing.len()], nops_before: BTreeMap::new() };
        if let Some(function) = &listing.function {
            padding.leave_out_unreached(listing, function);
            padding.leave_out_nops(listing, function);
            // Anything in an opaque function may be run, or be counted on for its size.
            if padding.is_left_out.contains(&true) && function.opacity().is_some() {
                padding.is_left_out.fill(false);
                padding.nops_before.clear();
            }
        }
        padding
    }

    /// The indexes of the instructions that are compared.
    pub fn others(&self) -> Vec<usize> {
        (0..self.is_left_out.len()).filter(|&index| !self.is_left_out[index]).collect()
    }

    /// Has the `s_nop 0` before an instruction compared after all. Returns whether there are any.
    pub fn put_back(&mut self, index: usize) -> bool {
        let nops = self.nops_before.remove(&index).unwrap_or(0);
        self.is_left_out[index - nops..index].fill(false);
        nops > 0
    }

    fn leave_out_unreached(&mut self, listing: &Listing<'_>, function: &Function) {
        // A word with a link of its own has a relocation, and so is data.
        let mut is_used = vec![false; listing.len() + 1];
        for link in &listing.links {
            is_used[link.index] = true;
            if let Some(landing) = listing.landing_of(link) {
                is_used[landing.index] = true;
            }
        }
        for entry in function.entries().iter().filter_map(|&entry| listing.position_of(entry)) {
            is_used[entry.index] = true;
        }
        let mut is_run_into = true;
        for (index, inst) in function.body.insts.iter().enumerate() {
            if !is_run_into && !is_used[index] && is_filler(inst) && !listing.is_data(index) {
                self.is_left_out[index] = true;
            } else {
                is_run_into = inst.flow().falls_through();
            }
        }
    }

    fn leave_out_nops(&mut self, listing: &Listing<'_>, function: &Function) {
        for link in &listing.links {
            if let Some(landing) = listing.landing_of(link)
                && landing.index <= link.index
                && landing.bytes == 0
            {
                self.nops_before.insert(landing.index, 0);
            }
        }
        self.nops_before.extend(second_entry(listing).map(|index| (index, 0)));

        // A loop may itself start with an `s_nop 0`, which is no part of the next one's padding.
        let mut earliest = 0;
        for (&start, nops) in &mut self.nops_before {
            let is_nop = |&index: &usize| {
                function.body.insts[index].words() == [S_NOP_0]
                    && !self.is_left_out[index]
                    && !listing.is_data(index)
                    && listing.links_of(index).is_empty()
            };
            *nops = (earliest..start).rev().take_while(is_nop).count();
            self.is_left_out[start - *nops..start].fill(true);
            earliest = start + 1;
        }
    }
}

fn is_filler(inst: &Inst) -> bool {
    inst.size() == WORD && PADDING.contains(&inst.words()[0])
}

/// The instruction where a kernel starts once its arguments have been preloaded.
fn second_entry(listing: &Listing<'_>) -> Option<usize> {
    if !listing.kernel.has_preloaded_entry() {
        return None;
    }
    let body = &listing.function.as_ref()?.body;
    body.index_at(body.address().plus(Descriptor::PRELOADED_ENTRY))
}

/// One version of a place that `s_nop 0` may align.
#[derive(Clone, Copy, Debug)]
pub(super) struct Padded<'l, 'a> {
    pub listing: &'l Listing<'a>,
    pub index: usize,
    pub nops: usize,
}

/// Whether two versions of a place have as many `s_nop 0`, or differ only so that it keeps its alignment.
pub(super) fn only_keeps_alignment(old: Padded<'_, '_>, new: Padded<'_, '_>) -> bool {
    let is_second_entry = |place: Padded<'_, '_>| second_entry(place.listing) == Some(place.index);
    if old.nops == new.nops || (is_second_entry(old) && is_second_entry(new)) {
        return true;
    }
    let Some(function) = &old.listing.function else { return false };
    let Some(AlignedLoop { alignment, removable }) =
        AlignedLoop::at(&function.body, old.index, old.nops)
    else {
        return false;
    };
    new.listing.address_of(new.index).get().is_multiple_of(alignment as u64)
        && WORD * old.nops.abs_diff(new.nops) < alignment
        && new.nops + removable >= old.nops
}
