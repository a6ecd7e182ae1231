//! Replacing files: all of them, or none.
//!
//! Each file is first written on the file system of its destination. It has no name there if the
//! system allows that, so that even a killed process leaves nothing behind. A commit then renames
//! the files one by one, and keeps what each replaces until the last is in place. If a step fails,
//! the steps before it are undone.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};

use super::access::Access;
use super::action::{Action, Place, Staged};
use super::commit::{Commit, Turn};
use super::destination::{Destination, Inheritance, cannot_write};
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
        fill: impl FnOnce(&mut File) -> Result<()>,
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

    /// A copy of the file at `original`, with its time, by which Python tells whether its caches are current.
    pub fn stage_copy(&self, destination: Destination, original: &Path) -> Result<Staged> {
        let mut input =
            File::open(original).with_context(|| format!("cannot read {}", shown(original)))?;
        self.stage(destination, |copy| {
            io::copy(&mut input, copy)?;
            Ok(copy.set_modified(input.metadata()?.modified()?)?)
        })
    }

    /// Keeps the file at `original`, which is about to be replaced or removed. A second name for it costs
    /// neither time nor space, so it is copied only where the system refuses that.
    pub fn stage_spare(&self, mut destination: Destination, original: &Path) -> Result<Staged> {
        let folder = nearest_existing(destination.folder());
        let linked = Temporaries::lock().add(folder, |name| fs::hard_link(original, name));
        if let Ok(((), name)) = linked {
            return Ok(Staged { destination, place: Place::Named(name), lost: Vec::new() });
        }
        destination.input = Some(original.metadata()?);
        destination.inheritance = Inheritance::All(original.to_owned());
        destination.is_only_copy = true;
        self.stage_copy(destination, original)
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
        let folder = nearest_existing(folder);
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

    pub(super) fn commit(self, actions: Vec<Action>) -> Result<()> {
        let mut files = Vec::new();
        for action in &actions {
            if let Action::Put(file) = action {
                files.push(&**file);
            }
        }
        check_distinct(&files)?;
        apply_all(&actions, &mut Temporaries::lock())?;
        log_written(&files);
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        Temporaries::lock().remove_all();
    }
}

fn nearest_existing(folder: &Path) -> &Path {
    folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder)
}

/// Gives a complete file the mode and the rest that it inherits. Returns what it could not be given.
fn finish(file: &File, destination: &Destination) -> io::Result<Vec<String>> {
    let mut lost = Vec::new();
    if let Some(existing) = &destination.existing {
        lost = platform::copy_metadata(&destination.path, existing, file)?;
    } else if let Some(input) = &destination.input {
        match &destination.inheritance {
            Inheritance::Mode => platform::copy_mode(input, file)?,
            // Whoever copies another user's files expects to own the copies.
            Inheritance::All(path) => drop(platform::copy_metadata(path, input, file)?),
        }
    }
    // A power cut must not take both the input and the result. Other output can be made again.
    if destination.is_in_place || destination.is_only_copy {
        file.sync_all()?;
    }
    Ok(lost)
}

fn apply_all(actions: &[Action], temporaries: &mut Temporaries) -> Result<()> {
    let mut commit = Commit::default();
    for (index, action) in actions.iter().enumerate() {
        let turn = if index + 1 == actions.len() { Turn::Last } else { Turn::NotLast };
        if let Err(error) = action.apply(turn, &mut commit, temporaries) {
            temporaries.remove_all();
            commit.undo();
            return Err(error.context(cannot_write(action.name())));
        }
    }
    let made_folders = commit.made_folders();
    // The old files go first, so that their folders can be empty.
    drop(commit);
    finish_folders(actions, &made_folders);
    temporaries.is_committed = true;
    Ok(())
}

/// This comes last, since a folder's mode may forbid writing in it. The files are in place whatever fails here.
fn finish_folders(actions: &[Action], made: &BTreeSet<PathBuf>) {
    for action in actions {
        if let Action::RemoveFolder(path) = action
            && let Err(error) = fs::remove_dir(path)
        {
            log::warn!("cannot remove {}: {error}", shown(path));
        }
    }
    for action in actions.iter().rev() {
        if let Action::MakeFolder { path, model } = action
            && made.contains(path)
            && let Err(error) = platform::copy_to_folder(model, path)
        {
            log::warn!("{} could not keep its mode: {error}", shown(path));
        }
    }
}

/// Links can lead two names to one file.
fn check_distinct(files: &[&Staged]) -> Result<()> {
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

fn log_written(files: &[&Staged]) {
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
