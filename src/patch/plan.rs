//! Choosing every site before anything is written.

use std::io::Write;

use super::gcn::Searcher;
use super::objection::{Coverage, Objection};
use super::report::{KernelSites, Report};
use super::terascale;
use crate::container::{Change, Edits, Fit};
use crate::error::{Error, ErrorKind, Result};
use crate::isa::terascale::Dialect;
use crate::program::{Object, Program, Rewritten};
use crate::rewrite;
use crate::rule::{Rule, Rules};
use crate::target::Target;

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
    objection: Option<Objection>,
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
    is_searched: Vec<bool>,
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
        let (found, output) = program.rewrite_objects(Fit::Grow, |object| search(object, rules))?;

        let mut report = Report::new(&rules.list);
        let mut coverage = Coverage::default();
        for (object_index, findings) in found.into_iter().enumerate() {
            coverage.targets.extend(findings.target);
            for (rule_index, is_searched) in findings.is_searched.into_iter().enumerate() {
                if is_searched {
                    coverage.searched_rules.insert(rule_index);
                }
            }
            report.skipped_objects += usize::from(findings.is_skipped);
            for kernel in findings.kernels {
                report.add_kernel(object_index, kernel);
            }
        }
        let objection = Objection::find(&report, rules, &coverage);
        Ok(Self { report, output, objection, searched_any: !coverage.searched_rules.is_empty() })
    }

    /// Fails if the plan must not be carried out, saying why.
    pub fn check(&self) -> Result<()> {
        match &self.objection {
            Some(objection) => Err(objection.to_error()),
            None => Ok(()),
        }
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
    let target = object.known_target()?;
    let mut findings = Findings {
        is_skipped: object.has_unknown_instructions() && rules.selection.has_target(Some(target)),
        kernels: Vec::new(),
        target: object.target(),
        is_searched: vec![false; rules.list.len()],
    };
    let mut edits = Edits::default();
    let mut for_target: Vec<(usize, &Rule)> = rules.list.iter().enumerate().collect();
    for_target.retain(|(_, rule)| rule.applies_to(target));
    if for_target.is_empty() {
        return Ok((findings, edits.into()));
    }

    let mut searcher = Searcher::new(object, rules.list.len());
    for kernel in object.select(&rules.selection)? {
        let mut active = for_target.clone();
        active
            .retain(|(_, rule)| rule.selection.has_kernel_within(kernel.name(), &rules.selection));
        if active.is_empty() {
            continue;
        }
        for &(index, _) in &active {
            findings.is_searched[index] = true;
        }

        let mut sites = KernelSites::new(&kernel, target);
        if let Some(machine) = kernel.machine()? {
            searcher
                .patch(kernel, machine, &active, &mut sites, &mut edits)
                .map_err(|error| kernel.locate(error))?;
        } else if let Some(dialect) = Dialect::of(target.gpu()) {
            terascale::find_sites(kernel.code(), dialect, &active, &mut sites)
                .map_err(|error| kernel.locate(error))?;
            for instruction in sites.replacements() {
                rewrite::overwrite(kernel, instruction, &mut edits);
            }
        }
        if !sites.records.is_empty() {
            findings.kernels.push(sites);
        }
    }
    Ok((findings, edits.into()))
}
