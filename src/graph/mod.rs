//! A GCN function as blocks, labels and references.
//!
//! [`Function::lift`] decodes a function, and `propagation` finds out where its jumps through
//! registers go and which addresses it computes. `blocks` divides it for the analyses.

mod blocks;
mod body;
mod destination;
mod function;
mod labels;
mod location;
mod opacity;
mod propagation;
mod transfer;
mod value;

pub(crate) use blocks::{BasicBlock, BlockId, Blocks};
pub(crate) use body::Body;
pub use destination::{Destination, Reference};
pub use function::{Block, Function};
pub(crate) use location::{Location, copies};
pub use opacity::Opacity;
pub(crate) use propagation::Entry;
pub(crate) use transfer::{NumberField, Span};
