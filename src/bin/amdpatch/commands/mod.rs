//! One file for each command: its arguments, its work and what it prints.

pub mod build;
pub mod builtins;
mod changing;
pub mod check;
pub mod devices;
pub mod diff;
pub mod disasm;
pub mod extract;
pub mod generate;
pub mod grep;
pub mod inspect;
pub mod lint;
mod overrides;
pub mod patch;
pub mod prune;
pub mod replace;
pub mod retarget;
pub mod run;
pub mod stats;
