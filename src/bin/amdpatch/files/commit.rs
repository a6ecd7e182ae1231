//! Moving finished files into place, in steps that can be undone.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempPath;

use super::destination::{Destination, check_is_as_before};
use super::temporary::make_temporary;
use crate::output::console::shown;

/// The steps of a commit so far. Dropping it removes the old files.
#[derive(Default)]
pub struct Commit {
    steps: Vec<Step>,
    lock: Option<FolderLock>,
}

enum Step {
    MadeFolder(PathBuf),
    MadeFile(PathBuf),
    SavedFile { path: PathBuf, old: TempPath },
}

/// Whether other files of the commit follow this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    NotLast,
    Last,
}

impl Commit {
    /// Renames `new` to its destination, whose folder must exist.
    pub fn place(&mut self, new: &Path, destination: &Destination, turn: Turn) -> Result<()> {
        if destination.is_in_place {
            self.lock_folder(destination.folder());
            destination.check_is_unchanged()?;
        }
        let is_replacing = destination.path.exists();
        // Nothing can fail after the last rename, so that one needs no way back.
        if is_replacing && turn == Turn::NotLast {
            self.save(&destination.path)?;
        }
        fs::rename(new, &destination.path)?;
        if !is_replacing {
            self.steps.push(Step::MadeFile(destination.path.clone()));
        }
        Ok(())
    }

    /// Has `make` give something the new name `path`, in a folder that is made if need be.
    pub fn make_name(
        &mut self,
        path: &Path,
        make: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        self.make_folder(folder_of(path))?;
        make()?;
        self.steps.push(Step::MadeFile(path.to_owned()));
        Ok(())
    }

    /// Removes a file or a link, unless it has changed since `before`.
    pub fn remove(&mut self, path: &Path, before: &Metadata) -> Result<()> {
        self.lock_folder(folder_of(path));
        check_is_as_before(path, before)?;
        self.save(path)?;
        // Saving it may have moved it.
        if path.symlink_metadata().is_ok() {
            fs::remove_file(path)?;
        }
        Ok(())
    }

    /// The folders that did not exist before.
    pub fn made_folders(&self) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        for step in &self.steps {
            if let Step::MadeFolder(path) = step {
                folders.insert(path.clone());
            }
        }
        folders
    }

    /// Makes `folder`, and those above it that are missing.
    pub fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            match fs::create_dir(folder) {
                Ok(()) => self.steps.push(Step::MadeFolder(folder.to_owned())),
                // Another program made it meanwhile, so it is not ours to remove.
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Keeps the file that is about to be replaced or removed under a temporary name.
    fn save(&mut self, path: &Path) -> io::Result<()> {
        let ((), old) = make_temporary(folder_of(path), |old| link_or_move(path, old))?;
        self.steps.push(Step::SavedFile { path: path.to_owned(), old });
        Ok(())
    }

    fn lock_folder(&mut self, folder: &Path) {
        if self.lock.as_ref().is_none_or(|lock| lock.folder != folder) {
            // Holding one lock while waiting for another could deadlock.
            self.lock = None;
            self.lock = Some(FolderLock::take(folder));
        }
    }

    pub fn undo(self) {
        for step in self.steps.into_iter().rev() {
            step.undo();
        }
    }
}

impl Step {
    fn undo(self) {
        match self {
            Self::MadeFolder(path) => warn_unless_undone(&path, fs::remove_dir(&path)),
            Self::MadeFile(path) => warn_unless_undone(&path, fs::remove_file(&path)),
            Self::SavedFile { path, mut old } => {
                let restored = fs::rename(&old, &path);
                if restored.is_err() {
                    old.disable_cleanup(true);
                    log::warn!("the old {} is now {}", shown(&path), shown(&old));
                }
                warn_unless_undone(&path, restored);
            }
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn warn_unless_undone(path: &Path, outcome: io::Result<()>) {
    if let Err(error) = outcome {
        log::warn!("cannot undo the change to {}: {error}", shown(path));
    }
}

/// Gives a file a second name. Where the system refuses that, it is moved there instead.
fn link_or_move(path: &Path, new_name: &Path) -> io::Result<()> {
    match fs::hard_link(path, new_name) {
        Ok(()) => Ok(()),
        // The caller then tries another name.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(error),
        Err(_) => fs::rename(path, new_name),
    }
}

/// Keeps another run from replacing a file between our check of it and our rename. The lock is on
/// the folder, since the file itself is what gets replaced.
struct FolderLock {
    folder: PathBuf,
    _held: Option<File>,
}

impl FolderLock {
    /// Runs hold it only to rename. One that is held for longer is another program's, as in
    /// `flock DIR amdpatch ...`, and some file systems have no locks. The check then stands alone.
    fn take(folder: &Path) -> Self {
        const LONGEST_WAIT: Duration = Duration::from_secs(2);
        const RETRY_INTERVAL: Duration = Duration::from_millis(2);
        let start = Instant::now();
        let held = File::open(folder).ok();
        while let Some(file) = &held
            && matches!(file.try_lock(), Err(TryLockError::WouldBlock))
            && start.elapsed() < LONGEST_WAIT
        {
            std::thread::sleep(RETRY_INTERVAL);
        }
        Self { folder: folder.to_owned(), _held: held }
    }
}
