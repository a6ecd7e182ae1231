//! Dropping the code and the files of other GPUs from a whole install.
//!
//! Nothing is dropped that could be the source for a GPU that is kept. So a set with nothing for that GPU, but
//! with code of its generation, is left whole. So is a set with nothing for any of them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::changes::{Changes, Contents, NewFile, Written};
use super::files::{Files, Stage};
use super::library::{Library, LibraryKind, Member, Role, Set, SetKind};
use super::open::Install;
use super::sources::{self, loaded_on};
use super::store::Skipped;
use super::tensile;
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::parallel;
use crate::port::{Pruned, prune};
use crate::program::Program;
use crate::target::Target;

/// What pruning an install comes to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pruning<T> {
    /// One for each library.
    pub libraries: Vec<LibraryPruning>,
    /// The files that turned out not to be readable.
    pub skipped: Vec<Skipped>,
    /// What is to be written and removed.
    pub changes: Changes<T>,
}

/// What becomes of one library.
#[derive(Debug)]
#[non_exhaustive]
pub struct LibraryPruning {
    /// As [`Library::name`].
    pub name: PathBuf,
    /// As [`Library::kind`].
    pub kind: LibraryKind,
    /// The bytes of its files afterwards.
    pub size: u64,
    /// By how many bytes they are shorter.
    pub saved_bytes: u64,
    /// How many freed bytes stay in them as zeros.
    pub zeroed_bytes: u64,
    /// How many objects are dropped from files that stay.
    pub dropped_objects: usize,
    /// How many of its files are removed.
    pub removed_files: usize,
    /// The GPUs to keep that it, or some file or bundle of it, has nothing for.
    pub lacks: BTreeSet<Target>,
    /// The files and sets that are left whole for that reason.
    pub left_whole: Vec<PathBuf>,
    /// The signed Windows files that change.
    pub broken_signatures: Vec<PathBuf>,
    /// Whether [`Pruned::has_moved_headers`] holds for some file.
    pub has_moved_headers: bool,
}

impl Install {
    /// Keeps what the GPUs of `keep` would load. `stage` is given each new file, on any thread. Fails if no library
    /// has code for one of them.
    pub fn prune<T: Send>(
        &self,
        keep: &[Target],
        stage: impl Fn(&NewFile<'_>) -> T + Sync,
    ) -> Result<Pruning<T>> {
        self.start_job();
        let pruner = Pruner { files: &self.files, keep, stage: &stage };
        let by_library = parallel::map_all(&self.libraries, |library| {
            parallel::map_all(&library.sets, |set| pruner.prune_set(set))
        });

        let mut all =
            Pruning { libraries: Vec::new(), skipped: Vec::new(), changes: Changes::default() };
        let mut served: BTreeSet<Target> = BTreeSet::new();
        let mut with_source: BTreeSet<Target> = BTreeSet::new();
        for (library, by_set) in self.libraries.iter().zip(by_library) {
            let mut summary = LibraryPruning::of(library);
            for outcome in by_set.into_iter().flatten() {
                match &outcome {
                    Outcome::Serves(targets) => served.extend(targets),
                    Outcome::HasSource(targets) => with_source.extend(targets),
                    _ => {}
                }
                all.add(outcome, &mut summary);
            }
            summary.size -= summary.saved_bytes.min(summary.size);
            all.libraries.push(summary);
        }
        let is_complete =
            all.skipped.iter().chain(self.skipped()).all(|one| !one.may_hold_gpu_code);
        if is_complete && let Some(&target) = keep.iter().find(|target| !served.contains(target)) {
            return Err(nothing_for(target, with_source.contains(&target)));
        }
        all.changes.complete(&self.files.entries);
        Ok(all)
    }
}

/// The error for an install that has no code for `target`.
fn nothing_for(target: Target, has_source: bool) -> Error {
    if has_source {
        let message = format!("no library has code for {target}; retarget the install to it first");
        return Error::new(ErrorKind::Refused, message).with_remedy(Remedy::Retarget);
    }
    let message = format!(
        "no library has code for {target}, or for another GPU of its generation; install a build for it"
    );
    Error::new(ErrorKind::Refused, message)
}

impl LibraryPruning {
    fn of(library: &Library) -> Self {
        Self {
            name: library.name.clone(),
            kind: library.kind,
            size: library.size(),
            saved_bytes: 0,
            zeroed_bytes: 0,
            dropped_objects: 0,
            removed_files: 0,
            lacks: BTreeSet::new(),
            left_whole: Vec::new(),
            broken_signatures: Vec::new(),
            has_moved_headers: false,
        }
    }
}

/// One thing that is found or done in a set.
enum Outcome<T> {
    /// It has code for these of the GPUs to keep.
    Serves(Vec<Target>),
    Lacks(Vec<Target>),
    /// It lacks these, but has code of their generation.
    HasSource(Vec<Target>),
    LeftWhole(PathBuf),
    Removed {
        name: PathBuf,
        size: u64,
    },
    Shrunk(Shrunk<T>),
    Unread(Skipped),
}

struct Shrunk<T> {
    written: Written<T>,
    dropped_objects: usize,
    saved_bytes: u64,
    zeroed_bytes: u64,
    breaks_signature: bool,
    has_moved_headers: bool,
}

impl<T> Pruning<T> {
    fn add(&mut self, outcome: Outcome<T>, library: &mut LibraryPruning) {
        match outcome {
            Outcome::Serves(_) | Outcome::HasSource(_) => {}
            Outcome::Lacks(targets) => library.lacks.extend(targets),
            Outcome::LeftWhole(name) => library.left_whole.push(name),
            Outcome::Removed { name, size } => {
                library.removed_files += 1;
                library.saved_bytes += size;
                self.changes.removed.push(name);
            }
            Outcome::Shrunk(shrunk) => {
                library.dropped_objects += shrunk.dropped_objects;
                library.saved_bytes += shrunk.saved_bytes;
                library.zeroed_bytes += shrunk.zeroed_bytes;
                library.has_moved_headers |= shrunk.has_moved_headers;
                if shrunk.breaks_signature {
                    library.broken_signatures.push(shrunk.written.name.clone());
                }
                self.changes.written.push(shrunk.written);
            }
            Outcome::Unread(file) => self.skipped.push(file),
        }
    }
}

/// The GPUs to keep, by whether some code serves them.
struct Coverage {
    served: Vec<Target>,
    lacking: Vec<Target>,
    /// Those of `lacking` that some of the code could be retargeted to.
    with_source: Vec<Target>,
}

impl Coverage {
    fn of(keep: &[Target], offered: &BTreeSet<Target>) -> Self {
        let (lacking, served): (Vec<Target>, Vec<Target>) =
            keep.iter().partition(|&&target| loaded_on(target, offered).is_empty());
        let mut with_source = lacking.clone();
        with_source.retain(|target| {
            offered.iter().any(|other| other.gpu().family() == target.gpu().family())
        });
        Self { served, lacking, with_source }
    }

