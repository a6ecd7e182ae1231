//! Hazards, missing waits and errata: what a GPU leaves to the compiler, from gfx8 to gfx1201.
//!
//! A *hazard* is two instructions of which the second must not follow the first too closely. Each
//! instruction has a `Profile`. A `State` holds what earlier ones have left under way, and is taken
//! along every path, so that each instruction is looked at about once.
//!
//! | Module | Its job |
//! |---|---|
//! | `table`, `hazard`, `matrix` | The hazards, the shape of a row, and the timings of MFMA |
//! | `processor`, `sides`, `starts` | Those that hold for some targets, and for each instruction |
//! | `kinds`, `touch`, `span`, `traffic`, `profile` | What matters of one instruction |
//! | `pending`, `loads`, `scalar_writes`, `soft_clause`, `carried`, `state` | What is under way |
//! | `comparisons` | The paths that are never taken |
//! | `errata`, `remedies` | Errata in their surroundings, and the instructions that mend a hazard |
//! | `step`, `walk`, `checker`, `survey` | One instruction, one function, several, and a whole object |
//! | `conflict`, `names`, `wording` | What is found, its name and its message |

mod carried;
mod checker;
mod comparisons;
mod conflict;
mod errata;
mod hazard;
mod kinds;
mod loads;
mod matrix;
mod names;
mod pending;
mod processor;
mod profile;
mod remedies;
mod routine;
mod scalar_writes;
mod sides;
mod soft_clause;
mod span;
mod starts;
mod state;
mod step;
mod survey;
mod table;
mod touch;
mod traffic;
mod walk;
mod wording;

pub(crate) use checker::Checker;
pub(crate) use conflict::{Cause, Conflict, Identity, Origin, Problem};
pub(crate) use names::names;
pub(crate) use processor::is_checked;
pub(crate) use routine::{Branch, Exit, ExitKind, Routine};
pub(crate) use step::Waits;
pub(crate) use survey::{Located, Survey};
pub(crate) use walk::{Arrivals, Blind, Exits};
