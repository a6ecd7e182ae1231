//! One instruction, and the walk from one to the next.

use super::Machine;
use super::form::{Class, Flow, Form, Part, Style, Words};
use super::index::Index;
use super::tables::{F, FORMS, OPCODES};

/// One instruction, or one word that is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    /// Zeros after its own.
    pub(super) words: Words,
    /// In bytes. Less than 4 only at the end of code that was cut short.
    pub(super) size: u8,
    /// The operand of the `s_set_vgpr_msb` that is in force.
    pub(super) banks: u8,
    /// Whether its text shows them.
    pub(super) shows_banks: bool,
    pub machine: Machine,
    /// Its index in `OPCODES`, and its form.
    pub(super) known: Option<(u16, F)>,
}

/// The first 20 bytes, with zeros for any that are missing.
#[inline]
pub(super) fn load(code: &[u8]) -> Words {
    let bytes: [u8; 20] = code
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|index| code.get(index).copied().unwrap_or(0)));
    let words = bytes.as_chunks().0;
    std::array::from_fn(|index| u32::from_le_bytes(words[index]))
}

impl Word {
    /// The instruction that `code` starts with.
    pub fn decode(machine: Machine, code: &[u8]) -> Self {
        Self::decode_with(Index::of(machine), machine, code, None)
    }

    /// `halves` is whether to read only gfx12's forms with halves of registers, or only those without.
    #[inline]
    pub(super) fn decode_with(
        index: &Index,
        machine: Machine,
        code: &[u8],
        halves: Option<bool>,
    ) -> Self {
        let words = load(code);
        let first = u64::from(words[0]) | u64::from(words[1]) << 32;
        let mut found = index.find(first, || words);
        if let Some((entry, _)) = found.filter(|(entry, _)| entry.has_twin || halves == Some(true))
        {
            let among = |is_true16| {
                index.find_among(first, || words, |other| other.row.form().is_true16 == is_true16)
            };
            let has_high_half = || {
                entry
                    .row
                    .form()
                    .parts()
                    .flat_map(Part::slots)
                    .any(|slot| slot.is_past_short(&words))
            };
            found = halves
                .map_or_else(|| has_high_half().then(|| among(true)).flatten().or(found), among);
        }
        let found = found.filter(|(_, length)| 4 * length <= code.len());
        let length = found.map_or(1, |(_, length)| length);
        Self {
            words: std::array::from_fn(|index| if index < length { words[index] } else { 0 }),
            size: (4 * length).min(code.len()) as u8,
            banks: 0,
            shows_banks: true,
            machine,
            known: found.map(|(entry, _)| (entry.opcode, entry.form)),
        }
    }

    pub fn size(&self) -> usize {
        self.size.into()
    }

    pub fn words(&self) -> &[u32] {
        &self.words[..self.size().div_ceil(4)]
    }

    pub fn mnemonic(&self) -> Option<&'static str> {
        self.known.map(|(opcode, _)| OPCODES[usize::from(opcode)].0)
    }

    pub(super) fn form(&self) -> Option<&'static Form> {
        self.known.map(|(_, form)| &FORMS[form as usize])
    }

    pub fn class(&self) -> Option<Class> {
        self.form().map(|form| form.class)
    }

    /// Whether an `s_set_vgpr_msb` changes which vector registers its fields mean.
    pub fn is_banked(&self) -> bool {
        self.banks != 0
    }

    /// `s_nop 0`, which has the same bits on every GPU.
    pub fn no_operation(&self) -> Self {
        Self::decode(self.machine, &0xbf80_0000_u32.to_le_bytes())
    }

    pub fn flow(&self) -> Flow {
        self.form().map_or(Flow::Continues, |form| form.flow)
    }

    /// Where a branch goes, in bytes from the branch's own start.
    pub fn branch_distance(&self) -> Option<i64> {
        self.form()
            .filter(|form| matches!(form.class, Class::Control | Class::Scalar))?
            .parts()
            .find_map(|part| match part {
                Part::Number { bits, style: Style::Branch, .. } => {
                    Some(4 + 4 * bits.signed(bits.get(&self.words)))
                }
                _ => None,
            })
    }
}

/// The instructions of some code, each with its offset.
#[derive(Clone, Debug)]
pub(crate) struct Walk<'a> {
    code: &'a [u8],
    offset: usize,
    machine: Machine,
    index: &'static Index,
    banks: u8,
    /// The offsets of the labels still ahead, if the code is read as llvm-objdump reads it.
    labels: Option<Vec<usize>>,
    shows_banks: bool,
}

impl<'a> Walk<'a> {
    pub fn new(code: &'a [u8], machine: Machine) -> Self {
        Self {
            code,
            offset: 0,
            machine,
            index: Index::of(machine),
            banks: 0,
            labels: None,
            shows_banks: true,
        }
    }

    /// With llvm-objdump's blind spots: it knows no halves of registers on gfx12, and forgets
    /// gfx1250's banks at each label and branch.
    pub fn like_objdump(&mut self, labels: impl DoubleEndedIterator<Item = usize>) {
        self.labels = Some(labels.rev().collect());
    }

    fn track_banks(&mut self, word: &mut Word) {
        while self
            .labels
            .as_mut()
            .and_then(|labels| labels.pop_if(|label| *label <= self.offset))
            .is_some()
        {
            self.shows_banks = false;
        }
        (word.banks, word.shows_banks) = (self.banks, self.shows_banks);
        if word.mnemonic() == Some("s_set_vgpr_msb") {
            (self.banks, self.shows_banks) = (word.words[0] as u8, true);
        } else if matches!(word.flow(), Flow::MayLeave | Flow::Leaves) {
            self.shows_banks &= self.labels.is_none();
        }
    }
}

impl Iterator for Walk<'_> {
    type Item = (usize, Word);

    #[inline]
    fn next(&mut self) -> Option<(usize, Word)> {
        let rest = self.code.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let mut word =
            Word::decode_with(self.index, self.machine, rest, self.labels.as_ref().map(|_| false));
        if self.machine.has_wide_literals {
            self.track_banks(&mut word);
        }
        self.offset += word.size();
        Some((self.offset - word.size(), word))
    }
}
