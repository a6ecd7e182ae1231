//! Carrying changed objects out through every container.
//!
//! ```text
//! a Change for each object -> Part::rewrite -> a NewPart -> Tree::assemble -> Edits to the file
//! ```
//!
//! Nothing is written here. The result is a list of edits, so a failure leaves the input as it was.

mod archive;
mod assemble;
mod change;
mod elf_pointers;
mod elf_segments;
mod fit;
mod grow;
mod packing;
mod part;
mod pe_checksum;
mod pointers;
mod shrink;

pub(crate) use change::Change;
pub(crate) use fit::{Fit, Fitting};
pub(crate) use part::NewPart;
