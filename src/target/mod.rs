//! Which GPU: names, families and features.

mod differences;
mod family;
mod filter;
mod gpu;
mod id;
mod sets;
mod table;
mod wave;

pub use family::Family;
pub use filter::TargetFilter;
pub use gpu::Gpu;
pub(crate) use gpu::describe_gpus;
pub use id::{Feature, Target};
pub(crate) use sets::GpuSet;
pub(crate) use table::Trait;
pub use wave::WaveSize;
