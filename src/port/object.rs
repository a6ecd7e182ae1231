//! Judging one object for another GPU, and the edits that would take it there.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::slice;

use super::differences::Differences;
use super::hazards::ObjectHazards;
use super::resources;
use super::route::Route;
use super::verdict::{Assessment, KernelVerdict, Reason, Verdict};
use crate::analysis::LazyLiveness;
use crate::container::relabel::{self, WorkGroupLimit};
use crate::container::{Change, Descriptor, Edits};
use crate::error::Result;
use crate::graph::{Body, Function};
use crate::isa::gcn::{Inst, Machine, Obstacle, Porter};
use crate::program::{Kernel, Object};
use crate::rewrite::{Claim, Growth, Hazards, ObjectRewriter, Replacement};
use crate::target::Gpu;

/// The verdict on an object, and the change that it needs unless it is blocked.
pub(super) fn assess(
    object: &Object<'_>,
    route: &Route,
    keeps_size: bool,
) -> Result<(Assessment, Change)> {
    let mut judge = Judge {
        route,
        rewriter: ObjectRewriter::new(object, Growth::KeepSize)?,
        by_wave: [None, None],
        limits: Vec::new(),
    };
    let functions: Vec<Kernel<'_>> = object.functions()?.collect();
    let mut kernels = Vec::new();
    for aliases in functions.chunk_by(|one, other| one.function.code == other.function.code) {
        kernels.push(judge.function(aliases)?);
    }

    let reasons = route.reasons();
    let own_reasons = kernels.iter().flat_map(|kernel| &kernel.reasons);
    let is_blocked = own_reasons.chain(&reasons).any(blocks);
    let mut hazards = ObjectHazards::on(route, Growth::of(object, keeps_size));
    // They can change no verdict if every kernel is blocked.
    if !kernels.iter().all(|kernel| kernel.reasons.iter().any(blocks)) {
        hazards.find(object)?;
    }
    let mut change = Change::default();
    let mut caveats = Vec::from_iter(route.memory_model_caveat());
    if !route.is_present && !is_blocked && route.version.is_some() {
        let rewritten = judge.rewriter.finish().map_err(|refusal| object.locate(refusal.into()))?;
        change = relabelled(object, route, rewritten.edits, &judge.limits)?;
        if !hazards.mend(object, &mut change.edits)?.is_empty() {
            caveats.push("its debug information is dropped, since the remedies move code".into());
        }
    }
    hazards.judge(&mut kernels);

    let mut assessment = Assessment::of(reasons, kernels);
    assessment.sources = vec![route.from];
    assessment.is_present = route.is_present;
    assessment.caveats = caveats;
    if route.is_present && route.from.gpu.is_generic() && hazards.has_any() {
        assessment.needs_mending = Some(route.from);
    }
    if let Some(mislabelling) = route.mislabelling() {
        match assessment.verdict {
            Verdict::Runs => assessment.caveats.push(mislabelling),
            _ => assessment.reasons.push(Reason::new(Verdict::Unproven, mislabelling)),
        }
    }
    Ok((assessment, change))
}

fn blocks(reason: &Reason) -> bool {
    reason.verdict == Verdict::Blocked
}

fn relabelled(
    object: &Object<'_>,
    route: &Route,
    mut edits: Edits,
    limits: &[WorkGroupLimit],
) -> Result<Change> {
    let descriptors: BTreeSet<usize> =
        object.kernels()?.filter_map(|kernel| kernel.function.descriptor).collect();
    for descriptor in descriptors {
        Descriptor::at(object.buffer(), descriptor).retarget(route.from, route.to, &mut edits);
        if route.version == Some(2) {
            relabel::relabel_kernel_header(descriptor, route.to, &mut edits);
        }
    }
    let range = object.span.range.clone();
    relabel::relabel(object.buffer(), range, route.to, limits, &object.limits(), &mut edits)
        .map_err(|error| object.locate(error))?;
    let id = object.entry_id().map(|id| relabel::renamed(id.as_bytes(), route.to, route.version));
    Ok(Change { id, ..edits.into() })
}

/// Goes through the functions of one object, and gathers what must change in them.
struct Judge<'a> {
    route: &'a Route,
    rewriter: ObjectRewriter<'a>,
    by_wave: [Option<Translation>; 2],
    limits: Vec<WorkGroupLimit>,
}

/// What is known of the route for code in one wave size.
struct Translation {
    porter: Porter,
    differences: Differences,
}

/// An instruction that has another encoding on the new GPU.
struct Reencoded {
    offset: usize,
    new: Inst,
}

