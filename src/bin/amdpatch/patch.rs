//! `amdpatch patch`

use std::io::Write;
use std::path::Path;

use amdpatch::{Instruction, Plan, Report, Site, Tally};
use anyhow::Result;
use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use crate::args::{Input, Output, RuleArgs, Select};
use crate::console::{self, Stdout, counted, shown};
use crate::files;

/// Rewrite instructions by rule: all of them, or none
#[derive(Debug, Args)]
#[command(group = ArgGroup::new("any_rule").required(true).multiple(true), after_help = AFTER_HELP)]
pub struct Patch {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    output: Output,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch patch kernel.bin --builtin bfi-int --kernel search --expect 236 -o patched.bin
  amdpatch patch kernel.bin -e 'BIT_ALIGN_INT => BFI_INT' --dry-run

bfi-int also rewrites a kernel's real uses of amd_bytealign. --kernel and --expect guard against that.";

impl Patch {
    pub fn run(&self) -> Result<()> {
        let rules = self.rules.rules(&self.select);
        self.input.with_program(|program| {
            let plan = Plan::survey(program, &rules)?;
            log::debug!("planned {}", counted(plan.report().sites().count(), "site"));
            let verdict = plan.check();
            let written = self.output.path(&self.input.file).filter(|_| verdict.is_ok());
            if let Some(path) = written {
                files::write(path, Some(&self.input.file), |file| Ok(plan.write_to(file)?))?;
            }
            let printed = if self.json {
                let mut value = report_json(plan.report());
                value["written"] = written.is_some().into();
                value["error"] = verdict.as_ref().err().map(ToString::to_string).into();
                console::print_json(&value)
            } else {
                console::print(|out| print_report(out, plan.report(), written))
            };
            verdict?;
            // The exit status says whether the file was written, whatever became of the report.
            if written.is_some() { Ok(()) } else { printed }
        })
    }
}

fn joined(instructions: &[Instruction]) -> String {
    instructions.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

fn print_report(out: &mut Stdout, report: &Report, written: Option<&Path>) -> Result<()> {
    let mut heading = None;
    for site in report.sites() {
        if heading.replace((site.object(), site.kernel())) != heading {
            writeln!(out, "{} (object {}, {}):", site.kernel(), site.object(), site.target())?;
        }
        write!(out, "  {:06x}  {}", site.address(), joined(site.before()))?;
        match site.refusal() {
            Some(reason) => writeln!(out, "  refused: {reason}")?,
            None => writeln!(out, "  =>  {}", joined(site.after()))?,
        }
    }
    for tally in report.tallies() {
        write!(out, "{}: {}", tally.rule(), counted(tally.sites(), "site"))?;
        match tally.refused() {
            0 => writeln!(out)?,
            refused => writeln!(out, ", {refused} refused")?,
        }
    }
    match written {
        Some(path) => Ok(writeln!(out, "wrote {}", shown(path))?),
        None => Ok(writeln!(out, "wrote nothing")?),
    }
}

fn report_json(report: &Report) -> Value {
    let site_json = |site: Site<'_>| {
        json!({
            "rule": site.rule(),
            "object": site.object(),
            "target": site.target().to_string(),
            "kernel": site.kernel().to_string_lossy(),
            "address": site.address().get(),
            "offset": site.offset().map(|offset| offset.get()),
            "before": joined(site.before()),
            "after": site.refusal().is_none().then(|| joined(site.after())),
            "refusal": site.refusal(),
        })
    };
    let tally_json = |tally: &Tally| {
        json!({
            "name": tally.rule(),
            "expect": tally.expected().to_string(),
            "sites": tally.sites(),
            "refused": tally.refused(),
        })
    };
    json!({
        "rewritten": report.rewritten(),
        "refused": report.refused(),
        "rules": report.tallies().iter().map(tally_json).collect::<Vec<_>>(),
        "sites": report.sites().map(site_json).collect::<Vec<_>>(),
    })
}
