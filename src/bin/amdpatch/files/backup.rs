//! `--backup`: saving what a run replaces or removes, under the same names in another folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::action::Action;
use super::destination::{Destination, cannot_write, resolve_folder};
use super::transaction::Transaction;
use crate::output::console::shown;
use crate::output::progress;

#[derive(Debug)]
pub struct Backup {
    name: PathBuf,
    /// With every link resolved.
    path: PathBuf,
}

impl Backup {
    /// `input` is the file or folder that changes.
    pub fn new(name: &Path, input: &Path) -> Result<Self> {
        let path = resolve_folder(name).with_context(|| cannot_write(name))?;
        ensure!(path.is_dir() || !path.exists(), "{} is not a folder", shown(name));
        ensure!(
            !input.canonicalize().is_ok_and(|input| path.starts_with(input)),
            "{} is inside the input, so later runs would change the backup too; name another folder",
            shown(name)
        );
        Ok(Self { name: name.to_owned(), path })
    }

    /// The steps that save some files and links of the folder `root`.
    pub(super) fn save_all(
        &self,
        root: &Path,
        names: &[&Path],
        transaction: &Transaction,
    ) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        // `cp -a` gives a folder the mode of the one that is copied over it, so they must agree.
        for folder in BTreeSet::from_iter(names.iter().flat_map(|name| name.ancestors().skip(1))) {
            let model = fs::metadata(root.join(folder))?;
            actions.push(Action::MakeFolder { path: self.path.join(folder), model });
        }
        for saved in progress::map(names, |name| self.save(root, name, transaction)) {
            actions.push(saved?);
        }
        Ok(actions)
    }

    /// The step that saves the file or link `root/relative`.
    pub(super) fn save(
        &self,
        root: &Path,
        relative: &Path,
        transaction: &Transaction,
    ) -> Result<Action> {
        let name = self.name.join(relative);
        let path = self.path.join(relative);
        ensure!(
            path.symlink_metadata().is_err(),
            "{} is there already, and may be the only copy of an earlier state; name another folder for the backup",
            shown(&name)
        );
        let original = root.join(relative);
        if let Ok(target) = fs::read_link(&original) {
            return Ok(Action::MakeLink { path, target });
        }
        let destination = Destination::new(&path, None).with_context(|| cannot_write(&name))?;
        Ok(transaction.stage_spare(Destination { name, ..destination }, &original)?.into())
    }
}
