//! What `-o` can name: one file, a pipe or a device, or a folder of files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Context, Result, bail, ensure};

use super::action::{Action, Staged};
use super::backup::Backup;
use super::destination::{Destination, Original, cannot_write, resolve_folder};
use super::platform;
use super::temporary::is_temporary;
use super::transaction::{Draft, Transaction};
use crate::output::console::{self, shown};

/// One file to write. It is made before the input is read, so that a mistake is refused at once.
#[derive(Debug)]
pub struct OutputFile {
    name: PathBuf,
    kind: Kind,
    backup: Option<Backup>,
}

#[derive(Debug)]
enum Kind {
    File(Box<Destination>),
    StandardOutput,
    /// A pipe or a device, which a rename would destroy.
    Stream,
}

impl OutputFile {
    /// The file may be `input`, whose mode a new file takes, but none of `other_inputs`.
    pub fn new(name: &Path, input: Option<&Original>, other_inputs: &[&Path]) -> Result<Self> {
        let kind = Kind::of(name, input, other_inputs).with_context(|| cannot_write(name))?;
        if matches!(kind, Kind::StandardOutput) {
            console::report_on_standard_error();
        }
        Ok(Self { name: name.to_owned(), kind, backup: None })
    }

    /// Has the old file saved, under its own name.
    pub fn with_backup(self, backup: Option<Backup>) -> Self {
        Self { backup, ..self }
    }

    /// As `write`, for what is written out of order and so cannot go to a pipe or a device.
    pub fn write_seekable(self, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let Kind::File(destination) = self.kind else {
            bail!(
                "{}: an archive needs a file, and not a pipe or a device",
                cannot_write(&self.name)
            );
        };
        let transaction = Transaction::new();
        let old = destination.path.clone();
        let staged = transaction.stage(*destination, fill)?;
        let mut actions = Vec::new();
        if let (Some(backup), Some(folder), Some(name)) =
            (&self.backup, old.parent(), old.file_name())
        {
            actions.push(backup.save(folder, name.as_ref(), &transaction)?);
        }
        actions.push(staged.into());
        transaction.commit(actions)
    }

    /// Replaces the file with what `fill` writes, or leaves it as it was.
    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut stream: Box<dyn Write> = match self.kind {
            Kind::File(_) => return self.write_seekable(|file| fill(file)),
            Kind::StandardOutput => Box::new(io::stdout().lock()),
            Kind::Stream => {
                let opened = File::options().write(true).open(&self.name);
                Box::new(opened.with_context(|| cannot_write(&self.name))?)
            }
        };
        fill(&mut stream).with_context(|| cannot_write(&self.name))?;
        stream.flush().with_context(|| cannot_write(&self.name))
    }
}

/// Replaces all of some files, or none. Pipes and devices are written last, since that cannot be undone.
pub fn write_all(files: Vec<(OutputFile, &[u8])>) -> Result<()> {
    let transaction = Transaction::new();
    let mut staged = Vec::new();
    let mut streams = Vec::new();
    for (file, bytes) in files {
        match file.kind {
            Kind::File(destination) => {
                let file = transaction.stage(*destination, |out| Ok(out.write_all(bytes)?))?;
                staged.push(file.into());
            }
            _ => streams.push((file, bytes)),
        }
    }
    transaction.commit(staged)?;
    for (stream, bytes) in streams {
        stream.write(|out| Ok(out.write_all(bytes)?))?;
    }
    Ok(())
}

impl Kind {
    fn of(name: &Path, input: Option<&Original>, other_inputs: &[&Path]) -> Result<Self> {
        let existing = fs::metadata(name).ok();
        if is_spelled_as_folder(name) || existing.as_ref().is_some_and(fs::Metadata::is_dir) {
            bail!("it names a folder; add a file's name");
        }
        let is_standard_output = existing.as_ref().is_some_and(platform::is_standard_output);
        if existing.is_some_and(|existing| !existing.is_file()) {
            return Ok(if is_standard_output { Self::StandardOutput } else { Self::Stream });
        }
        let destination = Destination::new(name, input)?;
        destination.check_is_not_among(other_inputs)?;
        if is_standard_output && !destination.is_in_place {
            return Ok(Self::StandardOutput);
        }
        ensure!(destination.folder().is_dir(), "its folder does not exist");
        Ok(Self::File(Box::new(destination)))
    }
}

