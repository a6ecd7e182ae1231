//! One instruction: its bits, and the row of the tables that they match.

use std::hash::{Hash, Hasher};

use super::index::{Entry, Index};
use super::words::load;
use crate::isa::gcn::Machine;
use crate::isa::gcn::mnemonic::PAIR_JOIN;
use crate::isa::gcn::tables::form::{Class, Form, FormId, Part, Style, Words, is_set};
use crate::isa::gcn::tables::{Encoding, Extension, OPCODES, Op};

/// One instruction, or one word that is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
    /// Zeros after its own.
    pub(crate) words: Words,
    /// In bytes. Less than 4 only at the end of code that was cut short.
    pub(crate) size: u8,
    /// The operand of the `s_set_vgpr_msb` that is in force.
    pub(crate) banks: u8,
    /// Whether its text shows them.
    pub(crate) shows_banks: bool,
    pub machine: Machine,
    /// Its index in `OPCODES`, and its form.
    pub(crate) known: Option<(u16, FormId)>,
    pub(crate) op: Option<Op>,
}

/// The other fields seldom tell two instructions apart, and hashing each would take several times as long.
impl Hash for Inst {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.bytes());
    }
}

/// When to read gfx12's 16-bit operands as halves of registers. Most such instructions have a form
/// with them and a form without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halves {
    WhereNeeded,
    Never,
    Always,
}

/// For each length, ones in the words that an instruction has.
const OWN_WORDS: [Words; 6] = {
    const ALL: u32 = u32::MAX;
    [
        [0; 5],
        [ALL, 0, 0, 0, 0],
        [ALL, ALL, 0, 0, 0],
        [ALL, ALL, ALL, 0, 0],
        [ALL, ALL, ALL, ALL, 0],
        [ALL; 5],
    ]
};

impl Inst {
    /// The instruction that `code` starts with.
    pub fn decode(machine: Machine, code: &[u8]) -> Self {
        Self::decode_with(Index::of(machine), machine, code, Halves::WhereNeeded)
    }

    #[inline(always)]
    pub(crate) fn decode_with(
        index: &Index,
        machine: Machine,
        code: &[u8],
        halves: Halves,
    ) -> Self {
        let (mut entry, mut length) = index.at(code);
        if halves == Halves::Always || entry.is_some_and(|entry| entry.has_twin) {
            (entry, length) = choose_twin(index, code, halves).unwrap_or((entry, length));
        }
        let words = load(code);
        let own = &OWN_WORDS[length];
        Self {
            words: std::array::from_fn(|index| words[index] & own[index]),
            size: (4 * length).min(code.len()) as u8,
            banks: 0,
            shows_banks: true,
            machine,
            known: entry.map(|entry| (entry.opcode, entry.form)),
            op: entry.map(|entry| entry.op),
        }
    }

    /// All that its text depends on, unless it is one of the few that are too long. Never zero.
    #[inline(always)]
    pub fn key(&self) -> Option<[u64; 2]> {
        if self.size > 12 {
            return None;
        }
        let (_, form) = self.known?;
        let machine = u64::from(self.machine.column) << 1 | self.machine.wave as u64;
        let banks = u64::from(self.banks) * u64::from(self.shows_banks);
        let [first, second, third, ..] = self.words.map(u64::from);
        let context = (u64::from(form.0) + 1) << 16 | machine << 8 | banks;
        Some([first | second << 32, third << 32 | context])
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size.into()
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words[..self.size().div_ceil(4)]
    }

    #[inline]
    pub fn has_bits_of(&self, other: &Self) -> bool {
        self.size == other.size && self.words == other.words
    }

    /// Its words, and then zeros.
    #[inline]
    pub fn padded_words(&self) -> Words {
        self.words
    }

    /// Its first two words.
    #[inline]
    pub(crate) fn first_bits(&self) -> u64 {
        u64::from(self.words[0]) | u64::from(self.words[1]) << 32
    }

    pub(crate) fn bytes(&self) -> [u8; 20] {
        let mut bytes = [0; 20];
        bytes.copy_from_slice(self.words.map(u32::to_le_bytes).as_flattened());
        bytes
    }

