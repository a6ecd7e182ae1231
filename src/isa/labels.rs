//! The labels of a function's listing, which are found before any line is printed.

use std::collections::BTreeMap;

use super::gcn::{Branch, Op};
use super::instructions::Instructions;
use crate::position::Address;

const WORD_BYTES: usize = 4;

/// What a listing adds to the line of one instruction. It is a set of flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    /// A label stands before it.
    pub const TARGET: Self = Self(1);
    /// A label stands for its last operand.
    pub const BRANCH: Self = Self(2);
    /// A comment says where it goes.
    pub const FAR_BRANCH: Self = Self(4);

    /// Those of the word at `offset`, among some from [`Labels::marks_from`].
    #[inline(always)]
    pub fn of(all: &[u8], offset: usize) -> Option<Self> {
        all.get(offset / WORD_BYTES).copied().map(Self)
    }

    #[inline(always)]
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

/// The instructions of a function that its branches lead to. A listing gives each a label, such as `.L1a4`.
///
/// A branch out of the function, or into the middle of an instruction, makes no label.
///
/// ```
/// # let bytes = std::fs::read("fixtures/hsa/mix-gfx1030.co")?;
/// let object = amdpatch::Program::parse(&bytes)?.objects().next().unwrap()?;
/// for kernel in object.kernels()? {
///     let labels = amdpatch::Labels::of(kernel)?;
///     let mut targets = kernel.instructions()?.filter_map(|branch| branch.branch_target());
///     assert!(targets.all(|target| labels.has(target)));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Labels {
    start: Address,
    /// The [`Marks`] of each word.
    marks: Vec<u8>,
    far_targets: BTreeMap<Address, Address>,
}

/// A jump or call through registers that has just one target.
pub(crate) struct FarBranch {
    pub branch: Branch,
    pub target: Address,
}

impl Labels {
    /// `instructions` are all those of a function of `size` bytes, and the others are its branches.
    pub(crate) fn new(
        mut instructions: Instructions<'_>,
        size: usize,
        branches: &[Branch],
        far: &[FarBranch],
    ) -> Self {
        let start = instructions.start();
        let mut labels =
            Self { start, marks: vec![0; size.div_ceil(WORD_BYTES)], far_targets: BTreeMap::new() };
        let near_targets = branches.iter().filter_map(|branch| branch.target(start));
        for target in near_targets.chain(far.iter().map(|far| far.target)) {
            labels.mark(target, Marks::TARGET);
        }
        let mut word = 0;
        while let Some(distance) = memchr::memchr(Marks::TARGET.0, &labels.marks[word..]) {
            word += distance;
            if !instructions.skip_to(WORD_BYTES * word) {
                labels.marks[word] = Marks::NONE.0;
            }
            word += 1;
        }

        for branch in branches {
            if branch.target(start).is_some_and(|target| labels.has(target)) {
                labels.mark(start.plus(branch.offset), Marks::BRANCH);
            }
        }
        for &FarBranch { branch, target } in far {
            let address = start.plus(branch.offset);
            labels.far_targets.insert(address, target);
            // A call to another function is no branch.
            if labels.has(target) || branch.op != Op::SSwappcB64 {
                labels.mark(address, Marks::FAR_BRANCH);
            }
        }
        labels
    }

    /// Whether the instruction at `address` has a label.
    #[inline]
    pub fn has(&self, address: Address) -> bool {
        self.marks_at(address).has(Marks::TARGET)
    }

    /// Where the jump or call through registers at `address` goes, if that is one place.
    pub fn far_target(&self, address: Address) -> Option<Address> {
        self.far_targets.get(&address).copied()
    }

    #[inline]
    pub(super) fn marks_at(&self, address: Address) -> Marks {
        Marks::of(self.marks_from(address), 0).unwrap_or(Marks::NONE)
    }

    /// The marks of the words from `address` on.
    #[inline]
    pub(super) fn marks_from(&self, address: Address) -> &[u8] {
        self.word_at(address).and_then(|word| self.marks.get(word..)).unwrap_or_default()
    }

    #[inline]
    fn mark(&mut self, address: Address, flag: Marks) {
        if let Some(marks) = self.word_at(address).and_then(|word| self.marks.get_mut(word)) {
            *marks |= flag.0;
        }
    }

    #[inline(always)]
    fn word_at(&self, address: Address) -> Option<usize> {
        let offset = usize::try_from(address.get().wrapping_sub(self.start.get())).ok()?;
        offset.is_multiple_of(WORD_BYTES).then_some(offset / WORD_BYTES)
    }
}
