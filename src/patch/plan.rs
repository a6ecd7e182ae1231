//! Choosing every site before anything is written.

use std::io::Write;

use super::findings::{self, Findings};
use super::gcn::Searcher;
use super::objection::{Coverage, Objection};
use super::report::{KernelSites, Report};
use super::terascale;
use crate::container::{Change, Edits};
use crate::error::{Error, ErrorKind, Result};
use crate::isa::terascale::Dialect;
use crate::program::{Object, Program, Rewritten};
use crate::rewrite::{self, Growth, ObjectRewriter};
use crate::rule::{Rule, Rules};
use crate::target::Target;

/// Every change that some rules, or a [`Pass`](crate::Pass), would make to a file. Making a plan changes nothing.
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
    pub(super) objection: Option<Objection>,
    /// Whether any rule was for any kernel of the file.
    #[cfg_attr(not(feature = "opencl"), expect(dead_code))]
    pub(crate) searched_any: bool,
}

/// What the rules were tried on in one object, and what they found.
#[derive(Debug)]
struct Searched {
    findings: Findings,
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
        let fit = findings::fit(rules.keeps_size);
        let (found, output) = program.rewrite_objects(fit, |object| search(object, rules))?;

        let mut report = Report::new(&rules.list);
        let mut coverage = Coverage::default();
        for (object_index, searched) in found.into_iter().enumerate() {
            coverage.targets.extend(searched.target);
            for (rule_index, is_searched) in searched.is_searched.into_iter().enumerate() {
                if is_searched {
                    coverage.searched_rules.insert(rule_index);
                }
            }
            searched.findings.add_to(&mut report, object_index);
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

fn search(object: &Object<'_>, rules: &Rules) -> Result<(Searched, Change)> {
    let target = object.known_target()?;
    let is_selected = rules.selection.has_target(Some(target));
    let mut searched = Searched {
        findings: Findings::default(),
        target: object.target(),
        is_searched: vec![false; rules.list.len()],
    };
    searched.findings.is_skipped = object.has_unknown_instructions() && is_selected;
    let mut for_target: Vec<(usize, &Rule)> = rules.list.iter().enumerate().collect();
    for_target.retain(|(_, rule)| rule.applies_to(target));
    if for_target.is_empty() || !is_selected {
        return Ok((searched, Change::default()));
    }

    let mut edits = Edits::default();
    let mut searcher = Searcher::new(rules);
    let mut rewriter = ObjectRewriter::new(object, Growth::of(object, rules.keeps_size))?;
    for kernel in object.select(&rules.selection)? {
        let mut active = for_target.clone();
        active
            .retain(|(_, rule)| rule.selection.has_kernel_within(kernel.name(), &rules.selection));
        if active.is_empty() {
            continue;
        }
        for &(index, _) in &active {
            searched.is_searched[index] = true;
        }

        let mut sites = KernelSites::new(&kernel, target);
        if let Some(machine) = kernel.machine()? {
            searcher
                .patch(&mut rewriter, kernel, machine, &active, &mut sites)
                .map_err(|error| kernel.locate(error))?;
        } else if let Some(dialect) = Dialect::of(target.gpu()) {
            terascale::find_sites(kernel.code(), dialect, rules, &active, &mut sites)
                .map_err(|error| kernel.locate(error))?;
            #[cfg(feature = "emulator")]
            if rules.verifies {
                super::verifier::leave_untested(&mut sites);
            }
            for instruction in sites.replacements() {
                rewrite::overwrite(kernel, instruction, &mut edits);
            }
        }
        if !sites.records.is_empty() {
            searched.findings.kernels.push(sites);
        }
    }
    edits.append(searched.findings.finish(object, rewriter)?);
    Ok((searched, edits.into()))
}
