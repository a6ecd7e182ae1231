//! `amdpatch lint`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::LintReport;
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use super::changing;
use crate::args::{self, Output, Reading, Select};
use crate::files::{Original, OutputFolder, Staged, Unread, folders};
use crate::output::console::{self, Stdout, counted, shown};
use crate::output::findings::{self, FindingJson, UncheckedJson};
use crate::output::json::{self, Stream};
use crate::output::report::{self, Heading};
use crate::status::Refusal;

/// Find missing wait states, missing waits for loads, and instructions that meet an erratum
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP, mut_group("Output", |group| group.required(false).requires("fix")))]
pub struct Lint {
    /// A file that holds AMD GPU code, or a folder of them
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    select: Select,
    /// Leave out the findings of one name, or of one kind: hazard, wait or erratum; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Insert the remedies that LLVM would
    #[arg(long, requires = "Output")]
    fix: bool,
    #[command(flatten)]
    output: Output,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch lint kernel.co
  amdpatch lint hsa/gfx942 --ignore xnack-clause
  amdpatch lint kernel.co --fix -o fixed.co

Exit status 1 means that a finding is left. --fix then still writes the remedies that it could insert.
The GPUs from gfx8 to gfx1201 are checked, and any other is named as unchecked.";

/// What was found in each file that was read, and where the fixed ones went.
struct Linted<'a> {
    files: Vec<(PathBuf, LintReport)>,
    unread: Unread,
    written: Option<&'a Path>,
}

/// One file of a folder.
struct Member {
    report: LintReport,
    /// There is none unless it is to be written. A failure to write ends the run, unlike a failure to read.
    staged: Option<Result<Staged>>,
    breaks_signature: bool,
}

impl Lint {
    pub fn run(&self) -> Result<()> {
        let mut lint = amdpatch::Lint::new().select(self.select.selection());
        for name in &self.ignore {
            lint = lint.ignore(name)?;
        }
        let linted =
            if self.file.is_dir() { self.lint_folder(&lint)? } else { self.lint_file(&lint)? };
        self.select.check_found(linted.reports().any(has_selected_code))?;

        let dropped: Vec<_> = linted.reports().map(LintReport::dropped_sections).collect();
        if let Some(warning) = report::dropped_sections_warning(&dropped) {
            log::warn!("warning: {warning}");
        }
        console::report(|out| {
            if self.json { json::print(out, &linted.to_json()) } else { self.print(out, &linted) }
        });
        linted.unread.check()?;
        if linted.left() > 0 {
            let left = if self.fix { " left" } else { "" };
            bail!(Refusal(format!("{}{left}", counted(linted.left(), "finding"))));
        }
        Ok(())
    }

