//! Why a plan must not be carried out.

use std::collections::BTreeSet;

use super::report::{Report, Tally};
use crate::error::{Error, ErrorKind};
use crate::rule::{Rule, Rules};
use crate::selection::Selection;
use crate::target::Target;
use crate::text::counted;

/// What the rules were tried on.
#[derive(Debug, Default)]
pub(super) struct Coverage {
    /// The targets of the file's objects.
    pub targets: BTreeSet<Target>,
    /// The index of each rule that some kernel was searched for.
    pub searched_rules: BTreeSet<usize>,
}

/// An error that a plan gives each time that it is asked.
#[derive(Debug)]
pub(super) struct Objection {
    kind: ErrorKind,
    message: String,
}

impl Objection {
    /// The first rule with the wrong number of sites, or else the first site that is refused.
    pub fn find(report: &Report, rules: &Rules, coverage: &Coverage) -> Option<Self> {
        for (index, (rule, tally)) in rules.list.iter().zip(&report.tallies).enumerate() {
            if tally.expected.contains(tally.sites) {
                continue;
            }
            return Some(if tally.sites > 0 {
                Self::wrong_count(tally)
            } else if coverage.searched_rules.contains(&index) {
                Self::no_match(rule, rules)
            } else if coverage.targets.iter().any(|&target| rule.applies_to(target)) {
                Self::no_kernel(rule, rules)
            } else {
                Self::wrong_target(rule, &coverage.targets)
            });
        }
        Self::refused_site(report, &rules.selection, rules.allows_partial)
    }

    pub fn to_error(&self) -> Error {
        Error::new(self.kind, &self.message)
    }

    fn wrong_count(tally: &Tally) -> Self {
        let message = format!(
            "rule `{}` has {}, but expects {}; check the kernels and the count",
            tally.rule,
            counted(tally.sites, "site"),
            tally.expected
        );
        Self { kind: ErrorKind::WrongCount, message }
    }

    fn no_match(rule: &Rule, rules: &Rules) -> Self {
        if !rules.addresses.is_empty() {
            let places: Vec<String> = rules.addresses.iter().map(|at| format!("{at:#x}")).collect();
            let message = format!(
                "rule `{}` matches nothing at {}; give the address of a match's first instruction, as a listing has it",
                rule.name,
                places.join(" or ")
            );
            return Self { kind: ErrorKind::NoMatch, message };
        }
        let hint = if rule.seeks_placeholder() {
            "the file may be patched already, or built without the placeholder"
        } else {
            "compare its pattern with a listing of the code"
        };
        let message = format!("rule `{}` matches nothing; {hint}", rule.name);
        Self { kind: ErrorKind::NoMatch, message }
    }

    fn no_kernel(rule: &Rule, rules: &Rules) -> Self {
        let wanted = if rules.selection.is_all() { &rule.selection } else { &rules.selection };
        let message = format!(
            "rule `{}` has nothing to search: it is for no {wanted} in this file",
            rule.name
        );
        Self { kind: ErrorKind::NoMatch, message }
    }

    fn wrong_target(rule: &Rule, targets: &BTreeSet<Target>) -> Self {
        let found: Vec<String> = targets.iter().map(ToString::to_string).collect();
        let message = format!(
            "rule `{}` is for other GPUs ({}); this file is for {}",
            rule.name,
            rule.describe_targets(),
            found.join(", ")
        );
        Self { kind: ErrorKind::WrongTarget, message }
    }

    /// The first site that is refused, unless the others may do without it.
    pub fn refused_site(
        report: &Report,
        selection: &Selection,
        allows_partial: bool,
    ) -> Option<Self> {
        if report.refused() == 0 || (allows_partial && report.rewritten() > 0) {
            return None;
        }
        let site = report.sites().find(|site| site.refusal().is_some())?;
        let message = format!(
            "{} of {} cannot be rewritten; the first is `{}` in kernel `{}` at {:#x}: {}",
            report.refused(),
            counted(report.refused() + report.rewritten(), "site"),
            site.before().first()?,
            selection.readable_name(site.kernel()),
            site.address(),
            site.refusal()?,
        );
        Some(Self { kind: ErrorKind::Refused, message })
    }
}
