//! The only writer of instructions.
//!
//! Rules, passes and retargeting all say what should take the place of some instructions, as a
//! [`Replacement`].
//!
//! ```text
//! Rewriter::replace        every check on one site, and the registers that it needs
//! Rewriter::finish         hazards are mended, and the function is laid out and decoded again
//! ObjectRewriter::finish   the functions get their places, and the object's tables follow
//! ```
//!
//! A whole function can also give way to a [`Substitute`], which its maker has checked.
//!
//! Each step gives a `Refusal` or goes on. Nothing is recorded until the last has passed.

mod checks;
mod context;
mod growth;
mod layout;
mod object;
mod object_facts;
mod placement;
mod policy;
mod refusal;
mod registers;
mod replacement;
mod rewriter;
mod site;
mod substitute;
mod verify;

pub(crate) use growth::Growth;
pub(crate) use layout::Computed;
pub(crate) use object::ObjectRewriter;
pub use placement::DroppedSection;
pub(crate) use placement::PlacedFunction;
pub(crate) use policy::{Hazards, Wanted};
pub(crate) use refusal::{Obscurity, Refusal, Unmended};
pub use registers::Occupancy;
pub(crate) use registers::{CallGraph, Lanes, RaisedKernel, Usage};
pub(crate) use replacement::{Claim, Replacement};
pub(crate) use rewriter::{NewFunction, Rewriter, overwrite};
pub(crate) use substitute::{DistanceField, NewDescriptor, OutsideLink, Substitute};
