//! Where a changed file goes: to another file, over the input, or nowhere.

use std::io::Write;
use std::path::{Path, PathBuf};

use amdpatch::{Program, Rewritten};
use anyhow::{Result, ensure};
use clap::Args;

use crate::files::{Original, OutputFile};
use crate::output::console::shown;

#[derive(Debug, Args)]
#[group(required = true, multiple = true, args = ["output", "in_place", "dry_run"])]
pub struct Output {
    /// The file to write
    #[arg(short, long, value_name = "OUT", conflicts_with = "in_place")]
    output: Option<PathBuf>,
    /// Replace the input
    #[arg(long)]
    in_place: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Output {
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
        Ok(Writer::File { path, file: OutputFile::new(path, Some(&original), other_inputs)? })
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
