//! One version of a function, in the terms that it is compared in.

use std::ops::Range;

use super::pointee::Pointee;
use crate::graph::Function;
use crate::isa::Instruction;
use crate::position::Address;
use crate::program::Kernel;

#[derive(Debug)]
pub(super) struct Listing<'a> {
    pub kernel: Kernel<'a>,
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub keys: Vec<Key>,
    /// In the order of their instructions.
    pub links: Vec<Link<'a>>,
    /// The instructions that a link can lead to, in address order.
    pub starts: Vec<usize>,
    /// There is none on TeraScale.
    pub function: Option<Function>,
    /// The indexes of what only decodes as instructions, in order.
    pub embedded_data: Vec<Range<usize>>,
}

/// All that an instruction says, but for its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Gcn {
        words: [u32; 5],
        size: u8,
        banks: u8,
    },
    Control(u64),
    /// With the value of each literal that it reads.
    Alu(u64, [u32; 3]),
    Fetch([u64; 2]),
}

/// An address that an instruction has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link<'a> {
    /// That of the instruction.
    pub index: usize,
    pub form: Form,
    pub target: Target<'a>,
}

/// How an instruction has its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Branch,
    Call,
    /// It has the number that is added to the program counter.
    Distance {
        is_jumped_to: bool,
    },
    /// It adds the sign of that number to the high half.
    Carry,
    /// It adds to an address, or the number that it adds was not found. Its key has all of its bits.
    Sum,
    /// `offset` is that of the field in the instruction.
    Relocated {
        r_type: u32,
        offset: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Target<'a> {
    Address(Address),
    /// Something outside the function.
    Pointee(Pointee<'a>),
    /// The instruction at this address uses the program counter in a way that is not followed.
    Unfollowed(Address),
    /// Another link has it.
    Implied,
}

/// A place in a function's code.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    /// That of its instruction, or one past the last.
    pub index: usize,
    /// How far into that it is.
    pub bytes: usize,
}

impl<'a> Listing<'a> {
    pub fn len(&self) -> usize {
        self.instructions.len()
    }

    /// An index one past the last instruction gives the end of the function.
    pub fn address_of(&self, index: usize) -> Address {
        match self.instructions.get(index) {
            Some(instruction) => instruction.address(),
            None => self.end(),
        }
    }

    pub fn end(&self) -> Address {
        self.kernel.address().plus(self.kernel.code().len())
    }

    /// `None` unless the address is in its code, or just after that.
    pub fn position_of(&self, address: Address) -> Option<Position> {
        if address == self.end() {
            return Some(Position { index: self.len(), bytes: 0 });
        }
        let start = self.kernel.address();
        let offset = address.distance_from(start);
        let offset_of = |index: usize| self.instructions[index].address().distance_from(start);
        let after = self.starts.partition_point(|&index| offset_of(index) <= offset);
        let index = *self.starts[..after].last()?;
        let bytes = offset - offset_of(index);
        if bytes < self.instructions[index].size() { Some(Position { index, bytes }) } else { None }
    }

    /// Where a link leads, if it stays in the function.
    pub fn landing_of(&self, link: &Link<'_>) -> Option<Position> {
        match link.target {
            Target::Address(address) => self.position_of(address),
            _ => None,
        }
    }

    pub fn links_of(&self, index: usize) -> &[Link<'a>] {
        let first = self.links.partition_point(|link| link.index < index);
        let count = self.links[first..].iter().take_while(|link| link.index == index).count();
        &self.links[first..first + count]
    }

    pub fn is_data(&self, index: usize) -> bool {
        let next = self.embedded_data.partition_point(|range| range.end <= index);
        self.embedded_data.get(next).is_some_and(|range| range.contains(&index))
    }

    /// Where it is entered, its start first.
    pub fn entries(&self) -> &[Address] {
        self.function.as_ref().map_or(&[], Function::entries)
    }
}
