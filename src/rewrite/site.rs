//! One rewrite, as the checks see it.

use std::ops::Range;

use super::context::Context;
use crate::graph::Body;
use crate::isa::gcn::Inst;
use crate::isa::{Instruction, Register};
use crate::position::Address;

/// Some instructions of a function, and what would take their place, padding included.
pub(super) struct Site<'a> {
    pub context: &'a Context<'a>,
    /// The indexes of the old instructions.
    pub range: Range<usize>,
    pub old: &'a [Inst],
    pub new: &'a [Inst],
    /// The registers that the new ones leave with another value, by writing them in another order.
    pub reordered: &'a [Register],
    /// Whether only opcodes are known to change, so that the checks on operands have nothing to find.
    pub keeps_operands: bool,
}

/// An instruction of one side of a site, in its place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed<'a> {
    pub address: Address,
    pub inst: &'a Inst,
}

impl Placed<'_> {
    pub fn instruction(self) -> Instruction {
        Instruction::gcn(self.address, *self.inst)
    }

    fn is_same_as(self, other: Self) -> bool {
        self.address == other.address && self.inst.words() == other.inst.words()
    }
}

/// Some instructions, one after another from `start`.
pub(super) fn place(start: Address, insts: &[Inst]) -> impl Iterator<Item = Placed<'_>> {
    let mut next = start;
    insts.iter().map(move |inst| {
        let address = next;
        next = next.plus(inst.size());
        Placed { address, inst }
    })
}

impl<'a> Site<'a> {
    pub fn new(
        context: &'a Context<'a>,
        range: Range<usize>,
        new: &'a [Inst],
        reordered: &'a [Register],
    ) -> Self {
        let old = &context.body().insts[range.clone()];
        let keeps_operands = old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| new.has_the_parts_of(old));
        Self { context, range, old, new, reordered, keeps_operands }
    }

    pub fn body(&self) -> &'a Body {
        self.context.body()
    }

    pub fn start(&self) -> Address {
        self.body().address_of(self.range.start)
    }

    pub fn placed_old(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        place(self.start(), self.old)
    }

    pub fn placed_new(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        place(self.start(), self.new)
    }

    /// The new instructions, but for those that were in the very same place before.
    pub fn changed(&self) -> impl Iterator<Item = Placed<'a>> {
        self.placed_new().filter(|&new| !self.had(new))
    }

    /// Whether the very same instruction was in its place.
    pub fn had(&self, new: Placed<'_>) -> bool {
        self.placed_old().any(|old| old.is_same_as(new))
    }

    /// Whether the instruction at `index` of the function stays as and where it is.
    pub fn keeps_in_place(&self, index: usize) -> bool {
        let old =
            Placed { address: self.body().address_of(index), inst: &self.body().insts[index] };
        self.placed_new().any(|new| new.is_same_as(old))
    }
}

/// Whether one side has an instruction with the very same bits, in any place.
pub(super) fn has(side: &[Inst], inst: &Inst) -> bool {
    side.iter().any(|own| own.words() == inst.words())
}
