//! From a function and its replacements back to bytes, and from functions to a section.
//!
//! **Assumes** that every site has passed the checks. So in a function that grows, every jump and every
//! use of the program counter was followed, and each instruction that computes an address survives.
//!
//! **Guarantees** that each branch and computed address leads to what it did, or to the start of its
//! replacement, once the function's [`Outward`] links are filled in. That holds at any address that is
//! a multiple of the image's alignment away from the old one. Unless some site grows or needs a remedy,
//! nothing moves.
//!
//! | Module | Its job |
//! |---|---|
//! | `changes` | The replacements that were accepted |
//! | `draft` | The new instructions in order, and where each old one went |
//! | `link` | The fields that hold a distance, and what each must lead to |
//! | `hazards`, `ways`, `remedies` | Finding the hazards of the draft, and mending them |
//! | `clauses`, `delays` | Counting again what an `s_clause` or an `s_delay_alu` counts |
//! | `padding` | Aligned loops, and the entry after preloaded arguments |
//! | `far_jump`, `settle` | Making each link reach, until no size changes |
//! | `image` | The bytes, and what the object must know to move them |
//! | `steps` | All that in its order |
//! | `section` | The images of one section, with the padding between them |

mod changes;
mod clauses;
mod delays;
mod draft;
mod far_jump;
mod hazards;
mod image;
mod link;
mod padding;
mod remedies;
mod section;
mod settle;
mod steps;
mod ways;

pub(super) use changes::Changes;
pub(super) use image::Image;
pub(crate) use link::Computed;
pub(super) use section::{Contents, arrange};
pub(super) use settle::LaidOut;
pub(super) use steps::{Finished, lay_out};
