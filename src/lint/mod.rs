//! Finding hazards, missing waits and errata in a file, and mending them.

mod finding;
mod object;
mod options;
mod report;

pub use finding::{Finding, FindingKind};
pub(crate) use object::ObjectLint;
pub use options::Lint;
pub use report::{LintReport, Unchecked};
