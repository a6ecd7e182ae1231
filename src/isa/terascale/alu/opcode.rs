//! ALU opcodes: reading one from a word, looking it up, and sets of them.

use std::ops::Range;

use super::layout::{LDS_IDX_OP, LDS_OP, OP2_INST, OP3_INST, OP3_MARK};
use super::row::{Form, Kind, Row, Slots, op2, op3};
use super::table::ROWS;
use crate::isa::terascale::dialect::Dialect;
use crate::target::{Gpu, Trait};

/// Where `OP3_INST` is in `OP2_INST`.
const OP3_SHIFT: u32 = 6;

// The opcodes of the three forms are counted one form after another.
const FIRST_OP3: u16 = 256;
const FIRST_LDS: u16 = FIRST_OP3 + OP3_INST.values() as u16;
const OPCODES: usize = FIRST_LDS as usize + LDS_OP.values();

/// A row for every opcode that a word can hold.
static ROW_OF_OPCODE: [Row; OPCODES] = index_rows();

const fn index_rows() -> [Row; OPCODES] {
    // A number that is no opcode reads as many sources as its form has.
    let mut rows = [op2("", 0, 2, Slots::Absent, Slots::Absent, Kind::Plain); OPCODES];
    let mut index = FIRST_OP3 as usize;
    while index < OPCODES {
        rows[index] = op3("", 0, Slots::Absent, Slots::Absent, Kind::Plain);
        index += 1;
    }
    index = 0;
    while index < ROWS.len() {
        let place = AluOpcode::of_row(&ROWS[index]).index as usize;
        assert!(rows[place].name.is_empty(), "two opcodes share a number");
        rows[place] = ROWS[index];
        index += 1;
    }
    rows
}

/// An opcode of any of the three forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AluOpcode {
    index: u16,
}

impl AluOpcode {
    #[inline]
    const fn new(form: Form, number: u16) -> Self {
        let first = match form {
            Form::Op2 => 0,
            Form::Op3 => FIRST_OP3,
            Form::Lds => FIRST_LDS,
        };
        Self { index: first + number }
    }

    const fn of_row(row: &Row) -> Self {
        Self::new(row.form, row.number)
    }

    #[inline]
    pub(super) fn of(word: u64) -> Self {
        match OP3_INST.get(word) {
            LDS_IDX_OP => Self::new(Form::Lds, LDS_OP.get(word) as u16),
            number if OP3_MARK.is_set(word) => Self::new(Form::Op3, number as u16),
            _ => Self::new(Form::Op2, OP2_INST.get(word) as u16),
        }
    }

    /// The opcode of a word with this `OP2_INST`. An LDS opcode cannot be told from that field.
    pub(super) const fn of_op2_inst(field: u16) -> Option<Self> {
        let op3_inst = field >> OP3_SHIFT;
        if field < FIRST_OP3 {
            Some(Self::new(Form::Op2, field))
        } else if op3_inst == LDS_IDX_OP as u16 {
            None
        } else {
            Some(Self::new(Form::Op3, op3_inst))
        }
    }

    /// The values for which `of_op2_inst` gives this opcode.
    pub(super) fn op2_inst_values(self) -> Range<usize> {
        let number = self.number() as usize;
        match self.form() {
            Form::Op2 => number..number + 1,
            Form::Op3 => number << OP3_SHIFT..(number + 1) << OP3_SHIFT,
            Form::Lds => 0..0,
        }
    }

    /// Its place among the opcodes of all three forms. The keys of the OpenCL cache have it.
    #[cfg(feature = "opencl")]
    pub fn index(self) -> u16 {
        self.index
    }

    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(Self::of_row)
    }

    pub fn named(name: &str) -> Option<Self> {
        let row = ROWS.iter().find(|row| row.name.eq_ignore_ascii_case(name))?;
        Some(Self::of_row(row))
    }

    #[inline]
    const fn row(self) -> &'static Row {
        &ROW_OF_OPCODE[self.index as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    #[inline]
    pub const fn sources(self) -> usize {
        self.row().sources as usize
    }

    /// Whether its text starts with a destination. An LDS result goes to a queue, and the
    /// destination's bits hold the operation.
    pub fn has_destination(self) -> bool {
        self.form() != Form::Lds
    }

    /// How many operands its text has.
    pub fn operands(self) -> usize {
        usize::from(self.has_destination()) + self.sources()
    }

    #[inline]
    pub(super) fn kind(self) -> Kind {
        self.row().kind
    }

    #[inline]
    pub(super) const fn slots(self, dialect: Dialect) -> Slots {
        self.row().slots(dialect)
    }

    #[inline]
    pub(super) const fn exists_in(self, dialect: Dialect) -> bool {
        !matches!(self.slots(dialect), Slots::Absent)
    }

    #[inline]
    pub fn exists_on(self, gpu: Gpu) -> bool {
        if self.kind().needs_double_precision() && !gpu.has(Trait::DoublePrecision) {
            return false;
        }
        Dialect::of(gpu).is_some_and(|dialect| self.exists_in(dialect))
    }

    #[inline]
    pub(super) fn form(self) -> Form {
        match self.index {
            ..FIRST_OP3 => Form::Op2,
            FIRST_OP3..FIRST_LDS => Form::Op3,
            FIRST_LDS.. => Form::Lds,
        }
    }

    /// Its number among the opcodes of its form.
    #[inline]
    fn number(self) -> u32 {
        u32::from(self.index - Self::new(self.form(), 0).index)
    }

    /// `word`, which has this opcode's form, with its opcode changed and every other bit kept.
    #[inline]
    pub(super) fn put_into(self, word: u64) -> u64 {
        match self.form() {
            Form::Op2 => OP2_INST.with(word, self.number()),
            Form::Op3 => OP3_INST.with(word, self.number()),
            Form::Lds => LDS_OP.with(word, self.number()),
        }
    }
}

/// How many opcodes share one integer of a set.
const CHUNK: u16 = u64::BITS as u16;

/// A set of opcodes, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct OpcodeSet {
    chunks: [u64; OPCODES.div_ceil(CHUNK as usize)],
}

impl OpcodeSet {
    #[inline]
    pub fn contains(&self, opcode: AluOpcode) -> bool {
        self.chunks[usize::from(opcode.index / CHUNK)] >> (opcode.index % CHUNK) & 1 != 0
    }

    fn insert(&mut self, opcode: AluOpcode) {
        self.chunks[usize::from(opcode.index / CHUNK)] |= 1 << (opcode.index % CHUNK);
    }

    pub fn insert_all(&mut self, other: &Self) {
        for (chunk, other) in self.chunks.iter_mut().zip(other.chunks) {
            *chunk |= other;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = AluOpcode> {
        let mut rest = *self;
        std::iter::from_fn(move || rest.pop_first())
    }

    fn pop_first(&mut self) -> Option<AluOpcode> {
        let place = self.chunks.iter().position(|&chunk| chunk != 0)?;
        let bit = self.chunks[place].trailing_zeros() as u16;
        self.chunks[place] &= !(1 << bit);
        Some(AluOpcode { index: place as u16 * CHUNK + bit })
    }
}

impl FromIterator<AluOpcode> for OpcodeSet {
    fn from_iter<I: IntoIterator<Item = AluOpcode>>(opcodes: I) -> Self {
        let mut set = Self::default();
        for opcode in opcodes {
            set.insert(opcode);
        }
        set
    }
}
