//! ALU opcodes, and the slots that each may take.

use std::ops::Range;

use super::table::ROWS;
use crate::isa::field::{Field, bits};
use crate::isa::terascale::dialect::Dialect;
use crate::target::{Gpu, Trait};

pub(super) const OP2_INST: Field = bits(39, 49);
const OP3_INST: Field = bits(45, 49);
/// Where `OP3_INST` is in `OP2_INST`.
const OP3_SHIFT: u32 = 6;
/// Not all zero in an instruction with three sources.
const OP3_MARK: Field = bits(47, 49);
const LDS_OP: Field = bits(53, 58);
const LDS_IDX_OP: u32 = 0x11;

const FIRST_OP3: u16 = 256;
const FIRST_LDS: u16 = FIRST_OP3 + 32;
const OPCODES: usize = FIRST_LDS as usize + 64;

/// Where in a group an opcode may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slots {
    Absent,
    Any,
    /// One of x, y, z and w.
    Vector,
    Trans,
    /// x or y, with a result from z or w as an operand.
    LowHalf,
    /// Both x and y, or both z and w.
    Pair,
    /// All of x, y and z, and w if it likes: Cayman's stand-in for the trans slot.
    Triple,
    /// All of x, y, z and w.
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// Can update the predicate or the execute mask.
    Predicate,
    /// Writes an index register in place of a GPR.
    Address,
    /// Single precision, but only on GPUs with double precision.
    Fused,
    Double,
    DoublePredicate,
}

/// The three layouts of an ALU word's upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Op2,
    Op3,
    Lds,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub name: &'static str,
    opcode: AluOpcode,
    pub sources: u8,
    evergreen: Slots,
    cayman: Slots,
    pub kind: Kind,
}

pub(super) const fn op2(
    name: &'static str,
    number: u16,
    sources: u8,
    evergreen: Slots,
    cayman: Slots,
    kind: Kind,
) -> Row {
    Row { name, opcode: AluOpcode(number), sources, evergreen, cayman, kind }
}

pub(super) const fn op3(
    name: &'static str,
    number: u16,
    evergreen: Slots,
    cayman: Slots,
    kind: Kind,
) -> Row {
    op2(name, FIRST_OP3 + number, 3, evergreen, cayman, kind)
}

pub(super) const fn lds(name: &'static str, number: u16, sources: u8) -> Row {
    op2(name, FIRST_LDS + number, sources, Slots::Vector, Slots::Vector, Kind::Plain)
}

/// Every number that a word can hold. One that is no opcode reads as many sources as its form has.
static BY_NUMBER: [Row; OPCODES] = {
    let mut table = [op2("", 0, 2, Slots::Absent, Slots::Absent, Kind::Plain); OPCODES];
    let mut index = FIRST_OP3 as usize;
    while index < OPCODES {
        table[index].sources = 3;
        index += 1;
    }
    index = 0;
    while index < ROWS.len() {
        let number = ROWS[index].opcode.0 as usize;
        assert!(table[number].name.is_empty(), "two opcodes share a number");
        table[number] = ROWS[index];
        index += 1;
    }
    table
};

/// An opcode of any of the three forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AluOpcode(u16);

impl AluOpcode {
    #[inline]
    pub(super) fn of(word: u64) -> Self {
        Self(match OP3_INST.get(word) {
            LDS_IDX_OP => FIRST_LDS + LDS_OP.get(word) as u16,
            number if OP3_MARK.is_set(word) => FIRST_OP3 + number as u16,
            _ => OP2_INST.get(word) as u16,
        })
    }

    /// The values of `OP2_INST` that its words have, but for an LDS opcode, which has none of its own.
    pub(super) fn field_values(self) -> Range<usize> {
        let number = usize::from(self.0);
        match self.form() {
            Form::Op2 => number..number + 1,
            Form::Op3 => {
                (number - usize::from(FIRST_OP3)) << OP3_SHIFT
                    ..(number - usize::from(FIRST_OP3) + 1) << OP3_SHIFT
            }
            Form::Lds => 0..0,
        }
    }

