//! Mending the hazards, missing waits and errata that a text has and the old code had not.

use std::collections::{HashMap, HashSet};

use super::draft::Draft;
use super::report::Replaced;
use crate::analysis::hazards::{Conflict, Identity, Waits};
use crate::container::Edits;
use crate::error::{Error, ErrorKind, Result};
use crate::isa::Instruction;
use crate::lint::{Finding, LintReport, ObjectLint};
use crate::program::{Kernel, Object};
use crate::rewrite::Growth;
use crate::selection::Selection;

/// What a finding has in common with the same one in other code, wherever its instructions are.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Likeness {
    kernel: Vec<u8>,
    identity: Identity,
    first: Vec<u32>,
    second: Vec<u32>,
}

impl Likeness {
    fn of(finding: &Finding) -> Self {
        Self {
            kernel: finding.kernel().as_bytes().into(),
            identity: finding.conflict().identity(),
            first: finding.first().map(lasting_words).unwrap_or_default(),
            second: lasting_words(finding.instruction()),
        }
    }
}

/// A branch's bits change whenever code moves.
fn lasting_words(instruction: Instruction) -> Vec<u32> {
    if instruction.branch_target().is_some() { Vec::new() } else { instruction.words().collect() }
}

pub(super) struct Mending<'a> {
    pub old: &'a Object<'a>,
    pub drafts: &'a [Draft<'a>],
    /// It has at least the functions of the drafts.
    pub selection: &'a Selection,
    pub growth: Growth,
}

impl Mending<'_> {
    /// The remedies for `new`, which has the code of the drafts.
    pub fn mend(&self, new: &Object<'_>, report: &mut Replaced) -> Result<Edits> {
        // What a helper leaves under way matters to its callers.
        let everything = Selection::all();
        let has_helpers = new.helpers()?.next().is_some();
        let selection = if has_helpers { &everything } else { self.selection };
        let all = ObjectLint { selection, counts: &|_| true, waits: Waits::Checked, targets: None };
        let found = all.check(new)?;
        self.warn_of_unchecked(&found, report);
        if found.findings().is_empty() {
            return Ok(Edits::default());
        }
        let before = all.check(self.old)?;
        let novel = novel_findings(&before, &found);
        if novel.is_empty() {
            return Ok(Edits::default());
        }

        // One conflict can hide another until it is mended, so all count but those that are to be left.
        let mut left: HashSet<Identity> =
            before.findings().iter().map(|finding| finding.conflict().identity()).collect();
        for likeness in &novel {
            left.remove(&likeness.identity);
        }
        let counts = |conflict: &Conflict| !left.contains(&conflict.identity());
        let (fixed, remedies) = ObjectLint { counts: &counts, ..all }.fix(new)?;
        let functions: Vec<Kernel<'_>> = new.functions()?.collect();
        for finding in fixed.findings() {
            let place = self.place_of(finding, &functions);
            let cannot_grow = self.growth != Growth::Allowed;
            if novel.contains(&Likeness::of(finding)) && (cannot_grow || !finding.is_fixed()) {
                return Err(self.refusal(finding, place));
            }
            if finding.is_fixed() {
                report.mended.push(describe(finding, place));
            }
        }
        report.dropped_sections.extend_from_slice(fixed.dropped_sections());
        Ok(remedies)
    }

    fn warn_of_unchecked(&self, found: &LintReport, report: &mut Replaced) {
        for unchecked in found.unchecked() {
            let is_replaced = |name| self.drafts.iter().any(|draft| draft.old.name() == name);
            match unchecked.kernel() {
                None => report.warnings.push(format!("{}, so none was mended", unchecked.reason())),
                Some(name) if is_replaced(name) => report.warnings.push(format!(
                    "not all the hazards of `{name}` were checked: {}",
                    unchecked.reason()
                )),
                Some(_) => {}
            }
        }
    }

    /// The draft that a finding is in, and its offset there.
    fn place_of(&self, finding: &Finding, functions: &[Kernel<'_>]) -> Option<(&Draft<'_>, usize)> {
        self.drafts.iter().find_map(|draft| {
            let function = functions[draft.index];
            let offset = finding.address().distance_from(function.address());
            let is_inside = function.name() == finding.kernel() && offset < function.code().len();
            is_inside.then_some((draft, offset))
        })
    }

    fn refusal(&self, finding: &Finding, place: Option<(&Draft<'_>, usize)>) -> Error {
        let mut message = format!("the {} {}: {finding}", finding.kind(), finding.name());
        if finding.is_fixed() {
            message += &format!("; that was not done, since {}", self.growth);
        }
        match place {
            Some((draft, offset)) => draft.refusal_at(offset, message),
            None => Error::new(ErrorKind::Refused, message)
                .within(format_args!("kernel `{}`", finding.kernel())),
        }
    }
}

fn describe(finding: &Finding, place: Option<(&Draft<'_>, usize)>) -> String {
    let line = place.and_then(|(draft, offset)| {
        let text = draft.text.as_ref()?;
        Some(text.source.place_of(text.span_at(offset)))
    });
    let place = line.unwrap_or_else(|| format!("in `{}`", finding.kernel()));
    format!("{place}: the {} {}: {finding}", finding.kind(), finding.name())
}

/// Those of which `new` has more than `old`, or worse ones.
fn novel_findings(old: &LintReport, new: &LintReport) -> HashSet<Likeness> {
    let old = shortfalls(old);
    let mut novel = HashSet::new();
    for (likeness, new) in shortfalls(new) {
        let old = old.get(&likeness).map_or(&[][..], Vec::as_slice);
        if new.len() > old.len() || new.iter().zip(old).any(|(new, old)| new > old) {
            novel.insert(likeness);
        }
    }
    novel
}

/// How much each of the findings that are alike lacks, with the worst first.
fn shortfalls(report: &LintReport) -> HashMap<Likeness, Vec<u8>> {
    let mut all: HashMap<Likeness, Vec<u8>> = HashMap::new();
    for finding in report.findings() {
        all.entry(Likeness::of(finding)).or_default().push(finding.conflict().gap.shortfall());
    }
    for alike in all.values_mut() {
        alike.sort_unstable_by(|one, other| other.cmp(one));
    }
    all
}
