//! Linting one object.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::finding::{Finding, Outcome};
use super::report::{LintReport, Unchecked};
use crate::analysis::LazyLiveness;
use crate::analysis::hazards::{Arrivals, Checker, Conflict, Survey, Waits, is_checked};
use crate::container::Edits;
use crate::error::Result;
use crate::graph::Function;
use crate::program::{Kernel, Object};
use crate::rewrite::{DroppedSection, Growth, Hazards, ObjectRewriter, Refusal, Wanted};
use crate::selection::Selection;
use crate::target::Target;

pub(crate) struct ObjectLint<'l> {
    pub selection: &'l Selection,
    /// Whether a conflict is wanted as a finding.
    pub counts: &'l (dyn Fn(&Conflict) -> bool + Sync),
    pub waits: Waits,
    /// What the code must be right on, if that is not the object's own target.
    pub targets: Option<&'l [Target]>,
}

/// A function that has findings.
struct Faulty<'a> {
    kernel: Kernel<'a>,
    arrivals: Arrivals,
    /// Their places in the report.
    findings: Range<usize>,
}

impl ObjectLint<'_> {
    pub fn check(&self, object: &Object<'_>) -> Result<LintReport> {
        let mut checker = self.checker(object)?;
        let (report, _) = self.survey(object, &mut checker)?;
        Ok(report)
    }

    pub fn fix(&self, object: &Object<'_>) -> Result<(LintReport, Edits)> {
        let target = object.known_target()?;
        let checker = RefCell::new(self.checker(object)?);
        let (mut report, faulty) = self.survey(object, &mut checker.borrow_mut())?;
        if !report.findings.iter().any(Finding::has_remedy) {
            return Ok((report, Edits::default()));
        }

        let mut rewriter = ObjectRewriter::new(object, Growth::of(object, false))?;
        for Faulty { kernel, arrivals, findings } in faulty {
            let wanted = Wanted { checker: &checker, arrivals: &arrivals, counts: self.counts };
            let outcome = fix_function(&mut rewriter, kernel, target, wanted)?;
            for finding in &mut report.findings[findings] {
                if finding.has_remedy() {
                    finding.outcome = outcome.clone();
                }
            }
        }
        match rewriter.finish() {
            Ok(new) => {
                for name in new.dropped_sections {
                    report.dropped_sections.push(DroppedSection { object: 0, name });
                }
                Ok((report, new.edits))
            }
            Err(Refusal::Object(error)) if !error.kind().is_refusal() => Err(object.locate(error)),
            Err(refusal) => {
                let outcome = Outcome::Refused(refusal.to_string().into());
                for finding in report.findings.iter_mut().filter(|finding| finding.is_fixed()) {
                    finding.outcome = outcome.clone();
                }
                Ok((report, Edits::default()))
            }
        }
    }

    fn checker(&self, object: &Object<'_>) -> Result<Checker> {
        let own = [object.known_target()?];
        Ok(Checker::new(self.targets.unwrap_or(&own).to_vec()).with_waits(self.waits))
    }

    fn survey<'a>(
        &self,
        object: &'a Object<'a>,
        checker: &mut Checker,
    ) -> Result<(LintReport, Vec<Faulty<'a>>)> {
        let target = object.known_target()?;
        let mut report = LintReport::default();
        if !self.selection.has_target(Some(target)) {
            return Ok((report, Vec::new()));
        }
        if !is_checked(target.gpu()) {
            let reason = format!("the hazards of {} are not known", target.gpu());
            report.unchecked.push(Unchecked {
                object: 0,
                function: 0,
                target,
                kernel: None,
                reason,
            });
            return Ok((report, Vec::new()));
        }

        let mut selected = BTreeMap::new();
        for kernel in object.select(self.selection)? {
            selected.insert((kernel.function.code.start, kernel.function.code.end), kernel);
        }
        // What a helper finds under way depends on every kernel that calls it.
        let everything = Selection::all();
        let has_helpers = !selected.is_empty() && object.helpers()?.next().is_some();
        let surveyed: Vec<Kernel<'_>> =
            object.select(if has_helpers { &everything } else { self.selection })?.collect();
        let survey = Survey::of(object, &surveyed, checker, self.counts)?;

        let mut faulty = Vec::new();
        for (index, function) in survey.functions.into_iter().enumerate() {
            let code = &function.code;
            let Some(&kernel) = selected.get(&(code.start, code.end)) else { continue };
            report.checked += 1;
            if let Some(doubt) = function.doubt {
                let kernel = Some(kernel.name().as_bytes().into());
                report.unchecked.push(Unchecked {
                    object: 0,
                    function: index,
                    target,
                    kernel,
                    reason: doubt.to_string(),
                });
            }
            if !function.problems.is_empty() {
                let first = report.findings.len();
                report.findings.extend(Finding::all(kernel, index, target, function.problems));
                let findings = first..report.findings.len();
                faulty.push(Faulty { kernel, arrivals: function.arrivals, findings });
            }
        }
        Ok((report, faulty))
    }
}

/// Hands the rewriter `kernel` with all its remedies, if it can have them.
fn fix_function(
    rewriter: &mut ObjectRewriter<'_>,
    kernel: Kernel<'_>,
    target: Target,
    wanted: Wanted<'_>,
) -> Result<Outcome> {
    let function = Function::lift(kernel)?;
    let liveness = LazyLiveness::of(&function);
    let unedited = rewriter.function(kernel, &liveness, Vec::new(), target);
    match unedited.finish(Hazards::MendAll(wanted)) {
        Ok(new) => {
            rewriter.add(kernel, new);
            Ok(Outcome::Fixed)
        }
        Err(refusal) => Ok(Outcome::Refused(refusal.to_string().into())),
    }
}
