//! An ALU group: the instructions that issue together, and their literals.
//!
//! ```text
//! 1 to 5 words    instructions, of which the last has its LAST bit set
//! 0 to 2 words    literals x and y, then z and w, as far as a source needs them
//! ```

use super::inst::Alu;
use super::layout::{DST_CHAN, LAST, SEL_LITERAL, SOURCES, SRC_CHAN, SRC_SEL};
use super::opcode::AluOpcode;
use super::row::Slots;
use super::slot::Slot;
use crate::error::Result;
use crate::isa::terascale::dialect::{Dialect, WORD_BYTES, damaged};

const VECTOR_SLOTS: [Slot; 4] = [Slot::X, Slot::Y, Slot::Z, Slot::W];
const LITERALS_PER_WORD: usize = 2;

/// Where a group is in its kernel, counted in words.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub start: usize,
    pub instructions: usize,
    pub literal_words: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Group {
    /// The index of its first word in the kernel.
    start: usize,
    pub(super) words: [u64; Self::MOST_INSTRUCTIONS],
    length: u8,
    literal_words: u8,
    literals: [u32; 4],
    pub(super) dialect: Dialect,
}

impl Group {
    pub const MOST_INSTRUCTIONS: usize = 5;

    pub(super) fn most_instructions(dialect: Dialect) -> usize {
        match dialect {
            Dialect::Evergreen => Self::MOST_INSTRUCTIONS,
            Dialect::Cayman => VECTOR_SLOTS.len(),
        }
    }

    /// Reads the group at word `start`. `code` ends where the clause does.
    pub fn read(code: &[[u8; WORD_BYTES]], start: usize, dialect: Dialect) -> Result<Self> {
        let mut extent = Extent { start, instructions: 0, literal_words: 0 };
        loop {
            if extent.instructions == Self::most_instructions(dialect) {
                return Err(damaged(
                    start,
                    "an ALU group has more instructions than there are slots",
                ));
            }
            let Some(&bytes) = code.get(start + extent.instructions) else {
                return Err(damaged(start, "an ALU group runs past its clause"));
            };
            let word = u64::from_le_bytes(bytes);
            extent.instructions += 1;
            extent.literal_words = extent.literal_words.max(literal_words_needed(word));
            if LAST.is_set(word) {
                break;
            }
        }
        if start + extent.instructions + extent.literal_words > code.len() {
            return Err(damaged(start, "an ALU group's literals run past its clause"));
        }
        Ok(Self::at(code, extent, dialect))
    }

    /// The group whose extent is known, and lies in `code`.
    #[inline]
    pub(super) fn at(code: &[[u8; WORD_BYTES]], extent: Extent, dialect: Dialect) -> Self {
        let Extent { start, instructions, literal_words } = extent;
        let [xy, zw] = words_at(code, start + instructions, literal_words);
        Self {
            start,
            words: words_at(code, start, instructions),
            length: instructions as u8,
            literal_words: literal_words as u8,
            literals: [xy as u32, (xy >> 32) as u32, zw as u32, (zw >> 32) as u32],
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
        self.opcodes().any(|opcode| !opcode.exists_in(self.dialect))
    }

    /// No field names the slot. An instruction takes that of its destination's channel, unless it
    /// needs the trans unit or an earlier one has the channel.
    #[inline]
    pub(super) fn slot(&self, index: usize) -> Slot {
        let word = self.words[index];
        let channel = DST_CHAN.get(word);
        let has_trans_unit = self.dialect == Dialect::Evergreen;
        if has_trans_unit && (self.needs_trans(word) || self.is_taken_before(index, channel)) {
            return Slot::Trans;
        }
        VECTOR_SLOTS[channel as usize]
    }

    #[inline]
    fn needs_trans(&self, word: u64) -> bool {
        AluOpcode::of(word).slots(self.dialect) == Slots::Trans
    }

    /// Whether an instruction before `index` has the vector slot of `channel`.
    #[inline]
    fn is_taken_before(&self, index: usize, channel: u32) -> bool {
        let earlier = &self.words[..index];
        earlier.iter().any(|&word| DST_CHAN.get(word) == channel && !self.needs_trans(word))
    }

    #[inline]
    pub fn instruction(&self, index: usize) -> Alu {
        let word = self.words[index];
        let slot = self.slot(index);
        Alu { word, literals: self.literals, slot, dialect: self.dialect }
    }
}

/// `count` words from `start`, and then zeros.
#[inline]
fn words_at<const N: usize>(code: &[[u8; WORD_BYTES]], start: usize, count: usize) -> [u64; N] {
    std::array::from_fn(
        |index| if index < count { u64::from_le_bytes(code[start + index]) } else { 0 },
    )
}

/// How many words of literals must follow the group for this instruction's sake.
#[inline]
fn literal_words_needed(word: u64) -> usize {
    let mut needed = 0;
    for field in &SOURCES[..AluOpcode::of(word).sources()] {
        let source = field.get(word);
        if SRC_SEL.get(source) == SEL_LITERAL {
            needed = needed.max(SRC_CHAN.get(source) as usize / LITERALS_PER_WORD + 1);
        }
    }
    needed
}
