//! An ALU group: the instructions that issue together, and their literals.

use super::inst::{self, Alu, DST_CHAN, LAST, Slot};
use super::opcode::{AluOpcode, Slots};
use crate::error::{Error, Result};
use crate::isa::terascale::dialect::{Dialect, WORD_BYTES};

const MOST_INSTRUCTIONS: usize = Group::MOST_INSTRUCTIONS;
const VECTOR_SLOTS: [Slot; 4] = [Slot::X, Slot::Y, Slot::Z, Slot::W];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Group {
    /// The index of its first word in the kernel.
    start: usize,
    pub words: [u64; MOST_INSTRUCTIONS],
    length: u8,
    literal_words: u8,
    literals: [u32; 4],
    pub dialect: Dialect,
}

impl Group {
    pub const MOST_INSTRUCTIONS: usize = 5;

    pub fn most_instructions(dialect: Dialect) -> usize {
        if dialect == Dialect::Cayman { VECTOR_SLOTS.len() } else { MOST_INSTRUCTIONS }
    }

    /// Reads the group at word `start`. `code` ends where the clause does.
    pub fn read(code: &[[u8; WORD_BYTES]], start: usize, dialect: Dialect) -> Result<Self> {
        let broken = |what: &str| {
            Error::malformed(
                start * WORD_BYTES,
                format!("{what}; the code is damaged, or for another GPU"),
            )
        };
        let mut length = 0;
        let mut literal_words = 0;
        loop {
            if length == Self::most_instructions(dialect) {
                return Err(broken("an ALU group has more instructions than there are slots"));
            }
            let word = code
                .get(start + length)
                .ok_or_else(|| broken("an ALU group runs past its clause"))?;
            let word = u64::from_le_bytes(*word);
            (length, literal_words) =
                (length + 1, literal_words.max(inst::literal_words(word, AluOpcode::of(word))));
            if LAST.is_set(word) {
                break;
            }
        }
        if start + length + literal_words > code.len() {
            return Err(broken("an ALU group's literals run past its clause"));
        }
        Ok(Self::measured(code, start, length, literal_words, dialect))
    }

    /// A group whose extent is known, and lies in `code`.
    #[inline]
    pub fn measured(
        code: &[[u8; WORD_BYTES]],
        start: usize,
        length: usize,
        literal_words: usize,
        dialect: Dialect,
    ) -> Self {
        let word = |index: usize, end: usize| {
            if index < end { u64::from_le_bytes(code[start + index]) } else { 0 }
        };
        let low = word(length, length + literal_words);
        let high = word(length + 1, length + literal_words);
        Self {
            start,
            words: std::array::from_fn(|index| word(index, length)),
            length: length as u8,
            literal_words: literal_words as u8,
            literals: [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32],
            dialect,
        }
    }

    pub fn len(&self) -> usize {
        self.length.into()
    }

    /// The index of the word after its literals.
    pub fn end(&self) -> usize {
        self.start + self.len() + usize::from(self.literal_words)
    }

    /// The byte offset in the kernel of one of its instructions.
    pub fn offset(&self, index: usize) -> usize {
        (self.start + index) * WORD_BYTES
    }

    #[inline]
    pub fn opcodes(&self) -> impl Iterator<Item = AluOpcode> {
        self.words[..self.len()].iter().map(|&word| AluOpcode::of(word))
    }

    pub fn has_unknown(&self) -> bool {
        self.opcodes().any(|opcode| opcode.slots(self.dialect) == Slots::Absent)
    }

    /// No field names the slot. An instruction takes that of its destination's channel, unless it
    /// needs the trans unit or an earlier one has the channel.
    #[inline]
    pub fn slot(&self, index: usize) -> Slot {
        let channel = DST_CHAN.get(self.words[index]);
        let needs_trans = |word: u64| AluOpcode::of(word).slots(self.dialect) == Slots::Trans;
        let is_taken = || {
            self.words[..index]
                .iter()
                .any(|&word| DST_CHAN.get(word) == channel && !needs_trans(word))
        };
        match self.dialect {
            Dialect::Evergreen if needs_trans(self.words[index]) || is_taken() => Slot::Trans,
            _ => VECTOR_SLOTS[channel as usize],
        }
    }

    #[inline]
    pub fn instruction(&self, index: usize) -> Alu {
        let word = self.words[index];
        let slot = self.slot(index);
        Alu { word, literals: self.literals, slot, dialect: self.dialect }
    }
}
