//! One function, lifted to a graph.

use std::sync::OnceLock;

use super::blocks::Blocks;
use super::body::Body;
use super::destination::{Destination, Reference, direct_targets};
use super::opacity::Opacity;
use super::propagation::{Entry, Findings, propagate};
use crate::error::{Error, ErrorKind, Result};
use crate::isa::gcn::{Inst, Machine, ValidInsts};
use crate::isa::{Flow, Instruction, Register, RegisterFile};
use crate::position::Address;
use crate::program::Kernel;

/// A kernel or helper of gfx6 or later, as a graph: its blocks, where each of its jumps and calls
/// goes, and the addresses that it computes. What cannot be followed makes it
/// [opaque](Self::opacity).
///
/// ```
/// use amdpatch::{Function, Program};
///
/// # let bytes = std::fs::read("fixtures/hsa/mix-gfx1030.co")?;
/// let object = Program::parse(&bytes)?.objects().next().unwrap()?;
/// for kernel in object.kernels()? {
///     let function = Function::lift(kernel)?;
///     assert_eq!(function.opacity(), None);
///     for block in function.blocks() {
///         println!("{:#x} leads to {:x?}", block.start, block.successors);
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) body: Body,
    pub(crate) entry: Entry,
    pub(crate) findings: Findings,
    /// In order, and so with its start first.
    entries: Vec<Address>,
    /// Most rewrites need neither of these.
    blocks: OnceLock<Blocks>,
    opacity: OnceLock<Option<Opacity>>,
}

/// Instructions that run one after another. Only the first is jumped to, and only the last jumps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The address of its first instruction.
    pub start: Address,
    /// The address just past its last instruction.
    pub end: Address,
    /// The starts of the blocks of the same function that may run next, in order. A call leads to the
    /// block after it, and also to its callee if that is in the same function.
    pub successors: Vec<Address>,
}

impl Function {
    /// Any code lifts, in time that is linear in its size. It fails only if the GPU is unknown or older
    /// than gfx6, or the object's tables are damaged.
    pub fn lift(kernel: Kernel<'_>) -> Result<Self> {
        let Some(machine) = kernel.machine()? else {
            let message = "only the code of gfx6 and later is lifted to a graph";
            return Err(kernel.locate(Error::new(ErrorKind::Unsupported, message)));
        };
        Ok(Self::of(kernel, Self::decode(kernel, machine)?))
    }

    /// The first half of lifting, which is all that a search needs.
    pub(crate) fn decode(kernel: Kernel<'_>, machine: Machine) -> Result<Body> {
        Ok(Body::decode(kernel.code(), kernel.address(), machine, kernel.relocations()?))
    }

    /// The second half of lifting. `body` is that of `kernel`.
    pub(crate) fn of(kernel: Kernel<'_>, body: Body) -> Self {
        let mut entries = kernel.other_entries();
        entries.push(kernel.address());
        entries.retain(|&entry| body.contains(entry));
        entries.sort_unstable_by_key(|entry| entry.distance_from(kernel.address()));
        entries.dedup();
        // Only a descriptor says for certain that the hardware starts it, and no caller does.
        let entry = if kernel.descriptor().is_some() { Entry::Launched } else { Entry::Called };
        let findings = propagate(&body, &entries, entry);
        Self { body, entry, findings, entries, blocks: OnceLock::new(), opacity: OnceLock::new() }
    }

    /// Where it is entered, in order: its start, each global label, and for a kernel that preloads
    /// arguments, the instruction 256 bytes on.
    pub fn entries(&self) -> &[Address] {
        &self.entries
    }

