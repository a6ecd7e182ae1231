//! Reading input files, and the one way in which every command writes.
//!
//! ```text
//! Original      an input, as it was before it was read
//! Destination   where a path really leads, and what is there now
//! Transaction   writes each file beside its destination, then moves all of them into place or none
//! ```

mod access;
mod action;
mod backup;
mod commit;
mod destination;
pub mod folders;
mod install;
mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod platform;
mod read;
mod shared;
mod temporary;
mod transaction;
mod unread;

pub use action::Staged;
pub use backup::Backup;
pub use destination::Original;
pub use install::{Extent, FolderOutput, InstallOutput, NoOutput, WheelOutput};
pub use output::{OutputFile, OutputFolder, write_all};
pub use read::{read, read_data, read_quietly, read_text};
pub use shared::{SharedFile, check_distinct_files};
pub use temporary::is_temporary;
pub use transaction::Draft;
pub use unread::Unread;
