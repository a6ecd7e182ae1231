//! All that a lint finds in a file, and what it could not look at.

use super::finding::Finding;
use crate::rewrite::DroppedSection;
use crate::target::Target;
use crate::text::Text;

/// What a [`Lint`](crate::Lint) has found in one file.
#[derive(Clone, Debug, Default)]
pub struct LintReport {
    pub(super) findings: Vec<Finding>,
    pub(super) unchecked: Vec<Unchecked>,
    pub(super) checked: usize,
    pub(super) dropped_sections: Vec<DroppedSection>,
}

impl LintReport {
    /// The findings in file order, fixed ones included.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// How many of them are not fixed.
    pub fn left(&self) -> usize {
        self.findings.iter().filter(|finding| !finding.is_fixed()).count()
    }

    /// The code that may have more than was found.
    pub fn unchecked(&self) -> &[Unchecked] {
        &self.unchecked
    }

    /// How many kernels and helpers were checked, wholly or in part.
    pub fn checked(&self) -> usize {
        self.checked
    }

    /// The debug sections that a fix has removed, because the code that they described has moved.
    pub fn dropped_sections(&self) -> &[DroppedSection] {
        &self.dropped_sections
    }

    /// Adds the report on the object at this index.
    pub(super) fn add(&mut self, object: usize, mut other: Self) {
        for finding in &mut other.findings {
            finding.object = object;
        }
        for unchecked in &mut other.unchecked {
            unchecked.object = object;
        }
        for section in &mut other.dropped_sections {
            section.object = object;
        }
        self.findings.append(&mut other.findings);
        self.unchecked.append(&mut other.unchecked);
        self.dropped_sections.append(&mut other.dropped_sections);
        self.checked += other.checked;
    }
}

/// An object that was not checked, or a function that was only in part.
#[derive(Clone, Debug)]
pub struct Unchecked {
    pub(super) object: usize,
    /// Its place among the functions that were checked in its object.
    pub(crate) function: usize,
    pub(super) target: Target,
    pub(super) kernel: Option<Box<[u8]>>,
    pub(super) reason: String,
}

impl Unchecked {
    /// The index of the object, in file order.
    pub fn object(&self) -> usize {
        self.object
    }

    /// The object's target.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The name of the kernel or helper, or `None` for the whole object.
    pub fn kernel(&self) -> Option<Text<'_>> {
        self.kernel.as_deref().map(Text::new)
    }

    /// Why, in words.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}
