//! Which objects of one bundle a GPU would run, and in which of its modes.

use std::collections::{BTreeMap, BTreeSet};

use super::route::label;
use crate::program::{Object, Visit};
use crate::target::{Feature, Target};

/// Where the code for a GPU is to come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// The caller named it, so it may replace a generic object that the runtime would load.
    Asked(Target),
    /// It is tried in each bundle that has nothing for the GPU.
    Tried(Target),
    /// Nothing is retargeted.
    None,
}

/// What becomes of one bundle. Objects are given by their index in it.
#[derive(Debug)]
pub(super) enum Choice {
    /// The runtime loads these as they are.
    Loaded(BTreeSet<usize>),
    Retargeted(BTreeSet<usize>),
    /// The runtime compiles the bundle's SPIR-V.
    Compiled,
    Blocked(String),
}

/// The objects that the runtime would load on `to`, in any of its modes.
pub(super) fn loaded_on(to: Target, objects: &[Object<'_>]) -> BTreeSet<usize> {
    let offered: Vec<_> = objects.iter().map(Object::offered_target).collect();
    let mut loaded = BTreeSet::new();
    for mode in to.modes() {
        // HIP chooses by the bundle's ids, and then the loader checks the object's own label.
        for index in mode.choose_from(&offered) {
            if !mode.choose_from(&[objects[index].target()]).is_empty() {
                loaded.insert(index);
            }
        }
    }
    loaded
}

pub(super) fn choose(bundle: &Visit<'_>, source: Source, to: Target) -> Choice {
    let objects = &bundle.objects;
    let is_asked = matches!(source, Source::Asked(_));
    let loaded = loaded_on(to, objects);
    // A bundle has room for one object of each target.
    let has_own =
        loaded.iter().any(|&index| objects[index].target().map(Target::gpu) == Some(to.gpu));
    if has_own || (!loaded.is_empty() && !is_asked) {
        return Choice::Loaded(loaded);
    }
    let from = match source {
        Source::Asked(from) | Source::Tried(from) => Some(from),
        Source::None => None,
    };
    let chosen = from.map(|from| variants(objects, from, to)).unwrap_or_default();
    if chosen.is_empty() && bundle.has_portable_code() && (!is_asked || objects.is_empty()) {
        return Choice::Compiled;
    }
    // Bitcode, or another vendor's code, is nothing to judge.
    if objects.is_empty() {
        return Choice::Loaded(loaded);
    }
    let names: Vec<_> =
        objects.iter().filter_map(Object::target).map(|target| target.to_string()).collect();
    let names = names.join(", ");
    match from {
        Some(from) if chosen.is_empty() => {
            Choice::Blocked(format!("a bundle has no code for {from}, only for {names}"))
        }
        Some(from) if from.gpu.family() == to.gpu.family() => Choice::Retargeted(chosen),
        _ => {
            let from = from.map_or(names, |from| from.to_string());
            Choice::Blocked(format!(
                "code cannot move between generations, and {to} is not in that of {from}"
            ))
        }
    }
}

/// The objects for `from`. Of feature variants that would get one label, only the one that was built
/// for it is taken.
fn variants(objects: &[Object<'_>], from: Target, to: Target) -> BTreeSet<usize> {
    let mut candidates = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        if let Some(target) = object.target().filter(|&target| from.agrees_with(target)) {
            candidates.push((index, target));
        }
    }
    candidates.sort_by_key(|&(_, target)| !Target { gpu: to.gpu, ..target }.agrees_with(to));
    let mut owners = BTreeMap::new();
    let mut chosen = BTreeSet::new();
    for (index, target) in candidates {
        // The members of an archive share an entry, and go together.
        let entry = objects[index].entry_index().unwrap_or(index);
        if *owners.entry(label(target, to)).or_insert(entry) == entry {
            chosen.insert(index);
        }
    }
    chosen
}

/// The mode that every one of `labels` needs, of a feature that `asked` leaves open.
pub(super) fn needed_mode(
    asked: Target,
    labels: &[Target],
    feature: fn(Target) -> Feature,
) -> Option<Feature> {
    let mode = feature(*labels.first()?);
    let is_needed = mode != Feature::Any && labels.iter().all(|&label| feature(label) == mode);
    (is_needed && feature(asked) == Feature::Any).then_some(mode)
}
