//! Commands that take a folder as well as a file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use amdpatch::ErrorKind;
use anyhow::{Error, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use crate::output::console::{counted, shown};
use crate::output::progress;
use crate::{files, status};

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
                Err(error) => {
                    let path = error.path().unwrap_or(path);
                    let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                    unread.add(path, format!("cannot read {}: {cause}", shown(path)), true);
                }
            }
        }
    }
    all
}

fn walk(folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    entries.filter_entry(|entry| !files::is_temporary(entry.file_name()))
}

pub fn first_link(folder: &Path) -> Option<PathBuf> {
    walk(folder).flatten().find(DirEntry::path_is_symlink).map(DirEntry::into_path)
}

/// The files that could not be read. The others are read all the same.
#[derive(Debug, Default, Serialize)]
pub struct Unread(Vec<UnreadFile>);

#[derive(Debug, Serialize)]
struct UnreadFile {
    file: String,
    reason: String,
    may_hold_gpu_code: bool,
}

impl Unread {
    /// The result for a file, if there is one. A file of a folder that has no GPU code is passed
    /// over, and any other failure is named.
    pub fn sift<T>(&mut self, file: &Listed, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let may_hold_gpu_code = match kind_of(&error) {
            _ if !file.is_in_folder => true,
            Some(ErrorKind::UnknownFormat | ErrorKind::NoGpuCode | ErrorKind::CpuBuild) => {
                return None;
            }
            Some(ErrorKind::DebugOnly) => false,
            _ => match files::read(&file.path) {
                Ok(bytes) => amdpatch::may_hold_gpu_code(&bytes),
                Err(_) => true,
            },
        };
        self.add(&file.path, status::describe(&error), may_hold_gpu_code);
        None
    }

    fn add(&mut self, path: &Path, reason: String, may_hold_gpu_code: bool) {
        log::warn!("{}: {reason}", if may_hold_gpu_code { "error" } else { "skipped" });
        self.0.push(UnreadFile { file: path.to_string_lossy().into(), reason, may_hold_gpu_code });
    }

    /// Fails if an answer about the other files is not an answer about all the GPU code.
    pub fn check(&self) -> Result<()> {
        let count = self.0.iter().filter(|file| file.may_hold_gpu_code).count();
        ensure!(count == 0, "{} that may hold GPU code could not be read", counted(count, "file"));
        Ok(())
    }
}

fn kind_of(error: &Error) -> Option<ErrorKind> {
    error.downcast_ref::<amdpatch::Error>().map(amdpatch::Error::kind)
}

/// `work`, in parallel, on each file of a folder that holds GPU code. Fails if there is none.
pub fn map<T: Send>(
    folder: &Path,
    work: impl Fn(&Path) -> Result<T> + Sync,
) -> Result<(Vec<(PathBuf, T)>, Unread)> {
    let mut unread = Unread::default();
    let files = expand(&[folder.to_owned()], &mut unread);
    let done = AtomicUsize::new(0);
    let results: Vec<Result<T>> = progress::track(|advance| {
        let one = |file: &Listed| {
            let result = work(&file.path);
            advance(done.fetch_add(1, Ordering::Relaxed) + 1, files.len());
            result
        };
        files.par_iter().with_max_len(1).map(one).collect()
    });
    let mut found = Vec::new();
    for (file, result) in files.into_iter().zip(results) {
        if let Some(value) = unread.sift(&file, result) {
            found.push((file.path, value));
        }
    }
    if found.is_empty() {
        unread.check()?;
    }
    ensure!(!found.is_empty(), "no file in {} holds AMD GPU code", shown(folder));
    Ok((found, unread))
}
