//! Commands that look at each file of a folder by itself.

use std::path::{Path, PathBuf};

use amdpatch::ErrorKind;
use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::read::read;
use super::temporary::is_temporary;
use super::unread::Unread;
use crate::output::console::shown;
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

impl Unread {
    /// The result for a file, if there is one. A file of a folder that has no GPU code is passed
    /// over, and any other failure is named.
    pub fn keep_or_record<T>(&mut self, file: &Listed, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let own = error.downcast_ref::<amdpatch::Error>();
        let may_hold_gpu_code = match own.map(amdpatch::Error::kind) {
            // The user expects GPU code in a file that was named.
            _ if !file.is_in_folder => true,
            Some(ErrorKind::UnknownFormat | ErrorKind::NoGpuCode | ErrorKind::CpuBuild) => {
                if let Some(kind) = own.and_then(amdpatch::Error::other_code) {
                    self.add_other(&file.path, kind);
                }
                return None;
            }
            Some(ErrorKind::DebugOnly) => false,
            _ => match read(&file.path) {
                Ok(bytes) => amdpatch::may_hold_gpu_code(&bytes),
                Err(_) => true,
            },
        };
        self.add_failure(&file.path, status::describe(&error), may_hold_gpu_code);
        None
    }

    /// Records a part of `folder` that could not be listed.
    fn record_unlisted(&mut self, folder: &Path, error: &walkdir::Error) {
        let path = error.path().unwrap_or(folder);
        let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
        self.add_failure(path, format!("cannot read {}: {cause}", shown(path)), true);
    }
}

/// Runs `work`, in parallel, on each file of a folder that holds GPU code. Fails if there is none.
pub fn map<T: Send>(
    folder: &Path,
    work: impl Fn(&Path) -> Result<T> + Sync,
) -> Result<(Vec<(PathBuf, T)>, Unread)> {
    let mut unread = Unread::default();
    let files = expand(&[folder.to_owned()], &mut unread);
    let results = progress::map(&files, |file| work(&file.path));
    let mut found = Vec::new();
    for (file, result) in files.into_iter().zip(results) {
        if let Some(value) = unread.keep_or_record(&file, result) {
            found.push((file.path, value));
        }
    }
    unread.name_others();
    if found.is_empty() {
        return unread.nothing_in(folder);
    }
    Ok((found, unread))
}
