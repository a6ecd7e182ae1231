//! Printing whether a file's code runs on a GPU, for `check` and `retarget`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use amdpatch::{Assessment, KernelVerdict, Reason, Target, Text, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::console::{Stdout, counted, shown};
use crate::output::json::Stream;

/// Prints the file's verdict, how many kernels have each verdict, and what stands in the way.
pub fn print(out: &mut Stdout, path: &Path, assessment: &Assessment, to: Target) -> io::Result<()> {
    print_verdict(out, path, assessment, to)?;
    if !assessment.kernels.is_empty() {
        print_totals(out, &assessment.kernels)?;
    }
    for (reason, first_kernel) in assessment.causes() {
        writeln!(out, "  {}: {}", reason.verdict, reason.cause)?;
        if let Some(kernel) = first_kernel {
            print_first_place(out, &reason, kernel)?;
        }
    }
    for caveat in &assessment.caveats {
        writeln!(out, "  caveat: {caveat}")?;
    }
    Ok(())
}

/// Prints each kernel with its own verdict and reasons.
pub fn print_kernels(out: &mut Stdout, assessment: &Assessment) -> io::Result<()> {
    for kernel in &assessment.kernels {
        writeln!(out, "  {:<8} {} (object {})", kernel.verdict, kernel.name(), kernel.object)?;
        for reason in &kernel.reasons {
            writeln!(out, "             {} ({})", reason.cause, reason.count)?;
        }
    }
    Ok(())
}

fn print_verdict(
    out: &mut Stdout,
    path: &Path,
    assessment: &Assessment,
    to: Target,
) -> io::Result<()> {
    write!(out, "{}: {} on {to}", shown(path), assessment.verdict)?;
    let sources = source_names(assessment).join(", ");
    if sources.is_empty() {
        writeln!(out)
    } else if assessment.is_present {
        writeln!(out, "; it already has code that the runtime loads there ({sources})")
    } else {
        writeln!(out, ", once retargeted from {sources}")
    }
}

fn print_totals(out: &mut Stdout, kernels: &[KernelVerdict]) -> io::Result<()> {
    let reencoded = kernels.iter().map(|kernel| kernel.reencoded).sum();
    write!(
        out,
        "  kernels: {} run, {} unproven, {} blocked; {} to re-encode",
        count_with(kernels, Verdict::Runs),
        count_with(kernels, Verdict::Unproven),
        count_with(kernels, Verdict::Blocked),
        counted(reencoded, "instruction")
    )?;
    let mended = kernels.iter().map(|kernel| kernel.mended).sum();
    if mended > 0 {
        write!(out, ", {} to mend", counted(mended, "hazard"))?;
    }
    writeln!(out)
}

fn count_with(kernels: &[KernelVerdict], verdict: Verdict) -> usize {
    kernels.iter().filter(|kernel| kernel.verdict == verdict).count()
}

fn print_first_place(out: &mut Stdout, reason: &Reason, kernel: Text<'_>) -> io::Result<()> {
    let name = if kernel == "" { Text::new(b"code with no symbol") } else { kernel };
    write!(out, "    {}, first in {name}", counted(reason.count, "time"))?;
    if let Some(example) = &reason.example {
        write!(out, " at {example}")?;
    }
    writeln!(out)
}

fn source_names(assessment: &Assessment) -> Vec<String> {
    assessment.sources.iter().map(ToString::to_string).collect()
}

#[derive(Serialize)]
pub struct AssessmentJson<'a> {
    file: Cow<'a, str>,
    verdict: String,
    sources: Vec<String>,
    present: bool,
    reasons: Vec<Value>,
    caveats: &'a [String],
    kernels: Stream<'a, Value>,
}

pub fn to_json<'a>(path: &'a Path, assessment: &'a Assessment) -> AssessmentJson<'a> {
    AssessmentJson {
        file: path.to_string_lossy(),
        verdict: assessment.verdict.to_string(),
        sources: source_names(assessment),
        present: assessment.is_present,
        reasons: assessment.causes().iter().map(|(reason, _)| reason_json(reason)).collect(),
        caveats: &assessment.caveats,
        kernels: Stream::new(assessment.kernels.iter().map(kernel_json)),
    }
}

fn kernel_json(kernel: &KernelVerdict) -> Value {
    json!({
        "object": kernel.object,
        "name": kernel.name().to_string_lossy(),
        "verdict": kernel.verdict.to_string(),
        "reencoded": kernel.reencoded,
        "mended": kernel.mended,
        "reasons": kernel.reasons.iter().map(reason_json).collect::<Vec<_>>(),
    })
}

fn reason_json(reason: &Reason) -> Value {
    json!({
        "verdict": reason.verdict.to_string(),
        "cause": reason.cause,
        "count": reason.count,
        "example": reason.example,
    })
}
