//! An ALU group: the instructions that issue together, and their literals.

use super::alu::{self, Alu, DST_CHAN, LAST, Slot};
use super::opcode::{AluOpcode, Slots};
use super::{Dialect, WORD_BYTES};
use crate::error::{Error, Result};

const MOST_INSTRUCTIONS: usize = Group::MOST_INSTRUCTIONS;
const VECTOR_SLOTS: [Slot; 4] = [Slot::X, Slot::Y, Slot::Z, Slot::W];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    /// The index of its first word in the kernel.
    start: usize,
    pub(super) words: [u64; MOST_INSTRUCTIONS],
    length: u8,
    literal_words: u8,
    literals: [u32; 4],
    pub(super) dialect: Dialect,
}

impl Group {
    pub const MOST_INSTRUCTIONS: usize = 5;

    /// Reads the group at word `start`. `code` ends where the clause does.
    pub(super) fn read(code: &[[u8; WORD_BYTES]], start: usize, dialect: Dialect) -> Result<Self> {
        let broken = |what: &str| {
            Error::malformed(
                start * WORD_BYTES,
                format!("{what}; the code is damaged, or for another GPU"),
            )
        };
        let most = if dialect == Dialect::Cayman { VECTOR_SLOTS.len() } else { MOST_INSTRUCTIONS };
        let mut group = Self {
            start,
            words: [0; MOST_INSTRUCTIONS],
            length: 0,
            literal_words: 0,
            literals: [0; 4],
            dialect,
        };
        let mut rest = code[start..].iter().map(|word| u64::from_le_bytes(*word));
        loop {
            if group.len() == most {
                return Err(broken("an ALU group has more instructions than there are slots"));
            }
            let word = rest.next().ok_or_else(|| broken("an ALU group runs past its clause"))?;
            group.words[group.len()] = word;
            group.length += 1;
            group.literal_words =
                group.literal_words.max(alu::literal_words(word, AluOpcode::of(word)) as u8);
            if LAST.is_set(word) {
                break;
            }
        }
        for pair in
            group.literals.as_chunks_mut::<2>().0.iter_mut().take(group.literal_words.into())
        {
            let word =
                rest.next().ok_or_else(|| broken("an ALU group's literals run past its clause"))?;
            *pair = [word as u32, (word >> 32) as u32];
        }
        Ok(group)
    }

    pub fn len(&self) -> usize {
        self.length.into()
    }

    /// The index of the word after its literals.
    pub(super) fn end(&self) -> usize {
        self.start + self.len() + usize::from(self.literal_words)
    }

    /// The byte offset in the kernel of one of its instructions.
    pub fn offset(&self, index: usize) -> usize {
        (self.start + index) * WORD_BYTES
    }

    pub fn opcodes(&self) -> impl Iterator<Item = AluOpcode> {
        self.words[..self.len()].iter().map(|&word| AluOpcode::of(word))
    }

    pub fn has_unknown(&self) -> bool {
        self.opcodes().any(|opcode| opcode.slots(self.dialect) == Slots::Absent)
    }

    /// No field names the slot. An instruction takes that of its destination's channel, unless it
    /// needs the trans unit or an earlier one has the channel.
    pub(super) fn slots(&self) -> [Slot; MOST_INSTRUCTIONS] {
        let mut slots = [Slot::Trans; MOST_INSTRUCTIONS];
        let mut taken = [false; VECTOR_SLOTS.len()];
        for (index, opcode) in self.opcodes().enumerate() {
            let channel = DST_CHAN.get(self.words[index]) as usize;
            let needs_trans = opcode.slots(self.dialect) == Slots::Trans || taken[channel];
            if self.dialect == Dialect::Cayman || !needs_trans {
                taken[channel] = true;
                slots[index] = VECTOR_SLOTS[channel];
            }
        }
        slots
    }

    pub fn instruction(&self, index: usize) -> Alu {
        let (word, slot) = (self.words[index], self.slots()[index]);
        Alu { word, literals: self.literals, slot, dialect: self.dialect }
    }
}
