//! What commands print: listings, reports, JSON, messages and the progress bar.

pub mod assessment;
pub mod console;
pub mod effects;
pub mod excerpt;
mod hex;
pub mod json;
pub mod listing;
pub mod names;
pub mod progress;
pub mod report;
