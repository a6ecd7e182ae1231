//! Printing hazards, missing waits and errata, for `lint` and for what `patch` has mended.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use amdpatch::{Finding, Unchecked};
use serde::Serialize;

use crate::output::console::Stdout;
use crate::output::hex::ADDRESS_DIGITS;

/// Prints one line, under the heading of its kernel.
pub fn print(out: &mut Stdout, finding: &Finding) -> io::Result<()> {
    let address = finding.address().get();
    let fixed = if finding.is_fixed() { "fixed " } else { "" };
    let kind = finding.kind();
    let digits = ADDRESS_DIGITS as usize;
    writeln!(out, "  {address:0digits$x}  {fixed}{kind} {}: {finding}", finding.name())
}

#[derive(Serialize)]
pub struct FindingJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    object: usize,
    target: String,
    kernel: Cow<'a, str>,
    address: u64,
    kind: String,
    name: &'static str,
    message: String,
    instruction: String,
    first_address: Option<u64>,
    first_instruction: Option<String>,
    remedy: Option<String>,
    source: &'static str,
    fixed: bool,
}

pub fn to_json<'a>(file: Option<&'a Path>, finding: &'a Finding) -> FindingJson<'a> {
    FindingJson {
        file: file.map(Path::to_string_lossy),
        object: finding.object(),
        target: finding.target().to_string(),
        kernel: finding.kernel().to_string_lossy(),
        address: finding.address().get(),
        kind: finding.kind().to_string(),
        name: finding.name(),
        message: finding.to_string(),
        instruction: finding.instruction().to_string(),
        first_address: finding.first().map(|first| first.address().get()),
        first_instruction: finding.first().map(|first| first.to_string()),
        remedy: finding.remedy(),
        source: finding.source(),
        fixed: finding.is_fixed(),
    }
}

#[derive(Serialize)]
pub struct UncheckedJson<'a> {
    file: Cow<'a, str>,
    object: usize,
    target: String,
    kernel: Option<Cow<'a, str>>,
    reason: &'a str,
}

pub fn unchecked_json<'a>(file: &'a Path, unchecked: &'a Unchecked) -> UncheckedJson<'a> {
    UncheckedJson {
        file: file.to_string_lossy(),
        object: unchecked.object(),
        target: unchecked.target().to_string(),
        kernel: unchecked.kernel().map(|name| name.to_string_lossy()),
        reason: unchecked.reason(),
    }
}
