//! Writing many files to a folder: all of them, or none.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::console::shown;

/// A hidden folder on the same file system as the output, where files wait to be renamed.
#[derive(Debug)]
pub struct Staging<'a> {
    output: &'a Path,
    folder: TempDir,
    next: AtomicUsize,
}

#[derive(Debug)]
pub struct Staged(PathBuf);

impl<'a> Staging<'a> {
    pub fn new(output: &'a Path) -> Result<Self> {
        let existing = output.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        ensure!(existing.is_dir(), "{} is not a folder", shown(existing));
        let folder = TempDir::with_prefix_in(".amdpatch-", existing)
            .with_context(|| format!("cannot write to {}", shown(output)))?;
        Ok(Self { output, folder, next: AtomicUsize::new(0) })
    }

    /// Writes one file, with the mode of `model`.
    pub fn stage(
        &self,
        model: Option<&Path>,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Staged> {
        let path = self.folder.path().join(self.next.fetch_add(1, Ordering::Relaxed).to_string());
        let write = || -> Result<()> {
            let mut file = File::create(&path)?;
            fill(&mut file)?;
            model.map_or(Ok(()), |model| {
                Ok(file.set_permissions(fs::metadata(model)?.permissions())?)
            })
        };
        write().with_context(|| format!("cannot write to {}", shown(self.output)))?;
        Ok(Staged(path))
    }

    /// Gives each file its path in the output folder.
    pub fn commit(self, files: Vec<(Staged, PathBuf)>) -> Result<()> {
        for (_, name) in &files {
            ensure!(
                !self.output.join(name).is_dir(),
                "cannot write {}: it is a folder",
                shown(&self.output.join(name))
            );
        }
        for (Staged(staged), name) in files {
            let path = self.output.join(name);
            let place = || {
                fs::create_dir_all(path.parent().unwrap_or(self.output))
                    .and_then(|()| fs::rename(staged, &path))
            };
            place().with_context(|| format!("cannot write {}", shown(&path)))?;
        }
        Ok(())
    }
}
