//! The registers that one step writes and another reads, where the rule does not show it.

use super::step::{Name, Step};
use crate::isa::Register;

/// One such register. The writer and the reader are indexes of steps, in either order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dependency<'r> {
    pub writer: usize,
    pub reader: usize,
    pub register: Register,
    pub written_as: Name<'r>,
    /// Whether the reader only keeps a destination that the rule gives the writer's name, or the
    /// other half of it. A replacement may well make such a dependency, but must not lose one.
    pub is_only_kept: bool,
}

impl<'r> Dependency<'r> {
    /// Those of each pair of steps, whichever comes first.
    pub fn all_among(steps: &[Step<'r>]) -> Vec<Self> {
        let mut found = Vec::new();
        for writer in 0..steps.len() {
            for reader in 0..steps.len() {
                if reader != writer {
                    Self::add_between(&mut found, steps, writer, reader);
                }
            }
        }
        found
    }

    /// The dependencies of later steps on earlier ones. A writer is followed only until all that it wrote
    /// has been overwritten, so a long replacement does not need every pair to be tried.
    pub fn forwards_among(steps: &[Step<'r>]) -> Vec<Self> {
        let mut found = Vec::new();
        for (writer, step) in steps.iter().enumerate() {
            let mut left = step.writes.clone();
            for reader in writer + 1..steps.len() {
                if left.is_empty() {
                    break;
                }
                Self::add_between(&mut found, steps, writer, reader);
                left.retain(|write| !steps[reader].replaces(write.target.register));
            }
        }
        found
    }

    fn add_between(found: &mut Vec<Self>, steps: &[Step<'r>], writer: usize, reader: usize) {
        for &write in &steps[writer].writes {
            let written_as = write.target.name;
            for &read in &steps[reader].reads {
                if let Some(register) = write.target.hidden_overlap(read) {
                    found.push(Self { writer, reader, register, written_as, is_only_kept: false });
                }
            }
            if let Some(register) = steps[reader].keeps_of(write) {
                found.push(Self { writer, reader, register, written_as, is_only_kept: true });
            }
        }
    }

    /// Whether the reader gets the writer's value.
    pub fn flows(&self, steps: &[Step<'_>]) -> bool {
        if self.reader < self.writer {
            return false;
        }
        let between = &steps[self.writer + 1..self.reader];
        !between.iter().any(|step| step.replaces(self.register))
    }
}
