//! Where a changed file goes: to another file, over the input, or nowhere.

use std::io::Write;
use std::path::{Path, PathBuf};

use amdpatch::{Program, Rewritten};
use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};

use super::install::InstallKind;
use crate::files::{Backup, Extent, Original, OutputFile, OutputFolder};
use crate::output::console::shown;

const HEADING: &str = "Writing the result";

// The group that clap would derive has --backup too, and the usage would offer that as a destination.
#[derive(Debug, Args)]
#[group(skip)]
#[command(group = ArgGroup::new("Output").args(["output", "in_place", "dry_run"]).required(true).multiple(true))]
pub struct Output {
    /// The file or folder to write
    #[arg(short, long, value_name = "OUT", conflicts_with = "in_place", help_heading = HEADING)]
    output: Option<PathBuf>,
    /// Replace the input
    #[arg(long, help_heading = HEADING)]
    in_place: bool,
    /// Say what would change, and write nothing
    #[arg(long, help_heading = HEADING)]
    dry_run: bool,
    /// With --in-place, first save the old files in this folder
    #[arg(long, value_name = "DIR", requires = "in_place", conflicts_with = "output")]
    #[arg(help_heading = HEADING)]
    backup: Option<PathBuf>,
}

/// How much of a folder is written to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The files that the GPU uses.
    Used,
    Whole,
}

/// Where the result for a whole install goes.
#[derive(Debug)]
pub enum InstallTarget<'a> {
    Nowhere,
    Wheel {
        path: PathBuf,
        file: OutputFile,
    },
    Folder {
        path: &'a Path,
        folder: OutputFolder,
        extent: Extent,
    },
    /// Over the kpack archives of a host, with a backup in this folder. Opening the host shows where they are.
    AroundHost(Option<&'a Path>),
}

/// The output that changes the folder `root` where it is.
pub fn in_place(root: &Path, backup: Option<&Path>) -> Result<(OutputFolder, Extent)> {
    let backup = backup.map(|backup| Backup::new(backup, root)).transpose()?;
    Ok((OutputFolder::new(root, root)?, Extent::InPlace(backup)))
}

impl Output {
    pub fn has_backup(&self) -> bool {
        self.backup.is_some()
    }

    /// Where to write, unless this is a dry run.
    pub fn path<'a>(&'a self, input: &'a Path) -> Option<&'a Path> {
        if self.dry_run {
            return None;
        }
        Some(self.output.as_deref().unwrap_or(input))
    }

    /// Checks where the result is to go, before `input` is read.
    pub fn prepare<'a>(&'a self, input: &'a Path, other_inputs: &[&Path]) -> Result<Writer<'a>> {
        let Some(path) = self.path(input) else { return Ok(Writer::DryRun) };
        let original = Original::at(input)?;
        ensure!(!input.is_dir(), "cannot read {}: it is a folder; name a file in it", shown(input));
        ensure!(
            original.is_file() || path != input,
            "{} is a pipe or a device, which cannot be changed in place; name a file with -o",
            shown(input)
        );
        Ok(Writer::File { path, file: self.file(path, input, &original, other_inputs)? })
    }

    fn file(
        &self,
        path: &Path,
        input: &Path,
        original: &Original,
        other_inputs: &[&Path],
    ) -> Result<OutputFile> {
        Ok(OutputFile::new(path, Some(original), other_inputs)?.with_backup(self.backup(input)?))
    }

    pub fn backup(&self, input: &Path) -> Result<Option<Backup>> {
        self.backup.as_ref().map(|backup| Backup::new(backup, input)).transpose()
    }

    /// As `prepare`, for an input of this kind.
    pub fn prepare_for_install<'a>(
        &'a self,
        input: &'a Path,
        kind: InstallKind,
        scope: Scope,
    ) -> Result<InstallTarget<'a>> {
        let Some(path) = self.path(input) else { return Ok(InstallTarget::Nowhere) };
        let is_in_place = path.canonicalize().ok() == Some(input.canonicalize()?);
        match kind {
            InstallKind::Wheel => {
                // pip reads a wheel's name, so it is most often kept.
                let mut path = path.to_owned();
                if path.is_dir() {
                    path.push(input.file_name().unwrap_or_default());
                    ensure!(
                        path.canonicalize().ok() != Some(input.canonicalize()?),
                        "that folder has the input; name another, or use --in-place"
                    );
                }
                let file = self.file(&path, input, &Original::at(input)?, &[])?;
                Ok(InstallTarget::Wheel { path, file })
            }
            InstallKind::KpackHost => {
                ensure!(
                    is_in_place,
                    "the code of {} is in kpack archives, so the host itself does not change; use --in-place to change those, or give an archive or the folder that holds both",
                    shown(input)
                );
                Ok(InstallTarget::AroundHost(self.backup.as_deref()))
            }
            InstallKind::Folder if is_in_place => {
                let (folder, extent) = in_place(input, self.backup.as_deref())?;
                Ok(InstallTarget::Folder { path, folder, extent })
            }
            InstallKind::Folder => {
                let folder = OutputFolder::new(path, input)?;
                if scope == Scope::Used {
                    return Ok(InstallTarget::Folder { path, folder, extent: Extent::Used });
                }
                folder.check_is_empty()?;
                Ok(InstallTarget::Folder { path, folder, extent: Extent::Whole })
            }
        }
    }
}

/// Writes the one file that a command makes.
#[derive(Debug)]
pub enum Writer<'a> {
    DryRun,
    File { path: &'a Path, file: OutputFile },
}

impl<'a> Writer<'a> {
    /// Writes what `program` has become. Returns the path that it wrote, if any.
    pub fn write_rewritten(
        self,
        program: &Program<'_>,
        rewritten: &Rewritten<'_>,
    ) -> Result<Option<&'a Path>> {
        let breaks_signature = program.is_signed() && !rewritten.is_unchanged();
        self.write(breaks_signature, |file| rewritten.write_to(file))
    }

    /// Writes what `fill` gives. Returns the path that it wrote, if any.
    pub fn write(
        self,
        breaks_signature: bool,
        fill: impl FnOnce(&mut dyn Write) -> amdpatch::Result<()>,
    ) -> Result<Option<&'a Path>> {
        let written = match self {
            Self::DryRun => None,
            Self::File { path, file } => {
                file.write(|file| Ok(fill(file)?))?;
                Some(path)
            }
        };
        if breaks_signature {
            log::warn!("the file's signature no longer holds after this change; sign it again");
        }
        Ok(written)
    }
}
