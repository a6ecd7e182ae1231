//! A GCN function as blocks, labels and references.
//!
//! | Module | Its job |
//! |---|---|
//! | `function`, `body` | [`Function::lift`], and the decoded instructions with their addresses |
//! | `propagation`, `transfer` | Following constants through a function, and through one instruction |
//! | `value`, `location` | What is known of a scalar value, and the places that hold one |
//! | `destination`, `opacity` | What that finds: where jumps go, which addresses are computed, what is unknown |
//! | `blocks` | Dividing a function for the analyses |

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
pub(crate) use destination::is_indirect;
pub use destination::{Destination, Reference};
pub use function::{Block, Function};
pub(crate) use location::{Location, copies};
pub use opacity::Opacity;
pub(crate) use propagation::Entry;
pub(crate) use transfer::{NumberField, Span};
