//! What holds at each point of a function, found from its graph.

mod aligned_loops;
mod clause_kind;
mod counted;
mod distances;
mod embedded_data;
pub(crate) mod hazards;
mod in_flight;
mod indexing;
mod lane_graph;
mod lane_masks;
mod lazy_liveness;
mod liveness;
mod mask_program;
mod reader;
mod register_set;
mod slices;
mod solver;
mod straight;

pub(crate) use aligned_loops::AlignedLoop;
pub(crate) use clause_kind::ClauseKind;
pub(crate) use counted::{Counted, Producers, find_counted, is_vector};
pub(crate) use distances::find_distance;
pub(crate) use embedded_data::find_embedded_data;
pub(crate) use indexing::find_indexed;
pub(crate) use lazy_liveness::LazyLiveness;
pub use liveness::{Live, Liveness};
pub(crate) use reader::{Reading, find_reader, is_discarded, look_ahead};
pub(crate) use register_set::RegisterSet;
pub(crate) use slices::{Dependency, Purpose, Slices};
pub(crate) use straight::{Straight, left_in_flight};
