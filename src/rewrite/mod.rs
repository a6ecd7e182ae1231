//! The only writer of instructions.
//!
//! Rules and retargeting both say what should take the place of some instructions, as a
//! [`Replacement`]. A [`Rewriter`] runs every check on each, and gives a `Refusal` or keeps it. It then
//! lays the function out, decodes the result to see that it is what was planned, and records the bytes.

mod checks;
mod context;
mod layout;
mod object_facts;
mod refusal;
mod rewriter;
mod site;
mod usage;
mod verify;

pub(crate) use object_facts::ObjectFacts;
pub(crate) use rewriter::{Replacement, Rewriter, overwrite};
