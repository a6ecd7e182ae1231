//! `amdpatch check`

use std::io;
use std::path::Path;

use amdpatch::{Assessment, Verdict};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use super::overrides;
use crate::args::{self, Route};
use crate::files::folders::{self, Unread};
use crate::output::assessment::{self, AssessmentJson};
use crate::output::console::{self, Stdout, Verbosity, counted};
use crate::output::json::{self, Stream};
use crate::status::Refusal;

/// Say whether a file's code will run on a GPU, and what stands in the way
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

Exit status 0 means \"runs\". With -v, every kernel is listed.";

impl Check {
    pub fn run(&self, verbosity: Verbosity) -> Result<()> {
        if self.route.file.is_dir() {
            self.run_on_folder(verbosity)
        } else {
            self.run_on_file(verbosity)
        }
    }

    fn run_on_file(&self, verbosity: Verbosity) -> Result<()> {
        let Route { file, to, .. } = &self.route;
        let assessment = self.assess(file)?;
        console::report(|out| {
            if self.json {
                json::print(out, &assessment::to_json(file, &assessment))
            } else {
                self.print(out, file, &assessment, verbosity)
            }
        });
        if assessment.verdict != Verdict::Runs {
            bail!(Refusal(format!("{} for {to}", assessment.verdict)));
        }
        Ok(())
    }

    fn run_on_folder(&self, verbosity: Verbosity) -> Result<()> {
        let Route { file: folder, to, .. } = &self.route;
        let (files, unread) = folders::map(folder, |path| self.assess(path))?;

        // The folder's verdict is the worst of its files'. One that was not read proves nothing.
        let mut verdict = if unread.is_harmless() { Verdict::Runs } else { Verdict::Unproven };
        for (_, assessment) in &files {
            verdict = verdict.max(assessment.verdict);
        }

        console::report(|out| {
            if self.json {
                let each = files.iter().map(|(path, found)| assessment::to_json(path, found));
                let whole = FolderJson {
                    verdict: verdict.to_string(),
                    files: Stream::new(each),
                    unread: &unread,
                };
                return json::print(out, &whole);
            }
            for (path, assessment) in &files {
                self.print(out, path, assessment, verbosity)?;
            }
            Ok(())
        });
        unread.check()?;
        if verdict != Verdict::Runs {
            let count = files.iter().filter(|(_, found)| found.verdict == verdict).count();
            let all = counted(files.len(), "file");
            bail!(Refusal(format!("{verdict} for {to}: {count} of {all}")));
        }
        let assessments: Vec<&Assessment> = files.iter().map(|(_, found)| found).collect();
        overrides::check_all_agree(&assessments)
    }

    fn assess(&self, path: &Path) -> Result<Assessment> {
        args::with_program(path, &self.route.reading.options(), |program| {
            Ok(self.route.port().check(program)?)
        })
    }

    fn print(
        &self,
        out: &mut Stdout,
        path: &Path,
        assessment: &Assessment,
        verbosity: Verbosity,
    ) -> io::Result<()> {
        assessment::print(out, path, assessment, self.route.to)?;
        if verbosity == Verbosity::Verbose {
            assessment::print_kernels(out, assessment)?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct FolderJson<'a> {
    verdict: String,
    files: Stream<'a, AssessmentJson<'a>>,
    unread: &'a Unread,
}
