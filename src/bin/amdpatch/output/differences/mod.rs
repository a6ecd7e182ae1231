//! What `diff` prints.

pub mod json;
mod tally;
pub mod text;

pub use tally::{Detail, Tally};
