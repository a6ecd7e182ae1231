//! One control-flow instruction, and where it leads.

use std::ops::Range;

use super::layout::{ADDR, ALU_ADDR, ALU_COUNT, CF_INST, COUNT, END_OF_PROGRAM, IS_ALU};
use super::opcode::{ControlOpcode, Shape};
use crate::isa::terascale::dialect::Dialect;
use crate::isa::terascale::fetch::Fetch;

/// The words of a clause, counted in 64-bit words from the kernel's start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Clause {
    Alu(Range<usize>),
    Fetch(Range<usize>),
}

impl Clause {
    pub fn words(&self) -> &Range<usize> {
        let (Self::Alu(words) | Self::Fetch(words)) = self;
        words
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Control {
    pub word: u64,
    pub dialect: Dialect,
}

impl Control {
    #[inline]
    pub(super) fn opcode(self) -> Option<ControlOpcode> {
        ControlOpcode::of(self.word, self.dialect)
    }

    pub(super) fn shape(self) -> Option<Shape> {
        Some(self.opcode()?.shape)
    }

    pub fn mnemonic(self) -> Option<&'static str> {
        Some(self.opcode()?.name)
    }

    /// Every name, some more than once.
    pub fn mnemonics(dialect: Dialect) -> impl Iterator<Item = &'static str> {
        let words = (0..CF_INST.values() as u32).map(|number| CF_INST.with(0, number));
        words.filter_map(move |word| Self { word, dialect }.mnemonic())
    }

    /// The clause that it starts.
    pub fn clause(self) -> Option<Clause> {
        match self.shape()? {
            Shape::AluClause => {
                let start = ALU_ADDR.get(self.word) as usize;
                let words = ALU_COUNT.get(self.word) as usize + 1;
                Some(Clause::Alu(start..start + words))
            }
            Shape::FetchClause => {
                let start = ADDR.get(self.word) as usize;
                let instructions = COUNT.get(self.word) as usize + 1;
                Some(Clause::Fetch(start..start + instructions * Fetch::WORDS))
            }
            _ => None,
        }
    }

    /// The control-flow word that this one may continue at.
    pub fn branch_target(self) -> Option<usize> {
        match self.shape()? {
            Shape::Branch => Some(ADDR.get(self.word) as usize),
            _ => None,
        }
    }

    pub fn ends_program(self) -> bool {
        match self.dialect {
            Dialect::Evergreen => !IS_ALU.is_set(self.word) && END_OF_PROGRAM.is_set(self.word),
            Dialect::Cayman => matches!(self.shape(), Some(Shape::End | Shape::FinalExport)),
        }
    }

    pub fn returns(self) -> bool {
        self.shape() == Some(Shape::Return)
    }
}
