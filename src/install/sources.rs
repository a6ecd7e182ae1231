//! Which files of a set a GPU would load, and which it could get its code from.

use std::collections::{BTreeMap, BTreeSet};

use super::library::{CodeFor, Member, Set, SetKind};
use super::tensile;
use crate::container::{Format, relabel};
use crate::error::Result;
use crate::port::Port;
use crate::program::{Object, Program};
use crate::target::{Feature, Gpu, Target, Trait};

/// What the objects of a file are for. A kpack archive says so in its index, so only its start is inflated.
pub(super) fn code_of(program: &Program<'_>) -> Result<CodeFor> {
    let labels_of = |object: &Object<'_>| (object.target(), object.kept_label());
    let is_kpack = program.format() == Format::Kpack;
    let labels = if is_kpack {
        program.objects_of(0)?.iter().map(labels_of).collect()
    } else {
        program.map_objects(|object| Ok(labels_of(object)))?
    };
    let mut targets: BTreeSet<Target> = labels.iter().filter_map(|&(target, _)| target).collect();
    let kept_label = labels.iter().find_map(|&(_, label)| label).map(Target::gpu);
    for id in program.listed_ids() {
        targets.extend(relabel::target_in(id).filter(|target| Some(target.gpu()) != kept_label));
    }
    Ok(CodeFor { targets: Vec::from_iter(targets), kept_label })
}

/// Those of `offered` that a runtime would load on `gpu`, in any of its modes.
pub(super) fn loaded_on(gpu: Target, offered: &BTreeSet<Target>) -> BTreeSet<Target> {
    let offered: Vec<_> = offered.iter().copied().map(Some).collect();
    let indexes = gpu.modes().flat_map(|mode| mode.choose_from(&offered));
    indexes.filter_map(|index| offered[index]).collect()
}

/// The GPUs of some targets, in words.
pub(super) fn describe(targets: &BTreeSet<Target>) -> String {
    let gpus: BTreeSet<Gpu> = targets.iter().map(|target| target.gpu()).collect();
    let names: Vec<_> = gpus.iter().map(Gpu::to_string).collect();
    if names.is_empty() { "no GPU that is known".into() } else { names.join(", ") }
}

/// The files of a set that are named for one GPU.
#[derive(Debug, Default)]
struct Variant<'s> {
    members: Vec<&'s Member>,
    targets: BTreeSet<Target>,
    kept_label: Option<Gpu>,
}

impl Variant<'_> {
    /// Whether each of its files has code for `gpu`.
    fn is_wholly_for(&self, gpu: Gpu) -> bool {
        let has_code = |member: &&Member| member.code.targets.iter().any(|one| one.gpu() == gpu);
        self.members.iter().all(has_code)
    }

    fn is_tuned(&self) -> bool {
        self.members.iter().any(|member| tensile::is_tuned(&member.name))
    }

    fn is_source(&self, from: Target) -> bool {
        self.kept_label == Some(from.gpu())
            || self.targets.iter().any(|&target| target.agrees_with(from))
    }

    /// How near its nearest code is to `to`, or `None` if it has none of that generation.
    fn distance_to(&self, to: Gpu) -> Option<(usize, usize)> {
        let gpus = self.targets.iter().map(|target| target.gpu());
        let relatives = gpus.filter(|gpu| gpu.family() == to.family());
        relatives.map(|gpu| (gpu.surprises_on(to), gpu.distance_to(to))).min()
    }
}

/// Keeps only the variants that are preferred, if any is.
fn prefer(variants: &mut Vec<&Variant<'_>>, is_preferred: impl Fn(&Variant<'_>) -> bool) {
    if variants.iter().any(|variant| is_preferred(variant)) {
        variants.retain(|variant| is_preferred(variant));
    }
}

/// The files of one source.
#[derive(Debug)]
pub(super) struct Candidate<'s> {
    pub members: Vec<&'s Member>,
    /// Whether it lacks what other sources have: Tensile's tuned kernels, or the code of some host.
    pub is_second_choice: bool,
}

