//! What commands share when they change a whole install or folder.

use std::path::Path;

use amdpatch::install::Install;
use anyhow::Result;

use crate::args::{self, InstallTarget, Reading};
use crate::files::{FolderOutput, InstallOutput, NoOutput, WheelOutput};
use crate::output::console::shown;

/// A command's work on an install, whatever kind of output it has.
pub trait Job {
    /// `written` is the path that a commit of `output` writes, if it writes any.
    fn run_with(
        &self,
        install: &Install,
        output: impl InstallOutput,
        written: Option<&Path>,
    ) -> Result<()>;
}

pub fn run(
    job: &impl Job,
    input: &Path,
    reading: &Reading,
    target: InstallTarget<'_>,
) -> Result<()> {
    args::with_install(input, reading.options(), |install| match target {
        InstallTarget::Nowhere => job.run_with(install, NoOutput, None),
        InstallTarget::Wheel { path, file } => {
            job.run_with(install, WheelOutput { install, file }, Some(&path))
        }
        InstallTarget::Folder { path, folder, extent } => {
            job.run_with(install, FolderOutput::new(install, folder, extent)?, Some(path))
        }
        InstallTarget::AroundHost(backup) => {
            let (folder, extent) = args::in_place(install.root(), backup)?;
            job.run_with(install, FolderOutput::new(install, folder, extent)?, Some(install.root()))
        }
    })
}

pub fn warn_of_signature(file: &Path) {
    log::warn!("the signature of {} no longer holds after this change; sign it again", shown(file));
}
