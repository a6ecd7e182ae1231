//! Judging one object for another GPU, and the edits that would take it there.
//!
//! There are three stages: its functions are translated, it gets its label, and its hazards are mended.

use std::collections::BTreeMap;

use super::hazards::ObjectHazards;
use super::route::Route;
use super::translation::{self, Translation, by_code};
use super::verdict::{Assessment, KernelVerdict, Reason, Verdict};
use super::{kept_label, resources, stages};
use crate::container::relabel::{self, Naming, WorkGroupLimit};
use crate::container::{Change, Descriptor, Edits, StartChange};
use crate::error::Result;
use crate::isa::gcn::Machine;
use crate::program::{Kernel, Object};
use crate::rewrite::{ObjectRewriter, Refusal};

/// The verdict on an object, and the change that it needs unless it is blocked.
pub(super) fn assess(object: &Object<'_>, route: &Route) -> Result<(Assessment, Change)> {
    let Translation { kernels, starts, rewriter } = translation::translate(object, route)?;
    let mut judge = Judge {
        route,
        reasons: route.reasons(),
        kernels,
        starts,
        hazards: ObjectHazards::on(route),
        has_dropped_sections: false,
    };
    let mut change = Change::default();
    if route.is_present || route.version.is_none() || judge.is_blocked() {
        judge.leave(object)?;
    } else {
        let edits = judge.rewrite(object, rewriter)?;
        if !judge.is_blocked() {
            change = Change { id: new_id(object, route), ..edits.into() };
        }
    }
    Ok((judge.conclude(), change))
}

fn new_id(object: &Object<'_>, route: &Route) -> Option<Vec<u8>> {
    if route.kept_label.is_some() {
        return None;
    }
    Some(relabel::renamed(object.entry_id()?.as_bytes(), route.to, route.version))
}

fn blocks(reason: &Reason) -> bool {
    reason.verdict == Verdict::Blocked
}

/// Takes one object through the stages, and gathers what each finds.
struct Judge<'r> {
    route: &'r Route,
    /// Those that hold for every kernel.
    reasons: Vec<Reason>,
    kernels: Vec<KernelVerdict>,
    starts: Vec<StartChange>,
    hazards: ObjectHazards<'r>,
    has_dropped_sections: bool,
}

impl Judge<'_> {
    fn is_blocked(&self) -> bool {
        self.kernels.iter().flat_map(|kernel| &kernel.reasons).chain(&self.reasons).any(blocks)
    }

    /// Judges an object that stays as it is.
    fn leave(&mut self, object: &Object<'_>) -> Result<()> {
        self.judge_resources(object)?;
        self.find_hazards(object)
    }

    fn find_hazards(&mut self, object: &Object<'_>) -> Result<()> {
        // They can change no verdict if every kernel is blocked.
        if self.kernels.iter().all(|kernel| kernel.reasons.iter().any(blocks)) {
            return Ok(());
        }
        self.hazards.find(object)
    }

    /// The edits for all the stages. They are of no use if the object turns out to be blocked.
    fn rewrite(&mut self, object: &Object<'_>, rewriter: ObjectRewriter<'_>) -> Result<Edits> {
        let translated = match rewriter.finish() {
            Ok(translated) => translated,
            Err(Refusal::Object(error)) if !error.kind().is_refusal() => {
                return Err(object.locate(error));
            }
            Err(refusal) => {
                let cause = format!("its translation cannot be written: {refusal}");
                self.reasons.push(Reason::new(Verdict::Blocked, cause));
                self.leave(object)?;
                return Ok(Edits::default());
            }
        };
        self.has_dropped_sections = !translated.dropped_sections.is_empty();
        let edits = if translated.functions.is_empty() {
            self.relabel_and_mend(object, translated.edits)?
        } else {
            stages::then(object, translated.edits, |grown| {
                self.relabel_and_mend(grown, Edits::default())
            })?
        };
        if self.is_blocked() || !self.route.translates() {
            self.find_hazards(object)?;
        }
        Ok(edits)
    }

    /// `edits` move nothing in the object.
    fn relabel_and_mend(&mut self, object: &Object<'_>, mut edits: Edits) -> Result<Edits> {
        let limits = self.judge_resources(object)?;
        if self.is_blocked() {
            return Ok(Edits::default());
        }
        self.relabel(object, &limits, &mut edits)?;
        if !self.route.translates() {
            return Ok(edits);
        }
        stages::then(object, edits, |relabelled| self.hazards.mend(relabelled))
    }

    /// Gives the limits under which kernels fit that otherwise would not.
    fn judge_resources(&mut self, object: &Object<'_>) -> Result<Vec<WorkGroupLimit>> {
        let mut limits = Vec::new();
        let functions: Vec<Kernel<'_>> = object.functions()?.collect();
        for (aliases, judged) in by_code(&functions).into_iter().zip(&mut self.kernels) {
            let wave = aliases[0].wave_size()?;
            let Some(machine) = Machine::of(self.route.from.gpu, wave) else { continue };
            for &alias in aliases {
                judged.reasons.extend(resources::too_few_initial_sgprs(alias, self.route));
                if let Some(shortfall) = resources::shortfall(alias, self.route, machine.wave)? {
                    judged.reasons.push(shortfall.reason);
                    limits.extend(shortfall.limit);
                }
            }
        }
        Ok(limits)
    }

    fn relabel(
        &self,
        object: &Object<'_>,
        limits: &[WorkGroupLimit],
        edits: &mut Edits,
    ) -> Result<()> {
        let route = self.route;
        let buffer = object.buffer();
        let mut descriptors = BTreeMap::new();
        for (kernel, &start) in object.functions()?.zip(&self.starts) {
            descriptors.extend(kernel.function.descriptor.map(|descriptor| (descriptor, start)));
        }
        for (descriptor, start) in descriptors {
            let changed = Descriptor::at(buffer, descriptor).changed(start, route.to.gpu);
            changed.retargeted(route.from, route.to).write_settings(buffer, edits);
            if route.version == Some(2) {
                relabel::relabel_kernel_header(descriptor, route.to, edits);
            }
        }
        let naming = if route.kept_label.is_some() { Naming::InNote } else { Naming::Everywhere };
        let range = object.span.range.clone();
        relabel::relabel(buffer, range, route.to, naming, limits, &object.limits(), edits)
            .map_err(|error| object.locate(error))
    }

    fn conclude(mut self) -> Assessment {
        let route = self.route;
        self.hazards.judge(&mut self.kernels);
        let mut assessment = Assessment::of(self.reasons, self.kernels);
        assessment.sources = vec![route.from];
        assessment.is_present = route.is_present;
        assessment.has_fixed_label = !route.is_present && route.version.is_none();
        assessment.can_keep_label = route.obstacle_to_label().is_none();
        assessment.caveats.extend(route.memory_model_caveat());
        if self.has_dropped_sections || self.hazards.has_dropped_sections() {
            assessment
                .caveats
                .push("its debug information is dropped, since its code moves".into());
        }
        if let Some(label) = route.kept_label
            && assessment.can_keep_label
        {
            assessment.override_version = kept_label::override_version(label.gpu);
            assessment.caveats.extend(kept_label::caveats(label.gpu, route.to.gpu));
        }
        if route.is_present && route.from.gpu.is_generic() && self.hazards.has_any() {
            assessment.needs_mending = Some(route.from);
        }
        if let Some(mislabelling) = route.mislabelling() {
            match assessment.verdict {
                Verdict::Runs => assessment.caveats.push(mislabelling),
                _ => assessment.reasons.push(Reason::new(Verdict::Unproven, mislabelling)),
            }
        }
        assessment
    }
}
