//! From an instruction's first words to its row and length, without reading an operand.
//!
//! The top 9 bits of the first word are its prefix, which picks a bucket. The bucket says where the
//! rest of the opcode is: in bits that every row with that prefix fixes. Those pick a cell, which has a
//! few rows to try in turn.
//!
//! It assumes that no two rows of a GPU fix the same bits to the same values, which the generator
//! checks. It finds what trying every row would: of those that match, one without halves of registers
//! if there is any, and then the one that fixes the most bits. A test compares the two.

use std::sync::OnceLock;

use super::constant::LITERAL;
use super::words::{load, low_bits};
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::{Class, FormId, Row, Words};
use crate::isa::gcn::tables::{OPCODES, Op};
use crate::target::Family;

const PREFIX_SHIFT: u32 = 23;
const PREFIXES: usize = 1 << (32 - PREFIX_SHIFT);
/// The most bits that pick a cell within a bucket.
const WIDEST_OPCODE: u32 = 10;
/// No encoding has its opcode below this bit.
const LOWEST_OPCODE_BIT: u32 = 8;
/// The nine bits of a vector instruction's source field.
const SOURCE_MASK: u64 = 0x1ff;
/// The two bits that tell DPP8's marks, 0xe9 and 0xea, from their neighbours.
const DPP8_MASK: u64 = 0b11;
/// Room for the rows of any GPU, so that their list need not grow.
const EXPECTED_ROWS: usize = 1 << 13;

/// The rows that have one prefix.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
struct Bucket {
    first_cell: u32,
    /// The opcode is `word >> shift & mask`.
    mask: u16,
    shift: u8,
    /// Where the first source is, if these are vector instructions.
    source_shift: u8,
    /// The most words that one of its instructions can have.
    longest: u8,
    /// How many words most of them have, without a literal.
    usual_words: u8,
    /// The bits of their first source and of their second, if that is in the first two bytes and can ask for a literal.
    literal_sources: [u16; 2],
}

impl Bucket {
    #[inline]
    fn cell(self, word: u32) -> usize {
        (self.first_cell + (word >> self.shift & u32::from(self.mask))) as usize
    }
}

/// Where the entries of one opcode start. They end where those of the next cell start.
#[derive(Clone, Copy, Debug)]
struct Cell {
    start: u16,
    /// The first of them that a word without the mark of DPP or SDWA can match.
    unmarked_start: u16,
}

/// A row, with all that matching it needs in one cache line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    /// Among the first 64 bits, those that it fixes, and their values.
    pub mask: u64,
    pub value: u64,
    sources: u64,
    pub row: &'static Row,
    /// Counts the GPU's rows from 0.
    pub number: u16,
    /// Its mnemonic's index in `OPCODES`.
    pub opcode: u16,
    pub form: FormId,
    pub op: Op,
    /// Its length without a literal.
    pub words: u8,
    /// A vector source has a ninth bit, which is set for a register.
    has_wide_sources: bool,
    /// Whether the first 64 bits do not settle it.
    pub has_more: bool,
    /// Whether a form with halves of registers, or one without, may be the better reading.
    pub has_twin: bool,
}

/// One machine's rows, arranged for decoding.
#[derive(Debug)]
pub(crate) struct Index {
    buckets: Box<[Bucket; PREFIXES]>,
    /// The last one only marks the end of the entries.
    cells: Vec<Cell>,
    entries: Vec<Entry>,
    longest: usize,
    has_wide_literals: bool,
}

