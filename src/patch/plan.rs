//! Choosing every site before anything is written.

use std::collections::BTreeSet;
use std::io::Write;

use super::gcn::Searcher;
use super::report::{KernelSites, Report, Tally};
use super::terascale;
use crate::container::{Change, Edits};
use crate::error::{Error, ErrorKind, Result};
use crate::isa::terascale::Dialect;
use crate::program::{Object, Program, Rewritten};
use crate::rule::{Rule, Rules};
use crate::target::Target;
use crate::text::counted;

/// Every change that some rules would make to a file. Making a plan changes nothing.
///
/// ```
/// use amdpatch::{Plan, Program, Rules};
///
/// # let bytes = std::fs::read("fixtures/catalyst/sha256-cypress.unpatched.bin")?;
/// let program = Program::parse(&bytes)?;
/// let plan = Plan::new(&program, &Rules::bfi_int())?;
/// for site in plan.report().sites() {
///     println!("{} {:#x}: {}", site.kernel(), site.address(), site.after()[0]);
/// }
/// let mut output = Vec::new();
/// plan.write_to(&mut output)?;
/// # assert_eq!(output, std::fs::read("fixtures/catalyst/sha256-cypress.bin")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Plan<'a> {
    pub(super) report: Report,
    pub(super) output: Rewritten<'a>,
    /// The kind and message of the reason that the plan must not be carried out.
    objection: Option<(ErrorKind, String)>,
    /// Whether any rule was for any kernel of the file.
    #[cfg_attr(not(feature = "opencl"), expect(dead_code))]
    pub(crate) searched_any: bool,
}

/// What the rules found in one object.
#[derive(Debug, Default)]
struct Findings {
    is_skipped: bool,
    kernels: Vec<KernelSites>,
    target: Option<Target>,
    /// For each rule, whether any kernel was searched for it.
    searched: Vec<bool>,
}

impl<'a> Plan<'a> {
    /// Plans the patch. Fails if a rule has the wrong number of sites, or a site is refused.
    pub fn new(program: &Program<'a>, rules: &Rules) -> Result<Self> {
        let plan = Self::survey(program, rules)?;
        plan.check()?;
        Ok(plan)
    }

    /// Like [`new`](Self::new), but gives the report even of a patch that will be refused.
    pub fn survey(program: &Program<'a>, rules: &Rules) -> Result<Self> {
        if rules.list.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidRule,
                "there is no rule to apply; give at least one",
            ));
        }
        let tally = |rule: &Rule| Tally {
            rule: rule.name.clone(),
            expected: rule.expected,
            sites: 0,
            refused: 0,
        };
        let mut report =
            Report { tallies: rules.list.iter().map(tally).collect(), ..Report::default() };
        let mut targets = BTreeSet::new();
        let mut searched = vec![false; rules.list.len()];
        let (found, output) = program.rewrite_objects(|object| search(object, rules))?;
        for (index, findings) in found.into_iter().enumerate() {
            targets.extend(findings.target);
            report.skipped_objects += usize::from(findings.is_skipped);
            searched.iter_mut().zip(findings.searched).for_each(|(ever, here)| *ever |= here);
            for mut kernel in findings.kernels {
                kernel.object = index;
                for record in &kernel.records {
                    report.tallies[record.rule].sites += 1;
                    report.tallies[record.rule].refused += usize::from(record.after.is_err());
                }
                report.kernels.push(kernel);
            }
        }
        let searched_any = searched.contains(&true);
        let mut fared = rules.list.iter().zip(&report.tallies).zip(searched);
        let objection = fared
            .find_map(|((rule, tally), searched)| miscount(rule, tally, searched, rules, &targets))
            .or_else(|| refusal(&report, rules));
        Ok(Self { report, output, objection, searched_any })
    }

    /// Fails if the plan must not be carried out, saying why.
    pub fn check(&self) -> Result<()> {
        self.objection.as_ref().map_or(Ok(()), |(kind, message)| Err(Error::new(*kind, message)))
    }

    /// Every site, before and after.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Writes the patched file. If [`check`](Self::check) fails, so does this, before the first byte.
    pub fn write_to(&self, output: impl Write) -> Result<()> {
        self.check()?;
        self.output.write_to(output)
    }
}

