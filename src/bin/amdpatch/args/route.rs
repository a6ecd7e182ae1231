//! The code to move to another GPU, and that GPU.

use std::path::PathBuf;

use amdpatch::{Port, Target};
use clap::Args;

use super::Reading;
use super::install::INSTALL_HELP;

#[derive(Debug, Args)]
pub struct Route {
    #[arg(help = INSTALL_HELP)]
    pub file: PathBuf,
    /// The GPU to run on
    #[arg(long, value_name = "T")]
    pub to: Target,
    /// The target whose code to start from; the default is the best one
    #[arg(long, value_name = "S")]
    from: Option<Target>,
    /// Only relabel and re-encode: lower and mend nothing, and move no code and no bundle of a library
    #[arg(long)]
    keep_size: bool,
    /// Translate for the new GPU under the source's name, to run with HSA_OVERRIDE_GFX_VERSION
    #[arg(long)]
    keep_label: bool,
    #[command(flatten)]
    pub reading: Reading,
}

impl Route {
    pub fn port(&self) -> Port {
        let mut port = Port::to(self.to).keep_size(self.keep_size).keep_label(self.keep_label);
        if let Some(source) = self.from {
            port = port.from(source);
        }
        port
    }
}
