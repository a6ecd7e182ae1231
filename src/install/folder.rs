//! Listing an install that is a folder.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::paths::{folder_of, normalised};
use super::store::{Entry, EntryKind, Skipped};
use crate::error::Error;

/// All that is under `root`, with each folder before its contents. What cannot be listed is added to `skipped`.
pub(super) fn list(
    root: &Path,
    is_left_out: fn(&OsStr) -> bool,
    skipped: &mut Vec<Skipped>,
) -> Vec<Entry> {
    let mut entries = Vec::new();
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    for found in walk.filter_entry(|found| !is_left_out(found.file_name())) {
        let path = match &found {
            Ok(found) => found.path(),
            Err(error) => error.path().unwrap_or(root),
        };
        let name = path.strip_prefix(root).unwrap_or(path).to_owned();
        let listed = match found {
            Ok(_) => entry(root, &name),
            Err(error) => Err(error.into_io_error().unwrap_or(io::ErrorKind::Other.into())),
        };
        match listed {
            Ok(entry) => entries.push(entry),
            Err(error) => {
                skipped.push(Skipped { name, error: cannot_read(error), may_hold_gpu_code: true });
            }
        }
    }
    entries
}

pub(super) fn entry(root: &Path, name: &Path) -> io::Result<Entry> {
    let path = root.join(name);
    let metadata = fs::symlink_metadata(&path)?;
    let kind = if metadata.is_file() {
        EntryKind::File
    } else if metadata.is_dir() {
        EntryKind::Folder
    } else if metadata.is_symlink() {
        let target = fs::read_link(&path)?;
        EntryKind::Link { leads_to: name_within(root, &folder_of(name).join(&target))?, target }
    } else {
        EntryKind::Special
    };
    Ok(Entry { name: name.to_owned(), kind, size: metadata.len(), metadata: Some(metadata) })
}

/// The name in the install of a path that is absolute or from `root`, if it has one.
fn name_within(root: &Path, path: &Path) -> io::Result<Option<PathBuf>> {
    for root in [root.canonicalize()?, normalised(&std::path::absolute(root)?)] {
        if let Ok(name) = normalised(&root.join(path)).strip_prefix(&root) {
            return Ok(Some(name.to_owned()));
        }
    }
    Ok(None)
}

pub(super) fn cannot_read(error: io::Error) -> Error {
    Error::io("cannot read it", error)
}
