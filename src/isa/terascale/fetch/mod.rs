//! The instructions of a fetch clause: vertex, texture, memory and GDS.

mod inst;

pub(crate) use inst::Fetch;
