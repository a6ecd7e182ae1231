//! Printing the report of a patch.

use std::borrow::Cow;
use std::io::{self, Write};

use amdpatch::{Instruction, Report, Site, Tally};
use serde::Serialize;

use crate::output::console::{Stdout, counted};
use crate::output::json::Stream;
use crate::output::names;

fn joined(instructions: &[Instruction]) -> String {
    instructions.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

pub fn print(out: &mut Stdout, report: &Report) -> io::Result<()> {
    let mut heading = None;
    for site in report.sites() {
        if heading.replace((site.object(), site.kernel())) != heading {
            writeln!(
                out,
                "{} (object {}, {}):",
                names::readable(site.kernel()),
                site.object(),
                site.target()
            )?;
        }
        write!(out, "  {:06x}  {}", site.address(), joined(site.before()))?;
        match site.refusal() {
            Some(reason) => writeln!(out, "  refused: {reason}")?,
            None if site.is_unchanged() => writeln!(out, "  unchanged")?,
            None => writeln!(out, "  =>  {}", joined(site.after()))?,
        }
        site.warning()
            .iter()
            .try_for_each(|warning| writeln!(out, "          warning: {warning}"))?;
    }
    for tally in report.tallies() {
        write!(out, "{}: {}", tally.rule(), counted(tally.sites(), "site"))?;
        match tally.refused() {
            0 => writeln!(out)?,
            refused => writeln!(out, ", {refused} refused")?,
        }
    }
    let unchanged = report.unchanged();
    if unchanged > 0 {
        writeln!(
            out,
            "{} unchanged: the replacement has the same bytes",
            counted(unchanged, "site")
        )?;
    }
    Ok(())
}

#[derive(Serialize)]
pub struct ReportJson<'a> {
    rewritten: usize,
    refused: usize,
    unchanged: usize,
    rules: Vec<RuleJson<'a>>,
    sites: Stream<'a, SiteJson<'a>>,
}

#[derive(Serialize)]
struct RuleJson<'a> {
    name: &'a str,
    expect: String,
    sites: usize,
    refused: usize,
}

#[derive(Serialize)]
struct SiteJson<'a> {
    rule: &'a str,
    object: usize,
    target: String,
    kernel: Cow<'a, str>,
    address: u64,
    offset: Option<u64>,
    before: String,
    after: Option<String>,
    refusal: Option<&'a str>,
    warning: Option<&'a str>,
    unchanged: bool,
}

pub fn to_json(report: &Report) -> ReportJson<'_> {
    ReportJson {
        rewritten: report.rewritten(),
        refused: report.refused(),
        unchanged: report.unchanged(),
        rules: report.tallies().iter().map(rule_json).collect(),
        sites: Stream::new(report.sites().map(site_json)),
    }
}

fn rule_json(tally: &Tally) -> RuleJson<'_> {
    RuleJson {
        name: tally.rule(),
        expect: tally.expected().to_string(),
        sites: tally.sites(),
        refused: tally.refused(),
    }
}

fn site_json(site: Site<'_>) -> SiteJson<'_> {
    SiteJson {
        rule: site.rule(),
        object: site.object(),
        target: site.target().to_string(),
        kernel: site.kernel().to_string_lossy(),
        address: site.address().get(),
        offset: site.offset().map(|offset| offset.get()),
        before: joined(site.before()),
        after: site.refusal().is_none().then(|| joined(site.after())),
        refusal: site.refusal(),
        warning: site.warning(),
        unchanged: site.is_unchanged(),
    }
}
