//! One instruction, and the walk from one to the next.

use super::index::{Entry, Index};
use super::words::load;
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::{Class, Flow, Form, FormId, Part, Slot, Style, Words, is_set};
use crate::isa::gcn::tables::{Encoding, Extension, OPCODES, Op};

/// One instruction, or one word that is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
        Self::decode_with(Index::of(machine), machine, code, None)
    }

    /// `halves` is whether to read only gfx12's forms with halves of registers, or only those without.
    #[inline(always)]
    pub(crate) fn decode_with(
        index: &Index,
        machine: Machine,
        code: &[u8],
        halves: Option<bool>,
    ) -> Self {
        let (mut entry, mut length) = index.at(code);
        if halves == Some(true) || entry.is_some_and(|entry| entry.has_twin) {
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
        Some([
            first | second << 32,
            third << 32 | (u64::from(form.0) + 1) << 16 | machine << 8 | banks,
        ])
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size.into()
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words[..self.size().div_ceil(4)]
    }

    /// Its words, and then zeros.
    #[inline]
    pub fn padded_words(&self) -> Words {
        self.words
    }

    pub(crate) fn bytes(&self) -> [u8; 20] {
        let mut bytes = [0; 20];
        bytes.copy_from_slice(self.words.map(u32::to_le_bytes).as_flattened());
        bytes
    }

    pub fn mnemonic(&self) -> Option<&'static str> {
        self.known.map(|(opcode, _)| OPCODES[usize::from(opcode)].mnemonic)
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

    pub fn llvm_flow(&self) -> Flow {
        self.form().map_or(Flow::Continues, |form| form.flow)
    }

    /// Where a branch goes, in bytes from the branch's own start.
    #[inline(always)]
    pub fn branch_distance(&self) -> Option<i64> {
        match self.form().filter(|form| form.is_branch)?.parts().next_back()? {
            Part::Number { bits, style: Style::Branch, .. } => {
                Some(4 + 4 * bits.signed(bits.get(&self.words)))
            }
            _ => None,
        }
    }
}

/// The reading that `halves` asks for or, with none, the one with halves if only that makes sense.
fn choose_twin<'i>(
    index: &'i Index,
    code: &[u8],
    halves: Option<bool>,
) -> Option<(Option<&'i Entry>, usize)> {
    let words = load(code);
    let first = u64::from(words[0]) | u64::from(words[1]) << 32;
    let among = |is_true16| {
        let found =
            index.find_among(first, || words, |other| other.row.form().is_true16 == is_true16);
        found
            .filter(|(_, length)| 4 * length <= code.len())
            .map(|(entry, length)| (Some(entry), length))
    };
    if let Some(halves) = halves {
        return among(halves).or(Some((None, 1)));
    }
    let whole = index.at(code).0?.row.form();
    let twin = among(true)?;
    let is_shown = |bit: u8| {
        whole.parts().any(|part| matches!(part, Part::Choice { bits, .. } if bits.each().any(|(own, _)| own == bit)))
    };
    let hides_half = |slot: &Slot| {
        is_set(slot.high, &words) && !slot.has_high_in_code() && !slot.high.is_some_and(is_shown)
    };
    (whole.parts().flat_map(Part::slots).any(|slot| slot.is_past_short(&words))
        || twin.0?.row.form().parts().flat_map(Part::slots).any(hides_half))
    .then_some(twin)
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
    /// gfx1250's banks at each label, branch and word that is no instruction.
    pub fn like_objdump(&mut self, labels: impl DoubleEndedIterator<Item = usize>) {
        self.labels = Some(labels.rev().collect());
    }

    /// The banks in force at `word`, and whether they are shown.
    fn track_banks(&mut self, word: Inst) -> (u8, bool) {
        while self
            .labels
            .as_mut()
            .and_then(|labels| labels.pop_if(|label| *label <= self.offset))
            .is_some()
        {
            self.shows_banks = false;
        }
        let before = (self.banks, self.shows_banks);
        if word.mnemonic() == Some("s_set_vgpr_msb") {
            (self.banks, self.shows_banks) = (word.words[0] as u8, true);
        } else if word.known.is_none() || matches!(word.llvm_flow(), Flow::MayLeave | Flow::Leaves)
        {
            self.shows_banks &= self.labels.is_none();
        }
        before
    }
}

impl Iterator for Walk<'_> {
    type Item = (usize, Inst);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, Inst)> {
        let rest = self.code.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let mut word =
            Inst::decode_with(self.index, self.machine, rest, self.labels.as_ref().map(|_| false));
        if self.machine.has_wide_literals {
            (word.banks, word.shows_banks) = self.track_banks(word);
        }
        self.offset += word.size();
        Some((self.offset - word.size(), word))
    }
}
