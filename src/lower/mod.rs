//! Translating code for another GPU of its generation.
//!
//! A *lowering* does the work of one instruction with others that the new GPU has. It gives the same
//! bits in every active lane, changes no other lane and no register but its result and its temporaries, and
//! does not use SCC or VCC for itself. One that may round differently says so with a caveat.
//!
//! | Module | Its job |
//! |---|---|
//! | `translator`, `function`, `draft`, `outcome` | One object; one of its functions, its edits, and what became of it |
//! | `caveat` | The ways in which translated code may still differ |
//! | `needs` | What a move between two GPUs must change, besides missing instructions |
//! | `allotment`, `spill` | The registers of one site, and borrowing some that are in use |
//! | `launches`, `start` | What its descriptors say and must say, and the prologue that goes with that |
//! | `site` | One instruction, in the lanes that its lowering needs |
//! | `vector` | Takes DPP, SDWA and `op_sel` off a vector instruction, so that its recipe sees none |
//! | `recipe`, `families/` | The shape of a recipe, and those of each family of operations |
//! | `memory/` | Addresses, cache bits, atomics and 16-bit loads |
//! | `errata` | Instructions that the new GPU has, but not with these operands |
//! | `code`, `line`, `term`, `temporaries`, `mode` | The assembler that recipes are written for |

mod allotment;
mod caveat;
mod code;
mod draft;
mod errata;
mod families;
mod function;
mod launches;
mod line;
mod memory;
mod mode;
mod needs;
mod outcome;
mod recipe;
mod site;
mod spill;
mod start;
mod temporaries;
mod term;
mod translator;
mod vector;

pub(crate) use needs::{Needs, OtherHalf, is_wide_access, is_wide_lds_access, loaded_half};
pub(crate) use outcome::{Blocker, Obstruction, Translated, Trouble};
pub(crate) use translator::Translator;