impl Index {
    /// It is built on first use, from the constant tables.
    pub fn of(machine: Machine) -> &'static Self {
        static INDEXES: [OnceLock<Index>; Machine::COUNT] = [const { OnceLock::new() }; _];
        INDEXES[machine.index()].get_or_init(|| Self::build(machine))
    }

    fn build(machine: Machine) -> Self {
        let placements = placements(machine);
        let (buckets, cell_count) = buckets(&placements, machine);
        let mut order = Vec::with_capacity(placements.len());
        for (index, placement) in (0..).zip(&placements) {
            order.push(Rank::new(placement, buckets[usize::from(placement.prefix)], index));
        }
        order.sort_unstable();

        let mut cells = Vec::with_capacity(cell_count + 1);
        let mut entries = Vec::with_capacity(order.len());
        for (position, rank) in (0..).zip(order) {
            let placement = &placements[rank.placement()];
            let entry = Entry::new(placement);
            cells.resize(rank.cell() + 1, Cell { start: position, unmarked_start: position });
            let cell = &mut cells[rank.cell()];
            let source_shift = buckets[usize::from(placement.prefix)].source_shift;
            if cell.unmarked_start == position && entry.needs_mark(source_shift) {
                cell.unmarked_start += 1;
            }
            entries.push(entry);
        }
        let end = entries.len() as u16;
        cells.resize(cell_count + 1, Cell { start: end, unmarked_start: end });
        let longest = buckets.iter().map(|bucket| bucket.longest).max().unwrap_or(1).into();
        Self { buckets, cells, entries, longest, has_wide_literals: machine.has_wide_literals }
    }

    /// A bound on the numbers of its entries.
    pub fn rows(&self) -> usize {
        self.entries.len()
    }

    /// The row and the length in words of what `code` starts with. A word that is no instruction,
    /// or one that is cut short, has no row and a length of 1.
    #[inline(always)]
    pub fn at(&self, code: &[u8]) -> (Option<&Entry>, usize) {
        let first = match code.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => load(code)[0].into(),
        };
        // A walk cannot start on the next instruction until it has this one's length. The expected length is known
        // much sooner than the row, so the CPU goes ahead with that while the row is found.
        let expected = self.expected_words(first);
        match self.find(first, || load(code)) {
            Some((entry, words)) if words == expected && 4 * expected <= code.len() => {
                (Some(entry), expected)
            }
            found => unexpected(found, code),
        }
    }

    /// The length that an instruction most likely has. Only its first word counts.
    #[inline(always)]
    fn expected_words(&self, first: u64) -> usize {
        let bucket = self.bucket(first);
        let [source, second_source] = bucket.literal_sources.map(|mask| first as u16 & mask);
        let has_more =
            (source == LITERAL) | (second_source == LITERAL << 8) | is_mark(source.into());
        usize::from(bucket.usual_words) + usize::from(has_more)
    }

    /// The most words that an instruction has.
    pub fn longest(&self) -> usize {
        self.longest
    }

    #[inline(always)]
    fn bucket(&self, first: u64) -> Bucket {
        self.buckets[(first as u32 >> PREFIX_SHIFT) as usize]
    }

    /// A bound on the length that `at` would give, from one look-up. `code` has at least a word.
    #[inline]
    pub fn longest_at(&self, code: &[u8]) -> usize {
        let prefix = usize::from(code[3]) << 1 | usize::from(code[2] >> 7);
        self.buckets[prefix].longest.into()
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
        let entry = self.candidates(first).iter().find(|entry| {
            first & entry.mask == entry.value
                && is_wanted(entry)
                && (!entry.has_more || entry.matches_whole(&rest()))
        })?;
        Some((entry, usize::from(entry.words) + self.literal_words(entry, first)))
    }

    /// A bound on the numbers that [`list_of`](Self::list_of) gives.
    pub fn lists(&self) -> usize {
        2 * self.cells.len()
    }

    /// How many words an instruction has if it has no literal, and is neither DPP nor SDWA.
    #[inline(always)]
    pub fn usual_words(&self, first: u64) -> usize {
        self.bucket(first).usual_words.into()
    }

    /// A number that words share only if they have the same candidates.
    #[inline(always)]
    pub fn list_of(&self, first: u64) -> usize {
        let bucket = self.bucket(first);
        let is_marked = is_mark(first >> bucket.source_shift);
        2 * bucket.cell(first as u32) + usize::from(is_marked)
    }

    /// The rows to try for a word, in order.
    #[inline(always)]
    pub fn candidates(&self, first: u64) -> &[Entry] {
        let bucket = self.bucket(first);
        let index = bucket.cell(first as u32);
        let cell = self.cells[index];
        let is_marked = is_mark(first >> bucket.source_shift);
        let start = if is_marked { cell.start } else { cell.unmarked_start };
        &self.entries[usize::from(start)..usize::from(self.cells[index + 1].start)]
    }

    /// A source of 255 asks for a literal, and on gfx1250 one of 254 for a 64-bit literal. All the
    /// sources are tested at once, each at its lowest bit.
    #[inline(always)]
    fn literal_words(&self, entry: &Entry, first: u64) -> usize {
        let two_ones = first & first >> 1;
        let four_ones = two_ones & two_ones >> 2;
        let seven_ones = four_ones & four_ones >> 3;
        let vector_registers = if entry.has_wide_sources { first >> 8 } else { 0 };
        let either_code = seven_ones >> 1 & !vector_registers & entry.sources;
        if self.has_wide_literals && entry.words == 1 && either_code & !first != 0 {
            return 2;
        }
        usize::from(either_code & first != 0)
    }
}

