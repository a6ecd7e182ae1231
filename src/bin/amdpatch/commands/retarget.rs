//! `amdpatch retarget`

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::{Assessment, Port, Target};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use super::overrides;
use crate::args::{self, Output, Route};
use crate::files::folders::{self, Unread};
use crate::files::{Original, OutputFolder, Staged};
use crate::output::assessment::{self, AssessmentJson};
use crate::output::console::{self, Stdout, counted, shown};
use crate::output::json::{self, Stream};
use crate::status::{self, Refusal};

/// Translate a file's code for another GPU of its generation, where `check` allows it
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Retarget {
    #[command(flatten)]
    route: Route,
    #[command(flatten)]
    output: Output,
    /// Go ahead when the verdict is "unproven"
    #[arg(long)]
    accept_unproven: bool,
    /// Add the new GPU's code to each bundle, and keep the code that it is made from
    #[arg(long, conflicts_with = "keep_label")]
    keep_source: bool,
    /// For a folder, leave out the files that are refused, instead of writing nothing
    #[arg(long)]
    allow_partial: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch retarget librocrand.so --from gfx1030 --to gfx1032 -o librocrand.gfx1032.so
  amdpatch retarget libggml-hip.so --from gfx1030 --to gfx1010 --keep-label --in-place
  amdpatch retarget librocrand.so --to gfx1032 --keep-source --in-place
  amdpatch retarget hsa/gfx942 --to gfx90a --allow-partial -o hsa/gfx90a";

/// What became of one file of a folder.
enum Outcome {
    Retargeted(Box<Retargeted>),
    Refused { reason: String },
}

struct Retargeted {
    assessment: Assessment,
    /// There is none in a dry run. A failure to write ends the run, unlike a failure to read.
    staged: Option<Result<Staged>>,
    breaks_signature: bool,
}

/// What became of all the files of a folder. Each name is relative to that folder.
#[derive(Default)]
struct FolderReport {
    retargeted: Vec<RetargetedFile>,
    refused: Vec<RefusedFile>,
    unread: Unread,
}

struct RetargetedFile {
    name: PathBuf,
    assessment: Assessment,
    breaks_signature: bool,
}

struct RefusedFile {
    name: PathBuf,
    reason: String,
}

impl Retarget {
    pub fn run(&self) -> Result<()> {
        let port =
            self.route.port().accept_unproven(self.accept_unproven).keep_source(self.keep_source);
        if self.route.file.is_dir() { self.run_on_folder(port) } else { self.run_on_file(port) }
    }

    fn run_on_file(&self, port: Port) -> Result<()> {
        let Route { file, to, reading, .. } = &self.route;
        let writer = self.output.prepare(file, &[])?;
        args::with_program(file, &reading.options(), |program| {
            let (assessment, rewritten) = port.retarget(program)?;
            let written = writer.write_rewritten(program, &rewritten)?;
            if let Some(name) = written.and_then(Path::file_name).map(Path::new)
                && names_source_gpu(name, &assessment)
            {
                warn_of_names(&[name]);
            }
            console::report(|out| {
                if self.json {
                    let assessment = assessment::to_json(file, &assessment);
                    return json::print(out, &FileJson { assessment, written: written.is_some() });
                }
                assessment::print(out, file, &assessment, *to)?;
                assessment::print_host_note(out, &[&assessment], *to)?;
                console::print_written(out, written)
            });
            Ok(())
        })
    }

    fn run_on_folder(&self, port: Port) -> Result<()> {
        let input = &self.route.file;
        let output_path = self.output.path(input);
        let output = match output_path {
            Some(path) => Some(OutputFolder::new(path, input)?),
            None => None,
        };
        let (report, staged) = self.retarget_all(port, output.as_ref())?;

        overrides::check_all_agree(&report.assessments())?;

        let has_any = !report.retargeted.is_empty();
        let is_allowed = report.refused.is_empty() || (self.allow_partial && has_any);
        let mut written = None;
        if let Some(output) = output
            && is_allowed
            && report.unread.is_harmless()
        {
            output.commit(staged)?;
            written = output_path;
            report.warn();
            if output_path != Some(input) {
                warn_of_links(input);
            }
        }

        console::report(|out| {
            if self.json {
                json::print(out, &report.to_json(written))
            } else {
                report.print(out, written, self.route.to)
            }
        });
        report.unread.check()?;
        if !is_allowed {
            let advice = if has_any { "; --allow-partial leaves them out" } else { "" };
            bail!(Refusal(format!("{} refused{advice}", counted(report.refused.len(), "file"))));
        }
        Ok(())
    }

    /// Retargets each file of the folder. The new files wait in `output` for a commit.
    fn retarget_all(
        &self,
        port: Port,
        output: Option<&OutputFolder>,
    ) -> Result<(FolderReport, Vec<Staged>)> {
        let input = &self.route.file;
        let (outcomes, unread) = folders::map(input, |file| self.retarget_one(file, port, output))?;
        let mut report = FolderReport { unread, ..FolderReport::default() };
        let mut all_staged = Vec::new();
        for (file, outcome) in outcomes {
            let name = file.strip_prefix(input)?.to_owned();
            match outcome {
                Outcome::Refused { reason } => report.refused.push(RefusedFile { name, reason }),
                Outcome::Retargeted(retargeted) => {
                    let Retargeted { assessment, staged, breaks_signature } = *retargeted;
                    if let Some(staged) = staged {
                        all_staged.push(staged?);
                    }
                    report.retargeted.push(RetargetedFile { name, assessment, breaks_signature });
                }
            }
        }
        Ok((report, all_staged))
    }

    fn retarget_one(
        &self,
        file: &Path,
        port: Port,
        output: Option<&OutputFolder>,
    ) -> Result<Outcome> {
        let name = file.strip_prefix(&self.route.file)?;
        let original = Original::at(file)?;
        args::with_program(file, &self.route.reading.options(), |program| {
            let (assessment, rewritten) = match port.retarget(program) {
                Ok(retargeted) => retargeted,
                Err(error) if error.kind().is_refusal() => {
                    return Ok(Outcome::Refused { reason: status::describe(&error.into()) });
                }
                Err(error) => return Err(error.into()),
            };
            let mut staged = None;
            if let Some(output) = output {
                staged = Some(output.stage(name, &original, |file| Ok(rewritten.write_to(file)?)));
            }
            let breaks_signature = program.is_signed() && !rewritten.is_unchanged();
            Ok(Outcome::Retargeted(Box::new(Retargeted { assessment, staged, breaks_signature })))
        })
    }
}

impl FolderReport {
    fn assessments(&self) -> Vec<&Assessment> {
        self.retargeted.iter().map(|file| &file.assessment).collect()
    }

    fn warn(&self) {
        let mut misnamed = Vec::new();
        for file in &self.retargeted {
            if file.breaks_signature {
                log::warn!(
                    "the signature of {} no longer holds after this change; sign it again",
                    shown(&file.name)
                );
            }
            if names_source_gpu(&file.name, &file.assessment) {
                misnamed.push(file.name.as_path());
            }
        }
        warn_of_names(&misnamed);
    }

    fn print(&self, out: &mut Stdout, written: Option<&Path>, to: Target) -> io::Result<()> {
        for RefusedFile { name, reason } in &self.refused {
            writeln!(out, "{}: {reason}", shown(name))?;
        }
        let possible = counted(self.retargeted.len(), "file");
        writeln!(out, "{possible} can be retargeted, and {} cannot", self.refused.len())?;
        let assessments = self.assessments();
        let caveats = assessments.iter().flat_map(|assessment| &assessment.caveats);
        for caveat in BTreeSet::from_iter(caveats) {
            writeln!(out, "  caveat: {caveat}")?;
        }
        if let Some(first) = assessments.first() {
            assessment::print_override(out, first.override_version.as_deref())?;
        }
        assessment::print_host_note(out, &assessments, to)?;
        console::print_written(out, written)
    }

    fn to_json(&self, written: Option<&Path>) -> FolderJson<'_> {
        let files =
            self.retargeted.iter().map(|file| assessment::to_json(&file.name, &file.assessment));
        let mut refused = Vec::new();
        for RefusedFile { name, reason } in &self.refused {
            refused.push(RefusedJson { file: name.to_string_lossy(), reason });
        }
        FolderJson {
            written: written.is_some(),
            files: Stream::new(files),
            refused,
            unread: &self.unread,
        }
    }
}

