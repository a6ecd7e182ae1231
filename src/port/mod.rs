//! Changes to whole objects: which GPUs a file is for.

mod behaviour;
mod bundle;
mod differences;
mod hazards;
mod kept_label;
mod object;
mod prune;
mod replace;
mod resources;
mod retarget;
mod route;
mod source;
mod stages;
mod translation;
mod verdict;

pub use prune::{Pruned, prune};
pub use replace::replace;
pub use retarget::Port;
pub use verdict::{Assessment, Cost, KernelVerdict, Reason, Verdict};