/// Whether a path ends in `/` or `/.`, which the methods of `Path` pass over.
fn is_spelled_as_folder(path: &Path) -> bool {
    let text = path.to_string_lossy();
    matches!(text.rsplit(is_separator).next(), Some("" | "."))
}

/// A folder that gets all of its new files, or none. It is made if it does not exist.
#[derive(Debug)]
pub struct OutputFolder {
    name: PathBuf,
    /// With every link resolved.
    path: PathBuf,
    /// The file or folder that is read, which no output may replace or join.
    protected: Option<PathBuf>,
    transaction: Transaction,
}

impl OutputFolder {
    pub fn new(name: &Path, input: &Path) -> Result<Self> {
        let path = resolve_folder(name).with_context(|| cannot_write(name))?;
        ensure!(path.is_dir() || !path.exists(), "{} is not a folder", shown(name));
        let mut protected = input.canonicalize().ok();
        if let Some(input) = &protected
            && path.starts_with(input)
        {
            ensure!(
                path == *input || !path.exists(),
                "{} is inside the input, so its files would be read too; name another folder, or remove it",
                shown(name)
            );
            // The user has asked for output in the input's tree.
            protected = None;
        }
        Ok(Self { name: name.to_owned(), path, protected, transaction: Transaction::new() })
    }

    /// With every link resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails if it has anything in it, which would end up mixed with a complete copy.
    pub fn check_is_empty(&self) -> Result<()> {
        let Ok(listing) = fs::read_dir(&self.path) else { return Ok(()) };
        ensure!(
            listing.flatten().all(|found| is_temporary(&found.file_name())),
            "{} is not empty, so it would not be a copy of the input; name a new folder",
            shown(&self.name)
        );
        Ok(())
    }

    pub(super) fn transaction(&self) -> &Transaction {
        &self.transaction
    }

    /// Writes the file that `commit` will put at `relative`. A new one takes the mode of `input`.
    pub fn stage(
        &self,
        relative: &Path,
        input: &Original,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Staged> {
        self.transaction.stage(self.destination(relative, Some(input))?, |file| fill(file))
    }

    /// Writes a file whose name `stage_draft` will give.
    pub fn draft(&self, bytes: &[u8]) -> Result<Draft> {
        self.transaction.draft(&self.path, bytes).with_context(|| cannot_write(&self.name))
    }

    pub fn stage_draft(&self, draft: Draft, relative: &Path) -> Result<Staged> {
        self.transaction.stage_draft(draft, self.destination(relative, None)?)
    }

    pub fn commit(self, files: Vec<Staged>) -> Result<()> {
        self.commit_actions(files.into_iter().map(Action::from).collect())
    }

    /// As `commit`, for files that replace others, which `backup` first saves.
    pub fn commit_with_backup(self, files: Vec<Staged>, backup: &Backup) -> Result<()> {
        let mut replaced = Vec::new();
        for file in &files {
            replaced.push(file.destination.path.strip_prefix(&self.path)?);
        }
        let mut actions = backup.save_all(&self.path, &replaced, &self.transaction)?;
        actions.extend(files.into_iter().map(Action::from));
        self.commit_actions(actions)
    }

    pub(super) fn commit_actions(self, actions: Vec<Action>) -> Result<()> {
        self.transaction.commit(actions)
    }

    pub(super) fn destination(
        &self,
        relative: &Path,
        input: Option<&Original>,
    ) -> Result<Destination> {
        let name = self.name.join(relative);
        let destination = Destination::new(&self.path.join(relative), input)
            .with_context(|| cannot_write(&name))?;
        if let Some(protected) = &self.protected {
            ensure!(
                !destination.path.starts_with(protected),
                "{}: that would change the input; name another folder",
                cannot_write(&name)
            );
        }
        Ok(Destination { name, ..destination })
    }
}
