//! The hazards and errata that hold for some code.

use super::hazard::Hazard;
use super::matrix::Cdna;
use super::sides::Sides;
use super::table::HAZARDS;
use crate::isa::gcn::{Erratum, Machine};
use crate::target::{Family, Feature, Gpu, GpuSet, Target, Trait, WaveSize};

/// Whether the hazards of a GPU are known: those from gfx8 to gfx1201 are.
pub(crate) fn is_checked(gpu: Gpu) -> bool {
    gpu.family() >= Some(Family::Gfx8) && !gpu.has(Trait::Vgprs1024)
}

/// What some code must allow for, in one wave size, in order to be right on each of some targets.
#[derive(Clone, Debug)]
pub(super) struct Processor {
    /// What remedies are encoded for.
    pub machine: Machine,
    /// A set of these is a `u32`, with a bit for each by its place here.
    pub hazards: Vec<&'static Hazard>,
    pub firsts: Sides,
    pub seconds: Sides,
    pub errata: Vec<Erratum>,
    pub cdna: Cdna,
    /// Whether xnack may be on.
    pub replays_loads: bool,
    pub accelerates_point_samples: bool,
    /// gfx12's hazard with scalar registers that a VALU has read.
    pub tracks_scalar_reads: bool,
}

impl Processor {
    /// The code is labelled as the first of `targets`. `None` if its hazards are not known.
    pub fn of(targets: &[Target], wave: WaveSize) -> Option<Self> {
        let machine = Machine::of(targets.first()?.gpu, Some(wave))?;
        if !is_checked(machine.gpu) {
            return None;
        }
        let has = |set: GpuSet| targets.iter().any(|target| set.contains(target.gpu));
        let mut hazards = Vec::new();
        for hazard in HAZARDS {
            if has(hazard.gpus) && (machine.wave == WaveSize::Wave64 || !hazard.is_only_in_wave64) {
                hazards.push(hazard);
            }
        }
        debug_assert!(hazards.len() <= u32::BITS as usize);
        let mut errata = Erratum::ALL.to_vec();
        errata.retain(|&erratum| targets.iter().any(|&target| has_erratum(target, erratum)));
        Some(Self {
            machine,
            firsts: Sides::of(hazards.iter().map(|hazard| hazard.first)),
            seconds: Sides::of(hazards.iter().map(|hazard| hazard.second)),
            hazards,
            errata,
            cdna: targets.iter().map(|target| Cdna::of(target.gpu)).max()?,
            replays_loads: targets.iter().any(|&target| may_replay_loads(target)),
            accelerates_point_samples: has(GpuSet::PointSampleAccel),
            tracks_scalar_reads: has(GpuSet::Gfx12_0),
        })
    }

    /// Whether it has a hazard that `other` lacks, or needs longer for one.
    pub fn exceeds(&self, other: &Self) -> bool {
        let is_shared =
            |own: &&Hazard| other.hazards.iter().any(|theirs| std::ptr::eq(*own, *theirs));
        !self.hazards.iter().all(is_shared)
            || !self.errata.iter().all(|erratum| other.errata.contains(erratum))
            || self.cdna != other.cdna
            || (self.replays_loads && !other.replays_loads)
    }
}

fn has_erratum(target: Target, erratum: Erratum) -> bool {
    erratum.is_on(target.gpu) && (erratum != Erratum::D16WithEcc || target.sramecc != Feature::Off)
}

fn may_replay_loads(target: Target) -> bool {
    target.gpu.has(Trait::Xnack) && target.xnack != Feature::Off
}