fn search(object: &Object<'_>, rules: &Rules) -> Result<(Findings, Change)> {
    let mut findings = Findings {
        searched: vec![false; rules.list.len()],
        target: object.target(),
        ..Findings::default()
    };
    let mut edits = Edits::default();
    let target = object.known_target()?;
    findings.is_skipped =
        object.has_unknown_instructions() && rules.selection.has_target(Some(target));
    let for_target: Vec<_> =
        rules.list.iter().enumerate().filter(|(_, rule)| rule.applies_to(target)).collect();
    if for_target.is_empty() {
        return Ok((findings, edits.into()));
    }
    let mut searcher = Searcher::new(object, rules.list.len());
    for kernel in object.select(&rules.selection)? {
        let active: Vec<_> = for_target
            .iter()
            .copied()
            .filter(|(_, rule)| rule.selection.has_kernel_within(kernel.name(), &rules.selection))
            .collect();
        if active.is_empty() {
            continue;
        }
        active.iter().for_each(|&(index, _)| findings.searched[index] = true);
        let mut sites = KernelSites::new(&kernel, target);
        match (kernel.machine()?, Dialect::of(target.gpu())) {
            (Some(machine), _) => searcher.find_sites(kernel, machine, &active, &mut sites),
            (_, dialect) => dialect.map_or(Ok(()), |dialect| {
                terascale::find_sites(kernel.code(), dialect, &active, &mut sites)
            }),
        }
        .map_err(|error| kernel.locate(error))?;
        for instruction in sites.replacements() {
            let start =
                kernel.function.code.start + instruction.address().distance_from(kernel.address());
            edits.overwrite(start, &instruction.bytes()[..instruction.size()]);
        }
        if !sites.records.is_empty() {
            findings.kernels.push(sites);
        }
    }
    Ok((findings, edits.into()))
}

fn miscount(
    rule: &Rule,
    tally: &Tally,
    searched: bool,
    rules: &Rules,
    targets: &BTreeSet<Target>,
) -> Option<(ErrorKind, String)> {
    let Tally { rule: name, expected, sites, .. } = tally;
    if expected.contains(*sites) {
        return None;
    }
    Some(if *sites > 0 {
        let message = format!(
            "rule `{name}` has {}, but expects {expected}; check the kernels and the count",
            counted(*sites, "site")
        );
        (ErrorKind::WrongCount, message)
    } else if searched {
        let hint = if rule.seeks_placeholder() {
            "the file may be patched already, or built without the placeholder"
        } else {
            "compare its pattern with a listing of the code"
        };
        (ErrorKind::NoMatch, format!("rule `{name}` matches nothing; {hint}"))
    } else if targets.iter().any(|&target| rule.applies_to(target)) {
        let wanted = if rules.selection.is_all() { &rule.selection } else { &rules.selection };
        (
            ErrorKind::NoMatch,
            format!("rule `{name}` has nothing to search: it is for no {wanted} in this file"),
        )
    } else {
        let found = targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let message = format!(
            "rule `{name}` is for other GPUs ({}); this file is for {found}",
            rule.describe_targets()
        );
        (ErrorKind::WrongTarget, message)
    })
}

fn refusal(report: &Report, rules: &Rules) -> Option<(ErrorKind, String)> {
    if report.refused() == 0 || (rules.allows_partial && report.rewritten() > 0) {
        return None;
    }
    let (site, reason) = report.sites().find_map(|site| Some((site, site.refusal()?)))?;
    let message = format!(
        "{} of {} cannot be rewritten; the first is `{}` in kernel `{}` at {:#x}: {reason}",
        report.refused(),
        counted(report.refused() + report.rewritten(), "site"),
        site.before().first()?,
        rules.selection.readable_name(site.kernel()),
        site.address(),
    );
    Some((ErrorKind::Refused, message))
}
