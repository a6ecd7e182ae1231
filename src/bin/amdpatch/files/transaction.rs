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

use super::commit::Commit;
use super::destination::{Destination, cannot_write};
use super::platform;
use super::temporary::Temporaries;
use crate::output::console::{counted, shown};

/// A process has one at a time.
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
        Self { unnamed_files_left: AtomicU64::new(platform::most_open_files() / 4) }
    }

    pub fn stage(
        &self,
        destination: Destination,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Staged> {
        // Nobody else may read it before it has the mode that it is to take.
        let is_private = destination.existing.is_some() || destination.model.is_some();
        let mut lost = Vec::new();
        let place = self.write(destination.folder(), is_private, |file| {
            fill(file)?;
            if let Some(existing) = &destination.existing {
                lost = platform::copy_metadata(&destination.path, existing, file)?;
            } else if let Some(model) = &destination.model {
                platform::copy_mode(model, file)?;
            }
            // A power cut must not take both the input and the result. Other output can be made again.
            if destination.is_in_place {
                file.sync_all()?;
            }
            Ok(())
        });
        Ok(Staged {
            place: place.with_context(|| cannot_write(&destination.name))?,
            destination,
            lost,
        })
    }

    pub fn draft(&self, folder: &Path, bytes: &[u8]) -> Result<Draft> {
        let place = self.write(folder, false, |file| Ok(file.write_all(bytes)?))?;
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
        is_private: bool,
        fill: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<Place> {
        let folder = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
        let take_one = |left: u64| left.checked_sub(1);
        let taken =
            self.unnamed_files_left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_one);
        if taken.is_ok()
            && let Some(mut file) = platform::create_unnamed(folder, is_private)
        {
            fill(&mut file)?;
            return Ok(Place::Unnamed(file));
        }
        let (mut file, name) =
            Temporaries::lock().add(folder, |path| platform::create_named(path, is_private))?;
        fill(&mut file)?;
        Ok(Place::Named(name))
    }

    pub fn commit(self, files: Vec<Staged>) -> Result<()> {
        check_distinct(&files)?;
        move_all(&files, &mut Temporaries::lock())?;
        tell_of(&files);
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        Temporaries::lock().remove_all();
    }
}

fn move_all(files: &[Staged], temporaries: &mut Temporaries) -> Result<()> {
    let mut commit = Commit::default();
    for (index, file) in files.iter().enumerate() {
        let is_last = index + 1 == files.len();
        if let Err(error) = move_one(file, is_last, &mut commit, temporaries) {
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
    is_last: bool,
    commit: &mut Commit,
    temporaries: &mut Temporaries,
) -> Result<()> {
    let folder = file.destination.folder();
    commit.make_folder(folder)?;
    let name = match &file.place {
        Place::Named(name) => name.clone(),
        Place::Unnamed(file) => temporaries.add(folder, |name| platform::give_name(file, name))?.1,
    };
    commit.place(&name, &file.destination, is_last)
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

fn tell_of(files: &[Staged]) {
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
