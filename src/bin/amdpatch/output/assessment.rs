//! Printing whether a file's code runs on a GPU, for `check` and `retarget`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use amdpatch::{Assessment, Cost, KernelVerdict, Reason, Target, Text, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::console::{Stdout, counted, shown};
use crate::output::json::Stream;

/// Prints the file's verdict, how many kernels have each verdict, and what stands in the way.
pub fn print(out: &mut Stdout, path: &Path, assessment: &Assessment, to: Target) -> io::Result<()> {
    print_verdict(out, path, assessment, to)?;
    print_totals(out, &Vec::from_iter(&assessment.kernels))?;
    for (reason, first_kernel) in assessment.causes() {
        writeln!(out, "  {}: {}", reason.verdict, reason.cause)?;
        if let Some(kernel) = first_kernel {
            print_first_place(out, &reason, kernel)?;
        }
    }
    for caveat in &assessment.caveats {
        writeln!(out, "  caveat: {caveat}")?;
    }
    if assessment.verdict != Verdict::Blocked {
        print_override(out, assessment.override_version.as_deref())?;
    }
    Ok(())
}

/// Prints how to run code that keeps its source's label.
pub fn print_override(out: &mut Stdout, version: Option<&str>) -> io::Result<()> {
    match version {
        Some(version) => writeln!(out, "run it with HSA_OVERRIDE_GFX_VERSION={version}"),
        None => Ok(()),
    }
}

/// Says once that code has got another name than the one that its host code was built with.
pub fn print_host_note(
    out: &mut Stdout,
    assessments: &[&Assessment],
    to: Target,
) -> io::Result<()> {
    let mut renamed = assessments.to_vec();
    renamed.retain(|own| {
        let has_other_source = own.sources.iter().any(|source| source.gpu() != to.gpu());
        has_other_source && !own.is_present && own.override_version.is_none()
    });
    if renamed.is_empty() {
        return Ok(());
    }
    let advice = if renamed.iter().all(|own| own.can_keep_label) {
        "--keep-label avoids that, and is the safer choice for a library"
    } else {
        "this move cannot keep the source's name, so test the program's results"
    };
    writeln!(
        out,
        "note: host code may differ by the GPU's name, and launch these kernels wrongly on {}; {advice}",
        to.gpu()
    )
}

/// Prints each kernel with its own verdict and reasons.
pub fn print_kernels(out: &mut Stdout, assessment: &Assessment) -> io::Result<()> {
    for kernel in &assessment.kernels {
        writeln!(out, "  {:<8} {} (object {})", kernel.verdict, kernel.name(), kernel.object)?;
        for reason in &kernel.reasons {
            writeln!(out, "             {} ({})", reason.cause, reason.count)?;
        }
        if kernel.cost != Cost::default() {
            writeln!(out, "             {}", describe_cost(&kernel.cost))?;
        }
        for caveat in &kernel.caveats {
            writeln!(out, "             caveat: {caveat}")?;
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

/// Prints how many kernels have each verdict, and what they cost.
pub fn print_totals(out: &mut Stdout, kernels: &[&KernelVerdict]) -> io::Result<()> {
    if kernels.is_empty() {
        return Ok(());
    }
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
    writeln!(out)?;
    print_total_cost(out, kernels)
}

fn print_total_cost(out: &mut Stdout, kernels: &[&KernelVerdict]) -> io::Result<()> {
    let costs = || kernels.iter().map(|kernel| kernel.cost);
    let lowered = costs().map(|cost| cost.lowered).sum();
    let added: usize = costs().map(|cost| cost.added_instructions).sum();
    if lowered + added == 0 {
        return Ok(());
    }
    let with_more = costs().filter(|cost| cost.occupancy.is_some()).count();
    let with_fewer_waves = costs()
        .filter_map(|cost| cost.occupancy)
        .filter(|waves| waves.after < waves.before)
        .count();
    let spilling = costs().filter(|cost| cost.spilled > 0).count();
    writeln!(
        out,
        "  cost: {} to lower, {added} added; {} with more registers, {with_fewer_waves} with lower occupancy, {spilling} with spills",
        counted(lowered, "instruction"),
        counted(with_more, "kernel"),
    )
}

fn describe_cost(cost: &Cost) -> String {
    let mut text = format!(
        "{} lowered, {} added",
        counted(cost.lowered, "instruction"),
        cost.added_instructions
    );
    if cost.spilled > 0 {
        text += &format!(", {} with a spill", cost.spilled);
    }
    if let Some(waves) = cost.occupancy {
        text += &format!(
            "; {} more vector and {} more scalar registers; occupancy {} before, {} after",
            cost.added_vgprs, cost.added_sgprs, waves.before, waves.after
        );
    }
    text
}

fn count_with(kernels: &[&KernelVerdict], verdict: Verdict) -> usize {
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
    override_version: Option<&'a str>,
    can_keep_label: bool,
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
        override_version: assessment.override_version.as_deref(),
        can_keep_label: assessment.can_keep_label,
        kernels: Stream::new(assessment.kernels.iter().map(kernel_json)),
    }
}

fn kernel_json(kernel: &KernelVerdict) -> Value {
    let cost = kernel.cost;
    json!({
        "object": kernel.object,
        "name": kernel.name().to_string_lossy(),
        "verdict": kernel.verdict.to_string(),
        "reencoded": kernel.reencoded,
        "mended": kernel.mended,
        "lowered": cost.lowered,
        "added_instructions": cost.added_instructions,
        "spilled": cost.spilled,
        "added_vgprs": cost.added_vgprs,
        "added_sgprs": cost.added_sgprs,
        "occupancy_before": cost.occupancy.map(|waves| waves.before),
        "occupancy_after": cost.occupancy.map(|waves| waves.after),
        "caveats": kernel.caveats,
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
