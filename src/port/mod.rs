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
pub(crate) use replace::{check_metadata, check_target, object_at};
pub use retarget::Port;
pub(crate) use stages::read_again;
pub use verdict::{Assessment, Cost, KernelVerdict, Reason, Verdict};
