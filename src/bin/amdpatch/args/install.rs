//! An input that is a whole install: a folder, a wheel, or a host with its kpack archives.

use std::path::Path;

use amdpatch::install::{Install, Opener};
use amdpatch::{OtherCode, Program, ReadOptions};
use anyhow::{Context, Result};

use crate::files::{self, is_temporary};
use crate::output::console::shown;
use crate::output::progress;

/// What `--help` says of an input that may be an install.
pub const INSTALL_HELP: &str =
    "A file that holds AMD GPU code, or a folder or a wheel with such files";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstallKind {
    Folder,
    Wheel,
    KpackHost,
}

impl InstallKind {
    /// `None` for one file of code, or for what cannot be read. Reading that as a file will say why.
    pub fn of(path: &Path, options: &ReadOptions) -> Option<Self> {
        if path.is_dir() {
            return Some(Self::Folder);
        }
        if !path.is_file() {
            return None;
        }
        let bytes = files::read_quietly(path).ok()?;
        match Program::parse_with(&bytes, options).err()?.other_code()? {
            OtherCode::Wheel => Some(Self::Wheel),
            OtherCode::KpackHost => Some(Self::KpackHost),
            _ => None,
        }
    }
}

/// Runs `work` on the opened install, under one progress bar.
pub fn with_install<T>(
    path: &Path,
    options: ReadOptions,
    work: impl FnOnce(&Install) -> Result<T>,
) -> Result<T> {
    progress::track(|advance| {
        let opener = Opener::default().reading(options).leaving_out(is_temporary);
        let install =
            opener.with_progress(advance).open(path).with_context(|| shown(path).to_string())?;
        work(&install)
    })
}
