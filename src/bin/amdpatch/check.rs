//! `amdpatch check`

use std::io::Write;
use std::path::{Path, PathBuf};

use amdpatch::{Assessment, Port, Reason, Target, Text, Verdict};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::args::{self, Reading};
use crate::console::{self, Stdout, counted, shown};
use crate::{Refusal, folders};

/// Say whether a file's code will run on a GPU, and what stands in the way
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  amdpatch check librocrand.so --to gfx1032\n\nExit status 0 means \"runs\". With -v, every kernel is listed."
)]
pub struct Check {
    #[command(flatten)]
    route: Route,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Args)]
pub struct Route {
    /// A file that holds AMD GPU code, or a folder of them
    pub file: PathBuf,
    /// The GPU to run on
    #[arg(long, value_name = "T")]
    pub to: Target,
    /// The target whose code to start from; the default is the best one
    #[arg(long, value_name = "S")]
    from: Option<Target>,
    #[command(flatten)]
    pub reading: Reading,
}

impl Route {
    pub fn port(&self) -> Port {
        self.from.into_iter().fold(Port::to(self.to), Port::from)
    }
}

impl Check {
    pub fn run(&self, verbose: bool) -> Result<()> {
        let Route { file, to, reading, .. } = &self.route;
        let files = folders::map(file, |path| {
            args::with_program(path, &reading.options(), |program| {
                Ok(self.route.port().check(program)?)
            })
        })?;
        let verdict =
            files.iter().map(|(_, assessment)| assessment.verdict).max().unwrap_or_default();
        match &files[..] {
            [(path, assessment)] if self.json && path == file => {
                console::print_json(&to_json(path, assessment))?
            }
            _ if self.json => {
                let each: Vec<_> =
                    files.iter().map(|(path, assessment)| to_json(path, assessment)).collect();
                console::print_json(&json!({ "verdict": verdict.to_string(), "files": each }))?;
            }
            _ => console::print(|out| {
                files
                    .iter()
                    .try_for_each(|(path, assessment)| print(out, path, assessment, *to, verbose))
            })?,
        }
        let count = files.iter().filter(|(_, assessment)| assessment.verdict == verdict).count();
        match verdict {
            Verdict::Runs => Ok(()),
            _ if file.is_dir() => Err(Refusal(format!(
                "{verdict} for {to}: {count} of {}",
                counted(files.len(), "file")
            ))
            .into()),
            _ => Err(Refusal(format!("{verdict} for {to}")).into()),
        }
    }
}

pub fn print(
    out: &mut Stdout,
    path: &Path,
    assessment: &Assessment,
    to: Target,
    lists_kernels: bool,
) -> Result<()> {
    let sources = assessment.sources.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    write!(out, "{}: {} on {to}", shown(path), assessment.verdict)?;
    match (assessment.is_present, sources.is_empty()) {
        (_, true) => writeln!(out)?,
        (true, _) => {
            writeln!(out, "; it already has code that the runtime loads there ({sources})")?
        }
        (false, _) => writeln!(out, ", once retargeted from {sources}")?,
    }
    let count =
        |verdict| assessment.kernels.iter().filter(|kernel| kernel.verdict == verdict).count();
    if !assessment.kernels.is_empty() {
        let reencoded =
            counted(assessment.kernels.iter().map(|kernel| kernel.reencoded).sum(), "instruction");
        writeln!(
            out,
            "  kernels: {} run, {} unproven, {} blocked; {reencoded} to re-encode",
            count(Verdict::Runs),
            count(Verdict::Unproven),
            count(Verdict::Blocked)
        )?;
    }
    for (Reason { verdict, cause, count, example, .. }, kernel) in assessment.causes() {
        writeln!(out, "  {verdict}: {cause}")?;
        let place = example.map(|example| format!(" at {example}")).unwrap_or_default();
        kernel.iter().try_for_each(|&kernel| {
            let kernel = if kernel == "" { Text::new(b"code with no symbol") } else { kernel };
            writeln!(out, "    {}, first in {kernel}{place}", counted(count, "time"))
        })?;
    }
    for caveat in &assessment.caveats {
        writeln!(out, "  caveat: {caveat}")?;
    }
    for kernel in assessment.kernels.iter().filter(|_| lists_kernels) {
        writeln!(out, "  {:<8} {} (object {})", kernel.verdict, kernel.name(), kernel.object)?;
        kernel.reasons.iter().try_for_each(|reason| {
            writeln!(out, "             {} ({})", reason.cause, reason.count)
        })?;
    }
    Ok(())
}

pub fn to_json(path: &Path, assessment: &Assessment) -> Value {
    let reason = |reason: &Reason| json!({ "verdict": reason.verdict.to_string(), "cause": reason.cause, "count": reason.count, "example": reason.example });
    let kernels = assessment.kernels.iter().map(|kernel| {
        json!({
            "object": kernel.object,
            "name": kernel.name().to_string_lossy(),
            "verdict": kernel.verdict.to_string(),
            "reencoded": kernel.reencoded,
            "reasons": kernel.reasons.iter().map(reason).collect::<Vec<_>>(),
        })
    });
    json!({
        "file": path.to_string_lossy(),
        "verdict": assessment.verdict.to_string(),
        "sources": assessment.sources.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "present": assessment.is_present,
        "reasons": assessment.causes().iter().map(|(cause, _)| reason(cause)).collect::<Vec<_>>(),
        "caveats": assessment.caveats,
        "kernels": kernels.collect::<Vec<_>>(),
    })
}
