//! The hazards and errata that code meets on the GPU that it moves to, and mending them.

use std::collections::BTreeMap;

use super::route::Route;
use super::verdict::{KernelVerdict, Reason, Verdict};
use crate::analysis::hazards::{Cause, Checker, Conflict, Waits, is_checked};
use crate::container::Edits;
use crate::error::Result;
use crate::isa::gcn::Erratum;
use crate::lint::{Finding, LintReport, ObjectLint};
use crate::program::Object;
use crate::rewrite::Growth;
use crate::selection::Selection;
use crate::target::Target;

/// The hazards of one object on the devices of its route.
pub(super) struct ObjectHazards<'r> {
    route: &'r Route,
    report: LintReport,
}

impl<'r> ObjectHazards<'r> {
    pub fn on(route: &'r Route) -> Self {
        Self { route, report: LintReport::default() }
    }

    fn are_known(&self) -> bool {
        is_checked(self.route.from.gpu) && is_checked(self.route.to.gpu)
    }

    /// Code that the runtime loads as it is was built for its label, so only what a device has beyond that
    /// is looked for.
    pub fn find(&mut self, object: &Object<'_>) -> Result<()> {
        if self.are_known() && (!self.route.is_present || self.has_more_than_source()) {
            self.report = self.with_lint(|lint| lint.check(object))?;
        }
        Ok(())
    }

    /// The label that the code will have, and the devices that will run it.
    fn targets(&self) -> Vec<Target> {
        [&[self.route.to], &self.route.devices[..]].concat()
    }

    fn has_more_than_source(&self) -> bool {
        Checker::new(self.targets()).exceeds(self.route.from)
    }

    fn with_lint<T>(&self, work: impl FnOnce(ObjectLint<'_>) -> T) -> T {
        let from = self.route.from.gpu;
        let counts = |conflict: &Conflict| match conflict.cause {
            Cause::Hazard(_) => true,
            // The counters work alike on all the GPUs of a generation.
            Cause::Wait(_) => false,
            // These are differences of behaviour, which are judged both ways.
            Cause::Erratum(
                Erratum::FlatSegmentOffset
                | Erratum::NegativeUnalignedScratchOffset
                | Erratum::D16WithEcc,
            ) => false,
            // Its lowering has removed it, or would if nothing blocked the object.
            Cause::Erratum(erratum) if self.route.needs.avoids(erratum) => false,
            Cause::Erratum(erratum) => !erratum.is_on(from),
        };
        work(ObjectLint {
            selection: &Selection::all(),
            counts: &counts,
            waits: Waits::Ignored,
            targets: Some(&self.targets()),
        })
    }

    pub fn has_any(&self) -> bool {
        !self.report.findings().is_empty()
    }

    /// Finds and mends those of an object that has been relabelled, and so is like any other code for the new
    /// GPU.
    pub fn mend(&mut self, relabelled: &Object<'_>) -> Result<Edits> {
        if !self.are_known() {
            return Ok(Edits::default());
        }
        let (report, remedies) = self.with_lint(|lint| lint.fix(relabelled))?;
        self.report = report;
        Ok(remedies)
    }

    /// Whether the remedies have moved code that sections of the object described.
    pub fn has_dropped_sections(&self) -> bool {
        !self.report.dropped_sections().is_empty()
    }

    /// Gives each function the count of its remedies, and a reason for each hazard that is left. `kernels`
    /// has the functions in file order, under one name each.
    pub fn judge(&self, kernels: &mut [KernelVerdict]) {
        let mut reasons: BTreeMap<(usize, String), Reason> = BTreeMap::new();
        for finding in self.report.findings() {
            let Some(cause) = self.cause_of(finding) else {
                kernels[finding.function].mended += 1;
                continue;
            };
            let reason = reasons.entry((finding.function, cause.clone())).or_insert_with(|| {
                Reason::new(Verdict::Unproven, cause).first_being(finding.instruction())
            });
            reason.count += 1;
        }
        for ((function, _), reason) in reasons {
            kernels[function].reasons.push(reason);
        }
        if !self.report.unchecked().is_empty() && self.has_more_than_source() {
            for unchecked in self.report.unchecked() {
                let cause = format!(
                    "{} has hazards that {} lacks, and {}",
                    self.route.to.gpu,
                    self.route.from.gpu,
                    unchecked.reason()
                );
                kernels[unchecked.function].reasons.push(Reason::new(Verdict::Unproven, cause));
            }
        }
    }

    /// `None` if it is mended, or would be if nothing blocked its object.
    fn cause_of(&self, finding: &Finding) -> Option<String> {
        let obstacle = match finding.refusal() {
            Some(refusal) => refusal.into(),
            None if !finding.has_remedy() => "no instruction mends that".into(),
            None if self.route.translates() => return None,
            None if self.route.growth != Growth::Allowed => self.route.growth.to_string(),
            None => "the runtime loads this code as it is; `retarget` mends it".into(),
        };
        let device = match self.route.devices[..] {
            [only] => only.gpu,
            _ => self.route.to.gpu,
        };
        Some(format!(
            "it meets the {} {} on {device}, and {obstacle}",
            finding.kind(),
            finding.name()
        ))
    }
}
