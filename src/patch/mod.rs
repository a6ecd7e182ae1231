//! Planning a patch, making it, and accounting for it.

mod claim;
mod editor;
mod findings;
mod gcn;
mod growth;
mod matcher;
mod objection;
mod pass;
mod plan;
mod report;
mod search;
mod sites;
mod terascale;
mod verification;
#[cfg(feature = "emulator")]
mod verifier;
mod warning;

pub use editor::Editor;
pub use growth::Growth;
pub use pass::Pass;
pub use plan::Plan;
pub use report::{Report, Site, Tally};
pub use search::Matches;
pub use verification::Verification;

use crate::error::Result;
use crate::program::Program;
use crate::rule::Rules;

/// Patches a file in memory. Either every change is made, or none is and the error says why.
///
/// ```
/// # let mut binary = std::fs::read("fixtures/catalyst/sha256-cypress.unpatched.bin")?;
/// let report = amdpatch::patch(&mut binary, &amdpatch::Rules::bfi_int())?;
/// assert_eq!(report.rewritten(), 368);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn patch(binary: &mut Vec<u8>, rules: &Rules) -> Result<Report> {
    let Plan { report, output, .. } = Plan::new(&Program::parse(binary)?, rules)?;
    let edits = output.into_edits();
    if !edits.apply_in_place(binary) {
        *binary = edits.rope(0..binary.len())?.to_vec(binary);
    }
    Ok(report)
}
