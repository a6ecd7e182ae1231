//! Printing the report of a patch.

use std::borrow::Cow;
use std::io::{self, Write};

use amdpatch::{Instruction, Report, Site, Tally};
use serde::Serialize;

use crate::output::console::{Stdout, counted};
use crate::output::json::Stream;
use crate::output::names;

/// Instructions on one line, as a rule would have them.
fn joined(instructions: &[Instruction]) -> String {
    instructions.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

pub fn print(out: &mut Stdout, report: &Report) -> io::Result<()> {
    let mut current_kernel = None;
    for site in report.sites() {
        let kernel = Some((site.object(), site.kernel()));
        if kernel != current_kernel {
            let name = names::readable(site.kernel());
            writeln!(out, "{name} (object {}, {}):", site.object(), site.target())?;
            current_kernel = kernel;
        }
        print_site(out, site)?;
    }
    for tally in report.tallies() {
        write!(out, "{}: {}", tally.rule(), counted(tally.sites(), "site"))?;
        if tally.refused() > 0 {
            write!(out, ", {} refused", tally.refused())?;
        }
        writeln!(out)?;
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

fn print_site(out: &mut Stdout, site: Site<'_>) -> io::Result<()> {
    write!(out, "  {:06x}  {}", site.address(), joined(site.before()))?;
    if let Some(reason) = site.refusal() {
        writeln!(out, "  refused: {reason}")?;
    } else if site.is_unchanged() {
        writeln!(out, "  unchanged")?;
    } else {
        writeln!(out, "  =>  {}", joined(site.after()))?;
    }
    if let Some(warning) = site.warning() {
        writeln!(out, "          warning: {warning}")?;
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
        after: if site.refusal().is_some() { None } else { Some(joined(site.after())) },
        refusal: site.refusal(),
        warning: site.warning(),
        unchanged: site.is_unchanged(),
    }
}
