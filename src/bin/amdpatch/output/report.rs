//! Printing the report of a patch.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};

use amdpatch::{
    Address, DroppedSection, Finding, Growth, Instruction, Occupancy, Printer, Report, Site, Tally,
    Target, Text, Verification,
};
use serde::Serialize;

use crate::output::console::{Stdout, counted};
use crate::output::findings::{self, FindingJson};
use crate::output::hex::{ADDRESS_DIGITS, push_hex};
use crate::output::json::Stream;
use crate::output::names;

/// Instructions on one line, as a rule would have them.
fn joined(instructions: &[Instruction]) -> String {
    let texts: Vec<String> = instructions.iter().map(Instruction::to_string).collect();
    texts.join("; ")
}

/// The kernel whose name was printed last.
#[derive(Default)]
pub struct Heading<'a>(Option<(usize, Text<'a>)>);

impl<'a> Heading<'a> {
    /// Prints the name of a kernel, unless it is the last one.
    pub fn print(
        &mut self,
        out: &mut Stdout,
        object: usize,
        name: Text<'a>,
        target: Target,
    ) -> io::Result<()> {
        if self.0 != Some((object, name)) {
            self.0 = Some((object, name));
            writeln!(out, "{} (object {object}, {target}):", names::readable(name))?;
        }
        Ok(())
    }
}

/// What a report has besides its sites.
#[derive(Clone, Copy)]
enum Note<'a> {
    Growth(&'a Growth),
    Mended(&'a Finding),
}

impl<'a> Note<'a> {
    /// Its object and its address, and whether it comes after a site that has those.
    fn place(self) -> (usize, Address, bool) {
        match self {
            Self::Growth(growth) => (growth.object(), growth.address(), false),
            Self::Mended(finding) => (finding.object(), finding.address(), true),
        }
    }

    fn print(self, out: &mut Stdout, heading: &mut Heading<'a>) -> io::Result<()> {
        match self {
            Self::Growth(growth) => print_growth(out, heading, growth),
            Self::Mended(finding) => {
                heading.print(out, finding.object(), finding.kernel(), finding.target())?;
                findings::print(out, finding)
            }
        }
    }
}

pub fn print(out: &mut Stdout, report: &Report) -> io::Result<()> {
    let mut notes: Vec<Note<'_>> = report.growth().iter().map(Note::Growth).collect();
    notes.extend(report.mended().map(Note::Mended));
    notes.sort_by_key(|note| note.place());
    let mut notes = notes.into_iter().peekable();

    let mut heading = Heading::default();
    let mut lines = SiteLines::default();
    for site in report.sites() {
        let place = (site.object(), site.address(), false);
        while let Some(note) = notes.next_if(|next| next.place() <= place) {
            note.print(out, &mut heading)?;
        }
        heading.print(out, site.object(), site.kernel(), site.target())?;
        lines.print(out, site)?;
    }
    for note in notes {
        note.print(out, &mut heading)?;
    }
    for tally in report.tallies() {
        write!(out, "{}: {}", tally.rule(), counted(tally.sites(), "site"))?;
        if tally.refused() > 0 {
            write!(out, ", {} refused", tally.refused())?;
        }
        writeln!(out)?;
    }
    if let Some(Verified { passed, differed, untested }) = Verified::of(report) {
        writeln!(
            out,
            "verified by testing: {passed} passed, {differed} differed, {untested} untested"
        )?;
    }
    let mended = report.mended().count();
    if mended > 0 {
        writeln!(
            out,
            "{} fixed, which the replacements would have made",
            counted(mended, "hazard")
        )?;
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

/// How many sites had each outcome of `--verify`.
#[derive(Default, Serialize)]
struct Verified {
    passed: usize,
    differed: usize,
    untested: usize,
}

impl Verified {
    /// `None` if no site had any.
    fn of(report: &Report) -> Option<Self> {
        let mut counts: Option<Self> = None;
        for verification in report.sites().filter_map(|site| site.verification()) {
            let counts = counts.get_or_insert_default();
            match verification {
                Verification::Passed => counts.passed += 1,
                Verification::Differs => counts.differed += 1,
                _ => counts.untested += 1,
            }
        }
        counts
    }
}

fn why_untested(site: Site<'_>) -> Option<&str> {
    match site.verification()? {
        Verification::Untested(reason) => Some(reason),
        _ => None,
    }
}

/// A library can have millions of sites, so their lines are built as bytes, without `fmt`.
#[derive(Default)]
struct SiteLines {
    line: Vec<u8>,
    printer: Printer,
}

impl SiteLines {
    fn print(&mut self, out: &mut Stdout, site: Site<'_>) -> io::Result<()> {
        self.line.clear();
        self.push("  ");
        push_hex(&mut self.line, site.address().get(), ADDRESS_DIGITS);
        if site.new_address() != site.address() {
            self.push(" -> ");
            push_hex(&mut self.line, site.new_address().get(), ADDRESS_DIGITS);
        }
        self.push("  ");
        self.push_joined(site.before());
        if let Some(reason) = site.refusal() {
            self.push("  refused: ");
            self.push(reason);
        } else if site.is_unchanged() {
            self.push("  unchanged");
        } else {
            self.push("  =>  ");
            self.push_joined(site.after());
        }
        if let Some(warning) = site.warning() {
            self.push("\n          warning: ");
            self.push(warning);
        }
        if let Some(reason) = why_untested(site) {
            self.push("\n          untested: ");
            self.push(reason);
        }
        self.push("\n");
        out.write_all(&self.line)
    }

    fn push(&mut self, text: &str) {
        self.line.extend_from_slice(text.as_bytes());
    }

    fn push_joined(&mut self, instructions: &[Instruction]) {
        let mut separator = "";
        self.printer.for_each(instructions.iter().copied(), |_, text| {
            self.line.extend_from_slice(separator.as_bytes());
            self.line.extend_from_slice(text.as_bytes());
            separator = "; ";
        });
    }
}

fn print_growth<'a>(
    out: &mut Stdout,
    heading: &mut Heading<'a>,
    growth: &'a Growth,
) -> io::Result<()> {
    heading.print(out, growth.object(), growth.kernel(), growth.target())?;
    write!(out, "  grows by {} bytes", growth.added_bytes())?;
    let registers = [
        (growth.added_vgprs(), "vector register"),
        (growth.added_agprs(), "accumulation register"),
        (growth.added_sgprs(), "scalar register"),
    ];
    for (added, kind) in registers {
        if added > 0 {
            write!(out, ", {}", counted(added as usize, kind))?;
        }
    }
    if let Some(Occupancy { before, after, .. }) = lost_occupancy(growth) {
        write!(out, "; its occupancy falls from {before} to {after} waves on each SIMD")?;
    }
    writeln!(out)
}

fn lost_occupancy(growth: &Growth) -> Option<Occupancy> {
    growth.occupancy().filter(|occupancy| occupancy.after < occupancy.before)
}

/// What a patch costs beyond its sites.
pub fn warnings(report: &Report) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut slowed = report.growth().iter().filter(|growth| lost_occupancy(growth).is_some());
    if let Some(first) = slowed.next()
        && let Some(Occupancy { before, after, .. }) = first.occupancy()
    {
        let name = names::readable(first.kernel());
        let mut warning = format!(
            "more registers lower the occupancy of kernel `{name}` from {before} to {after} waves on each SIMD"
        );
        let others = slowed.count();
        if others > 0 {
            warning += &format!(", and that of {}", counted(others, "other kernel"));
        }
        warnings.push(warning);
    }

    let mut untested = report.sites().filter_map(why_untested);
    if let Some(reason) = untested.next() {
        let sites = counted(1 + untested.count(), "site");
        warnings.push(format!("{sites} went untested, the first because {reason}"));
    }

    warnings.extend(dropped_sections_warning(&[report.dropped_sections()]));
    warnings
}

/// `by_file` has the sections that were dropped from each file.
pub fn dropped_sections_warning(by_file: &[&[DroppedSection]]) -> Option<String> {
    let mut names = BTreeSet::new();
    let mut objects = 0;
    for dropped in by_file {
        names.extend(dropped.iter().map(|section| section.name.as_str()));
        objects += dropped.chunk_by(|one, other| one.object == other.object).count();
    }
    if objects == 0 {
        return None;
    }
    Some(format!(
        "debug information was dropped from {}, since the code that it described has moved: {}",
        counted(objects, "object"),
        Vec::from_iter(names).join(", ")
    ))
}

#[derive(Serialize)]
pub struct ReportJson<'a> {
    rewritten: usize,
    refused: usize,
    unchanged: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    verified: Option<Verified>,
    rules: Vec<RuleJson<'a>>,
    sites: Stream<'a, SiteJson<'a>>,
    growth: Stream<'a, GrowthJson<'a>>,
    hazards: Stream<'a, FindingJson<'a>>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct GrowthJson<'a> {
    object: usize,
    target: String,
    kernel: Cow<'a, str>,
    address: u64,
    new_address: u64,
    size: usize,
    added_bytes: i64,
    added_vgprs: u32,
    added_agprs: u32,
    added_sgprs: u32,
    occupancy_before: Option<u32>,
    occupancy_after: Option<u32>,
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
    new_address: u64,
    offset: Option<u64>,
    before: String,
    after: Option<String>,
    refusal: Option<&'a str>,
    warning: Option<&'a str>,
    unchanged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    verification: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    untested: Option<&'a str>,
}

