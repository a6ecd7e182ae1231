//! How a run ends: its last message and its exit status.

use std::process::ExitCode;

use amdpatch::Remedy;
use amdpatch::emulate::Fault;

use crate::output::console;

/// The exit status of a clean "no" about sound input.
const REFUSED: u8 = 1;
/// The exit status of any other failure.
const FAILED: u8 = 2;

/// A clean "no" that the library did not raise.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// Says why a command failed, if it did, and gives its exit status.
pub fn finish(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if is_refusal(&error) {
        console::say(describe(&error));
        ExitCode::from(REFUSED)
    } else {
        console::say(format_args!("error: {}", describe(&error)));
        ExitCode::from(FAILED)
    }
}

fn is_refusal(error: &anyhow::Error) -> bool {
    match error.downcast_ref::<amdpatch::Error>() {
        Some(error) => error.kind().is_refusal(),
        None => error.is::<Refusal>() || error.is::<Fault>(),
    }
}

/// An error with its causes, and the flag or command for the remedy that the library names.
pub fn describe(error: &anyhow::Error) -> String {
    let remedy = match error.downcast_ref::<Fault>() {
        Some(fault) => fault.remedy(),
        None => error.downcast_ref::<amdpatch::Error>().and_then(amdpatch::Error::remedy),
    };
    with_advice(format!("{error:#}"), remedy)
}

/// As `describe`, for an error that the library still owns.
pub fn describe_own(error: &amdpatch::Error) -> String {
    let causes: Vec<_> = anyhow::Chain::new(error).map(ToString::to_string).collect();
    with_advice(causes.join(": "), error.remedy())
}

fn with_advice(message: String, remedy: Option<Remedy>) -> String {
    let advice = match remedy {
        Some(Remedy::AssumeTarget) => " with `--assume`",
        Some(Remedy::RaiseLimit(name)) => &format!(" (--limit {name}=N)"),
        Some(Remedy::AcceptUnproven) => "; `--accept-unproven` takes the risk",
        Some(Remedy::Check) => "; `check` lists every cause",
        Some(Remedy::Retarget) => ", with `amdpatch retarget`",
        Some(Remedy::ListObjects) => "; `inspect --target` lists them",
        Some(Remedy::Extract) => " with `extract`",
        Some(Remedy::Scan) => " with `--scan`",
        Some(Remedy::ScanOrRaw) => " with `--scan`; `--raw` reads bare instructions",
        Some(Remedy::ChooseObject) => " with `--target` or `--object`",
        _ => "",
    };
    message + advice
}
