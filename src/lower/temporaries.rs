//! The temporaries of one lowering.
//!
//! A lowering is built twice. The first time it gets stand-ins, which only shows what it needs. The second
//! time it gets the registers that were found for those needs, in the same order.

use super::term::Term;
use crate::isa::gcn::{Machine, Temporary};
use crate::isa::{Register, RegisterFile};

pub(super) struct Temporaries<'a> {
    machine: Machine,
    /// The registers of the old instruction, which no stand-in may overlap.
    operands: Vec<Register>,
    given: &'a [Register],
    taken: Vec<Register>,
    /// The places in `taken` of those that hold a value, in the order in which they got it.
    in_use: Vec<usize>,
}

/// Those that were in use at some point. Any that came later can be given back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark(usize);

impl<'a> Temporaries<'a> {
    pub fn new(machine: Machine, operands: Vec<Register>, given: &'a [Register]) -> Self {
        Self { machine, operands, given, taken: Vec::new(), in_use: Vec::new() }
    }

    pub fn take(&mut self, file: RegisterFile, count: u16) -> Term {
        let reusable = (0..self.taken.len()).find(|place| {
            let register = self.taken[*place];
            register.file == file && register.count == count && !self.in_use.contains(place)
        });
        let place = reusable.unwrap_or(self.taken.len());
        if reusable.is_none() {
            let given = self.given.get(place).copied();
            self.taken.push(given.unwrap_or_else(|| self.stand_in(file, count)));
        }
        self.in_use.push(place);
        self.taken[place].into()
    }

    /// Registers that neither the old instruction nor the lowering has so far.
    pub fn stand_in(&self, file: RegisterFile, count: u16) -> Register {
        let mut candidates = Temporary::operand(file, count, self.machine).candidates(self.machine);
        let found = candidates.find(|&candidate| {
            !self.operands.iter().chain(&self.taken).any(|used| used.overlaps(candidate))
        });
        // One instruction and its temporaries never fill a register file.
        found.unwrap_or(Register::new(file, 0, count))
    }

    pub fn mark(&self) -> Mark {
        Mark(self.in_use.len())
    }

    pub fn give_back_since(&mut self, Mark(count): Mark) {
        self.in_use.truncate(count);
    }

    /// What must be found for it, in order.
    pub fn needs(&self) -> Vec<Temporary> {
        let need = |taken: &Register| Temporary::operand(taken.file, taken.count, self.machine);
        self.taken.iter().map(need).collect()
    }
}
