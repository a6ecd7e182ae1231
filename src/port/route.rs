//! Where one object comes from and where it goes, and what follows from that for all its kernels.

use std::fmt::Display;

use super::verdict::{Reason, Verdict};
use crate::container::relabel;
use crate::error::Result;
use crate::program::Object;
use crate::target::{Feature, Target, Trait};

/// The label that an object for `from` gets. It claims no mode that its code was not built for.
pub(super) fn label(from: Target, to: Target) -> Target {
    let mut label = to;
    if to.xnack == Feature::Any && to.gpu.has(Trait::Xnack) {
        // Code for a GPU without xnack was not built to have its loads replayed.
        label.xnack = if from.gpu.has(Trait::Xnack) { from.xnack } else { Feature::Off };
    }
    if to.sramecc == Feature::Any && to.gpu.has(Trait::Sramecc) && from.gpu.has(Trait::Sramecc) {
        label.sramecc = from.sramecc;
    }
    label
}

/// The cause for code that is of another generation than `to`. `from` names its targets.
pub(super) fn other_generation(from: impl Display, to: Target) -> String {
    format!("code cannot move between generations, and {to} is not in that of {from}")
}

#[derive(Debug)]
pub(super) struct Route {
    /// The label that the object has.
    pub labelled: Target,
    /// What it was compiled for. That differs from its label if `e_flags` was edited.
    pub from: Target,
    /// The label that it will have.
    pub to: Target,
    /// The real GPUs that will run it: the one asked for, or each member of a generic target.
    pub devices: Vec<Target>,
    /// Whether it needs no change.
    pub is_present: bool,
    /// Its code object version. Only an HSA code object has one.
    pub version: Option<u8>,
}

impl Route {
    /// `is_loaded` says that the runtime would load the object on `asked` as it is.
    pub fn of(object: &Object<'_>, asked: Target, is_loaded: bool) -> Result<Self> {
        let labelled = object.known_target()?;
        let from = match object.compiled_for()? {
            Some(compiled) if compiled.gpu == labelled.gpu => compiled.narrowed_by(labelled),
            Some(compiled) => compiled,
            None => labelled,
        };
        let to = match object.offered_target() {
            Some(offered) if is_loaded => labelled.narrowed_by(offered),
            _ => label(labelled, asked),
        };
        let modes = asked.narrowed_by(to);
        let devices = asked.gpu.members().into_iter().map(|gpu| Target { gpu, ..modes }).collect();
        Ok(Self {
            labelled,
            from,
            to,
            devices,
            // One that was relabelled by hand still needs all else that retargeting does.
            is_present: is_loaded && from.gpu == labelled.gpu,
            version: object.code_object_version(),
        })
    }

    /// The reasons that hold for every kernel.
    pub fn reasons(&self) -> Vec<Reason> {
        let Self { from, to, .. } = *self;
        let mut reasons = Vec::new();
        if from.gpu.family() != to.gpu.family() {
            reasons.push(Reason::new(Verdict::Blocked, other_generation(from, to)));
        }
        for difference in from.gpu.unmodelled_on(to.gpu) {
            reasons.push(Reason::new(Verdict::Unproven, difference));
        }
        if self.devices.iter().any(|&device| replays_loads(device)) && !self.survives_replay() {
            let cause = "it was not built to have its loads replayed, as xnack+ does";
            reasons.push(Reason::new(Verdict::Unproven, cause.into()));
        }
        if !self.is_present
            && let Some(cause) = relabel::obstacle(self.version, to)
        {
            let verdict = if self.version.is_some() { Verdict::Blocked } else { Verdict::Unproven };
            reasons.push(Reason::new(verdict, cause));
        }
        reasons
    }

    fn survives_replay(&self) -> bool {
        let has_xnack = self.from.gpu.has(Trait::Xnack) || self.from.gpu.always_has_xnack();
        has_xnack && self.from.xnack != Feature::Off
    }

    /// What to say of an object whose `e_flags` was edited.
    pub fn mislabelling(&self) -> Option<String> {
        let Self { labelled, from, .. } = *self;
        if from.gpu == labelled.gpu {
            return None;
        }
        Some(format!(
            "it is labelled {labelled}, but its metadata says that it was compiled for {from}"
        ))
    }
}

fn replays_loads(device: Target) -> bool {
    device.xnack == Feature::On || device.gpu.always_has_xnack()
}
