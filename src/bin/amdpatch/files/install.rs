//! Writing what `prune` or `retarget` makes of a whole install.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use amdpatch::install::{Changes, Entry, EntryKind, Install, NewFile, PackedFile, Records};
use anyhow::{Context, Result};

use super::action::{Action, Staged};
use super::backup::Backup;
use super::destination::{Destination, Inheritance, Original};
use super::output::{OutputFile, OutputFolder};
use super::platform;
use crate::output::console::shown;
use crate::output::progress;

/// Where the new files of an install go, while they are made and afterwards.
pub trait InstallOutput: Sync {
    type Staged: Send;

    fn stage(&self, file: &NewFile<'_>) -> Result<Self::Staged>;

    /// Puts all of the changes in place, or none.
    fn commit(self, changes: Changes<Self::Staged>) -> Result<()>;
}

/// For a dry run.
#[derive(Debug)]
pub struct NoOutput;

impl InstallOutput for NoOutput {
    type Staged = ();

    fn stage(&self, _: &NewFile<'_>) -> Result<()> {
        Ok(())
    }

    fn commit(self, _: Changes<()>) -> Result<()> {
        Ok(())
    }
}

#[derive(Debug)]
pub struct WheelOutput<'i> {
    pub install: &'i Install,
    pub file: OutputFile,
}

impl InstallOutput for WheelOutput<'_> {
    type Staged = PackedFile;

    fn stage(&self, file: &NewFile<'_>) -> Result<PackedFile> {
        Ok(self.install.pack(file)?)
    }

    fn commit(self, mut changes: Changes<PackedFile>) -> Result<()> {
        add_records(self.install, &self, Records::Inside, &mut changes)?;
        self.file.write_seekable(|file| Ok(self.install.write_wheel(changes, file)?))
    }
}

fn add_records<Output: InstallOutput>(
    install: &Install,
    output: &Output,
    which: Records,
    changes: &mut Changes<Output::Staged>,
) -> Result<()> {
    let mut records = Changes::default();
    records.written = install.mend_records(changes, which, |file| output.stage(file))?;
    changes.written.extend(records.transpose()?.written);
    Ok(())
}

/// What a folder gets.
#[derive(Debug)]
pub enum Extent {
    /// The files that the GPU uses.
    Used,
    /// A complete copy.
    Whole,
    /// It is the install itself.
    InPlace(Option<Backup>),
}

#[derive(Debug)]
pub struct FolderOutput<'i> {
    install: &'i Install,
    /// The root of the install, with every link resolved.
    root: PathBuf,
    entries: BTreeMap<&'i Path, &'i Entry>,
    folder: OutputFolder,
    extent: Extent,
}

impl<'i> FolderOutput<'i> {
    pub fn new(install: &'i Install, folder: OutputFolder, extent: Extent) -> Result<Self> {
        let root = install.root().canonicalize()?;
        let entries = install.entries().iter().map(|entry| (entry.name.as_path(), entry)).collect();
        Ok(Self { install, root, entries, folder, extent })
    }

    /// The file as it was before it was read. A RECORD above the install is not among its entries.
    fn original(&self, name: &Path) -> Result<Original> {
        let path = self.root.join(name);
        match self.entries.get(name).and_then(|entry| entry.metadata.clone()) {
            Some(metadata) => Ok(Original::listed(path, metadata)),
            None => Original::at(&path),
        }
    }

    fn destination(&self, name: &Path, source: &Path) -> Result<Destination> {
        let mut destination = self.folder.destination(name, Some(&self.original(source)?))?;
        if !matches!(self.extent, Extent::Used) {
            destination.inheritance = Inheritance::All(self.root.join(source));
        }
        destination.is_only_copy = matches!(self.extent, Extent::InPlace(_));
        Ok(destination)
    }

    fn copy_all(&self, names: &[&Path]) -> Result<Vec<Action>> {
        let copies = progress::map(names, |name| {
            let destination = self.destination(name, name)?;
            self.folder.transaction().stage_copy(destination, &self.root.join(name))
        });
        copies.into_iter().map(|copy| Ok(copy?.into())).collect()
    }

