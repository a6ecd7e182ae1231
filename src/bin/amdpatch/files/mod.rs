//! Reading input files, and the one way in which every command writes.
//!
//! ```text
//! Original      an input, as it was before it was read
//! Destination   where a path really leads, and what is there now
//! Transaction   writes each file beside its destination, then moves all of them into place or none
//! ```

mod access;
mod commit;
mod destination;
pub mod folders;
mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod platform;
mod read;
mod shared;
mod temporary;
mod transaction;

pub use destination::Original;
pub use output::{OutputFile, OutputFolder, write_all};
pub use read::{read, read_data, read_text};
pub use shared::{SharedFile, check_distinct_files};
pub use transaction::{Draft, Staged};