    fn lint_file(&self, lint: &amdpatch::Lint) -> Result<Linted<'_>> {
        let options = self.reading.options();
        let mut written = None;
        let report = if self.fix {
            let writer = self.output.prepare(&self.file, &[])?;
            args::with_program(&self.file, &options, |program| {
                let (report, rewritten) = lint.fix(program)?;
                self.select.check_found(has_selected_code(&report))?;
                written = writer.write_rewritten(program, &rewritten)?;
                Ok(report)
            })?
        } else {
            args::with_program(&self.file, &options, |program| Ok(lint.check(program)?))?
        };
        Ok(Linted { files: vec![(self.file.clone(), report)], unread: Unread::default(), written })
    }

    fn lint_folder(&self, lint: &amdpatch::Lint) -> Result<Linted<'_>> {
        let output_path = if self.fix { self.output.path(&self.file) } else { None };
        let output = output_path.map(|path| OutputFolder::new(path, &self.file)).transpose()?;
        let (members, unread) =
            folders::map(&self.file, |file| self.lint_member(file, lint, output.as_ref()))?;

        let mut linted = Linted { files: Vec::new(), unread, written: None };
        let mut all_staged = Vec::new();
        for (file, Member { report, staged, breaks_signature }) in members {
            all_staged.extend(staged.transpose()?);
            if breaks_signature {
                changing::warn_of_signature(&file);
            }
            linted.files.push((file, report));
        }
        let is_any_selected = linted.reports().any(has_selected_code);
        if let Some(output) = output
            && linted.unread.is_harmless()
            && (is_any_selected || self.select.is_everything())
        {
            match self.output.backup(&self.file)? {
                Some(backup) => output.commit_with_backup(all_staged, &backup)?,
                None => output.commit(all_staged)?,
            }
            linted.written = output_path;
        }
        Ok(linted)
    }

    fn lint_member(
        &self,
        file: &Path,
        lint: &amdpatch::Lint,
        output: Option<&OutputFolder>,
    ) -> Result<Member> {
        let name = file.strip_prefix(&self.file)?;
        let original = Original::at(file)?;
        args::with_program(file, &self.reading.options(), |program| {
            if !self.fix {
                return Ok(Member {
                    report: lint.check(program)?,
                    staged: None,
                    breaks_signature: false,
                });
            }
            let (report, rewritten) = lint.fix(program)?;
            let staged = output
                .map(|output| output.stage(name, &original, |file| Ok(rewritten.write_to(file)?)));
            Ok(Member {
                report,
                staged,
                breaks_signature: program.is_signed() && !rewritten.is_unchanged(),
            })
        })
    }

    fn print(&self, out: &mut Stdout, linted: &Linted<'_>) -> io::Result<()> {
        for (path, report) in &linted.files {
            if self.file != *path && report.findings().len() + report.unchecked().len() > 0 {
                writeln!(out, "{}:", shown(path))?;
            }
            print_report(out, report)?;
        }
        let found: usize = linted.reports().map(|report| report.findings().len()).sum();
        write!(
            out,
            "{} checked: {}",
            counted(linted.checked(), "kernel"),
            counted(found, "finding")
        )?;
        if self.fix {
            write!(out, ", {} fixed", found - linted.left())?;
        }
        writeln!(out)?;
        if self.fix { console::print_written(out, linted.written) } else { Ok(()) }
    }
}

fn has_selected_code(report: &LintReport) -> bool {
    report.checked() > 0 || !report.unchecked().is_empty()
}

fn print_report(out: &mut Stdout, report: &LintReport) -> io::Result<()> {
    let mut heading = Heading::default();
    for finding in report.findings() {
        heading.print(out, finding.object(), finding.kernel(), finding.target())?;
        findings::print(out, finding)?;
    }
    for unchecked in report.unchecked() {
        match unchecked.kernel() {
            Some(kernel) => heading.print(out, unchecked.object(), kernel, unchecked.target())?,
            None => writeln!(out, "object {}, {}:", unchecked.object(), unchecked.target())?,
        }
        writeln!(out, "  unchecked: {}", unchecked.reason())?;
    }
    Ok(())
}

impl Linted<'_> {
    fn reports(&self) -> impl Iterator<Item = &LintReport> {
        self.files.iter().map(|(_, report)| report)
    }

    fn checked(&self) -> usize {
        self.reports().map(LintReport::checked).sum()
    }

    fn left(&self) -> usize {
        self.reports().map(LintReport::left).sum()
    }

    fn to_json(&self) -> LintJson<'_> {
        let findings = self.files.iter().flat_map(|(path, report)| {
            report.findings().iter().map(move |finding| findings::to_json(Some(path), finding))
        });
        let unchecked = self.files.iter().flat_map(|(path, report)| {
            report
                .unchecked()
                .iter()
                .map(move |unchecked| findings::unchecked_json(path, unchecked))
        });
        LintJson {
            checked: self.checked(),
            left: self.left(),
            findings: Stream::new(findings),
            unchecked: Stream::new(unchecked),
            unread: &self.unread,
            written: self.written.is_some(),
        }
    }
}

#[derive(Serialize)]
struct LintJson<'a> {
    checked: usize,
    left: usize,
    findings: Stream<'a, FindingJson<'a>>,
    unchecked: Stream<'a, UncheckedJson<'a>>,
    #[serde(flatten)]
    unread: &'a Unread,
    written: bool,
}