/// What [`Index::at`] gives. It is a function of its own so that the usual length does not wait for this one.
#[cold]
#[inline(never)]
fn unexpected<'i>(found: Option<(&'i Entry, usize)>, code: &[u8]) -> (Option<&'i Entry>, usize) {
    match found {
        Some((entry, words)) if 4 * words <= code.len() => (Some(entry), words),
        _ => (None, 1),
    }
}

/// Whether a source field has one of the codes that mark DPP or SDWA: 0xe9, 0xea, 0xf9 or 0xfa. Their
/// rows come first in a cell, and skipping them leaves most words one row to test.
#[inline]
fn is_mark(source: u64) -> bool {
    matches!(source & SOURCE_MASK & !0x10, 0xe9 | 0xea)
}

impl Entry {
    fn new(placement: &Placement) -> Self {
        let row = placement.row;
        let form = row.form();
        Self {
            mask: form.mask as u64,
            value: placement.value,
            sources: form.sources,
            row,
            number: placement.number,
            opcode: placement.opcode,
            form: row.form_id,
            op: row.op(),
            words: form.words,
            has_wide_sources: form.class != Class::Scalar,
            has_more: form.mask >> 64 != 0 || form.dpp8.is_some(),
            has_twin: form.has_short_slots || placement.has_halves,
        }
    }

    /// Whether it can only match a word that has the mark of DPP or SDWA at `shift`.
    fn needs_mark(&self, shift: u8) -> bool {
        let mask = self.mask >> shift & SOURCE_MASK;
        let value = self.value >> shift;
        match self.row.form().dpp8 {
            Some(bit) => bit == shift && mask == SOURCE_MASK & !DPP8_MASK && is_mark(value | 1),
            None => mask == SOURCE_MASK && is_mark(value),
        }
    }

    /// Few rows need this, and inlining it slows the search for all the others.
    #[inline(never)]
    fn matches_whole(&self, words: &Words) -> bool {
        let form = self.row.form();
        let bits = low_bits(words);
        let is_fixed_right = if form.mask >> 64 == 0 {
            bits as u64 & self.mask == self.value
        } else {
            (bits ^ self.row.value()) & form.mask == 0
        };
        is_fixed_right
            && form.dpp8.is_none_or(|bit| matches!((bits >> bit) as u64 & DPP8_MASK, 1 | 2))
    }
}

/// A row under one prefix. A row with operands in its top bits has several.
#[derive(Debug)]
struct Placement {
    row: &'static Row,
    /// The first 64 of its fixed bits.
    value: u64,
    prefix: u16,
    number: u16,
    opcode: u16,
    /// Whether its mnemonic has a form with halves of registers on this machine.
    has_halves: bool,
}

