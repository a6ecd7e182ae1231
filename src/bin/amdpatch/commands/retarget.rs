//! `amdpatch retarget`

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use amdpatch::install::{FileMove, Install, LibraryMove};
use amdpatch::{Assessment, Port, Remedy};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use super::changing::{self, Job};
use super::overrides;
use crate::args::{self, InstallKind, Output, Route, Scope};
use crate::files::{InstallOutput, Unread};
use crate::output::assessment::{self, AssessmentJson};
use crate::output::changes::{ChangedNames, ChangesJson};
use crate::output::console::{self, Stdout, Verbosity, counted, shown};
use crate::output::json::{self, Stream};
use crate::output::libraries::{self, LibraryJson};
use crate::status::{self, Refusal};

/// Translate the code of a file or an install for another GPU of its generation, where `check` allows it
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
    /// For a folder, write a complete copy, with its links and all its other files
    #[arg(long)]
    whole: bool,
    /// For a folder or a wheel, go on without the files that are refused, instead of writing nothing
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
  amdpatch retarget /opt/rocm --to gfx1031 --whole -o rocm-gfx1031
  amdpatch retarget .venv --to gfx1031 --in-place --backup saved
  amdpatch retarget hsa/gfx942 --to gfx90a --allow-partial -o hsa/gfx90a";

impl Retarget {
    pub fn run(&self, verbosity: Verbosity) -> Result<()> {
        let Route { file, reading, .. } = &self.route;
        let port =
            self.route.port().accept_unproven(self.accept_unproven).keep_source(self.keep_source);
        let Some(kind) = InstallKind::of(file, &reading.options()) else {
            return self.run_on_file(port);
        };
        let scope = if self.whole { Scope::Whole } else { Scope::Used };
        let target = self.output.prepare_for_install(file, kind, scope)?;
        changing::run(&InstallJob { command: self, port, verbosity }, file, reading, target)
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
}

struct InstallJob<'a> {
    command: &'a Retarget,
    port: Port,
    verbosity: Verbosity,
}

/// What becomes of an install. Each name is from its root.
struct InstallReport<'a> {
    libraries: &'a [LibraryMove],
    retargeted: Vec<&'a FileMove>,
    refused: Vec<&'a FileMove>,
    changes: ChangedNames,
    unread: Unread,
    written: Option<&'a Path>,
}

impl Job for InstallJob<'_> {
    fn run_with(
        &self,
        install: &Install,
        output: impl InstallOutput,
        path: Option<&Path>,
    ) -> Result<()> {
        let moved = install.retarget(self.port, |file| output.stage(file));
        let unread = Unread::of_install(install, &moved.skipped);
        if moved.libraries.is_empty() {
            return unread.nothing_in(&self.command.route.file);
        }
        let (retargeted, refused) =
            libraries::all_files(&moved.libraries).partition(|file| file.refusal.is_none());
        let mut report = InstallReport {
            libraries: &moved.libraries,
            retargeted,
            refused,
            changes: ChangedNames::of(&moved.changes),
            unread,
            written: None,
        };
        let changes = moved.changes.transpose()?;
        overrides::check_all_agree(&report.assessments())?;

        let has_any = !report.retargeted.is_empty();
        let is_allowed = report.refused.is_empty() || (self.command.allow_partial && has_any);
        if is_allowed && report.unread.is_harmless() && path.is_some() {
            output.commit(changes)?;
            report.written = path;
            report.warn(self.command.output.has_backup() && !install.is_wheel());
        }

        console::report(|out| {
            if self.command.json {
                json::print(out, &report.to_json())
            } else {
                self.print(out, &report)
            }
        });
        report.unread.check()?;
        if !is_allowed {
            let advice = if has_any { "; --allow-partial retargets only the others" } else { "" };
            bail!(Refusal(format!("{} refused{advice}", counted(report.refused.len(), "file"))));
        }
        Ok(())
    }
}

impl InstallJob<'_> {
    fn print(&self, out: &mut Stdout, report: &InstallReport<'_>) -> io::Result<()> {
        let to = self.command.route.to;
        libraries::print(out, report.libraries, to, self.verbosity)?;
        if self.verbosity == Verbosity::Verbose {
            report.changes.print(out)?;
        }
        let possible = counted(report.retargeted.len(), "file");
        writeln!(out, "{possible} can be retargeted, and {} cannot", report.refused.len())?;
        let mut refusals = report.refused.iter().filter_map(|file| file.refusal.as_ref());
        if refusals.any(|refusal| refusal.remedy() == Some(Remedy::AcceptUnproven)) {
            writeln!(out, "`--accept-unproven` takes the risk for those that are unproven")?;
        }
        assessment::print_host_note(out, &report.assessments(), to)?;
        console::print_written(out, report.written)
    }
}

impl InstallReport<'_> {
    fn assessments(&self) -> Vec<&Assessment> {
        self.retargeted.iter().map(|file| &file.assessment).collect()
    }

    fn warn(&self, has_backup_of_folder: bool) {
        let mut misnamed = Vec::new();
        for file in &self.retargeted {
            if file.breaks_signature {
                changing::warn_of_signature(&file.name);
            }
            if file.new_name.is_none() && names_source_gpu(&file.name, &file.assessment) {
                misnamed.push(file.name.as_path());
            }
        }
        warn_of_names(&misnamed);
        let added = self.changes.added_count();
        if has_backup_of_folder && added > 0 {
            log::warn!(
                "copying the backup back restores every old file, and leaves the {} with the new GPU's name",
                counted(added, "added file")
            );
        }
    }

    fn to_json(&self) -> InstallJson<'_> {
        let files =
            self.retargeted.iter().map(|file| assessment::to_json(&file.name, &file.assessment));
        let mut refused = Vec::new();
        for file in &self.refused {
            let reason = file.refusal.as_ref().map(status::describe_own).unwrap_or_default();
            refused.push(RefusedJson { file: file.name.to_string_lossy(), reason });
        }
        InstallJson {
            written: self.written.is_some(),
            libraries: libraries::to_json(self.libraries),
            files: Stream::new(files),
            refused,
            changes: self.changes.to_json(),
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
struct InstallJson<'a> {
    written: bool,
    libraries: Vec<LibraryJson<'a>>,
    files: Stream<'a, AssessmentJson<'a>>,
    refused: Vec<RefusedJson<'a>>,
    #[serde(flatten)]
    changes: ChangesJson<'a>,
    #[serde(flatten)]
    unread: &'a Unread,
}

#[derive(Serialize)]
struct RefusedJson<'a> {
    file: Cow<'a, str>,
    reason: String,
}

/// Whether a file's name holds a GPU that its code was moved away from. AITER finds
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
