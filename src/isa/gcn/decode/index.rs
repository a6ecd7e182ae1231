//! From an instruction's first words to its row and length, without reading an operand.
//!
//! The top 9 bits pick a bucket, which says where the rest of the opcode is. That picks a few rows.

use std::sync::OnceLock;

use super::inst::load;
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::{Class, FormId, Row, Words};
use crate::isa::gcn::tables::{GPUS, OPCODES};
use crate::target::Family;

const PREFIX_SHIFT: u32 = 23;
const PREFIXES: usize = 1 << (32 - PREFIX_SHIFT);
const WIDEST_OPCODE: u32 = 10;

#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    first_slot: u32,
    mask: u16,
    shift: u8,
    /// Where the first source is, if these are vector instructions.
    source_shift: u8,
    /// The most words that one of its instructions can have.
    longest: u8,
}

impl Bucket {
    #[inline]
    fn slot(self, word: u32) -> usize {
        (self.first_slot + (word >> self.shift & u32::from(self.mask))) as usize
    }
}

/// A row, with all that matching it needs in one cache line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    mask: u64,
    value: u64,
    sources: u64,
    pub row: &'static Row,
    /// Counts the GPU's rows from 0.
    pub number: u16,
    pub opcode: u16,
    pub form: FormId,
    words: u8,
    /// A vector source has a ninth bit, which is set for a register.
    has_wide_sources: bool,
    /// Whether the first 64 bits do not settle it.
    has_more: bool,
    /// Whether a form with halves of registers, or one without, may be the better reading.
    pub has_twin: bool,
}

#[derive(Debug)]
pub(crate) struct Index {
    buckets: Box<[Bucket; PREFIXES]>,
    /// Where each slot's entries start, and where they do for a word with a plain first source.
    slots: Vec<[u16; 2]>,
    entries: Vec<Entry>,
    has_wide_literals: bool,
}

impl Index {
    /// It is built on first use, from the constant tables.
    pub fn of(machine: Machine) -> &'static Self {
        static INDEXES: [[OnceLock<Index>; 2]; GPUS.len()] =
            [const { [const { OnceLock::new() }; 2] }; GPUS.len()];
        INDEXES[usize::from(machine.column)][machine.wave as usize]
            .get_or_init(|| Self::build(machine))
    }

    fn build(machine: Machine) -> Self {
        let mut placed = Vec::with_capacity(1 << 13);
        let mut common = [u32::MAX; PREFIXES];
        let mut longest = [1; PREFIXES];
        let all = (0..)
            .zip(&OPCODES)
            .flat_map(|(index, opcode)| opcode.1.iter().map(move |row| (index, row)));
        for (number, (opcode, row)) in (0..).zip(all.filter(|(_, row)| row.is_on(machine))) {
            let form = row.form();
            let may_be_wide = machine.has_wide_literals && form.words == 1;
            let literal_words = u8::from(form.sources != 0) << u8::from(may_be_wide);
            // Every prefix that the row's mask allows.
            let fixed = (row.1 & form.mask) as u32 >> PREFIX_SHIFT;
            let free = !(form.mask as u32) >> PREFIX_SHIFT;
            for prefix in
                (0..=free).filter(|bits| bits & !free == 0).map(|bits| (fixed | bits) as usize)
            {
                common[prefix] &= form.mask as u32;
                longest[prefix] = longest[prefix].max(form.words + literal_words);
                placed.push((prefix as u16, number, opcode, row));
            }
        }
        let mut slot_count = 0;
        let buckets: Box<[Bucket; PREFIXES]> = Box::new(std::array::from_fn(|prefix| {
            let mask = common[prefix];
            let (shift, width) = if mask == u32::MAX { (0, 0) } else { longest_run(mask) };
            slot_count += 1 << width;
            Bucket {
                first_slot: slot_count - (1 << width),
                mask: (1 << width) - 1,
                shift: shift as u8,
                source_shift: if prefix < PREFIXES / 2 { 0 } else { 32 },
                longest: longest[prefix],
            }
        }));
        // Of two rows that match, the one with more fixed bits is the special case.
        let key = |(&(prefix, _, _, row), index): (&(u16, u16, u16, &Row), u64)| {
            let form = row.form();
            let slot = buckets[usize::from(prefix)].slot((row.1 & form.mask) as u32) as u64;
            slot << 32
                | u64::from(form.is_true16) << 24
                | u64::from(form.mask.count_zeros()) << 16
                | index
        };
        let mut order: Vec<u64> = placed.iter().zip(0..).map(key).collect();
        order.sort_unstable();
        let mut slots = Vec::with_capacity(slot_count as usize + 1);
        let mut entries = Vec::with_capacity(order.len());
        for (position, key) in (0..).zip(order) {
            let slot = (key >> 32) as usize;
            let (prefix, number, opcode, row) = placed[usize::from(key as u16)];
            let entry = Entry::new(number, opcode, row, machine);
            slots.resize(slot + 1, [position; 2]);
            let [_, plain] = &mut slots[slot];
            *plain += u16::from(
                *plain == position && entry.needs_mark(buckets[usize::from(prefix)].source_shift),
            );
            entries.push(entry);
        }
        slots.resize(slot_count as usize + 1, [entries.len() as u16; 2]);
        Self { buckets, slots, entries, has_wide_literals: machine.has_wide_literals }
    }

    /// A bound on the numbers of its entries.
    pub fn rows(&self) -> usize {
        self.entries.len()
    }

    /// The row and the length in words of what `code` starts with. A word that is no instruction,
    /// or one that is cut short, has no row and a length of 1.
    #[inline(always)]
    pub fn at(&self, code: &[u8]) -> (Option<&Entry>, usize) {
        let first = code
            .first_chunk()
            .map_or_else(|| load(code)[0].into(), |bytes| u64::from_le_bytes(*bytes));
        match self.find(first, || load(code)) {
            Some((entry, words)) if 4 * words <= code.len() => (Some(entry), words),
            _ => (None, 1),
        }
    }

    /// A bound on the length that `at` would give, from one look-up. `code` has at least a word.
    #[inline]
    pub fn longest_at(&self, code: &[u8]) -> usize {
        self.buckets[usize::from(code[3]) << 1 | usize::from(code[2] >> 7)].longest.into()
    }

    /// The row of the instruction that starts with `first`, and its length in words. `rest` gives all
    /// its words, for the few rows that need them.
    #[inline(always)]
    pub fn find(&self, first: u64, rest: impl Fn() -> Words) -> Option<(&Entry, usize)> {
        self.find_among(first, rest, |_| true)
    }

    #[inline(always)]
    pub fn find_among(
        &self,
        first: u64,
        rest: impl Fn() -> Words,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> Option<(&Entry, usize)> {
        let bucket = self.buckets[(first as u32 >> PREFIX_SHIFT) as usize];
        let slot = bucket.slot(first as u32);
        let is_plain = !is_mark(first >> bucket.source_shift);
        let candidates = &self.entries[usize::from(self.slots[slot][usize::from(is_plain)])
            ..usize::from(self.slots[slot + 1][0])];
        let entry = candidates.iter().find(|entry| {
            first & entry.mask == entry.value
                && is_wanted(entry)
                && (!entry.has_more || entry.matches_whole(&rest()))
        })?;

        // A source of 255 asks for a literal, and on gfx1250 one of 254 for a 64-bit literal.
        let ones = first & first >> 1;
        let ones = ones & ones >> 2;
        let registers = if entry.has_wide_sources { first >> 8 } else { 0 };
        let asking = (ones & ones >> 3) >> 1 & !registers & entry.sources;
        let is_wide = self.has_wide_literals && entry.words == 1 && asking & !first != 0;
        Some((
            entry,
            usize::from(entry.words) + if is_wide { 2 } else { usize::from(asking & first != 0) },
        ))
    }
}

