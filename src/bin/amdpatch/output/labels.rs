//! Where a listing's labels go.

use amdpatch::{Address, Instruction, Kernel, Op};
use anyhow::Result;

use crate::output::far_branches::find_targets;

const WORD_BYTES: usize = 4;

/// Where in the text the line of each instruction of a kernel starts.
pub struct LineStarts {
    kernel_address: Address,
    /// One entry for each word of the kernel.
    positions: Vec<usize>,
}

impl LineStarts {
    /// The entry of a word in the middle of an instruction. An `Option` would double the table.
    const NO_LINE: usize = usize::MAX;

    pub fn new(kernel: Kernel<'_>) -> Self {
        let words = kernel.code().len().div_ceil(WORD_BYTES);
        Self { kernel_address: kernel.address(), positions: vec![Self::NO_LINE; words] }
    }

    #[inline(always)]
    fn word_index(&self, address: Address) -> usize {
        address.get().wrapping_sub(self.kernel_address.get()) as usize / WORD_BYTES
    }

    #[inline(always)]
    pub fn set(&mut self, address: Address, position: usize) {
        let index = self.word_index(address);
        self.positions[index] = position;
    }

    /// `None` if no instruction of the kernel starts at `address`.
    fn get(&self, address: Address) -> Option<usize> {
        if !address.get().wrapping_sub(self.kernel_address.get()).is_multiple_of(WORD_BYTES as u64)
        {
            return None;
        }
        let position = *self.positions.get(self.word_index(address))?;
        if position == Self::NO_LINE { None } else { Some(position) }
    }
}

pub struct Branch {
    /// Where in the text the branch's line ends.
    pub line_end: usize,
    pub target: Address,
}

/// A jump or call through registers.
pub struct FarBranch {
    pub line_end: usize,
    pub instruction: Instruction,
}

/// A label to put into the text.
#[derive(PartialEq)]
pub struct Label {
    pub position: usize,
    pub target: Address,
    pub kind: LabelKind,
}

#[derive(PartialEq)]
pub enum LabelKind {
    /// A line of its own, before the line that starts at the position.
    Definition,
    /// It stands for the last operand of the line that ends at the position.
    Operand,
    /// It follows the line that ends at the position, in a comment.
    Comment,
    /// The same, for a target that has no line in this kernel, and so is given as a number.
    AddressComment,
}

/// A branch out of the kernel, or into an instruction, keeps its number.
pub fn label_branches(branches: &[Branch], line_starts: &LineStarts) -> Vec<Label> {
    let mut labels = Vec::new();
    for &Branch { line_end, target } in branches {
        if let Some(line_start) = line_starts.get(target) {
            labels.push(Label { position: line_start, target, kind: LabelKind::Definition });
            labels.push(Label { position: line_end, target, kind: LabelKind::Operand });
        }
    }
    labels
}

/// A call to another function is no branch, and gets nothing.
pub fn label_far_branches(
    kernel: Kernel<'_>,
    branches: &[FarBranch],
    line_starts: &LineStarts,
) -> Result<Vec<Label>> {
    let addresses: Vec<Address> =
        branches.iter().map(|branch| branch.instruction.address()).collect();
    let targets = find_targets(kernel, &addresses)?;
    let mut labels = Vec::new();
    for &FarBranch { line_end, instruction } in branches {
        let Some(&target) = targets.get(&instruction.address()) else { continue };
        if let Some(line_start) = line_starts.get(target) {
            labels.push(Label { position: line_start, target, kind: LabelKind::Definition });
            labels.push(Label { position: line_end, target, kind: LabelKind::Comment });
        } else if instruction.op() != Some(Op::SSwappcB64) {
            labels.push(Label { position: line_end, target, kind: LabelKind::AddressComment });
        }
    }
    Ok(labels)
}
