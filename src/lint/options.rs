//! What to look for, and going through a file.

use super::finding::FindingKind;
use super::object::ObjectLint;
use super::report::LintReport;
use crate::analysis::hazards::{self, Conflict, Waits};
use crate::container::{Change, Fit};
use crate::error::{Error, ErrorKind, Result};
use crate::program::{Program, Rewritten};
use crate::selection::Selection;
use crate::text::Text;

/// A search for what a GPU leaves to the compiler: wait states between instructions, waits for loads, and
/// ways round its errata. It knows the GPUs from gfx8 to gfx1201.
///
/// ```
/// use amdpatch::{Lint, Program};
///
/// # let bytes = std::fs::read("fixtures/hsa/hazards-gfx90a.co")?;
/// let program = Program::parse(&bytes)?;
/// for finding in Lint::new().check(&program)?.findings() {
///     println!("{} {:#x}: {finding}", finding.kernel(), finding.address());
/// }
///
/// let (report, output) = Lint::new().fix(&program)?;
/// assert_eq!(report.left(), 0);
/// output.write_to(&mut Vec::new())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Lint {
    selection: Selection,
    ignored_kinds: Vec<FindingKind>,
    ignored_names: Vec<&'static str>,
}

impl Lint {
    /// One for every rule, in every kernel and helper.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps it to some targets and kernels.
    #[must_use]
    pub fn select(mut self, selection: Selection) -> Self {
        self.selection = selection;
        self
    }

    /// Leaves out the findings of one [name](crate::Finding::name) or [kind](FindingKind), in any letter
    /// case. Fails if there is no such name.
    pub fn ignore(mut self, name: &str) -> Result<Self> {
        let is_meant = |known: &str| known.eq_ignore_ascii_case(name.trim());
        if let Some(kind) = FindingKind::ALL.into_iter().find(|kind| is_meant(&kind.to_string())) {
            self.ignored_kinds.push(kind);
        } else if let Some(known) = hazards::names().find(|known| is_meant(known)) {
            self.ignored_names.push(known);
        } else {
            let message = format!(
                "no rule is called `{}`; give the name that a finding has, or hazard, wait or erratum",
                Text::new(name.as_bytes())
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(self)
    }

    /// What the file has. It changes nothing.
    pub fn check(&self, program: &Program<'_>) -> Result<LintReport> {
        let counts = |conflict: &Conflict| self.counts(conflict);
        let object_lint = ObjectLint {
            selection: &self.selection,
            counts: &counts,
            waits: Waits::Checked,
            targets: None,
        };
        Ok(joined(program.map_objects(|object| object_lint.check(object))?))
    }

    /// The file with each remedy that can be put in. The report says which findings are
    /// [left](LintReport::left).
    pub fn fix<'a>(&self, program: &Program<'a>) -> Result<(LintReport, Rewritten<'a>)> {
        let counts = |conflict: &Conflict| self.counts(conflict);
        let object_lint = ObjectLint {
            selection: &self.selection,
            counts: &counts,
            waits: Waits::Checked,
            targets: None,
        };
        let (reports, output) = program.rewrite_objects(Fit::Grow, |object| {
            let (report, edits) = object_lint.fix(object)?;
            Ok((report, Change::from(edits)))
        })?;
        Ok((joined(reports), output))
    }

    fn counts(&self, conflict: &Conflict) -> bool {
        !self.ignored_kinds.contains(&FindingKind::of(conflict.cause))
            && !self.ignored_names.contains(&conflict.cause.name())
    }
}

fn joined(reports: Vec<LintReport>) -> LintReport {
    let mut whole = LintReport::default();
    for (index, report) in reports.into_iter().enumerate() {
        whole.add(index, report);
    }
    whole
}