/// Whether a source field has one of the codes that mark DPP or SDWA. Their rows come first in a
/// slot, and skipping them leaves most words one row to test.
#[inline]
fn is_mark(source: u64) -> bool {
    matches!(source & 0x1ef, 0xe9 | 0xea)
}

impl Entry {
    fn new(number: u16, opcode: u16, row: &'static Row, machine: Machine) -> Self {
        let form = row.form();
        let rows = OPCODES[usize::from(opcode)].1;
        let has_halves = machine.family >= Family::Gfx12
            && rows.iter().any(|row| row.is_on(machine) && row.form().is_true16);
        Self {
            mask: form.mask as u64,
            value: (row.1 & form.mask) as u64,
            sources: form.sources,
            words: form.words,
            has_wide_sources: form.class != Class::Scalar,
            row,
            number,
            opcode,
            form: row.2,
            has_more: form.mask >> 64 != 0 || form.dpp8.is_some(),
            has_twin: form.has_short_slots || has_halves,
        }
    }

    /// Whether it can only match a word that has such a mark at `shift`.
    fn needs_mark(&self, shift: u8) -> bool {
        let mask = self.mask >> shift & 0x1ff;
        let value = self.value >> shift;
        match self.row.form().dpp8 {
            Some(bit) => bit == shift && mask == 0x1fc && is_mark(value | 1),
            None => mask == 0x1ff && is_mark(value),
        }
    }

    fn matches_whole(&self, words: &Words) -> bool {
        let form = self.row.form();
        let all = low_bits(words);
        (all ^ self.row.1) & form.mask == 0
            && form.dpp8.is_none_or(|bit| matches!(all >> bit & 3, 1 | 2))
    }
}

pub(crate) fn low_bits(words: &Words) -> u128 {
    words[..4].iter().rev().fold(0, |all, &word| all << 32 | u128::from(word))
}

/// The shift and width of the longest run of ones below the prefix, and above the first source.
fn longest_run(mask: u32) -> (u32, u32) {
    let mask = mask & ((1 << PREFIX_SHIFT) - 1);
    (8..PREFIX_SHIFT)
        .map(|shift| (shift, (mask >> shift).trailing_ones().min(WIDEST_OPCODE)))
        .max_by_key(|&(_, width)| width)
        .unwrap_or_default()
}
