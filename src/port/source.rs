//! Which objects of one bundle a GPU would run.

use std::collections::{BTreeMap, BTreeSet};

use super::route::{Keeping, label, other_generation};
use super::verdict::Verdict;
use crate::program::{Object, Visit};
use crate::target::{Feature, Target, Trait};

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
pub(super) fn choose(bundle: &Visit<'_>, source: Source, to: Target, keeping: Keeping) -> Choice {
    let objects = &bundle.objects;
    let is_asked = matches!(source, Source::Asked(_));
    let mut loaded = loaded_on(to, objects);
    if let Some(from) = source.target() {
        loaded.retain(|&index| has_wanted_name(&objects[index], from, to, source, keeping));
    }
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
    let holds_name =
        |index: usize| objects[index].kept_label().is_some_and(|kept| kept.gpu == to.gpu);
    if !keeping.label
        && (0..objects.len()).any(|index| holds_name(index) && !chosen.contains(&index))
    {
        return Choice::Blocked(format!(
            "a bundle has code for another GPU under the label {}",
            to.gpu
        ));
    }
    Choice::Retargeted(chosen)
}

/// Whether an object whose code is for `to` has the name that the caller wants. Under a kept label the
/// runtime looks for the source's name. A source that is the GPU itself asks for its own name back.
fn has_wanted_name(
    object: &Object<'_>,
    from: Target,
    to: Target,
    source: Source,
    keeping: Keeping,
) -> bool {
    match object.kept_label() {
        _ if keeping.label && from.gpu == to.gpu => true,
        Some(kept) if keeping.label => kept.gpu == from.gpu,
        Some(_) => !matches!(source, Source::Asked(_)) || from.gpu != to.gpu,
        None => !keeping.label,
    }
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
    candidates.sort_by_key(|&(_, target)| {
        let needs_absent_ecc = target.sramecc == Feature::On && !to.gpu.has(Trait::Sramecc);
        (!Target { gpu: to.gpu, ..target }.agrees_with(to), needs_absent_ecc)
    });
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
