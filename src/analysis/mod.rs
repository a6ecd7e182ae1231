//! What holds at each point of a function, found from its graph.

mod counted;
mod in_flight;
mod indexing;
mod lane_graph;
mod lane_masks;
mod liveness;
mod mask_program;
mod reader;
mod register_set;
mod slices;
mod solver;

pub(crate) use counted::{Counted, find_counted, is_vector};
pub(crate) use indexing::find_indexed;
pub use liveness::{Live, Liveness};
pub(crate) use reader::{find_reader, is_discarded};
pub(crate) use slices::{Dependency, Purpose, Slices};
