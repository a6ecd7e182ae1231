//! `amdpatch check`

use amdpatch::Verdict;
use amdpatch::install::{FileMove, Install};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use super::overrides;
use crate::args::{self, InstallKind, Route};
use crate::files::Unread;
use crate::output::assessment::{self, AssessmentJson};
use crate::output::console::{self, Verbosity, counted};
use crate::output::json::{self, Stream};
use crate::output::libraries::{self, LibraryJson};
use crate::status::Refusal;

/// Say whether the code of a file or an install will run on a GPU, and what stands in the way
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Check {
    #[command(flatten)]
    route: Route,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch check librocrand.so --to gfx1032
  amdpatch check /opt/rocm --to gfx1031

Exit status 0 means \"runs\". With -v, every kernel is listed.";

impl Check {
    pub fn run(&self, verbosity: Verbosity) -> Result<()> {
        let Route { file, reading, .. } = &self.route;
        if InstallKind::of(file, &reading.options()).is_none() {
            return self.run_on_file(verbosity);
        }
        args::with_install(file, reading.options(), |install| {
            self.run_on_install(install, verbosity)
        })
    }

    fn run_on_file(&self, verbosity: Verbosity) -> Result<()> {
        let Route { file, to, reading, .. } = &self.route;
        let assessment = args::with_program(file, &reading.options(), |program| {
            Ok(self.route.port().check(program)?)
        })?;
        console::report(|out| {
            if self.json {
                return json::print(out, &assessment::to_json(file, &assessment));
            }
            assessment::print(out, file, &assessment, *to)?;
            if verbosity == Verbosity::Verbose {
                assessment::print_kernels(out, &assessment)?;
            }
            Ok(())
        });
        if assessment.verdict != Verdict::Runs {
            bail!(Refusal(format!("{} for {to}", assessment.verdict)));
        }
        Ok(())
    }

    fn run_on_install(&self, install: &Install, verbosity: Verbosity) -> Result<()> {
        let to = self.route.to;
        let checked = install.check(self.route.port());
        let unread = Unread::of_install(install, &checked.skipped);
        if checked.libraries.is_empty() {
            return unread.nothing_in(&self.route.file);
        }
        let files: Vec<&FileMove> = libraries::all_files(&checked.libraries).collect();

        // The install's verdict is the worst of its files'. One that was not read proves nothing.
        let mut verdict = if unread.is_harmless() { Verdict::Runs } else { Verdict::Unproven };
        for file in &files {
            verdict = verdict.max(file.assessment.verdict);
        }

        console::report(|out| {
            if !self.json {
                return libraries::print(out, &checked.libraries, to, verbosity);
            }
            let paths: Vec<_> = files.iter().map(|file| install.root().join(&file.name)).collect();
            let each = paths.iter().zip(&files);
            let whole = InstallJson {
                verdict: verdict.to_string(),
                libraries: libraries::to_json(&checked.libraries),
                files: Stream::new(
                    each.map(|(path, file)| assessment::to_json(path, &file.assessment)),
                ),
                unread: &unread,
            };
            json::print(out, &whole)
        });
        unread.check()?;
        if verdict != Verdict::Runs {
            let count = files.iter().filter(|file| file.assessment.verdict == verdict).count();
            let all = counted(files.len(), "file");
            bail!(Refusal(format!("{verdict} for {to}: {count} of {all}")));
        }
        overrides::check_all_agree(&Vec::from_iter(files.iter().map(|file| &file.assessment)))
    }
}

#[derive(Serialize)]
struct InstallJson<'a> {
    verdict: String,
    libraries: Vec<LibraryJson<'a>>,
    files: Stream<'a, AssessmentJson<'a>>,
    #[serde(flatten)]
    unread: &'a Unread,
}
