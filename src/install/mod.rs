//! Whole installs: a folder such as `/opt/rocm` or a venv, or a wheel.
//!
//! Files whose names differ only in a GPU form a set, like the entries of a bundle. So a job takes one
//! source from each set, and passes over the files of other GPUs.
//!
//! ```
//! use amdpatch::install::Install;
//! use amdpatch::{Port, Verdict};
//!
//! let install = Install::open("fixtures/hip".as_ref())?;
//! for library in install.check(Port::to("gfx1032".parse()?)).libraries {
//!     assert_eq!(library.verdict, Verdict::Runs, "{}", library.name.display());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Nothing here changes the install. `prune` and `retarget` hand each new file to the caller as soon as it
//! is made, and return the [`Changes`] to carry out.

mod changes;
mod files;
mod folder;
mod gpu_name;
mod kpack;
mod leftovers;
mod library;
mod moving;
mod open;
mod paths;
mod progress;
mod pruning;
mod record;
mod sources;
mod store;
mod survey;
mod tensile;
mod wheel;

pub use changes::{Changes, NewFile, NewLink, Written};
pub use library::{Library, LibraryKind};
pub use moving::{FileMove, LibraryMove, Move};
pub use open::{Install, Opener};
pub use pruning::{LibraryPruning, Pruning};
pub use record::Records;
pub use store::{Entry, EntryKind, Skipped};
pub use wheel::PackedFile;
