//! The files of a folder or a wheel that were not read.

use std::collections::BTreeMap;
use std::path::Path;

use amdpatch::OtherCode;
use amdpatch::install::{EntryKind, Install, Skipped};
use anyhow::{Result, bail, ensure};
use serde::{Serialize, Serializer};

use crate::output::console::{counted, shown};
use crate::status;

/// The others are read all the same. It is flattened into a report's JSON.
#[derive(Debug, Default, Serialize)]
pub struct Unread {
    #[serde(rename = "unread")]
    failures: Vec<UnreadFile>,
    #[serde(rename = "other_code")]
    others: Vec<OtherFile>,
}

/// A file that could not be read.
#[derive(Debug, Serialize)]
struct UnreadFile {
    file: String,
    reason: String,
    may_hold_gpu_code: bool,
}

/// A file that was recognised, and is of a kind that is not read.
#[derive(Debug, Serialize)]
struct OtherFile {
    file: String,
    #[serde(serialize_with = "as_name")]
    kind: OtherCode,
}

fn as_name<S: Serializer>(kind: &OtherCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(kind)
}

fn name_links_that_leave(install: &Install) {
    let mut links = install
        .entries()
        .iter()
        .filter(|entry| matches!(entry.kind, EntryKind::Link { leads_to: None, .. }));
    if let Some(first) = links.next() {
        let first = install.root().join(&first.name);
        log::warn!(
            "not read: {} is a link that leads out of the install{}",
            shown(&first),
            like_more(links.count(), "link")
        );
    }
}

/// What follows the first of several things that are alike.
fn like_more(count: usize, noun: &str) -> String {
    if count == 0 {
        String::new()
    } else {
        format!(", like {}", counted(count, &format!("more {noun}")))
    }
}

impl Unread {
    /// Names the files that opening an install has skipped, and those that a job on it has.
    pub fn of_install(install: &Install, in_job: &[Skipped]) -> Self {
        let mut unread = Self::default();
        for Skipped { name, error, may_hold_gpu_code, .. } in install.skipped().iter().chain(in_job)
        {
            let path = install.root().join(name);
            match error.other_code() {
                Some(kind) if !may_hold_gpu_code => unread.add_other(&path, kind),
                _ => {
                    let reason = format!("{}: {}", shown(&path), status::describe_own(error));
                    unread.add_failure(&path, reason, *may_hold_gpu_code);
                }
            }
        }
        unread.name_others();
        name_links_that_leave(install);
        unread
    }

    pub(super) fn add_failure(&mut self, path: &Path, reason: String, may_hold_gpu_code: bool) {
        let label = if may_hold_gpu_code { "error" } else { "skipped" };
        log::warn!("{label}: {reason}");
        let file = path.to_string_lossy().into();
        self.failures.push(UnreadFile { file, reason, may_hold_gpu_code });
    }

    pub(super) fn add_other(&mut self, path: &Path, kind: OtherCode) {
        log::debug!("not read: {} is {}", shown(path), kind.description());
        self.others.push(OtherFile { file: path.to_string_lossy().into(), kind });
    }

    /// Says one line for each kind, since an install has a hundred files of bitcode.
    pub fn name_others(&self) {
        let mut by_kind: BTreeMap<OtherCode, Vec<&Path>> = BTreeMap::new();
        for OtherFile { file, kind } in &self.others {
            by_kind.entry(*kind).or_default().push(Path::new(file));
        }
        for (kind, files) in by_kind {
            let more = like_more(files.len() - 1, "file");
            let flag = if kind == OtherCode::Embedded { ", with `--scan`" } else { "" };
            let first = shown(files[0]);
            log::warn!(
                "not read: {first} is {}{more}; {}{flag}",
                kind.description(),
                kind.consequence()
            );
        }
    }

    /// Whether none of them may hold GPU code, so that an answer about the other files is complete.
    pub fn is_harmless(&self) -> bool {
        self.count_that_may_hold_gpu_code() == 0
    }

    /// Fails unless the answer about the other files is complete.
    pub fn check(&self) -> Result<()> {
        let count = self.count_that_may_hold_gpu_code();
        ensure!(count == 0, "{} that may hold GPU code could not be read", counted(count, "file"));
        Ok(())
    }

    /// The failure for an input in which no file gave machine code.
    pub fn nothing_in<T>(&self, input: &Path) -> Result<T> {
        self.check()?;
        let besides = if self.others.is_empty() { "" } else { " that is read" };
        bail!(
            "no file in {} holds AMD GPU code{besides}: none is a code object, a bundle, a kpack archive, an OpenCL driver's binary or a host with those in its sections; symbolic links were not followed, and `--scan` also searches data",
            shown(input)
        )
    }

    fn count_that_may_hold_gpu_code(&self) -> usize {
        self.failures.iter().filter(|file| file.may_hold_gpu_code).count()
    }
}