    pub fn mnemonic(&self) -> Option<&'static str> {
        self.known.map(|(opcode, _)| OPCODES[usize::from(opcode)].mnemonic)
    }

    /// The mnemonics of a VOPD pair's two halves.
    #[inline]
    pub fn pair_mnemonics(&self) -> Option<[&'static str; 2]> {
        if self.op != Some(Op::Vopd) {
            return None;
        }
        let mnemonic = self.mnemonic()?;
        let (first, second) = mnemonic.split_at(mnemonic.find(' ')?);
        Some([first, second.strip_prefix(PAIR_JOIN)?])
    }

    /// It is `Op::Vopd` for a pair.
    #[inline]
    pub fn op(&self) -> Option<Op> {
        self.op
    }

    /// The operations of a VOPD pair's two halves.
    #[inline]
    pub fn pair_ops(&self) -> Option<[Op; 2]> {
        let (opcode, _) = self.known?;
        OPCODES[usize::from(opcode)].pair_ops()
    }

    #[inline]
    pub fn encoding(&self) -> Option<Encoding> {
        Some(self.form()?.encoding)
    }

    /// Whether SDWA or DPP extends its encoding.
    #[inline]
    pub fn extension(&self) -> Option<Extension> {
        self.form()?.extension
    }

    #[inline]
    pub(crate) fn form(&self) -> Option<&'static Form> {
        self.known.map(|(_, form)| form.get())
    }

    pub fn class(&self) -> Option<Class> {
        self.form().map(|form| form.class)
    }

    /// Whether an `s_set_vgpr_msb` changes which vector registers its fields mean.
    pub fn is_banked(&self) -> bool {
        self.banks != 0
    }

    /// `s_nop 0`, which has the same bits on every GPU.
    pub fn no_operation(machine: Machine) -> Self {
        Self::decode(machine, &0xbf80_0000_u32.to_le_bytes())
    }

    /// Where a branch goes, in bytes from the branch's own start.
    #[inline(always)]
    pub fn branch_distance(&self) -> Option<i64> {
        let form = self.form()?;
        if !form.is_branch {
            return None;
        }
        match form.parts().next_back()? {
            Part::Number { bits, style: Style::Branch, .. } => {
                Some(4 + 4 * bits.signed(bits.get(&self.words)))
            }
            _ => None,
        }
    }
}

/// A row of the index, and the length in words of the instruction that it matches.
type Reading<'i> = (Option<&'i Entry>, usize);

/// The reading that `halves` asks for, if that may not be the index's own.
fn choose_twin<'i>(index: &'i Index, code: &[u8], halves: Halves) -> Option<Reading<'i>> {
    if halves != Halves::WhereNeeded {
        return Some(read_twin(index, code, halves).unwrap_or((None, 1)));
    }
    let (whole, _) = index.at(code);
    let reading @ (twin, _) = read_twin(index, code, Halves::Always)?;
    if needs_halves(whole?.row.form(), twin?.row.form(), &load(code)) {
        Some(reading)
    } else {
        None
    }
}

/// The reading among only the forms that have halves, or only those that have none.
fn read_twin<'i>(index: &'i Index, code: &[u8], halves: Halves) -> Option<Reading<'i>> {
    let words = load(code);
    let first = u64::from(words[0]) | u64::from(words[1]) << 32;
    let is_true16 = halves == Halves::Always;
    let (entry, length) =
        index.find_among(first, || words, |other| other.row.form().is_true16 == is_true16)?;
    if 4 * length <= code.len() { Some((Some(entry), length)) } else { None }
}

/// Whether the form without halves would misname a register, or hide that a high half is used.
fn needs_halves(whole: &Form, twin: &Form, words: &Words) -> bool {
    if whole.parts().flat_map(Part::slots).any(|slot| slot.is_past_short(words)) {
        return true;
    }
    let mut slots = twin.parts().flat_map(Part::slots);
    slots.any(|slot| {
        is_set(slot.high, words) && !slot.has_high_in_code() && !is_in_modifier(whole, slot.high)
    })
}

/// Whether one of the form's modifiers shows this bit.
fn is_in_modifier(form: &Form, wanted: Option<u8>) -> bool {
    form.parts().any(|part| match part {
        Part::Choice { bits, .. } => bits.each().any(|(bit, _)| Some(bit) == wanted),
        _ => false,
    })
}