    /// The steps that copy all that the changes leave as it is.
    fn copy_rest(&self, changes: &Changes<Staged>) -> Result<Vec<Action>> {
        let mut handled: BTreeSet<&Path> = changes.removed.iter().map(PathBuf::as_path).collect();
        handled.extend(changes.written.iter().map(|written| written.name.as_path()));

        let out = self.folder.path();
        let mut folders =
            vec![Action::MakeFolder { path: out.to_owned(), model: self.root.metadata()? }];
        let mut files = Vec::new();
        let mut links = Vec::new();
        let mut first_names = HashMap::new();
        for entry in self.install.entries() {
            let Some(metadata) = &entry.metadata else { continue };
            let path = out.join(&entry.name);
            match &entry.kind {
                _ if handled.contains(&*entry.name) => {}
                EntryKind::Folder => {
                    folders.push(Action::MakeFolder { path, model: metadata.clone() })
                }
                EntryKind::Link { .. } => {
                    links.extend(
                        entry.target_in_copy().map(|target| Action::MakeLink { path, target }),
                    );
                }
                EntryKind::File if !platform::has_other_links(metadata) => files.push(&*entry.name),
                EntryKind::File => {
                    let first =
                        *first_names.entry(platform::identity(metadata)).or_insert(&entry.name);
                    if *first == entry.name {
                        files.push(&*entry.name);
                    } else {
                        links.push(Action::MakeHardLink { path, original: out.join(first) });
                    }
                }
                _ => log::warn!(
                    "{} is a pipe, a socket or a device, and is not copied",
                    shown(&entry.name)
                ),
            }
        }
        let mut actions = folders;
        actions.extend(self.copy_all(&files)?);
        actions.extend(links);
        Ok(actions)
    }

    fn removals(&self, changes: &Changes<Staged>) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        for name in &changes.removed {
            let path = self.root.join(name);
            let entry = self.entries.get(name.as_path());
            let before =
                entry.and_then(|entry| entry.metadata.clone()).context("it is not listed")?;
            actions.push(if before.is_dir() {
                Action::RemoveFolder(path)
            } else {
                Action::Remove { path, before }
            });
        }
        Ok(actions)
    }

    /// The steps that save what the changes replace or remove.
    fn save(&self, backup: &Backup, changes: &Changes<Staged>) -> Result<Vec<Action>> {
        let replaced = changes.written.iter().map(|written| &written.name);
        let mut names = Vec::new();
        for name in replaced.chain(&changes.removed) {
            if self.entries.get(name.as_path()).is_some_and(|entry| entry.kind != EntryKind::Folder)
            {
                names.push(name.as_path());
            }
        }
        backup.save_all(&self.root, &names, self.folder.transaction())
    }

    /// A RECORD above the install has no place in a backup, so that copying the backup back would not restore it.
    fn add_records_above(&self, has_backup: bool, changes: &mut Changes<Staged>) -> Result<()> {
        if !has_backup {
            return add_records(self.install, self, Records::Above, changes);
        }
        for record in self.install.mend_records(changes, Records::Above, |_| ())? {
            log::warn!(
                "{} is not mended, since the backup could not restore it; name the folder that holds it to have both",
                shown(&self.install.root().join(record.name))
            );
        }
        Ok(())
    }

    fn warn_of_links(&self) {
        let mut entries = self.install.entries().iter();
        if let Some(link) = entries.find(|entry| matches!(entry.kind, EntryKind::Link { .. })) {
            log::warn!(
                "symbolic links, such as {}, are neither followed nor copied; --whole copies them",
                shown(&self.install.root().join(&link.name))
            );
        }
    }
}

impl InstallOutput for FolderOutput<'_> {
    type Staged = Staged;

    fn stage(&self, file: &NewFile<'_>) -> Result<Staged> {
        let destination = self.destination(file.name(), file.source())?;
        self.folder.transaction().stage(destination, |output| Ok(file.write_to(output)?))
    }

    fn commit(self, mut changes: Changes<Staged>) -> Result<()> {
        // The steps that come before and after those that put the new files in place.
        let mut before = Vec::new();
        let mut after = Vec::new();
        match &self.extent {
            Extent::Used => {
                let used: Vec<&Path> = changes.used.iter().map(PathBuf::as_path).collect();
                before = self.copy_all(&used)?;
                self.warn_of_links();
            }
            Extent::Whole => {
                add_records(self.install, &self, Records::Inside, &mut changes)?;
                before = self.copy_rest(&changes)?;
            }
            Extent::InPlace(backup) => {
                self.add_records_above(backup.is_some(), &mut changes)?;
                add_records(self.install, &self, Records::Inside, &mut changes)?;
                if let Some(backup) = backup {
                    before = self.save(backup, &changes)?;
                }
                after = self.removals(&changes)?;
            }
        }
        if !matches!(self.extent, Extent::Used) {
            for link in changes.links {
                after.push(Action::MakeLink {
                    path: self.folder.path().join(link.name),
                    target: link.target,
                });
            }
        }
        let written = changes.written.into_iter().map(|written| written.staged.into());
        self.folder.commit_actions(before.into_iter().chain(written).chain(after).collect())
    }
}
