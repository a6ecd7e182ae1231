//! The instructions of a GCN function, and their places.

use std::ops::Range;

use crate::isa::gcn::{Inst, Machine, Walk};
use crate::isa::{Instruction, Op};
use crate::position::Address;
use crate::program::relocation::CodeRelocation;

/// A decoded function. The layers above name an instruction by its index here.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub machine: Machine,
    pub insts: Vec<Inst>,
    /// In address order.
    pub relocations: Vec<CodeRelocation>,
    address: Address,
    /// Where each instruction starts, and then where the last one ends.
    offsets: Vec<usize>,
}

impl Body {
    pub fn decode(
        code: &[u8],
        address: Address,
        machine: Machine,
        relocations: Vec<CodeRelocation>,
    ) -> Self {
        // Instructions are about six bytes long on average, so this is nearly always room enough.
        let mut insts = Vec::with_capacity(code.len() / 5);
        let mut offsets = Vec::with_capacity(code.len() / 5);
        for (offset, inst) in Walk::new(code, machine) {
            offsets.push(offset);
            insts.push(inst);
        }
        offsets.push(code.len());
        Self { machine, insts, relocations, address, offsets }
    }

    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn address(&self) -> Address {
        self.address
    }

    /// An index one past the last instruction gives the size of the function.
    pub fn offset_of(&self, index: usize) -> usize {
        self.offsets[index]
    }

    pub fn address_of(&self, index: usize) -> Address {
        self.address.plus(self.offsets[index])
    }

    pub fn instruction(&self, index: usize) -> Instruction {
        Instruction::gcn(self.address_of(index), self.insts[index])
    }

    pub fn contains(&self, address: Address) -> bool {
        address.distance_from(self.address) < self.offsets[self.len()]
    }

    /// The instruction that starts at `address`, if one does.
    pub fn index_at(&self, address: Address) -> Option<usize> {
        self.offsets[..self.len()].binary_search(&address.distance_from(self.address)).ok()
    }

    /// Where a branch to `address` leads. If no instruction starts there, that is one past the last, where
    /// nothing is known.
    pub fn index_or_end(&self, address: Address) -> usize {
        self.index_at(address).unwrap_or(self.len())
    }

    /// The instruction that has the byte at `address`, if one does.
    pub fn index_around(&self, address: Address) -> Option<usize> {
        if !self.contains(address) {
            return None;
        }
        let offset = address.distance_from(self.address);
        Some(self.offsets.partition_point(|&start| start <= offset) - 1)
    }

    /// The bytes that some instructions take.
    pub fn size_of(&self, range: &Range<usize>) -> usize {
        self.offsets[range.end] - self.offsets[range.start]
    }

    /// Whether the instruction is one that assemblers fill gaps with.
    pub fn is_padding(&self, index: usize) -> bool {
        matches!(self.insts[index].op(), Some(Op::SNop | Op::SCodeEnd))
    }

    /// The relocations of the fields of some instructions.
    pub fn relocations_in(&self, range: Range<usize>) -> &[CodeRelocation] {
        &self.relocations[self.relocations_before(range.start)..self.relocations_before(range.end)]
    }

    fn relocations_before(&self, index: usize) -> usize {
        let offset = self.offsets[index];
        self.relocations
            .partition_point(|relocation| relocation.address.distance_from(self.address) < offset)
    }

    #[inline]
    pub fn relocation_of(&self, index: usize) -> Option<&CodeRelocation> {
        if self.relocations.is_empty() {
            return None;
        }
        self.relocations_in(index..index + 1).first()
    }
}