impl Set {
    /// What its files for single GPUs have code for.
    pub fn offered(&self) -> BTreeSet<Target> {
        self.named().flat_map(|member| &member.code.targets).copied().collect()
    }

    fn variants(&self) -> Vec<Variant<'_>> {
        let mut by_name: BTreeMap<&str, Variant<'_>> = BTreeMap::new();
        for member in self.named() {
            let variant = by_name.entry(member.gpu_name()).or_default();
            variant.members.push(member);
            variant.targets.extend(&member.code.targets);
            variant.kept_label = variant.kept_label.or(member.code.kept_label);
        }
        by_name.into_values().collect()
    }

    /// The groups of files that `port` could start from, best first. It chooses as it does in a bundle: the
    /// GPU's own code, or else the source that was asked for, or else the nearest of its generation.
    pub fn candidates(&self, port: &Port) -> Vec<Candidate<'_>> {
        let to = port.destination();
        let mut variants = self.variants();
        let own = Candidate { members: self.own_files(&variants, to), is_second_choice: false };
        let has_own_gpu = self.offered().iter().any(|target| target.agrees_with(to));
        match port.source() {
            Some(_) if has_own_gpu && !port.keeps_label() => return vec![own],
            Some(from) => variants.retain(|variant| variant.is_source(from)),
            None if !own.members.is_empty() => return vec![own],
            None => variants.retain(|variant| variant.distance_to(to.gpu()).is_some()),
        }
        variants.sort_by_key(|variant| variant.distance_to(to.gpu()));

        // A kept label must be the one that the other libraries choose, and they know nothing of tuning.
        let prefers_tuned = self.kind == SetKind::Tensile
            && !port.keeps_label()
            && variants.iter().any(Variant::is_tuned);
        let mut candidates = Vec::new();
        for variant in variants {
            let is_second_choice = (prefers_tuned && !variant.is_tuned())
                || !self.binaries_missing_from(&variant.members).is_empty();
            candidates.push(Candidate { members: variant.members, is_second_choice });
        }
        candidates.sort_by_key(|candidate| candidate.is_second_choice);
        candidates
    }

    /// The files whose code `to` would load. Those that need no new name are preferred.
    fn own_files<'s>(&self, variants: &[Variant<'s>], to: Target) -> Vec<&'s Member> {
        let loaded = loaded_on(to, &self.offered());
        let mut own: Vec<_> =
            variants.iter().filter(|one| !one.targets.is_disjoint(&loaded)).collect();
        // Another GPU's folder may have a host with code for this one too.
        prefer(&mut own, |variant| variant.is_wholly_for(to.gpu()));
        // An override holds for the whole program, which then asks only for the kept label.
        prefer(&mut own, |variant| variant.kept_label.is_some());
        if self.kind != SetKind::Unknown {
            prefer(&mut own, |variant| variant.members[0].named_gpu() == Some(to.gpu()));
            own.truncate(1);
        }
        own.into_iter().flat_map(|variant| variant.members.clone()).collect()
    }
}

/// Files may come in pairs, one for each setting of xnack. Each is then judged in its own mode.
#[derive(Clone, Copy, Debug)]
pub(super) struct XnackPairs {
    exist: bool,
}

impl XnackPairs {
    pub fn among(members: &[&Member]) -> Self {
        let has = |setting| members.iter().any(|member| xnack_of(member) == setting);
        Self { exist: has(Feature::On) && has(Feature::Off) }
    }

    /// The target that `member` is to run on, or `None` if `to` never runs in its mode.
    pub fn target_for(self, member: &Member, to: Target) -> Option<Target> {
        let xnack = xnack_of(member);
        if !self.exist || xnack == Feature::Any {
            Some(to)
        } else if !to.gpu().has(Trait::Xnack) {
            (xnack == Feature::Off).then_some(to)
        } else {
            let narrowed = Target { xnack, ..to };
            narrowed.agrees_with(to).then_some(narrowed)
        }
    }
}

fn xnack_of(member: &Member) -> Feature {
    member.named_for.as_ref().map_or(Feature::Any, |named| named.xnack)
}
