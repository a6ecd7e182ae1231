//! The instructions and settings that differ between two files.
//!
//! A function is compared in two steps. Its two versions are aligned by their instructions' bits, with
//! every field left out that holds an address. Then each aligned pair that has such a field must be seen
//! to reach the same thing, or else it is a change too. So a poor alignment can show too much, but never
//! too little.
//!
//! Each row uses only the rows above it.
//!
//! | Modules | Their job |
//! |---|---|
//! | `difference`, `pair`, `settings` | What is found; pairing by name or target; descriptors and metadata |
//! | `sequence/` | Aligning two lists of numbers |
//! | `pointee`, `listing`, `links` | What a relocation points at; one version of a function; its addresses |
//! | `padding`, `landing` | What only fills space; whether two places correspond |
//! | `aligned`, `recounts` | Aligning two versions of a function; clauses and delays that count anew |
//! | `side`, `reach` | What lies at an address of one object; whether two addresses reach the same |
//! | `changes`, `objects`, `files` | The changes of a function, of an object and of a file |

mod aligned;
mod changes;
mod difference;
mod files;
mod landing;
mod links;
mod listing;
mod objects;
mod padding;
mod pair;
mod pointee;
mod reach;
mod recounts;
mod sequence;
mod settings;
mod side;

pub use difference::{Context, Difference, Place, Reach, Redirection};
pub use files::{Diff, diff};
pub use settings::Setting;
