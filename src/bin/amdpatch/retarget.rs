//! `amdpatch retarget`

use std::io::Write;
use std::path::Path;

use amdpatch::{Assessment, Port};
use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::{self, Output};
use crate::check::{self, Route};
use crate::console::{self, counted, shown};
use crate::folders;
use crate::json::{self, Stream};
use crate::staging::Staging;
use crate::status::Refusal;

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

impl Retarget {
    pub fn run(&self) -> Result<()> {
        let (Route { file, to, reading, .. }, port) =
            (&self.route, self.route.port().accept_unproven(self.accept_unproven));
        if file.is_dir() {
            return self.run_on_folder(port);
        }
        args::with_program(file, &reading.options(), |program| {
            let (assessment, output) = port.retarget(program)?;
            let written =
                self.output.write(file, program.is_signed() && !output.is_unchanged(), |file| {
                    output.write_to(file)
                })?;
            warn_of_names(
                written.and_then(Path::file_name).map(|name| (Path::new(name), &assessment)),
            );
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
        let Route { file: folder, reading, .. } = &self.route;
        let output = self.output.path(folder);
        if let Some((input, output)) =
            folder.canonicalize().ok().zip(output.and_then(|output| output.canonicalize().ok()))
        {
            ensure!(
                input == output || !output.starts_with(&input),
                "{} is inside the input, so its files would be read too; name another folder, or remove it",
                shown(&output)
            );
        }
        let staging = output.map(Staging::new).transpose()?;
        let outcomes = folders::map(folder, |path| {
            args::with_program(path, &reading.options(), |program| match port.retarget(program) {
                Err(error) if error.kind().is_refusal() => {
                    Ok(Err(crate::status::describe(&error.into())))
                }
                outcome => {
                    let (assessment, new) = outcome?;
                    let staged = staging
                        .as_ref()
                        .map(|staging| staging.stage(Some(path), |file| Ok(new.write_to(file)?)));
                    Ok(Ok((assessment, staged.transpose()?)))
                }
            })
        })?;
        let (mut done, mut staged, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for (path, outcome) in outcomes {
            let name = path.strip_prefix(folder)?.to_owned();
            match outcome {
                Ok((assessment, file)) => {
                    staged.extend(file.map(|file| (file, name.clone())));
                    done.push((name, assessment));
                }
                Err(why) => refused.push((name, why)),
            }
        }
        let goes_ahead = refused.is_empty() || (self.allow_partial && !done.is_empty());
        if let Some(staging) = staging.filter(|_| goes_ahead) {
            staging.commit(staged)?;
            if let Some(link) = folders::first_link(folder).filter(|_| output != Some(folder)) {
                log::warn!(
                    "symbolic links, such as {}, are neither followed nor copied",
                    shown(&link)
                );
            }
            warn_of_names(done.iter().map(|(name, assessment)| (name.as_path(), assessment)));
        }
        let written = output.filter(|_| goes_ahead);
        console::report(|out| {
            if self.json {
                let files = done.iter().map(|(name, assessment)| check::to_json(name, assessment));
                let refused = refused
                    .iter()
                    .map(|(name, why)| json!({ "file": name.to_string_lossy(), "reason": why }));
                let folder = FolderJson {
                    written: written.is_some(),
                    files: Stream::new(files),
                    refused: refused.collect(),
                };
                return json::print(out, &folder);
            }
            for (name, why) in &refused {
                writeln!(out, "{}: {why}", shown(name))?;
            }
            let possible = counted(done.len(), "file");
            writeln!(out, "{possible} can be retargeted, and {} cannot", refused.len())?;
            console::print_written(out, written)
        });
        let advice = if done.is_empty() { "" } else { "; --allow-partial leaves them out" };
        if goes_ahead {
            Ok(())
        } else {
            Err(Refusal(format!("{} refused{advice}", counted(refused.len(), "file"))).into())
        }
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
