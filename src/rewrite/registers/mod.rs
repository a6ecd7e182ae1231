//! The registers that new code uses: finding free ones, and giving kernels more.

mod allocator;
mod budget;
pub(super) mod call_graph;
pub(super) mod usage;

pub(super) use allocator::Allocator;
pub(crate) use allocator::Lanes;
pub use budget::Occupancy;
pub(crate) use budget::RaisedKernel;
pub(super) use budget::{Budget, Needs};
pub(crate) use call_graph::CallGraph;
pub(crate) use usage::Usage;
