//! Searching a kernel for the instructions that behave differently on another GPU.

use std::sync::OnceLock;

use super::behaviour::Difference;
use super::route::Route;
use super::verdict::{Reason, Verdict};
use crate::isa::gcn::{Finder, Inst, Machine, OpcodeSet};
use crate::lower::Needs;
use crate::program::Kernel;

/// A search for the differences that one route has, in one wave size.
pub(super) struct Differences {
    machine: Machine,
    searches: Vec<Search>,
}

struct Search {
    difference: Difference,
    reason: Reason,
}

impl Differences {
    /// `machine` is the one that the code was built for.
    pub fn on(route: &Route, machine: Machine) -> Self {
        let mut searches = Vec::new();
        for difference in Difference::ALL {
            if difference.is_always_lowered(&route.needs) {
                continue;
            }
            let mut devices = route.devices.iter();
            if let Some(reason) = devices.find_map(|&device| difference.between(route.from, device))
            {
                searches.push(Search { difference, reason });
            }
        }
        Self { machine, searches }
    }

    /// A reason for each difference that an instruction of `kernel` meets, and that is not lowered.
    pub fn met_by(&self, kernel: Kernel<'_>, needs: &Needs) -> Vec<Reason> {
        self.searches.iter().filter_map(|search| search.run(kernel, self.machine, needs)).collect()
    }
}

impl Search {
    /// The reason, with its count and its first instruction, if any meets the difference.
    fn run(&self, kernel: Kernel<'_>, machine: Machine, needs: &Needs) -> Option<Reason> {
        let mut found: Option<Reason> = None;
        for offset in finder_for(self.difference, machine).find(kernel.code()) {
            let inst = Inst::decode(machine, &kernel.code()[offset..]);
            if !self.difference.is_met_by(&inst, kernel) || self.difference.is_lowered(&inst, needs)
            {
                continue;
            }
            let address = kernel.address().plus(offset);
            let reason = found.get_or_insert_with(|| self.reason.clone().first_at(address, &inst));
            reason.count += 1;
            // A caveat is given without a count.
            if reason.verdict == Verdict::Runs {
                break;
            }
        }
        found
    }
}

/// It finds the opcodes that a difference concerns. It is built on first use, since that takes as long as
/// searching a small object.
fn finder_for(difference: Difference, machine: Machine) -> &'static Finder {
    static FINDERS: [[OnceLock<Finder>; Difference::ALL.len()]; Machine::COUNT] =
        [const { [const { OnceLock::new() }; _] }; _];
    FINDERS[machine.index()][difference as usize]
        .get_or_init(|| Finder::new(&OpcodeSet::with_row(|row| difference.concerns(row)), machine))
}
