//! Commands that take a folder as well as a file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use amdpatch::ErrorKind;
use anyhow::{Context, Result};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::console::shown;
use crate::{files, progress};

/// The files under a folder, in order. Links are not followed, since a library usually has several.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !files::is_temporary(entry.file_name()))
        .filter(|entry| entry.as_ref().ok().is_none_or(|entry| entry.file_type().is_file()));
    let paths: walkdir::Result<_> =
        entries.map(|entry| entry.map(walkdir::DirEntry::into_path)).collect();
    paths
        .map_err(|error| anyhow::anyhow!("{}", amdpatch::Text::new(error.to_string().as_bytes())))
        .with_context(|| format!("cannot read {}", shown(folder)))
}

pub fn first_link(folder: &Path) -> Option<PathBuf> {
    let mut entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    entries.find(walkdir::DirEntry::path_is_symlink).map(walkdir::DirEntry::into_path)
}

/// `None` for a file of a folder that is none of our business.
pub fn unless_foreign<T>(result: Result<T>, is_in_folder: bool) -> Result<Option<T>> {
    let kind = result
        .as_ref()
        .err()
        .and_then(|error| error.downcast_ref::<amdpatch::Error>())
        .map(amdpatch::Error::kind);
    let is_foreign =
        matches!(kind, Some(ErrorKind::UnknownFormat | ErrorKind::NoGpuCode | ErrorKind::CpuBuild));
    if is_in_folder && is_foreign { Ok(None) } else { result.map(Some) }
}

/// `work` on a file, or in parallel on each file of a folder that holds GPU code.
pub fn map<T: Send>(
    path: &Path,
    work: impl Fn(&Path) -> Result<T> + Sync,
) -> Result<Vec<(PathBuf, T)>> {
    if !path.is_dir() {
        return Ok(vec![(path.to_owned(), work(path)?)]);
    }
    let files = files_in(path)?;
    let (all, done) = (files.len(), AtomicUsize::new(0));
    let outcomes: Vec<Result<_>> = progress::track(|advance| {
        let one = |file: PathBuf| {
            let outcome = unless_foreign(work(&file), true);
            advance(done.fetch_add(1, Ordering::Relaxed) + 1, all);
            Ok(outcome?.map(|value| (file, value)))
        };
        files.into_par_iter().with_max_len(1).map(one).collect()
    });
    let found: Vec<_> =
        outcomes.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    anyhow::ensure!(!found.is_empty(), "no file in {} holds AMD GPU code", shown(path));
    Ok(found)
}
