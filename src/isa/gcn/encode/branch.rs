//! Pointing a branch elsewhere.

use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::tables::form::{Part, Style};

/// Why a branch cannot go where it is asked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BranchError {
    #[error("this instruction has no branch offset")]
    NotABranch,
    #[error("a branch cannot go {0} bytes, which is not a whole number of words")]
    Misaligned(i64),
    #[error("a branch cannot go as far as {0} bytes")]
    TooFar(i64),
}

impl Inst {
    /// The same branch, to `distance` bytes from its own start. Only its offset changes.
    pub fn with_branch_distance(&self, distance: i64) -> Result<Self, BranchError> {
        let last_part = self.form().and_then(|form| form.parts().next_back());
        let Some(&Part::Number { bits, style: Style::Branch, .. }) = last_part else {
            return Err(BranchError::NotABranch);
        };
        if distance % 4 != 0 {
            return Err(BranchError::Misaligned(distance));
        }
        // The offset counts words from the end of the branch, which is one word long.
        let offset = distance / 4 - 1;
        if bits.signed(offset as u64) != offset {
            return Err(BranchError::TooFar(distance));
        }
        let mut branch = *self;
        bits.set(&mut branch.words, offset as u64);
        Ok(branch)
    }
}