#[derive(Serialize)]
struct FileJson<'a> {
    #[serde(flatten)]
    assessment: AssessmentJson<'a>,
    written: bool,
}

#[derive(Serialize)]
struct FolderJson<'a> {
    written: bool,
    files: Stream<'a, AssessmentJson<'a>>,
    refused: Vec<RefusedJson<'a>>,
    unread: &'a Unread,
}

#[derive(Serialize)]
struct RefusedJson<'a> {
    file: Cow<'a, str>,
    reason: &'a str,
}

/// Whether a file's name holds a GPU that its code was moved away from. Tensile and AITER find
/// kernels by the GPU in a file's name.
fn names_source_gpu(name: &Path, assessment: &Assessment) -> bool {
    if assessment.is_present || assessment.override_version.is_some() {
        return false;
    }
    let name = name.to_string_lossy().to_lowercase();
    assessment.sources.iter().any(|source| name.contains(&source.gpu().to_string()))
}

fn warn_of_names(misnamed: &[&Path]) {
    if let Some(first) = misnamed.first() {
        log::warn!(
            "the source GPU is still in {}, such as {}; a loader that goes by name needs them renamed",
            counted(misnamed.len(), "file name"),
            shown(first)
        );
    }
}

fn warn_of_links(folder: &Path) {
    if let Some(link) = folders::first_link(folder) {
        log::warn!("symbolic links, such as {}, are neither followed nor copied", shown(&link));
    }
}
