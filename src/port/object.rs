//! Judging one object for another GPU, and the edits that would take it there.

use std::collections::{BTreeMap, BTreeSet};

use super::behaviour::Differences;
use super::resources;
use super::route::Route;
use super::verdict::{Assessment, KernelVerdict, Reason, Verdict};
use crate::container::relabel::{self, WorkGroupLimit};
use crate::container::{Change, Descriptor, Edits};
use crate::error::Result;
use crate::isa::gcn::{Machine, Obstacle, Porter};
use crate::program::{Kernel, Object};
use crate::target::Gpu;

/// The verdict on an object, and the change that it needs unless it is blocked.
pub(super) fn assess(object: &Object<'_>, route: &Route) -> Result<(Assessment, Change)> {
    let mut judge =
        Judge { route, by_wave: [None, None], edits: Edits::default(), limits: Vec::new() };
    let functions: Vec<Kernel<'_>> = object.functions()?.collect();
    let mut kernels = Vec::new();
    for aliases in functions.chunk_by(|one, other| one.function.code == other.function.code) {
        kernels.push(judge.function(aliases)?);
    }

    let mut assessment = Assessment::of(route.reasons(), kernels);
    assessment.sources = vec![route.from];
    assessment.is_present = route.is_present;
    if let Some(mislabelling) = route.mislabelling() {
        match assessment.verdict {
            Verdict::Runs => assessment.caveats.push(mislabelling),
            _ => assessment.reasons.push(Reason::new(Verdict::Unproven, mislabelling)),
        }
    }
    if route.is_present || assessment.verdict == Verdict::Blocked || route.version.is_none() {
        return Ok((assessment, Change::default()));
    }
    Ok((assessment, relabelled(object, route, judge.edits, &judge.limits)?))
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
struct Judge<'r> {
    route: &'r Route,
    by_wave: [Option<(Porter, Differences)>; 2],
    edits: Edits,
    limits: Vec<WorkGroupLimit>,
}

impl Judge<'_> {
    /// `aliases` share their code, but have a descriptor each.
    fn function(&mut self, aliases: &[Kernel<'_>]) -> Result<KernelVerdict> {
        let kernel = aliases[0];
        let from = self.route.from.gpu;
        let to = self.route.to.gpu;
        let mut judged = KernelVerdict::named(kernel.name());
        let wave = kernel.wave_size()?;
        let Some((old, new)) = Machine::of(from, wave).zip(Machine::of(to, wave)) else {
            return Ok(judged);
        };
        let (porter, differences) = self.by_wave[old.wave as usize]
            .get_or_insert_with(|| (Porter::new(old, new), Differences::on(self.route, old)));

        let mut obstacles: BTreeMap<Obstacle, Reason> = BTreeMap::new();
        porter.port(kernel.code(), |offset, old, outcome| match outcome {
            Ok(new) => {
                let bytes: Vec<u8> =
                    new.words().iter().flat_map(|word| word.to_le_bytes()).collect();
                self.edits.overwrite(kernel.function.code.start + offset, &bytes);
                judged.reencoded += 1;
            }
            Err(obstacle) => {
                let first =
                    || reason_for(obstacle, from, to).first_at(kernel.address().plus(offset), old);
                obstacles.entry(obstacle).or_insert_with(first).count += 1;
            }
        });
        judged.reasons.extend(obstacles.into_values());
        judged.reasons.extend(differences.met_by(kernel));

        for &alias in aliases {
            if let Some(shortfall) = resources::shortfall(alias, from, to, old.wave)? {
                judged.reasons.push(shortfall.reason);
                self.limits.extend(shortfall.limit);
            }
        }
        Ok(judged)
    }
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
