//! Replacing files: all of them, or none.
//!
//! Each file is first written on the file system of its destination. It has no name there if the
//! system allows that, so that even a killed process leaves nothing behind. A commit then renames
//! the files one by one, and keeps what each replaces until the last is in place. If a step fails,
//! the steps before it are undone.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};

use super::access::Access;
use super::commit::{Commit, Turn};
use super::destination::{Destination, cannot_write};
use super::platform;
use super::temporary::Temporaries;
use crate::output::console::{counted, shown};

/// Files with no name may take one in this many of the files that a process can have open.
const SHARE_OF_OPEN_FILES: u64 = 4;

/// Files that are written, and then all moved into place. A process has one at a time.
#[derive(Debug)]
pub struct Transaction {
    /// A file with no name must be kept open, and a process may open only so many.
    unnamed_files_left: AtomicU64,
}

/// A file that is complete, and waits for its commit.
#[derive(Debug)]
pub struct Staged {
    destination: Destination,
    place: Place,
    /// What of the old file could not be given to the new one.
    lost: Vec<String>,
}

/// Where a file is before its commit.
#[derive(Debug)]
enum Place {
    Unnamed(File),
    Named(PathBuf),
}

/// A file that was written before its name was known.
#[derive(Debug)]
pub struct Draft {
    folder: PathBuf,
    place: Place,
}

impl Transaction {
    pub fn new() -> Self {
        Self {
            unnamed_files_left: AtomicU64::new(platform::most_open_files() / SHARE_OF_OPEN_FILES),
        }
    }

    /// Writes the file that a commit will move to `destination`.
    pub fn stage(
        &self,
        destination: Destination,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Staged> {
        let inherits_mode = destination.existing.is_some() || destination.input.is_some();
        let access = if inherits_mode { Access::Private } else { Access::Usual };
        let mut lost = Vec::new();
        let written = self.write(destination.folder(), access, |file| {
            fill(file)?;
            lost = finish(file, &destination)?;
            Ok(())
        });
        let place = written.with_context(|| cannot_write(&destination.name))?;
        Ok(Staged { destination, place, lost })
    }

    pub fn draft(&self, folder: &Path, bytes: &[u8]) -> Result<Draft> {
        let place = self.write(folder, Access::Usual, |file| Ok(file.write_all(bytes)?))?;
        Ok(Draft { folder: folder.to_owned(), place })
    }

    /// A draft is copied, unless it is to be a new file in the folder that it was written for.
    pub fn stage_draft(&self, draft: Draft, destination: Destination) -> Result<Staged> {
        if destination.existing.is_none() && destination.folder() == draft.folder {
            return Ok(Staged { destination, place: draft.place, lost: Vec::new() });
        }
        self.stage(destination, |copy| {
            let mut file = match draft.place {
                Place::Unnamed(file) => file,
                Place::Named(name) => File::open(name)?,
            };
            file.rewind()?;
            io::copy(&mut file, copy)?;
            Ok(())
        })
    }

    /// Makes a temporary file in `folder` or, if that is not there yet, in the nearest one above it.
    fn write(
        &self,
        folder: &Path,
        access: Access,
        fill: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<Place> {
        let folder = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
        if self.reserve_unnamed_file()
            && let Some(mut file) = platform::create_unnamed(folder, access)
        {
            fill(&mut file)?;
            return Ok(Place::Unnamed(file));
        }
        let (mut file, name) =
            Temporaries::lock().add(folder, |path| platform::create_named(path, access))?;
        fill(&mut file)?;
        Ok(Place::Named(name))
    }

    /// Whether one more file may be kept open.
    fn reserve_unnamed_file(&self) -> bool {
        self.unnamed_files_left
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
            .is_ok()
    }

    pub fn commit(self, files: Vec<Staged>) -> Result<()> {
        check_distinct(&files)?;
        move_all(&files, &mut Temporaries::lock())?;
        log_written(&files);
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        Temporaries::lock().remove_all();
    }
}

/// Gives a complete file the mode and the rest that it inherits. Returns what it could not be given.
fn finish(file: &File, destination: &Destination) -> io::Result<Vec<String>> {
    let mut lost = Vec::new();
    if let Some(existing) = &destination.existing {
        lost = platform::copy_metadata(&destination.path, existing, file)?;
    } else if let Some(input) = &destination.input {
        platform::copy_mode(input, file)?;
    }
    // A power cut must not take both the input and the result. Other output can be made again.
    if destination.is_in_place {
        file.sync_all()?;
    }
    Ok(lost)
}

fn move_all(files: &[Staged], temporaries: &mut Temporaries) -> Result<()> {
    let mut commit = Commit::default();
    for (index, file) in files.iter().enumerate() {
        let turn = if index + 1 == files.len() { Turn::Last } else { Turn::NotLast };
        if let Err(error) = move_one(file, turn, &mut commit, temporaries) {
            temporaries.remove_all();
            commit.undo();
            return Err(error.context(cannot_write(&file.destination.name)));
        }
    }
    temporaries.is_committed = true;
    Ok(())
}

fn move_one(
    file: &Staged,
    turn: Turn,
    commit: &mut Commit,
    temporaries: &mut Temporaries,
) -> Result<()> {
    let folder = file.destination.folder();
    commit.make_folder(folder)?;
    let name = match &file.place {
        Place::Named(name) => name.clone(),
        Place::Unnamed(file) => {
            let ((), name) = temporaries.add(folder, |name| platform::give_name(file, name))?;
            name
        }
    };
    commit.place(&name, &file.destination, turn)
}

/// Links can lead two names to one file.
fn check_distinct(files: &[Staged]) -> Result<()> {
    let mut names = HashMap::new();
    for Staged { destination, .. } in files {
        if let Some(other) = names.insert(&destination.path, &destination.name) {
            bail!(
                "{} and {} are one file; remove the link, or name another folder",
                shown(other),
                shown(&destination.name)
            );
        }
    }
    Ok(())
}

fn log_written(files: &[Staged]) {
    let mut linked = Vec::new();
    for Staged { destination, lost, .. } in files {
        let name = shown(&destination.name);
        log::debug!("wrote {name}");
        if !lost.is_empty() {
            log::warn!("{name} could not keep its {}", lost.join(", "));
        }
        if destination.existing.as_ref().is_some_and(platform::has_other_links) {
            linked.push(name);
        }
    }
    match &linked[..] {
        [] => {}
        [only] => log::warn!("{only} had other hard links, which keep the old bytes"),
        [first, others @ ..] => log::warn!(
            "{first} and {} had other hard links, which keep the old bytes",
            counted(others.len(), "more file")
        ),
    }
}
