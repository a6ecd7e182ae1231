//! Printing the report of a patch.

use std::io::Write;

use amdpatch::{Instruction, Report, Site, Tally};
use anyhow::Result;
use serde_json::{Value, json};

use crate::console::{Stdout, counted};
use crate::names;

fn joined(instructions: &[Instruction]) -> String {
    instructions.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

pub fn print(out: &mut Stdout, report: &Report) -> Result<()> {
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

pub fn json(report: &Report) -> Value {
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
            "warning": site.warning(),
            "unchanged": site.is_unchanged(),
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
        "unchanged": report.unchanged(),
        "rules": report.tallies().iter().map(tally_json).collect::<Vec<_>>(),
        "sites": report.sites().map(site_json).collect::<Vec<_>>(),
    })
}
