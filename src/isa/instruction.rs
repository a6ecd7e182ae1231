//! One instruction of any GPU, and the walk over a function's instructions.

use std::fmt::{self, Display};

use super::terascale::{Code, Dialect, Slot, Word, Words};
use crate::error::{Error, ErrorKind, Result};
use crate::position::Address;
use crate::target::Gpu;

/// The part that an instruction plays in a listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A word of a TeraScale control-flow program. The clause that it starts, if any, comes next.
    Control,
    /// A TeraScale ALU instruction.
    #[non_exhaustive]
    Alu {
        /// The unit that runs it.
        slot: Slot,
        /// Whether it is the last of those that issue together.
        ends_group: bool,
    },
    /// An instruction of a TeraScale fetch clause.
    Fetch,
}

/// One decoded instruction. It displays as assembly, or as `.long` if it is no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    address: Address,
    word: Word,
}

impl Instruction {
    pub(crate) fn terascale(address: Address, word: Word) -> Self {
        Self { address, word }
    }

    /// Where the instruction is.
    pub fn address(&self) -> Address {
        self.address
    }

    /// Its length in bytes. A TeraScale literal belongs to the group, and is not counted.
    pub fn size(&self) -> usize {
        size_of_val(self.word.encoding())
    }

    /// Its encoding as 32-bit words, in file order.
    pub fn words(&self) -> impl Iterator<Item = u32> {
        self.word.encoding().iter().flat_map(|&word| [word as u32, (word >> 32) as u32])
    }

    /// Its name, or `None` for a word that is no instruction of this GPU.
    pub fn mnemonic(&self) -> Option<&'static str> {
        self.word.mnemonic()
    }

    /// The part that it plays in a listing.
    pub fn role(&self) -> Role {
        match self.word {
            Word::Control(_) => Role::Control,
            Word::Alu(alu) => Role::Alu { slot: alu.slot, ends_group: alu.ends_group() },
            Word::Fetch(_) => Role::Fetch,
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.word.fmt(f)
    }
}

/// The instructions of one function, in the order of a listing.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    start: Address,
    words: Words<'a>,
}

impl<'a> Instructions<'a> {
    /// Error offsets count from the start of `code`.
    pub(crate) fn new(code: &'a [u8], start: Address, gpu: Gpu) -> Result<Self> {
        let Some(dialect) = Dialect::of(gpu) else {
            let message = format!("this release does not decode the instructions of {gpu}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        Ok(Self { start, words: Code::new(code, dialect)?.into_words()? })
    }
}

impl Iterator for Instructions<'_> {
    type Item = Instruction;

    fn next(&mut self) -> Option<Instruction> {
        let (offset, word) = self.words.next()?;
        Some(Instruction::terascale(self.start.plus(offset), word))
    }
}
