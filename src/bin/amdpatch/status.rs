//! How a run ends: its last message and its exit status.

use amdpatch::Remedy;

/// A clean "no" that the library did not raise.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// An error with its causes, and the flag or command for the remedy that the library names.
pub fn describe(error: &anyhow::Error) -> String {
    let remedy = error.downcast_ref::<amdpatch::Error>().and_then(amdpatch::Error::remedy);
    let advice = match remedy {
        Some(Remedy::AssumeTarget) => " with `--assume`",
        Some(Remedy::RaiseLimit(name)) => &format!(" (--limit {name}=N)"),
        Some(Remedy::AcceptUnproven) => "; `--accept-unproven` takes the risk",
        Some(Remedy::Check) => "; `check` lists every cause",
        Some(Remedy::Retarget) => ", with `amdpatch retarget`",
        Some(Remedy::ListObjects) => "; `inspect --target` lists them",
        Some(Remedy::Extract) => " with `extract`",
        _ => "",
    };
    format!("{error:#}{advice}")
}