impl<'a> Judge<'a> {
    /// `aliases` share their code, but have a descriptor each.
    fn function(&mut self, aliases: &[Kernel<'a>]) -> Result<KernelVerdict> {
        let kernel = aliases[0];
        let from = self.route.from.gpu;
        let to = self.route.to.gpu;
        let mut judged = KernelVerdict::named(kernel.name());
        let wave = kernel.wave_size()?;
        let Some(old_machine) = Machine::of(from, wave) else { return Ok(judged) };
        let Some(new_machine) = Machine::of(to, wave) else { return Ok(judged) };
        let translation =
            self.by_wave[old_machine.wave as usize].get_or_insert_with(|| Translation {
                porter: Porter::new(old_machine, new_machine),
                differences: Differences::on(self.route, old_machine),
            });

        let mut reencoded = Vec::new();
        let mut obstacles: BTreeMap<Obstacle, Reason> = BTreeMap::new();
        translation.porter.port(kernel.code(), |offset, old, outcome| match outcome {
            Ok(new) => reencoded.push(Reencoded { offset, new }),
            Err(obstacle) => {
                let reason = obstacles.entry(obstacle).or_insert_with(|| {
                    reason_for(obstacle, from, to).first_at(kernel.address().plus(offset), old)
                });
                reason.count += 1;
            }
        });
        judged.reencoded = reencoded.len();
        let is_translated = obstacles.is_empty();
        judged.reasons.extend(obstacles.into_values());
        judged.reasons.extend(translation.differences.met_by(kernel));
        if is_translated && !reencoded.is_empty() {
            let function = Function::of(kernel, Function::decode(kernel, old_machine)?);
            judged.reasons.extend(self.rewrite(kernel, &function, &reencoded)?);
        }

        for &alias in aliases {
            judged.reasons.extend(resources::too_few_initial_sgprs(alias, self.route));
            if let Some(shortfall) = resources::shortfall(alias, from, to, old_machine.wave)? {
                judged.reasons.push(shortfall.reason);
                self.limits.extend(shortfall.limit);
            }
        }
        Ok(judged)
    }

    /// Puts the new encodings through the checks that a patch has, and gives a reason for each that
    /// refuses some.
    fn rewrite(
        &mut self,
        kernel: Kernel<'a>,
        function: &Function,
        reencoded: &[Reencoded],
    ) -> Result<Vec<Reason>> {
        let body = &function.body;
        let sites = sites_of(body, reencoded);
        let liveness = LazyLiveness::of(function);
        let claims = sites.iter().map(|site| Claim { range: site.clone(), replacement: None });
        let mut rewriter =
            self.rewriter.function(kernel, &liveness, claims.collect(), self.route.to);
        let mut reasons: BTreeMap<String, Reason> = BTreeMap::new();
        for (site, Reencoded { new, .. }) in sites.into_iter().zip(reencoded) {
            let index = site.start;
            let replacement = Replacement { insts: slice::from_ref(new), ..Replacement::default() };
            if let Err(refusal) = rewriter.replace(site, replacement) {
                let cause = format!("an instruction needs another encoding, but {refusal}");
                let reason = reasons.entry(cause.clone()).or_insert_with(|| {
                    Reason::new(Verdict::Blocked, cause)
                        .first_at(body.address_of(index), &body.insts[index])
                });
                reason.count += 1;
            }
        }
        let new =
            rewriter.finish(Hazards::Allow).map_err(|refusal| kernel.locate(refusal.into()))?;
        self.rewriter.add(kernel, new);
        Ok(reasons.into_values().collect())
    }
}

/// The site of each instruction. The porter walks the code as `body` was decoded, so each has one.
fn sites_of(body: &Body, reencoded: &[Reencoded]) -> Vec<Range<usize>> {
    let mut sites = Vec::with_capacity(reencoded.len());
    let mut index = 0;
    for instruction in reencoded {
        while body.offset_of(index) < instruction.offset {
            index += 1;
        }
        sites.push(index..index + 1);
    }
    sites
}

fn reason_for(obstacle: Obstacle, from: Gpu, to: Gpu) -> Reason {
    let cause = match obstacle {
        Obstacle::Unknown => format!("a word is no instruction of {from}"),
        Obstacle::OtherFloats(name) => {
            format!("{from} and {to} have different formats of 8-bit floats, which {name} uses")
        }
        Obstacle::Lacks(name) => format!("{to} has no {name}"),
        Obstacle::ReadsDifferently(name) => {
            format!("{to} has no {name} with these operands and modifiers")
        }
    };
    // In code for this very GPU it may be data that is never run.
    let may_be_data = obstacle == Obstacle::Unknown && from == to;
    Reason::new(if may_be_data { Verdict::Unproven } else { Verdict::Blocked }, cause)
}