pub fn to_json(report: &Report) -> ReportJson<'_> {
    ReportJson {
        rewritten: report.rewritten(),
        refused: report.refused(),
        unchanged: report.unchanged(),
        verified: Verified::of(report),
        rules: report.tallies().iter().map(rule_json).collect(),
        sites: Stream::new(report.sites().map(site_json)),
        growth: Stream::new(report.growth().iter().map(growth_json)),
        hazards: Stream::new(report.mended().map(|finding| findings::to_json(None, finding))),
        warnings: warnings(report),
    }
}

fn growth_json(growth: &Growth) -> GrowthJson<'_> {
    GrowthJson {
        object: growth.object(),
        target: growth.target().to_string(),
        kernel: growth.kernel().to_string_lossy(),
        address: growth.address().get(),
        new_address: growth.new_address().get(),
        size: growth.size(),
        added_bytes: growth.added_bytes(),
        added_vgprs: growth.added_vgprs(),
        added_agprs: growth.added_agprs(),
        added_sgprs: growth.added_sgprs(),
        occupancy_before: growth.occupancy().map(|occupancy| occupancy.before),
        occupancy_after: growth.occupancy().map(|occupancy| occupancy.after),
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
        new_address: site.new_address().get(),
        offset: site.offset().map(|offset| offset.get()),
        before: joined(site.before()),
        after: if site.refusal().is_some() { None } else { Some(joined(site.after())) },
        refusal: site.refusal(),
        warning: site.warning(),
        unchanged: site.is_unchanged(),
        verification: site.verification().map(Verification::name),
        untested: why_untested(site),
    }
}