    fn can_prune(&self) -> bool {
        !self.served.is_empty() && self.with_source.is_empty()
    }

    fn outcomes<T>(&self) -> Vec<Outcome<T>> {
        vec![
            Outcome::Serves(self.served.clone()),
            Outcome::Lacks(self.lacking.clone()),
            Outcome::HasSource(self.with_source.clone()),
        ]
    }
}

struct Pruner<'a, T> {
    files: &'a Files,
    keep: &'a [Target],
    stage: Stage<'a, T>,
}

impl<T: Send> Pruner<'_, T> {
    fn prune_set(&self, set: &Set) -> Vec<Outcome<T>> {
        if matches!(set.kind, SetKind::Absent(_)) {
            return vec![Outcome::Lacks(self.keep.to_vec()), Outcome::LeftWhole(set.name.clone())];
        }
        if !set.has_choice() {
            return self.for_each(set, |member| self.prune_file(member, self.keep));
        }
        let offered = set.offered();
        let coverage = Coverage::of(self.keep, &offered);
        let mut outcomes = coverage.outcomes();
        if !coverage.can_prune() {
            self.files.progress.advance(set.members.len());
            outcomes.push(Outcome::LeftWhole(set.name.clone()));
            return outcomes;
        }
        let loaded =
            coverage.served.iter().flat_map(|&target| loaded_on(target, &offered)).collect();
        let orphans = self.orphans(set, &coverage.served);
        if !orphans.is_empty() {
            outcomes.push(Outcome::Lacks(coverage.served.clone()));
        }
        for host in &orphans {
            outcomes.push(Outcome::LeftWhole(String::from_utf8_lossy(host).as_ref().into()));
        }
        let in_members = self.for_each(set, |member| {
            if member.binaries.iter().any(|host| orphans.contains(host)) {
                Ok(Vec::new())
            } else if self.is_needed(member, &loaded) {
                self.prune_needed(member, &coverage.served)
            } else if member.role == Role::Host {
                // Another library may link it, whatever the GPU.
                Ok(Vec::new())
            } else {
                Ok(vec![Outcome::Removed { name: member.name.clone(), size: member.size }])
            }
        });
        // The set as a whole has what one of its files may lack.
        let is_about_gpus =
            |one: &Outcome<T>| matches!(one, Outcome::Lacks(_) | Outcome::LeftWhole(_));
        outcomes.extend(in_members.into_iter().filter(|outcome| !is_about_gpus(outcome)));
        outcomes
    }

    /// The hosts that have code in a set's kpack archives, but not in those of every one of `served`. All
    /// their archives stay as they are.
    fn orphans<'s>(&self, set: &'s Set, served: &[Target]) -> BTreeSet<&'s Vec<u8>> {
        let all: BTreeSet<_> = set.members.iter().flat_map(|member| &member.binaries).collect();
        let mut orphans = BTreeSet::new();
        for &target in served {
            let loaded = loaded_on(target, &set.offered());
            let needed = set.members.iter().filter(|member| self.is_needed(member, &loaded));
            let present: BTreeSet<_> = needed.flat_map(|member| &member.binaries).collect();
            orphans.extend(all.difference(&present));
        }
        orphans
    }

    fn for_each(
        &self,
        set: &Set,
        work: impl Fn(&Member) -> Result<Vec<Outcome<T>>> + Sync,
    ) -> Vec<Outcome<T>> {
        let by_member = parallel::map_all(&set.members, |member| {
            let outcomes = work(member);
            self.files.progress.advance(1);
            outcomes.unwrap_or_else(|error| {
                vec![Outcome::Unread(Skipped::in_library(&member.name, error))]
            })
        });
        by_member.into_iter().flatten().collect()
    }

    /// `loaded` are the targets of the set that some kept GPU loads. Under a kept label, the name of a
    /// GPU is also what a program that is run with the override asks for.
    fn is_needed(&self, member: &Member, loaded: &BTreeSet<Target>) -> bool {
        let targets = &member.code.targets;
        let is_shared = member.named_for.is_none();
        is_shared
            || targets.is_empty()
            || targets.iter().any(|target| loaded.contains(target))
            || self.keep.iter().any(|target| Some(target.gpu()) == member.code.kept_label)
    }

    fn prune_needed(&self, member: &Member, keep: &[Target]) -> Result<Vec<Outcome<T>>> {
        if member.role == Role::Index {
            tensile::validate(&member.name, &self.files.read(&member.name)?)?;
            return Ok(Vec::new());
        }
        self.prune_file(member, keep)
    }

    fn prune_file(&self, member: &Member, keep: &[Target]) -> Result<Vec<Outcome<T>>> {
        self.files.with_program(&member.name, |program| {
            if let Some(pruned) = try_prune(program, keep)? {
                let mut outcomes = vec![Outcome::Serves(keep.to_vec())];
                outcomes.extend(self.stage_pruned(member, program, &pruned)?);
                return Ok(outcomes);
            }
            let offered = sources::code_of(program)?.targets.into_iter().collect();
            let coverage = Coverage::of(keep, &offered);
            let mut outcomes = coverage.outcomes();
            if coverage.can_prune()
                && let Some(pruned) = try_prune(program, &coverage.served)?
            {
                outcomes.extend(self.stage_pruned(member, program, &pruned)?);
                return Ok(outcomes);
            }
            // Some of its bundles lack what others have.
            if coverage.can_prune() {
                outcomes.push(Outcome::Lacks(coverage.served));
            }
            outcomes.push(Outcome::LeftWhole(member.name.clone()));
            Ok(outcomes)
        })
    }

    fn stage_pruned(
        &self,
        member: &Member,
        program: &Program<'_>,
        pruned: &Pruned<'_>,
    ) -> Result<Option<Outcome<T>>> {
        if pruned.output().is_unchanged() {
            return Ok(None);
        }
        let name = &member.name;
        let file = NewFile { name, source: name, contents: Contents::Code(pruned.output()) };
        Ok(Some(Outcome::Shrunk(Shrunk {
            written: self.files.stage(file, self.stage)?,
            dropped_objects: pruned.dropped(),
            saved_bytes: pruned.saved_bytes(),
            zeroed_bytes: pruned.zeroed_bytes(),
            breaks_signature: program.is_signed(),
            has_moved_headers: pruned.has_moved_headers(),
        })))
    }
}

/// `None` if a bundle has nothing for one of the GPUs.
fn try_prune<'a>(program: &Program<'a>, keep: &[Target]) -> Result<Option<Pruned<'a>>> {
    match prune(program, keep) {
        Ok(pruned) => Ok(Some(pruned)),
        Err(error) if error.kind().is_refusal() => Ok(None),
        Err(error) => Err(error),
    }
}