    /// How many sources a word with this `OP2_INST` reads, if that says which instruction it is.
    pub(super) const fn sources_by_field(field: u16, dialect: Dialect) -> Option<u8> {
        let row = &BY_NUMBER
            [if field < FIRST_OP3 { field } else { FIRST_OP3 + (field >> OP3_SHIFT) } as usize];
        let slots = if matches!(dialect, Dialect::Cayman) { row.cayman } else { row.evergreen };
        if matches!(slots, Slots::Absent) || field >> OP3_SHIFT == LDS_IDX_OP as u16 {
            None
        } else {
            Some(row.sources)
        }
    }

    /// Whether an instruction with this opcode in a vector slot could as well have `new`, whatever
    /// else its group has.
    #[inline]
    pub(super) fn is_like(self, new: Self, gpu: Gpu) -> bool {
        let slots = |opcode: Self| Dialect::of(gpu).map(|dialect| opcode.slots(dialect));
        matches!(slots(self), Some(Slots::Any | Slots::Vector))
            && (slots(self), self.form()) == (slots(new), new.form())
            && self.form() == Form::Op3
            && new.exists_on(gpu)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.opcode)
    }

    pub fn named(name: &str) -> Option<Self> {
        ROWS.iter().find(|row| row.name.eq_ignore_ascii_case(name)).map(|row| row.opcode)
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// How many operands its text has. An LDS instruction has no destination.
    pub fn operands(self) -> usize {
        usize::from(self.row().sources) + usize::from(self.form() != Form::Lds)
    }

    pub fn exists_on(self, gpu: Gpu) -> bool {
        let needs_doubles =
            matches!(self.row().kind, Kind::Fused | Kind::Double | Kind::DoublePredicate);
        Dialect::of(gpu).is_some_and(|dialect| self.slots(dialect) != Slots::Absent)
            && (!needs_doubles || gpu.has(Trait::DoublePrecision))
    }

    #[inline]
    pub(super) fn row(self) -> &'static Row {
        &BY_NUMBER[usize::from(self.0)]
    }

    #[inline]
    pub(super) fn slots(self, dialect: Dialect) -> Slots {
        match dialect {
            Dialect::Evergreen => self.row().evergreen,
            Dialect::Cayman => self.row().cayman,
        }
    }

    pub(super) fn form(self) -> Form {
        match self.0 {
            ..FIRST_OP3 => Form::Op2,
            FIRST_OP3..FIRST_LDS => Form::Op3,
            FIRST_LDS.. => Form::Lds,
        }
    }

    /// `word`, which has this opcode's form, with its opcode changed and every other bit kept.
    pub(super) fn put_into(self, word: u64) -> u64 {
        match self.form() {
            Form::Op2 => OP2_INST.with(word, self.0.into()),
            Form::Op3 => OP3_INST.with(word, (self.0 - FIRST_OP3).into()),
            Form::Lds => LDS_OP.with(word, (self.0 - FIRST_LDS).into()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct OpcodeSet([u64; OPCODES.div_ceil(64)]);

impl OpcodeSet {
    #[inline]
    pub fn contains(&self, opcode: AluOpcode) -> bool {
        self.0[usize::from(opcode.0 / 64)] >> (opcode.0 % 64) & 1 != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = AluOpcode> {
        (0..).zip(self.0).flat_map(|(index, mut bits)| {
            std::iter::from_fn(move || {
                let lowest =
                    (bits != 0).then(|| AluOpcode(64 * index + bits.trailing_zeros() as u16));
                bits &= bits.wrapping_sub(1);
                lowest
            })
        })
    }
}

impl FromIterator<AluOpcode> for OpcodeSet {
    fn from_iter<I: IntoIterator<Item = AluOpcode>>(opcodes: I) -> Self {
        let mut set = Self::default();
        opcodes.into_iter().for_each(|op| set.0[usize::from(op.0 / 64)] |= 1 << (op.0 % 64));
        set
    }
}
