//! Instructions that have the same bits on two GPUs, but not the same behaviour.

use super::route::Route;
use super::verdict::{Reason, Verdict};
use crate::isa::gcn::{Erratum, Finder, Inst, Machine, OpcodeSet};
use crate::program::Kernel;
use crate::target::{Feature, Target, Trait};

struct Difference {
    /// Globs for the mnemonics that may meet it.
    mnemonics: &'static [&'static str],
    is_met_by: fn(&Inst) -> bool,
    /// The reason, if code that was built for the first target meets it on the second, a real GPU.
    between: fn(Target, Target) -> Option<Reason>,
}

static DIFFERENCES: [Difference; 5] = [
    Difference {
        mnemonics: &["*load*_d16*", "ds_read*_d16*", "image_*"],
        is_met_by: Inst::loads_half_a_register,
        between: other_half,
    },
    Difference { mnemonics: &["v_mfma*", "v_smfmac*"], is_met_by: |_| true, between: matrix_waits },
    Difference { mnemonics: &["flat_*"], is_met_by: Inst::has_flat_offset, between: flat_offset },
    Difference {
        mnemonics: &["scratch_*"],
        is_met_by: Inst::has_negative_unaligned_scratch_offset,
        between: scratch_offset,
    },
    Difference { mnemonics: &["image_sample*"], is_met_by: |_| true, between: point_samples },
];

/// Code for either setting of sramecc should rely on neither, but Tensile's relies on the zeros.
fn other_half(from: Target, device: Target) -> Option<Reason> {
    let always_keeps =
        |target: Target| !target.gpu.has(Trait::Sramecc) || target.sramecc == Feature::Off;
    let may_keep = always_keeps(device) || device.sramecc == Feature::Any;
    let cause = if always_keeps(from) && !always_keeps(device) {
        format!(
            "its 16-bit (d16) loads may rely on the register's other half being kept, which {} zeroes with sramecc+",
            device.gpu
        )
    } else if (!always_keeps(from) && always_keeps(device))
        || (from.sramecc == Feature::On && may_keep)
    {
        format!(
            "its 16-bit (d16) loads may rely on the register's other half being zeroed, as with sramecc+, but {device} keeps it"
        )
    } else {
        return None;
    };
    Some(Reason::new(Verdict::Unproven, cause))
}

fn matrix_waits(from: Target, device: Target) -> Option<Reason> {
    let from = from.gpu;
    let device = device.gpu;
    let differs = from.has_gfx950_wait_states() != device.has_gfx950_wait_states();
    let cause =
        format!("its MFMA instructions have the wait states of {from}, and {device} needs others");
    differs.then(|| Reason::new(Verdict::Unproven, cause))
}

fn flat_offset(from: Target, device: Target) -> Option<Reason> {
    let effect = Erratum::FlatSegmentOffset.effect();
    let from = from.gpu;
    let device = device.gpu;
    match (from.has_offset_bugs(), device.has_offset_bugs()) {
        (false, true) => Some(Reason::new(Verdict::Blocked, format!("{device} {effect}"))),
        (true, false) => {
            Some(Reason::new(Verdict::Unproven, format!("{from} {effect}, but {device} adds it")))
        }
        _ => None,
    }
}

fn scratch_offset(from: Target, device: Target) -> Option<Reason> {
    let cause = format!("{} {}", device.gpu, Erratum::NegativeUnalignedScratchOffset.effect());
    let is_new = device.gpu.has_offset_bugs() && !from.gpu.has_offset_bugs();
    is_new.then(|| Reason::new(Verdict::Blocked, cause))
}

fn point_samples(from: Target, device: Target) -> Option<Reason> {
    let from = from.gpu;
    let device = device.gpu;
    let cause = format!(
        "on {device} a sample may return out of order (PointSampleAccel), which code for {from} does not wait for"
    );
    let is_new = device.accelerates_point_samples() && !from.accelerates_point_samples();
    is_new.then(|| Reason::new(Verdict::Unproven, cause))
}

/// A search for the differences that one route has, in one wave size.
pub(super) struct Differences {
    machine: Machine,
    searches: Vec<Search>,
}

struct Search {
    finder: Finder,
    is_met_by: fn(&Inst) -> bool,
    reason: Reason,
}

impl Differences {
    /// `machine` is the one that the code was built for.
    pub fn on(route: &Route, machine: Machine) -> Self {
        let mut searches = Vec::new();
        for difference in &DIFFERENCES {
            let mut devices = route.devices.iter();
            if let Some(reason) =
                devices.find_map(|&device| (difference.between)(route.from, device))
            {
                let finder = Finder::new(&OpcodeSet::named_any(difference.mnemonics), machine);
                searches.push(Search { finder, is_met_by: difference.is_met_by, reason });
            }
        }
        Self { machine, searches }
    }

    pub fn met_by(&self, kernel: Kernel<'_>) -> Vec<Reason> {
        let mut reasons = Vec::new();
        for search in &self.searches {
            let mut reason = None;
            for offset in search.finder.find(kernel.code()) {
                let word = Inst::decode(self.machine, &kernel.code()[offset..]);
                if (search.is_met_by)(&word) {
                    let first =
                        || search.reason.clone().first_at(kernel.address().plus(offset), &word);
                    reason.get_or_insert_with(first).count += 1;
                }
            }
            reasons.extend(reason);
        }
        reasons
    }
}
