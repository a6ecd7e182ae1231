//! Whole functions as assembly, and putting other code in their place.
//!
//! ```text
//! function --print--> text --assemble--> Draft --+
//!                                                 +--stages--> object
//! function of another build ----take---> Draft --+
//! ```
//!
//! Each row uses only the rows above it.
//!
//! | Modules | Their job |
//! |---|---|
//! | `variant`, `names` | What assembly calls each kind of relocation, and each place of an object |
//! | `inventory` | An object's functions, and where each is entered from outside |
//! | `links`, `labels`, `settings` | A function's distances, its labels, and its descriptor as directives |
//! | `print` | All that as text |
//! | `source`, `report`, `draft` | A text with its lines; what was done; the new code and descriptor of one function |
//! | `text/`, `build/` | Drafts from a text, and from another build |
//! | `checks`, `clauses`, `registers`, `hazards` | What new code must pass, and what it gets |
//! | `stages` | Those in their order |
//! | `workbench` | Choosing the objects and functions of a file |

mod build;
mod checks;
mod clauses;
mod draft;
mod hazards;
mod inventory;
mod labels;
mod links;
mod names;
mod print;
mod registers;
mod report;
mod settings;
mod source;
mod stages;
mod text;
mod variant;
mod workbench;

pub use report::{Replaced, ReplacedKernel};
pub use workbench::Workbench;
