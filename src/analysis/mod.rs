//! What holds at each point of a function, found from its graph.
//!
//! | Module | Its job |
//! |---|---|
//! | `liveness`, `lazy_liveness` | Which registers are in use at each instruction; the same, found only on demand |
//! | `solver`, `register_set` | Liveness on any graph, and the sets that it works on |
//! | `lane_graph`, `mask_program`, `lane_masks` | The paths of one lane, from what the code does to its bit of each mask |
//! | `in_flight` | The registers that an unfinished operation still holds |
//! | `reader`, `straight` | Short answers that need no liveness: the next read of a register, and what straight code uses |
//! | `indexing` | Where M0 is added to the numbers of registers |
//! | `slices`, `distances` | The instructions that compute an address, and the number that has its distance |
//! | `embedded_data` | Data among the instructions |
//! | `counted`, `clause_kind` | What an `s_clause` or an `s_delay_alu` counts |
//! | `hazards/` | Hazards, missing waits and errata |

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
