//! Choosing the source of a set, and moving that source's files.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::file::Mover;
use super::outcome::Outcome;
use super::report::{FileMove, refusal};
use crate::error::Result;
use crate::install::library::{Absence, Member, Role, Set, SetKind};
use crate::install::sources::{self, Candidate, XnackPairs};
use crate::install::tensile;
use crate::parallel;
use crate::port::Verdict;
use crate::text::Text;

impl<T: Send> Mover<'_, T> {
    pub fn move_set(&self, set: &Set) -> Outcome<T> {
        if let SetKind::Absent(absence) = &set.kind {
            return Outcome::of(without_archives(set, absence));
        }
        if !set.has_choice() {
            return self.move_from(set, &Vec::from_iter(&set.members));
        }
        let candidates = set.candidates(&self.port);
        let chosen = self.first_without_lowering(set, &candidates);
        let named = set.named().count();
        match chosen.or_else(|| self.first_with_best_verdict(set, &candidates)) {
            Some((candidate, mut outcome)) => {
                outcome.other_files += named - candidate.members.len();
                outcome
            }
            None => Outcome { other_files: named, ..Outcome::of(self.without_source(set)) },
        }
    }

    /// A source's files can take gigabytes, so each source is given up at its first file that needs a lowering.
    fn first_without_lowering<'c, 's>(
        &self,
        set: &Set,
        candidates: &'c [Candidate<'s>],
    ) -> Option<(&'c Candidate<'s>, Outcome<T>)> {
        let preferred: Vec<_> = candidates.iter().filter(|one| !one.is_second_choice).collect();
        if preferred.len() < 2 {
            return None;
        }
        for candidate in preferred {
            let is_given_up = AtomicBool::new(false);
            let pairs = XnackPairs::among(&candidate.members);
            let mut code = code_among(&candidate.members);
            code.sort_by_key(|member| member.size);
            let mut outcome = self.for_each(set, &code, |member| {
                if is_given_up.load(Ordering::Relaxed) {
                    return Ok(Outcome::default());
                }
                let moved = self.move_own_code(set, member, pairs);
                if !moved.as_ref().is_ok_and(Outcome::is_free) {
                    is_given_up.store(true, Ordering::Relaxed);
                }
                moved
            });
            if !is_given_up.into_inner() {
                outcome.files.sort_by(|one, other| one.name.cmp(&other.name));
                return Some((candidate, self.completed(set, &candidate.members, outcome)));
            }
        }
        None
    }

    fn first_with_best_verdict<'c, 's>(
        &self,
        set: &Set,
        candidates: &'c [Candidate<'s>],
    ) -> Option<(&'c Candidate<'s>, Outcome<T>)> {
        let mut best: Option<(&Candidate<'_>, Outcome<T>)> = None;
        for candidate in candidates {
            let outcome = self.move_from(set, &candidate.members);
            // A damaged file is an error, and no reason to take another source.
            if outcome.verdict() == Verdict::Runs || !outcome.skipped.is_empty() {
                return Some((candidate, outcome));
            }
            if best.as_ref().is_none_or(|(_, best)| outcome.verdict() < best.verdict()) {
                best = Some((candidate, outcome));
            }
        }
        best
    }

    fn without_source(&self, set: &Set) -> FileMove {
        let offered = sources::describe(&set.offered());
        let message = match self.port.source() {
            Some(from) => format!("it has nothing for {from}, only for {offered}"),
            None => format!(
                "it has nothing for {} or for another GPU of its generation, only for {offered}",
                self.gpu()
            ),
        };
        FileMove::refused(&set.name, Verdict::Blocked, refusal(message))
    }

    /// Moves `members`, which are the files of one source.
    fn move_from(&self, set: &Set, members: &[&Member]) -> Outcome<T> {
        let pairs = XnackPairs::among(members);
        let code = code_among(members);
        let outcome = self.for_each(set, &code, |member| self.move_own_code(set, member, pairs));
        self.completed(set, members, outcome)
    }

    fn move_own_code(&self, set: &Set, member: &Member, pairs: XnackPairs) -> Result<Outcome<T>> {
        match pairs.target_for(member, self.port.destination()) {
            Some(to) => self.move_code(member, &set.kind, self.port.with_destination(to)),
            None => Ok(Outcome { other_files: 1, ..Outcome::default() }),
        }
    }

    /// Adds what else the set needs to `code`, which is the outcome for the code among `members`.
    fn completed(&self, set: &Set, members: &[&Member], mut code: Outcome<T>) -> Outcome<T> {
        if set.kind != SetKind::Tensile {
            let missing = set.binaries_missing_from(members).into_iter();
            code.files.extend(missing.map(|host| without_code(host, members)));
            return code;
        }
        if code.files.is_empty() && code.skipped.is_empty() {
            let message = format!("it has indexes for {}, but no code", members[0].gpu_name());
            return Outcome::of(FileMove::refused(&set.name, Verdict::Blocked, refusal(message)));
        }
        code.caveats.extend(missing_file(set, members));
        let from = self.gpu_to_replace(members, &code);
        let mut others = indexes_among(members);
        others.extend(set.shared());
        let rest = self.for_each(set, &others, |member| match member.role {
            Role::Index => self.move_index(member, from.as_deref()),
            _ => self.move_shared_code(member),
        });
        let mut outcome = Outcome::joined(vec![code, rest]);
        outcome.refuse_all_if_any();
        outcome
    }

    /// The GPU that the indexes among `members` name, unless they lead to the new one's code as they are.
    fn gpu_to_replace(&self, members: &[&Member], code: &Outcome<T>) -> Option<String> {
        let keeps_label = code.files.iter().any(|file| file.assessment.override_version.is_some());
        if keeps_label || self.port.keeps_label() {
            return None;
        }
        let own = members[0].gpu_name();
        if code.files.iter().any(|file| file.new_name.is_some()) {
            return Some(own.to_owned());
        }
        // One that cannot be read is named when it is moved.
        let first = members.iter().find(|member| tensile::is_first_index(&member.name))?;
        tensile::other_gpu_in(&self.files.read(&first.name).ok()?, own)
    }

    fn for_each(
        &self,
        set: &Set,
        members: &[&Member],
        work: impl Fn(&Member) -> Result<Outcome<T>> + Sync,
    ) -> Outcome<T> {
        if set.has_choice() {
            self.files.progress.extend(members.len());
        }
        Outcome::joined(parallel::map_all(members, |member| {
            let outcome = Outcome::or_failure(work(member), &member.name);
            self.files.progress.advance(1);
            outcome
        }))
    }
}