fn placements(machine: Machine) -> Vec<Placement> {
    let mut placements = Vec::with_capacity(EXPECTED_ROWS);
    let mut number = 0;
    for (opcode, rows) in (0..).zip(OPCODES.iter().map(|opcode| opcode.rows)) {
        let has_halves = machine.family >= Family::Gfx12
            && rows.iter().any(|row| row.is_on(machine) && row.form().is_true16);
        for row in rows.iter().filter(|row| row.is_on(machine)) {
            let mask = row.form().mask as u64;
            let value = row.value() as u64 & mask;
            let fixed = value as u32 >> PREFIX_SHIFT;
            let free = !(mask as u32) >> PREFIX_SHIFT;
            for bits in (0..=free).filter(|bits| bits & !free == 0) {
                let prefix = (fixed | bits) as u16;
                placements.push(Placement { row, value, prefix, number, opcode, has_halves });
            }
            number += 1;
        }
    }
    placements
}

/// The bucket of each prefix, and how many cells they have together.
fn buckets(placements: &[Placement], machine: Machine) -> (Box<[Bucket; PREFIXES]>, usize) {
    let mut buckets = Box::new([Bucket { longest: 1, ..Bucket::default() }; PREFIXES]);
    let mut always_fixed = [u32::MAX; PREFIXES];
    for placement in placements {
        let prefix = usize::from(placement.prefix);
        let form = placement.row.form();
        let literal_words = match form.sources {
            0 => 0,
            _ if machine.has_wide_literals && form.words == 1 => 2,
            _ => 1,
        };
        always_fixed[prefix] &= form.mask as u32;
        let bucket = &mut buckets[prefix];
        bucket.longest = bucket.longest.max(form.words + literal_words);
        if bucket.usual_words == 0 || form.words < bucket.usual_words {
            bucket.usual_words = form.words;
        }
        if form.sources & 1 != 0 {
            bucket.literal_sources[0] =
                if form.class == Class::Scalar { 0xff } else { SOURCE_MASK as u16 };
        }
        if form.sources & 1 << 8 != 0 {
            bucket.literal_sources[1] = 0xff << 8;
        }
    }
    let mut cell_count = 0;
    for (prefix, bucket) in buckets.iter_mut().enumerate() {
        // A prefix with no rows, or with rows that have no operands, needs only one cell.
        if always_fixed[prefix] != u32::MAX {
            (bucket.shift, bucket.mask) = longest_run(always_fixed[prefix]);
        }
        // The short vector encodings have a top bit of 0. The long ones keep sources in the second word.
        bucket.source_shift = if prefix < PREFIXES / 2 { 0 } else { 32 };
        bucket.first_cell = cell_count;
        cell_count += u32::from(bucket.mask) + 1;
    }
    (buckets, cell_count as usize)
}

/// The shift and the mask of the longest run of ones where an opcode can be, below the prefix.
fn longest_run(fixed: u32) -> (u8, u16) {
    let fixed = fixed & ((1 << PREFIX_SHIFT) - 1);
    let mut best_shift = 0;
    let mut best_width = 0;
    for shift in LOWEST_OPCODE_BIT..PREFIX_SHIFT {
        let width = (fixed >> shift).trailing_ones().min(WIDEST_OPCODE);
        if width >= best_width {
            best_shift = shift;
            best_width = width;
        }
    }
    (best_shift as u8, (1 << best_width) - 1)
}

/// A placement's turn: by its cell, and there with the preferred reading first. It is one number, since
/// sorting these is much of the time that building an index takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u64);

impl Rank {
    fn new(placement: &Placement, bucket: Bucket, index: u16) -> Self {
        let form = placement.row.form();
        let cell = bucket.cell(placement.value as u32) as u64;
        // Of two rows that match, the one with fewer free bits is the special case.
        let free_bits = u64::from(form.mask.count_zeros());
        Self(cell << 32 | u64::from(form.is_true16) << 24 | free_bits << 16 | u64::from(index))
    }

    fn cell(self) -> usize {
        (self.0 >> 32) as usize
    }

    /// The placement's index.
    fn placement(self) -> usize {
        usize::from(self.0 as u16)
    }
}
