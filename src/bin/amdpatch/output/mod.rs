//! What commands print: listings, reports, JSON, messages and the progress bar.

pub mod assessment;
pub mod changes;
pub mod console;
pub mod differences;
pub mod effects;
pub mod excerpt;
pub mod findings;
mod hex;
pub mod in_order;
pub mod json;
pub mod libraries;
pub mod lines;
pub mod listing;
pub mod names;
pub mod progress;
pub mod replaced;
pub mod report;
pub mod resources;
mod terascale;
