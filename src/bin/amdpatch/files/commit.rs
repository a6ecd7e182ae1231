//! Moving finished files into place, in steps that can be undone.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempPath;

use super::destination::Destination;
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

impl Commit {
    /// Renames `new` to its destination, whose folder must exist.
    pub fn place(&mut self, new: &Path, destination: &Destination, is_last: bool) -> Result<()> {
        if destination.is_in_place {
            self.lock_folder(destination.folder());
            destination.check_is_unchanged()?;
        }
        let is_replacing = destination.path.exists();
        // Nothing can fail after the last rename, so that one needs no way back.
        if is_replacing && !is_last {
            self.save(destination)?;
        }
        fs::rename(new, &destination.path)?;
        if !is_replacing {
            self.steps.push(Step::MadeFile(destination.path.clone()));
        }
        Ok(())
    }

    pub fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            match fs::create_dir(folder) {
                Ok(()) => self.steps.push(Step::MadeFolder(folder.to_owned())),
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Gives the old file a second name. Where the system refuses that, it is moved aside.
    fn save(&mut self, destination: &Destination) -> io::Result<()> {
        let path = destination.path.clone();
        let ((), old) =
            make_temporary(destination.folder(), |old| match fs::hard_link(&path, old) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    fs::rename(&path, old)
                }
                other => other,
            })?;
        self.steps.push(Step::SavedFile { path, old });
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
            let (undone, path) = match step {
                Step::MadeFolder(path) => (fs::remove_dir(&path), path),
                Step::MadeFile(path) => (fs::remove_file(&path), path),
                Step::SavedFile { path, mut old } => {
                    let restored = fs::rename(&old, &path);
                    if restored.is_err() {
                        old.disable_cleanup(true);
                        log::warn!("the old {} is now {}", shown(&path), shown(&old));
                    }
                    (restored, path)
                }
            };
            if let Err(error) = undone {
                log::warn!("cannot undo the change to {}: {error}", shown(&path));
            }
        }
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
        const PATIENCE: Duration = Duration::from_secs(2);
        let start = Instant::now();
        let held = File::open(folder).ok();
        while let Some(file) = &held
            && matches!(file.try_lock(), Err(TryLockError::WouldBlock))
            && start.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(2));
        }
        Self { folder: folder.to_owned(), _held: held }
    }
}
