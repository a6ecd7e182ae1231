//! `amdpatch check`

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::{Assessment, KernelVerdict, Port, Reason, Target, Text, Verdict};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::{self, Reading};
use crate::files::folders::{self, Unread};
use crate::output::console::{self, Stdout, counted, shown};
use crate::output::json::{self, Stream};
use crate::status::Refusal;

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
    /// Only relabel and re-encode, so that no code moves; this release never does more
    #[arg(long)]
    keep_size: bool,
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
        let Route { file, to, .. } = &self.route;
        if file.is_dir() {
            return self.run_on_folder(verbose);
        }
        let assessment = self.assess(file)?;
        console::report(|out| {
            if self.json {
                json::print(out, &to_json(file, &assessment))
            } else {
                print(out, file, &assessment, *to, verbose)
            }
        });
        if assessment.verdict != Verdict::Runs {
            bail!(Refusal(format!("{} for {to}", assessment.verdict)));
        }
        Ok(())
    }

    fn run_on_folder(&self, verbose: bool) -> Result<()> {
        let Route { file: folder, to, .. } = &self.route;
        let (files, unread) = folders::map(folder, |path| self.assess(path))?;
        let verdicts = files.iter().map(|(_, assessment)| assessment.verdict);
        let mut verdict = verdicts.clone().max().unwrap_or_default();
        let is_complete = unread.check();
        if is_complete.is_err() {
            verdict = verdict.max(Verdict::Unproven);
        }
        console::report(|out| {
            if self.json {
                let each = files.iter().map(|(path, assessment)| to_json(path, assessment));
                let verdict = verdict.to_string();
                return json::print(out, &FolderJson { verdict, files: Stream::new(each), unread });
            }
            for (path, assessment) in &files {
                print(out, path, assessment, *to, verbose)?;
            }
            Ok(())
        });
        is_complete?;
        if verdict != Verdict::Runs {
            let count = verdicts.filter(|&one| one == verdict).count();
            let all = counted(files.len(), "file");
            bail!(Refusal(format!("{verdict} for {to}: {count} of {all}")));
        }
        Ok(())
    }

    fn assess(&self, path: &Path) -> Result<Assessment> {
        args::with_program(path, &self.route.reading.options(), |program| {
            Ok(self.route.port().check(program)?)
        })
    }
}

pub fn print(
    out: &mut Stdout,
    path: &Path,
    assessment: &Assessment,
    to: Target,
    lists_kernels: bool,
) -> io::Result<()> {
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
        if let Some(kernel) = kernel {
            let name = if kernel == "" { Text::new(b"code with no symbol") } else { kernel };
            let place = example.map(|example| format!(" at {example}")).unwrap_or_default();
            writeln!(out, "    {}, first in {name}{place}", counted(count, "time"))?;
        }
    }
    for caveat in &assessment.caveats {
        writeln!(out, "  caveat: {caveat}")?;
    }
    if !lists_kernels {
        return Ok(());
    }
    for kernel in &assessment.kernels {
        writeln!(out, "  {:<8} {} (object {})", kernel.verdict, kernel.name(), kernel.object)?;
        kernel.reasons.iter().try_for_each(|reason| {
            writeln!(out, "             {} ({})", reason.cause, reason.count)
        })?;
    }
    Ok(())
}

#[derive(Serialize)]
struct FolderJson<'a> {
    verdict: String,
    files: Stream<'a, FileJson<'a>>,
    unread: Unread,
}

#[derive(Serialize)]
pub struct FileJson<'a> {
    file: Cow<'a, str>,
    verdict: String,
    sources: Vec<String>,
    present: bool,
    reasons: Vec<Value>,
    caveats: &'a [String],
    kernels: Stream<'a, Value>,
}

pub fn to_json<'a>(path: &'a Path, assessment: &'a Assessment) -> FileJson<'a> {
    FileJson {
        file: path.to_string_lossy(),
        verdict: assessment.verdict.to_string(),
        sources: assessment.sources.iter().map(ToString::to_string).collect(),
        present: assessment.is_present,
        reasons: assessment.causes().iter().map(|(cause, _)| reason_json(cause)).collect(),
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
