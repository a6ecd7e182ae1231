//! Commands that take a folder as well as a file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use amdpatch::ErrorKind;
use anyhow::{Error, Result, bail, ensure};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use super::read::read;
use super::temporary::is_temporary;
use crate::output::console::{counted, shown};
use crate::output::progress;
use crate::status;

/// A file to read.
#[derive(Debug)]
pub struct Listed {
    pub path: PathBuf,
    /// Whether it was found, and not named by the user.
    is_in_folder: bool,
}

/// The paths, with each folder replaced by its files in order. Links in a folder are not followed,
/// since a library usually has several.
pub fn expand(paths: &[PathBuf], unread: &mut Unread) -> Vec<Listed> {
    let mut all = Vec::new();
    for path in paths {
        if !path.is_dir() {
            all.push(Listed { path: path.clone(), is_in_folder: false });
            continue;
        }
        for entry in walk(path) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    all.push(Listed { path: entry.into_path(), is_in_folder: true });
                }
                Ok(_) => {}
                Err(error) => unread.record_unlisted(path, &error),
            }
        }
    }
    all
}

fn walk(folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    entries.filter_entry(|entry| !is_temporary(entry.file_name()))
}

/// The first symbolic link in a folder or below it.
pub fn first_link(folder: &Path) -> Option<PathBuf> {
    walk(folder).flatten().find(DirEntry::path_is_symlink).map(DirEntry::into_path)
}

/// The files that could not be read. The others are read all the same.
#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Unread {
    files: Vec<UnreadFile>,
}

#[derive(Debug, Serialize)]
struct UnreadFile {
    file: String,
    reason: String,
    may_hold_gpu_code: bool,
}

impl Unread {
    /// The result for a file, if there is one. A file of a folder that has no GPU code is passed
    /// over, and any other failure is named.
    pub fn keep_or_record<T>(&mut self, file: &Listed, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let may_hold_gpu_code = match kind_of(&error) {
            // The user expects GPU code in a file that was named.
            _ if !file.is_in_folder => true,
            Some(ErrorKind::UnknownFormat | ErrorKind::NoGpuCode | ErrorKind::CpuBuild) => {
                return None;
            }
            Some(ErrorKind::DebugOnly) => false,
            _ => match read(&file.path) {
                Ok(bytes) => amdpatch::may_hold_gpu_code(&bytes),
                Err(_) => true,
            },
        };
        self.record(UnreadFile {
            file: file.path.to_string_lossy().into(),
            reason: status::describe(&error),
            may_hold_gpu_code,
        });
        None
    }

    /// Records a part of `folder` that could not be listed.
    fn record_unlisted(&mut self, folder: &Path, error: &walkdir::Error) {
        let path = error.path().unwrap_or(folder);
        let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
        self.record(UnreadFile {
            file: path.to_string_lossy().into(),
            reason: format!("cannot read {}: {cause}", shown(path)),
            may_hold_gpu_code: true,
        });
    }

    fn record(&mut self, file: UnreadFile) {
        let label = if file.may_hold_gpu_code { "error" } else { "skipped" };
        log::warn!("{label}: {}", file.reason);
        self.files.push(file);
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

    fn count_that_may_hold_gpu_code(&self) -> usize {
        self.files.iter().filter(|file| file.may_hold_gpu_code).count()
    }
}

fn kind_of(error: &Error) -> Option<ErrorKind> {
    error.downcast_ref::<amdpatch::Error>().map(amdpatch::Error::kind)
}

/// Runs `work`, in parallel, on each file of a folder that holds GPU code. Fails if there is none.
pub fn map<T: Send>(
    folder: &Path,
    work: impl Fn(&Path) -> Result<T> + Sync,
) -> Result<(Vec<(PathBuf, T)>, Unread)> {
    let mut unread = Unread::default();
    let files = expand(&[folder.to_owned()], &mut unread);
    let results = map_with_progress(&files, work);
    let mut found = Vec::new();
    for (file, result) in files.into_iter().zip(results) {
        if let Some(value) = unread.keep_or_record(&file, result) {
            found.push((file.path, value));
        }
    }
    if found.is_empty() {
        unread.check()?;
        bail!("no file in {} holds AMD GPU code", shown(folder));
    }
    Ok((found, unread))
}

fn map_with_progress<T: Send>(files: &[Listed], work: impl Fn(&Path) -> T + Sync) -> Vec<T> {
    let done = AtomicUsize::new(0);
    progress::track(|advance| {
        // Files differ greatly in size, so each is a task of its own.
        let tasks = files.par_iter().with_max_len(1);
        let results = tasks.map(|file| {
            let result = work(&file.path);
            advance(done.fetch_add(1, Ordering::Relaxed) + 1, files.len());
            result
        });
        results.collect()
    })
}
