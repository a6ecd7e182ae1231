//! Arguments that several commands share, with the work that each stands for.

mod input;
mod install;
mod launch;
mod offline;
mod output;
mod route;
mod rules;
mod select;

pub use input::{Input, Reading, warn_of_skipped, with_program};
pub use install::{INSTALL_HELP, InstallKind, with_install};
pub use launch::{KernelArgument, MemoryFile, parse_sides};
pub use offline::Offline;
pub use output::{InstallTarget, Output, Scope, in_place};
pub use route::Route;
pub use rules::RuleArgs;
pub use select::Select;
