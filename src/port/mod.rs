//! Changes to whole objects: which GPUs a file is for.

mod prune;
mod replace;

pub use prune::{Pruned, prune};
pub use replace::replace;
