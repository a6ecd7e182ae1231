//! Judging one bundle for another GPU: its objects, and the modes that they need.

use std::collections::BTreeSet;

use super::object::assess;
use super::route::{Keeping, Route};
use super::source::{self, Choice, Source};
use super::verdict::{Assessment, Reason, Verdict};
use crate::container::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::program::Visit;
use crate::target::{Feature, Target};

/// Before this code object version, code that runs with either setting is marked xnack+ too.
const FIRST_VERSION_WITH_EXACT_FEATURES: u8 = 4;

/// The verdict on a bundle, and a change for each of its objects or for none.
pub(super) fn assess_bundle(
    bundle: &Visit<'_>,
    source: Source,
    to: Target,
    keeping: Keeping,
) -> Result<(Assessment, Vec<Change>)> {
    match source::choose(bundle, source, to, keeping) {
        Choice::Loaded(chosen) => assess_objects(bundle, chosen, to, Use::AsTheyAre, keeping),
        Choice::Retargeted(chosen) => {
            let (mut assessment, changes) =
                assess_objects(bundle, chosen, to, Use::Retargeted, keeping)?;
            if bundle.has_portable_code() {
                assessment.caveats.push(format!("without retargeting, {}", compiles_for(to)));
            }
            Ok((assessment, changes))
        }
        Choice::Compiled => {
            let cause = format!("{}, so there is no machine code to judge", compiles_for(to));
            let mut assessment = Assessment::of_nothing();
            assessment.add_reason(Reason::new(Verdict::Unproven, cause));
            Ok((assessment, Vec::new()))
        }
        Choice::Blocked(cause) => {
            let reason = Reason::new(Verdict::Blocked, cause);
            Ok((Assessment::of(vec![reason], Vec::new()), Vec::new()))
        }
    }
}

/// Makes each of `changes` add its object for `to` to the bundle, and keep the old one.
pub(super) fn add_beside_sources(
    bundle: &Visit<'_>,
    changes: &mut [Change],
    to: Target,
) -> Result<()> {
    for (object, change) in bundle.objects.iter().zip(changes) {
        // One that was relabelled by hand is offered to that GPU already, and two cannot be.
        let offered = object.kept_label().or(object.offered_target());
        let is_offered = offered.is_some_and(|offered| offered.agrees_with(to));
        if change.is_none() || is_offered {
            continue;
        }
        if !object.is_in_own_table() {
            let message = "a code object is for one GPU, and this one is in no bundle that could hold a second; to keep the source, retarget a copy of the file";
            return Err(Error::new(ErrorKind::Refused, message));
        }
        change.is_added = true;
    }
    Ok(())
}

fn compiles_for(to: Target) -> String {
    format!("the runtime compiles the file's SPIR-V for {to}")
}

/// How the GPU gets to run the chosen objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    AsTheyAre,
    Retargeted,
}

fn assess_objects(
    bundle: &Visit<'_>,
    chosen: BTreeSet<usize>,
    to: Target,
    how: Use,
    keeping: Keeping,
) -> Result<(Assessment, Vec<Change>)> {
    let is_loaded = how == Use::AsTheyAre;
    let mut whole = Assessment::of_nothing();
    let mut changes = vec![Change::default(); bundle.objects.len()];
    let mut routes = Vec::new();
    for index in chosen {
        let object = &bundle.objects[index];
        let route = Route::of(object, to, is_loaded, keeping)?;
        let (mut assessment, change) = assess(object, &route)?;
        for kernel in &mut assessment.kernels {
            kernel.object = index;
        }
        whole.add(assessment);
        changes[index] = change;
        routes.push(route);
    }
    note_needed_modes(&routes, to, &mut whole);
    Ok((whole, changes))
}

/// Says so if the code is for only one setting of a feature that `asked` leaves open.
fn note_needed_modes(routes: &[Route], asked: Target, assessment: &mut Assessment) {
    if let Some(mode) = needed_mode(routes, asked, Target::xnack) {
        let sentence = loads_only_with("xnack", mode);
        let is_exact =
            routes.iter().all(|route| route.version >= Some(FIRST_VERSION_WITH_EXACT_FEATURES));
        if mode == Feature::On && is_exact {
            let cause = format!(
                "{sentence}, which is not the default; if the GPU is set so, ask for {}",
                Target { xnack: Feature::On, ..asked }
            );
            assessment.add_reason(Reason::new(Verdict::Unproven, cause));
        } else {
            assessment.caveats.push(sentence);
        }
    }
    if let Some(mode) = needed_mode(routes, asked, Target::sramecc) {
        assessment.caveats.push(loads_only_with("sramecc", mode));
    }
}

/// The mode that the label of every route needs, of a feature that `asked` leaves open.
fn needed_mode(routes: &[Route], asked: Target, feature: fn(Target) -> Feature) -> Option<Feature> {
    let mode = feature(routes.first()?.to);
    if feature(asked) != Feature::Any || mode == Feature::Any {
        return None;
    }
    if routes.iter().all(|route| feature(route.to) == mode) { Some(mode) } else { None }
}

fn loads_only_with(feature: &str, mode: Feature) -> String {
    let setting = if mode == Feature::On { "on" } else { "off" };
    format!("it loads only with {feature} {setting}")
}
