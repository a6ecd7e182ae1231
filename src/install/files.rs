//! Reading the files of an install, wherever they are, and handing new ones to the caller.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::{NewFile, Written};
use super::folder::cannot_read;
use super::paths::{folder_of, shown};
use super::progress::Progress;
use super::store::{Bytes, Entry, EntryKind};
use super::wheel::Wheel;
use crate::error::Result;
use crate::program::{Program, ReadOptions};

/// The pages of a library are let go after this many bundles, so that a job does not hold all that it has read.
const BUNDLES_KEPT_IN_MEMORY: usize = 4;

#[derive(Debug)]
pub(super) struct Files {
    pub root: PathBuf,
    pub wheel: Option<Wheel>,
    pub entries: Vec<Entry>,
    names: BTreeSet<PathBuf>,
    /// The RECORDs of the Python packages in it.
    pub records: Vec<PathBuf>,
    /// Those in the nearest folder above it that has any, by paths that start with `..`.
    pub records_above: Vec<PathBuf>,
    pub options: ReadOptions,
    pub progress: Progress,
}

/// What the caller does with each new file.
pub(super) type Stage<'s, T> = &'s (dyn Fn(&NewFile<'_>) -> T + Sync);

impl Files {
    pub fn in_folder(
        root: PathBuf,
        entries: Vec<Entry>,
        options: ReadOptions,
        progress: Progress,
    ) -> Self {
        let records_above = records_above(&root);
        Self { records_above, ..Self::new(root, entries, options, progress) }
    }

    pub fn in_wheel(path: PathBuf, wheel: Wheel, options: ReadOptions, progress: Progress) -> Self {
        let files = Self::new(path, wheel.entries.clone(), options, progress);
        Self { wheel: Some(wheel), ..files }
    }

    fn new(root: PathBuf, entries: Vec<Entry>, options: ReadOptions, progress: Progress) -> Self {
        let names = entries.iter().map(|entry| entry.name.clone()).collect();
        let mut records = Vec::new();
        for entry in &entries {
            if entry.kind == EntryKind::File && is_record(&entry.name) {
                records.push(entry.name.clone());
            }
        }
        let records_above = Vec::new();
        Self { root, wheel: None, entries, names, records, records_above, options, progress }
    }

    pub fn has(&self, name: &Path) -> bool {
        self.names.contains(name)
    }

    pub fn read(&self, name: &Path) -> Result<Bytes> {
        let bytes = match &self.wheel {
            Some(wheel) => wheel.read(name),
            None => Bytes::of_file(&self.root.join(name)),
        };
        bytes.map_err(cannot_read)
    }

    pub fn with_program<T>(
        &self,
        name: &Path,
        work: impl FnOnce(&Program<'_>) -> Result<T>,
    ) -> Result<T> {
        let bytes = Arc::new(self.read(name)?);
        let path = self.root.join(name);
        log::debug!("read {}: {} bytes", shown(&path), bytes.len());
        let program = Program::parse_with(&bytes, &self.options)?;
        let mapped = Arc::clone(&bytes);
        let progress = self.progress.clone();
        work(&program.with_progress(move |bundle, _| {
            if bundle % BUNDLES_KEPT_IN_MEMORY == 0 {
                mapped.release();
            }
            // One library can take most of a job, and a bar appears only when it is told something.
            progress.advance(0);
        }))
    }

    pub fn stage<T>(&self, file: NewFile<'_>, stage: Stage<'_, T>) -> Result<Written<T>> {
        let has_records = !self.records.is_empty() || !self.records_above.is_empty();
        Ok(Written {
            name: file.name.to_owned(),
            source: file.source.to_owned(),
            size: file.size(),
            sha256: if has_records { Some(file.sha256()?) } else { None },
            staged: stage(&file),
        })
    }
}

fn is_record(name: &Path) -> bool {
    name.ends_with("RECORD") && folder_of(name).extension().is_some_and(|end| end == "dist-info")
}

/// A package's RECORD lies beside its folder, so it is outside an install that is that folder.
fn records_above(root: &Path) -> Vec<PathBuf> {
    let mut records = Vec::new();
    let Ok(root) = root.canonicalize() else { return records };
    let mut upwards = PathBuf::new();
    for folder in root.ancestors().skip(1) {
        upwards.push("..");
        let Ok(listing) = folder.read_dir() else { break };
        for found in listing.flatten() {
            let record = found.path().join("RECORD");
            if is_record(&record) && record.is_file() && !record.starts_with(&root) {
                records.push(upwards.join(found.file_name()).join("RECORD"));
            }
        }
        if !records.is_empty() {
            break;
        }
    }
    records.sort();
    records
}
