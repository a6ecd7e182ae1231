//! Which OpenCL devices count.

use amdpatch::opencl::Scope;
use clap::Args;

#[derive(Debug, Args)]
pub struct Offline {
    /// Also count AMD's offline devices: GPUs that its driver compiles for, but that are not here
    #[arg(long)]
    offline: bool,
}

impl Offline {
    pub fn scope(&self) -> Scope {
        if self.offline { Scope::WithOffline } else { Scope::Present }
    }
}
