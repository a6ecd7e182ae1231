//! `amdpatch retarget`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::{Assessment, Port};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::{self, Output};
use crate::commands::check::{self, Route};
use crate::files::folders::{self, Unread};
use crate::files::{Original, OutputFolder, Staged};
use crate::output::console::{self, Stdout, counted, shown};
use crate::output::json::{self, Stream};
use crate::status::{self, Refusal};

/// Make a file's code load on another GPU of its generation, where `check` allows it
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
  amdpatch retarget hsa/gfx942 --to gfx90a --accept-unproven --allow-partial -o hsa/gfx90a";

/// What became of one file of a folder.
enum Outcome {
    Retargeted(Box<Retargeted>),
    Refused(String),
}

struct Retargeted {
    assessment: Assessment,
    /// There is none in a dry run. A failure to write ends the run, unlike a failure to read.
    staged: Option<Result<Staged>>,
    breaks_signature: bool,
}

/// The files of a folder, by their paths in it.
#[derive(Default)]
struct FolderReport {
    retargeted: Vec<(PathBuf, Assessment)>,
    /// With the reason for each.
    refused: Vec<(PathBuf, String)>,
    signed: Vec<PathBuf>,
    unread: Unread,
}

impl Retarget {
    pub fn run(&self) -> Result<()> {
        let port = self.route.port().accept_unproven(self.accept_unproven);
        if self.route.file.is_dir() { self.run_on_folder(port) } else { self.run_on_file(port) }
    }

    fn run_on_file(&self, port: Port) -> Result<()> {
        let Route { file, to, reading, .. } = &self.route;
        let writer = self.output.prepare(file, &[])?;
        args::with_program(file, &reading.options(), |program| {
            let (assessment, output) = port.retarget(program)?;
            let breaks_signature = program.is_signed() && !output.is_unchanged();
            let written = writer.write(breaks_signature, |file| output.write_to(file))?;
            if let Some(name) = written.and_then(Path::file_name) {
                warn_of_names([(Path::new(name), &assessment)]);
            }
            console::report(|out| {
                if self.json {
                    let assessment = check::to_json(file, &assessment);
                    return json::print(out, &FileJson { assessment, written: written.is_some() });
                }
                check::print(out, file, &assessment, *to, false)?;
                console::print_written(out, written)
            });
            Ok(())
        })
    }

    fn run_on_folder(&self, port: Port) -> Result<()> {
        let input = &self.route.file;
        let path = self.output.path(input);
        let output = path.map(|path| OutputFolder::new(path, input)).transpose()?;
        let (outcomes, unread) =
            folders::map(input, |file| self.retarget_one(file, port, output.as_ref()))?;

        let mut report = FolderReport { unread, ..FolderReport::default() };
        let mut files = Vec::new();
        for (file, outcome) in outcomes {
            let name = file.strip_prefix(input)?.to_owned();
            match outcome {
                Outcome::Refused(reason) => report.refused.push((name, reason)),
                Outcome::Retargeted(retargeted) => {
                    let Retargeted { assessment, staged, breaks_signature } = *retargeted;
                    files.extend(staged.transpose()?);
                    if breaks_signature {
                        report.signed.push(name.clone());
                    }
                    report.retargeted.push((name, assessment));
                }
            }
        }

        let has_any = !report.retargeted.is_empty();
        let is_allowed = report.refused.is_empty() || (self.allow_partial && has_any);
        let goes_ahead = is_allowed && report.unread.check().is_ok();
        if goes_ahead && let Some(output) = output {
            output.commit(files)?;
            report.warn();
            if path != Some(input)
                && let Some(link) = folders::first_link(input)
            {
                let link = shown(&link);
                log::warn!("symbolic links, such as {link}, are neither followed nor copied");
            }
        }
        let written = if goes_ahead { path } else { None };
        console::report(|out| {
            if self.json {
                json::print(out, &report.to_json(written.is_some()))
            } else {
                report.print(out, written)
            }
        });
        report.unread.check()?;
        if !is_allowed {
            let advice = if has_any { "; --allow-partial leaves them out" } else { "" };
            bail!(Refusal(format!("{} refused{advice}", counted(report.refused.len(), "file"))));
        }
        Ok(())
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
            let (assessment, new) = match port.retarget(program) {
                Err(error) if error.kind().is_refusal() => {
                    return Ok(Outcome::Refused(status::describe(&error.into())));
                }
                other => other?,
            };
            let staged =
                output.map(|output| output.stage(name, &original, |file| Ok(new.write_to(file)?)));
            let breaks_signature = program.is_signed() && !new.is_unchanged();
            Ok(Outcome::Retargeted(Box::new(Retargeted { assessment, staged, breaks_signature })))
        })
    }
}

impl FolderReport {
    fn warn(&self) {
        for name in &self.signed {
            let name = shown(name);
            log::warn!("the signature of {name} no longer holds after this change; sign it again");
        }
        warn_of_names(self.retargeted.iter().map(|(name, assessment)| (&**name, assessment)));
    }

    fn print(&self, out: &mut Stdout, written: Option<&Path>) -> io::Result<()> {
        for (name, reason) in &self.refused {
            writeln!(out, "{}: {reason}", shown(name))?;
        }
        let possible = counted(self.retargeted.len(), "file");
        writeln!(out, "{possible} can be retargeted, and {} cannot", self.refused.len())?;
        console::print_written(out, written)
    }

    fn to_json(&self, written: bool) -> FolderJson<'_> {
        let files =
            self.retargeted.iter().map(|(name, assessment)| check::to_json(name, assessment));
        let mut refused = Vec::new();
        for (name, reason) in &self.refused {
            refused.push(json!({ "file": name.to_string_lossy(), "reason": reason }));
        }
        FolderJson { written, files: Stream::new(files), refused, unread: &self.unread }
    }
}

#[derive(Serialize)]
struct FileJson<'a> {
    #[serde(flatten)]
    assessment: check::FileJson<'a>,
    written: bool,
}

#[derive(Serialize)]
struct FolderJson<'a> {
    written: bool,
    files: Stream<'a, check::FileJson<'a>>,
    refused: Vec<Value>,
    unread: &'a Unread,
}

/// Tensile and AITER find kernels by the GPU in a file's name.
fn warn_of_names<'a>(files: impl IntoIterator<Item = (&'a Path, &'a Assessment)>) {
    let holds_source = |(name, assessment): &(&Path, &Assessment)| {
        !assessment.is_present
            && assessment.sources.iter().any(|source| {
                name.to_string_lossy().to_lowercase().contains(&source.gpu().to_string())
            })
    };
    let names: Vec<_> = files.into_iter().filter(holds_source).map(|(name, _)| name).collect();
    if let Some(first) = names.first() {
        log::warn!(
            "the source GPU is still in {}, such as {}; a loader that goes by name needs them renamed",
            counted(names.len(), "file name"),
            shown(first)
        );
    }
}
