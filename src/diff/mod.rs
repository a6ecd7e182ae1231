//! The instructions and settings that differ between two files.

mod code;
mod difference;
mod files;
mod pair;
mod settings;

pub use difference::{Difference, Place};
pub use files::diff;
pub use settings::Setting;
