//! Which objects of one bundle a GPU would run.

use std::collections::{BTreeMap, BTreeSet};

use super::route::{label, other_generation};
use super::verdict::Verdict;
use crate::program::{Object, Visit};
use crate::target::Target;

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

impl Source {
    /// The best verdict that it could get, whatever the code is.
    pub fn best_verdict(self) -> Verdict {
        if self == Self::None { Verdict::Unproven } else { Verdict::Runs }
    }

    fn target(self) -> Option<Target> {
        match self {
            Self::Asked(target) | Self::Tried(target) => Some(target),
            Self::None => None,
        }
    }
}

/// What becomes of one bundle. Objects are given by their index in it.
#[derive(Debug)]
pub(super) enum Choice {
    /// The runtime loads these as they are.
    Loaded(BTreeSet<usize>),
    /// These are to be retargeted.
    Retargeted(BTreeSet<usize>),
    /// The runtime compiles the bundle's SPIR-V.
    Compiled,
    /// It has nothing that could run there, for this cause.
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

/// What a bundle would run on `to`, with `source` for the code that it lacks.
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
    let chosen = match source.target() {
        Some(from) => variants(objects, from, to),
        None => BTreeSet::new(),
    };
    if chosen.is_empty() && bundle.has_portable_code() && (!is_asked || objects.is_empty()) {
        return Choice::Compiled;
    }
    // Bitcode, or another vendor's code, is nothing to judge.
    if objects.is_empty() {
        return Choice::Loaded(loaded);
    }
    let Some(from) = source.target() else {
        return Choice::Blocked(other_generation(target_names(objects), to));
    };
    if chosen.is_empty() {
        let names = target_names(objects);
        return Choice::Blocked(format!("a bundle has no code for {from}, only for {names}"));
    }
    if from.gpu.family() != to.gpu.family() {
        return Choice::Blocked(other_generation(from, to));
    }
    Choice::Retargeted(chosen)
}

fn target_names(objects: &[Object<'_>]) -> String {
    let targets = objects.iter().filter_map(Object::target);
    let names: Vec<_> = targets.map(|target| target.to_string()).collect();
    names.join(", ")
}

/// The objects for `from`. Of feature variants that would get one label, only the one that was built
/// for it is taken.
fn variants(objects: &[Object<'_>], from: Target, to: Target) -> BTreeSet<usize> {
    let mut candidates = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        if let Some(target) = object.target()
            && from.agrees_with(target)
        {
            candidates.push((index, target));
        }
    }
    // The variants whose features agree with the new target come first, and so get its label.
    candidates.sort_by_key(|&(_, target)| !Target { gpu: to.gpu, ..target }.agrees_with(to));
    let mut entry_by_label = BTreeMap::new();
    let mut chosen = BTreeSet::new();
    for (index, target) in candidates {
        // The members of an archive share an entry, and go together.
        let entry = objects[index].entry_index().unwrap_or(index);
        let owner = *entry_by_label.entry(label(target, to)).or_insert(entry);
        if owner == entry {
            chosen.insert(index);
        }
    }
    chosen
}
