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
        Self::decode_with(Index::of(machine), machine, code)
    }

    #[inline]
    fn decode_with(index: &Index, machine: Machine, code: &[u8]) -> Self {
        let words = load(code);
        let found = index
            .find(u64::from(words[0]) | u64::from(words[1]) << 32, || words)
            .filter(|(_, length)| 4 * length <= code.len());
        let length = found.map_or(1, |(_, length)| length);
        Self {
            words: std::array::from_fn(|index| if index < length { words[index] } else { 0 }),
            size: (4 * length).min(code.len()) as u8,
            banks: 0,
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
}

impl<'a> Walk<'a> {
    pub fn new(code: &'a [u8], machine: Machine) -> Self {
        Self { code, offset: 0, machine, index: Index::of(machine), banks: 0 }
    }
}

impl Iterator for Walk<'_> {
    type Item = (usize, Word);

    #[inline]
    fn next(&mut self) -> Option<(usize, Word)> {
        let rest = self.code.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let word = Word { banks: self.banks, ..Word::decode_with(self.index, self.machine, rest) };
        if self.machine.has_wide_literals {
            // As in LLVM, the banks are taken to be reset at the end of each block.
            if word.mnemonic() == Some("s_set_vgpr_msb") {
                self.banks = word.words[0] as u8;
            } else if matches!(word.flow(), Flow::MayLeave | Flow::Leaves) {
                self.banks = 0;
            }
        }
        self.offset += word.size();
        Some((self.offset - word.size(), word))
    }
}
