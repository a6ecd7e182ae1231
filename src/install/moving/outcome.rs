//! The sum of what has been found and done so far.

use std::path::Path;

use super::report::{FileMove, refusal};
use crate::error::Result;
use crate::install::changes::Changes;
use crate::install::store::Skipped;
use crate::port::Verdict;

/// What comes of one file, of one source for a set, or of several sets.
pub(super) struct Outcome<T> {
    pub files: Vec<FileMove>,
    pub other_files: usize,
    pub changes_index: bool,
    pub caveats: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub changes: Changes<T>,
}

impl<T> Default for Outcome<T> {
    fn default() -> Self {
        Self {
            files: Vec::new(),
            other_files: 0,
            changes_index: false,
            caveats: Vec::new(),
            skipped: Vec::new(),
            changes: Changes::default(),
        }
    }
}

impl<T> Outcome<T> {
    pub fn of(file: FileMove) -> Self {
        Self { files: vec![file], ..Self::default() }
    }

    /// A failure becomes a refusal of the file, or else a file that was not read.
    pub fn or_failure(result: Result<Self>, name: &Path) -> Self {
        match result {
            Ok(outcome) => outcome,
            Err(error) if error.kind().is_refusal() => {
                Self::of(FileMove::refused(name, Verdict::Blocked, error))
            }
            Err(error) => {
                Self { skipped: vec![Skipped::in_library(name, error)], ..Self::default() }
            }
        }
    }

    pub fn joined(outcomes: Vec<Self>) -> Self {
        let mut all = Self::default();
        for outcome in outcomes {
            all.files.extend(outcome.files);
            all.other_files += outcome.other_files;
            all.changes_index |= outcome.changes_index;
            all.caveats.extend(outcome.caveats);
            all.skipped.extend(outcome.skipped);
            all.changes.append(outcome.changes);
        }
        all
    }

    /// The worst of its files'.
    pub fn verdict(&self) -> Verdict {
        self.files.iter().map(|file| file.assessment.verdict).max().unwrap_or_default()
    }

    /// Whether the GPU finds and loads its code as it is.
    pub fn is_present(&self) -> bool {
        let with_code: Vec<_> =
            self.files.iter().filter(|file| !file.assessment.sources.is_empty()).collect();
        let is_found = |file: &&FileMove| file.assessment.is_present && file.new_name.is_none();
        !with_code.is_empty() && with_code.iter().all(is_found) && !self.changes_index
    }

    /// Whether all its code runs with no instruction lowered.
    pub fn is_free(&self) -> bool {
        let has_cost = self.files.iter().any(|file| file.assessment.total_cost() > 0);
        self.verdict() == Verdict::Runs && !has_cost
    }

    /// A library that lacks some of its files would abort, so none is changed unless all can be.
    pub fn refuse_all_if_any(&mut self) {
        if self.files.iter().all(|file| file.refusal.is_none()) {
            return;
        }
        self.changes = Changes::default();
        for file in &mut self.files {
            file.refusal.get_or_insert_with(|| refusal("another file of its library is refused"));
        }
    }
}
