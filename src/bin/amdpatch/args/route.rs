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
    /// The GPU to run on, as a target (gfx1031) or a card ('RX 6700 XT')
    #[arg(long, value_name = "T")]
    pub to: Target,
    /// The GPU whose code to start from; by default, the one that fits best
    #[arg(long, value_name = "S")]
    from: Option<Target>,
    /// Move no code: only rename and re-encode it, and insert no instruction
    #[arg(long)]
    keep_size: bool,
    /// Keep the old GPU's name on the new code, to run it with HSA_OVERRIDE_GFX_VERSION; this is
    /// the safer way for a library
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
