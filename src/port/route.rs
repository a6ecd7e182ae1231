//! Where one object comes from and where it goes, and what follows from that for all its kernels.

use std::fmt::Display;

use super::behaviour::expected_other_half;
use super::kept_label;
use super::verdict::{Reason, Verdict};
use crate::container::relabel;
use crate::error::Result;
use crate::lower::Needs;
use crate::program::Object;
use crate::rewrite::Growth;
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

/// What the caller wants to stay as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Keeping {
    pub size: bool,
    pub label: bool,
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
    /// The name that the runtime will take it for, if that is not the real GPU's.
    pub kept_label: Option<Target>,
    /// Whether it could record its real GPU under such a name.
    takes_note: bool,
    /// Whether instructions can be lowered, and hazards mended.
    pub growth: Growth,
    /// What is lowered, besides missing instructions.
    pub needs: Needs,
}

impl Route {
    /// `is_loaded` says that the runtime would load the object on `asked` as it is.
    pub fn of(
        object: &Object<'_>,
        asked: Target,
        is_loaded: bool,
        keeping: Keeping,
    ) -> Result<Self> {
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
        let devices: Vec<Target> =
            asked.gpu.members().into_iter().map(|gpu| Target { gpu, ..modes }).collect();
        // One that was relabelled by hand still needs all else that retargeting does.
        let is_present = is_loaded && from.gpu == labelled.gpu;
        let growth = Growth::of(object, keeping.size);
        let mut needs = Needs::default();
        if growth == Growth::Allowed && !is_present {
            needs = Needs::between(from.gpu, &devices, expected_other_half(from, &devices));
        }
        let kept_label = match object.kept_label() {
            _ if !is_present && !keeping.label => None,
            None if !is_present && labelled.gpu != to.gpu => Some(labelled),
            earlier => earlier,
        };
        let version = object.code_object_version();
        let takes_note = kept_label::takes_note(object);
        Ok(Self {
            labelled,
            from,
            to,
            devices,
            is_present,
            version,
            kept_label,
            takes_note,
            growth,
            needs,
        })
    }

    /// Whether instructions may be lowered.
    pub fn translates(&self) -> bool {
        self.growth == Growth::Allowed && !self.is_present
    }

    /// Why it could not go to the new GPU under the name that it has.
    pub fn obstacle_to_label(&self) -> Option<String> {
        kept_label::obstacle(
            self.kept_label.unwrap_or(self.labelled),
            &self.devices,
            self.takes_note,
        )
    }

    /// The reasons that hold for every kernel.
    pub fn reasons(&self) -> Vec<Reason> {
        let Self { from, to, .. } = *self;
        let mut reasons = Vec::new();
        if from.gpu.family() != to.gpu.family() {
            reasons.push(Reason::new(Verdict::Blocked, other_generation(from, to)));
        }
        if self.is_present {
            return reasons;
        }
        if self.kept_label.is_some() {
            reasons
                .extend(self.obstacle_to_label().map(|cause| Reason::new(Verdict::Blocked, cause)));
        } else if let Some(cause) = relabel::obstacle(self.version, to) {
            let verdict = if self.version.is_some() { Verdict::Blocked } else { Verdict::Unproven };
            reasons.push(Reason::new(verdict, cause));
        }
        reasons
    }

    /// What to know of code that goes to another memory model, though nothing in it shows a need for one.
    pub fn memory_model_caveat(&self) -> Option<String> {
        let from = self.from.gpu;
        let other = self.devices.iter().find(|device| !device.gpu.has_memory_model_of(from))?;
        Some(format!(
            "{from} and {} keep their caches coherent in different ways, and a plain store that signals to a running kernel or to the host looks like any other",
            other.gpu
        ))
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
