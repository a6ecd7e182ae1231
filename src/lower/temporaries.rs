//! The temporaries of one lowering.
//!
//! A lowering is first built with stand-ins, which shows what it needs. Unless its site then gets those very
//! registers, it is built again with the ones that were found for its needs, in the same order.

use super::term::Term;
use crate::isa::gcn::{Machine, Temporary};
use crate::isa::{Register, RegisterFile};

#[derive(Clone, Copy, Debug)]
pub(super) enum Supply<'a> {
    /// The scalar ones are from this spare register on.
    StandIns {
        first_scalar: u16,
    },
    Given(&'a [Register]),
}

pub(super) struct Temporaries<'a> {
    machine: Machine,
    /// The registers of the old instruction, which no stand-in may overlap.
    operands: &'a [Register],
    supply: Supply<'a>,
    pub taken: Vec<Register>,
    /// The places in `taken` of those that hold a value, in the order in which they got it.
    in_use: Vec<usize>,
}

/// Those that were in use at some point. Any that came later can be given back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark(usize);

impl<'a> Temporaries<'a> {
    pub fn new(machine: Machine, operands: &'a [Register], supply: Supply<'a>) -> Self {
        Self { machine, operands, supply, taken: Vec::new(), in_use: Vec::new() }
    }

    pub fn take(&mut self, file: RegisterFile, count: u16) -> Term {
        let reusable = (0..self.taken.len()).find(|place| {
            let register = self.taken[*place];
            register.file == file && register.count == count && !self.in_use.contains(place)
        });
        let place = reusable.unwrap_or(self.taken.len());
        if reusable.is_none() {
            let given = match self.supply {
                Supply::Given(given) => given.get(place).copied(),
                Supply::StandIns { .. } => None,
            };
            self.taken.push(given.unwrap_or_else(|| self.stand_in(file, count)));
        }
        self.in_use.push(place);
        self.taken[place].into()
    }

    /// Registers that neither the old instruction nor the lowering has so far.
    pub fn stand_in(&self, file: RegisterFile, count: u16) -> Register {
        let first = match self.supply {
            Supply::StandIns { first_scalar } if file == RegisterFile::Scalar => first_scalar,
            _ => 0,
        };
        let all = || Temporary::operand(file, count, self.machine).candidates(self.machine);
        let mut candidates = all().skip_while(|candidate| candidate.first < first).chain(all());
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
}