    /// Its instructions, in address order.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        (0..self.body.len()).map(|index| self.body.instruction(index))
    }

    /// Its blocks, in address order. Every instruction is in one, padding included.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        let blocks = self.basic_blocks();
        blocks.ids().map(move |id| {
            let mut successors = Vec::new();
            for successor in blocks[id].successors() {
                successors.push(self.body.address_of(blocks[successor].range.start));
            }
            successors.sort_unstable();
            successors.dedup();
            let start = self.body.address_of(blocks[id].range.start);
            Block { start, end: self.body.address_of(blocks[id].range.end), successors }
        })
    }

    /// Where the instruction at `address` goes, or `None` if no branch, jump or call starts there.
    pub fn destination(&self, address: Address) -> Option<Destination> {
        self.destination_of(self.body.index_at(address)?)
    }

    /// The addresses that it computes from the program counter, in the order of their additions.
    pub fn references(&self) -> impl Iterator<Item = Reference> {
        self.findings.pc_uses.references.values().copied()
    }

    /// Why it is opaque, or `None` if all of it was followed. A call to an unknown address does not
    /// make it opaque, since that returns like any other.
    pub fn opacity(&self) -> Option<Opacity> {
        *self.opacity.get_or_init(|| self.find_opacity(Inst::is_valid))
    }

    /// Finds its opacity now, more quickly where other functions have had the same instructions.
    pub(crate) fn find_opacity_with(&self, known: &mut ValidInsts) {
        self.opacity.get_or_init(|| self.find_opacity(|inst| known.is_valid(inst)));
    }

    /// The same, for a function whose instructions are all known to be valid.
    pub(crate) fn find_opacity_of_valid_code(&self) {
        self.opacity.get_or_init(|| self.find_opacity(|_| true));
    }

    fn find_opacity(&self, mut is_valid: impl FnMut(&Inst) -> bool) -> Option<Opacity> {
        if let Some(index) = self.body.insts.iter().position(|inst| !is_valid(inst)) {
            return Some(Opacity::UnknownWord(self.body.address_of(index)));
        }
        let mut landings = self.jump_targets();
        landings.extend(&self.entries);
        for landing in landings {
            if self.body.contains(landing) && self.body.index_at(landing).is_none() {
                return Some(Opacity::BranchIntoInstruction(landing));
            }
        }
        if self.findings.has_given_up {
            return Some(Opacity::TooComplex);
        }
        for index in self.unknown_destinations() {
            if self.body.insts[index].flow() != Flow::Call {
                return Some(Opacity::UnknownJump(self.body.address_of(index)));
            }
        }
        let escape = self.findings.pc_uses.escapes.first()?;
        Some(Opacity::UnknownAddress(self.body.address_of(*escape)))
    }

    /// Whether it is opaque only for jumps that go back to where it was started from: a trap handler's
    /// `s_rfe_b64`, and an `s_setpc_b64` of a return address that it never writes. A function with those can
    /// have a kernel's descriptor only for the sake of tools.
    pub(crate) fn only_returns_unseen(&self) -> bool {
        const RETURN_ADDRESS: Register = Register::new(RegisterFile::Scalar, 30, 2);
        let insts = &self.body.insts;
        if !matches!(self.opacity(), Some(Opacity::UnknownJump(_)))
            || !self.findings.pc_uses.escapes.is_empty()
        {
            return false;
        }
        let writes_it =
            |inst: &Inst| inst.effects().writes().iter().any(|own| own.overlaps(RETURN_ADDRESS));
        let is_kept = !insts.iter().any(writes_it);
        self.unknown_destinations().all(|index| match insts[index].flow() {
            Flow::Call | Flow::Return => true,
            _ => is_kept && insts[index].register_at(0) == Some(RETURN_ADDRESS),
        })
    }

    pub(crate) fn destination_of(&self, index: usize) -> Option<Destination> {
        match Destination::of_direct(&self.body, index) {
            Some(destination) => Some(destination),
            None => self.findings.destinations.get(&index).cloned(),
        }
    }

    /// The indexes of the jumps and calls whose address could not be followed.
    pub(crate) fn unknown_destinations(&self) -> impl Iterator<Item = usize> {
        let all = self.findings.destinations.iter();
        all.filter(|(_, destination)| **destination == Destination::Unknown)
            .map(|(&index, _)| index)
    }

    /// Every known target of its branches, jumps and calls, in this function or another.
    pub(crate) fn jump_targets(&self) -> Vec<Address> {
        let mut targets = direct_targets(&self.body);
        for destination in self.findings.destinations.values() {
            targets.extend(destination.addresses());
        }
        targets
    }

    pub(crate) fn basic_blocks(&self) -> &Blocks {
        self.blocks.get_or_init(|| self.blocks_starting_at(vec![false; self.body.len()]))
    }

    /// Blocks that also start at each instruction whose flag is set.
    pub(crate) fn blocks_starting_at(&self, starts: Vec<bool>) -> Blocks {
        Blocks::divide(&self.body, &self.entries, |index| self.destination_of(index), starts)
    }
}