/// What is plainly missing from one GPU's files of Tensile. A library may get by without, so it is no refusal.
fn missing_file(set: &Set, members: &[&Member]) -> Option<String> {
    let gpu = members[0].gpu_name();
    let mut usable = members.iter().copied().chain(set.shared());
    if !usable.any(|member| tensile::is_first_index(&member.name)) {
        return Some(format!(
            "there is no TensileLibrary_lazy_{gpu}.dat, so the library cannot find these files"
        ));
    }
    let has_tuned_index = members.iter().any(|member| tensile::is_index_of_tuned(&member.name));
    if has_tuned_index && !members.iter().any(|member| tensile::is_tuned(&member.name)) {
        return Some(format!(
            "it has indexes of tuned kernels for {gpu}, but no `.co` file with their code"
        ));
    }
    None
}

fn code_among<'s>(members: &[&'s Member]) -> Vec<&'s Member> {
    members.iter().copied().filter(|member| member.role != Role::Index).collect()
}

fn indexes_among<'s>(members: &[&'s Member]) -> Vec<&'s Member> {
    members.iter().copied().filter(|member| member.role == Role::Index).collect()
}

/// A host whose code is in the archives of other GPUs, but not in those that are `chosen`.
fn without_code(host: &[u8], chosen: &[&Member]) -> FileMove {
    let gpu = chosen.first().map_or("", |member| member.gpu_name());
    let message =
        format!("the kpack archives of other GPUs have code for it, but that of {gpu} has none");
    FileMove::refused(
        Path::new(&*String::from_utf8_lossy(host)),
        Verdict::Blocked,
        refusal(message),
    )
}

fn without_archives(set: &Set, absence: &Absence) -> FileMove {
    let paths = Text::new(absence.search_paths.as_bytes());
    if absence.may_be_outside {
        let message = format!(
            "its code is in `{paths}`, outside this install or behind a link; give the folder that holds both"
        );
        return FileMove::refused(&set.name, Verdict::Unproven, refusal(message));
    }
    let message =
        format!("its code should be in `{paths}`, but no such archive has any; install one");
    FileMove::refused(&set.name, Verdict::Blocked, refusal(message))
}
