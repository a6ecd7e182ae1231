//! The targets and kernels to work on.

use amdpatch::{Selection, TargetFilter, Workbench};
use anyhow::{Result, bail};
use clap::Args;

use crate::output::names;
use crate::status::Refusal;

#[derive(Debug, Args)]
pub struct Select {
    /// Only the code for this GPU (gfx1030) or generation (gfx10); may be repeated
    #[arg(long = "target", value_name = "T", value_delimiter = ',')]
    targets: Vec<TargetFilter>,
    /// Only the kernels of this name, mangled or not, which may have * and ?; may be repeated
    #[arg(long = "kernel", value_name = "GLOB")]
    kernels: Vec<String>,
}

impl Select {
    pub fn selection(&self) -> Selection {
        let mut selection = Selection::all().with_alias(names::demangle);
        for &target in &self.targets {
            selection = selection.target(target);
        }
        for glob in &self.kernels {
            selection = selection.kernel(glob);
        }
        selection
    }

    /// A workbench for the selection, in one object or in any.
    pub fn workbench(&self, object: Option<usize>) -> Workbench {
        let workbench = Workbench::new(self.selection());
        match object {
            Some(index) => workbench.object(index),
            None => workbench,
        }
    }

    /// Whether `--kernel` was given.
    pub fn names_kernels(&self) -> bool {
        !self.kernels.is_empty()
    }

    pub fn is_everything(&self) -> bool {
        self.targets.is_empty() && self.kernels.is_empty()
    }

    /// Fails if the selection left nothing of the file.
    pub fn check_found(&self, found_any: bool) -> Result<()> {
        if found_any || self.is_everything() {
            return Ok(());
        }
        bail!(Refusal(format!("there are no {}; `inspect` lists what there is", self.selection())))
    }
}
