//! The things that a commit does.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::commit::{Commit, Turn};
use super::destination::Destination;
use super::platform;
use super::temporary::Temporaries;

/// A file that is complete, and waits for its commit.
#[derive(Debug)]
pub struct Staged {
    pub(super) destination: Destination,
    pub(super) place: Place,
    /// What of the old file could not be given to the new one.
    pub(super) lost: Vec<String>,
}

/// Where a file is before its commit.
#[derive(Debug)]
pub(super) enum Place {
    Unnamed(fs::File),
    Named(PathBuf),
}

/// One step of a commit. Its paths lead through no link.
#[derive(Debug)]
pub(super) enum Action {
    Put(Box<Staged>),
    /// Makes a folder if it is missing. A new one gets the mode and the owner of `model` once all is in place.
    MakeFolder {
        path: PathBuf,
        model: Metadata,
    },
    MakeLink {
        path: PathBuf,
        target: PathBuf,
    },
    /// Gives a file that an earlier step has put in place a second name.
    MakeHardLink {
        path: PathBuf,
        original: PathBuf,
    },
    /// Removes a file or a link, which must be as it was `before`.
    Remove {
        path: PathBuf,
        before: Metadata,
    },
    /// Removes a folder once all is in place, if it is empty then.
    RemoveFolder(PathBuf),
}

impl From<Staged> for Action {
    fn from(file: Staged) -> Self {
        Self::Put(Box::new(file))
    }
}

impl Action {
    /// What it acts on, for a message.
    pub fn name(&self) -> &Path {
        match self {
            Self::Put(file) => &file.destination.name,
            Self::MakeFolder { path, .. }
            | Self::MakeLink { path, .. }
            | Self::MakeHardLink { path, .. }
            | Self::Remove { path, .. }
            | Self::RemoveFolder(path) => path,
        }
    }

    pub fn apply(
        &self,
        turn: Turn,
        commit: &mut Commit,
        temporaries: &mut Temporaries,
    ) -> Result<()> {
        match self {
            Self::Put(file) => file.put(turn, commit, temporaries)?,
            Self::MakeFolder { path, .. } => commit.make_folder(path)?,
            Self::MakeLink { path, target } => {
                commit.make_name(path, || platform::make_link(target, path))?;
            }
            Self::MakeHardLink { path, original } => {
                // Some file systems have no hard links.
                let link_or_copy = || {
                    fs::hard_link(original, path).or_else(|_| fs::copy(original, path).map(drop))
                };
                commit.make_name(path, link_or_copy)?;
            }
            Self::Remove { path, before } => commit.remove(path, before)?,
            Self::RemoveFolder(_) => {}
        }
        Ok(())
    }
}

impl Staged {
    fn put(&self, turn: Turn, commit: &mut Commit, temporaries: &mut Temporaries) -> Result<()> {
        let folder = self.destination.folder();
        commit.make_folder(folder)?;
        let name = match &self.place {
            Place::Named(name) => name.clone(),
            Place::Unnamed(file) => {
                let ((), name) = temporaries.add(folder, |name| platform::give_name(file, name))?;
                name
            }
        };
        commit.place(&name, &self.destination, turn)
    }
}
