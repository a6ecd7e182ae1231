//! What the table says of each ALU opcode.

use crate::isa::terascale::dialect::Dialect;

/// Where in a group an opcode may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slots {
    /// Nowhere: the dialect lacks the opcode.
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

/// What sets an opcode apart from one that computes a 32-bit result for a GPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// It can update the predicate or the execute mask.
    Predicate,
    /// It writes an index register in place of a GPR.
    Address,
    /// It has single precision, but only GPUs with double precision have it.
    Fused,
    Double,
    DoublePredicate,
    /// It changes LDS, and has no result.
    Store,
    /// It puts a value from LDS on queue A.
    OneResult,
    /// It puts a value from LDS on each of the queues A and B.
    TwoResults,
}

impl Kind {
    pub fn can_update_predicate(self) -> bool {
        matches!(self, Self::Predicate | Self::DoublePredicate)
    }

    pub fn has_double_sources(self) -> bool {
        matches!(self, Self::Double | Self::DoublePredicate)
    }

    pub fn needs_double_precision(self) -> bool {
        self == Self::Fused || self.has_double_sources()
    }

    /// How many of the LDS queues it puts a value on, counting from queue A.
    pub fn queues_written(self) -> u16 {
        match self {
            Self::OneResult => 1,
            Self::TwoResults => 2,
            _ => 0,
        }
    }
}

/// The three layouts of an ALU word's upper half. Each numbers its opcodes from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Op2,
    Op3,
    Lds,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub name: &'static str,
    pub form: Form,
    pub number: u16,
    pub sources: u8,
    evergreen: Slots,
    cayman: Slots,
    pub kind: Kind,
}

impl Row {
    #[inline]
    pub const fn slots(&self, dialect: Dialect) -> Slots {
        match dialect {
            Dialect::Evergreen => self.evergreen,
            Dialect::Cayman => self.cayman,
        }
    }
}

pub(super) const fn op2(
    name: &'static str,
    number: u16,
    sources: u8,
    evergreen: Slots,
    cayman: Slots,
    kind: Kind,
) -> Row {
    Row { name, form: Form::Op2, number, sources, evergreen, cayman, kind }
}

pub(super) const fn op3(
    name: &'static str,
    number: u16,
    evergreen: Slots,
    cayman: Slots,
    kind: Kind,
) -> Row {
    Row { name, form: Form::Op3, number, sources: 3, evergreen, cayman, kind }
}

pub(super) const fn lds(name: &'static str, number: u16, sources: u8, kind: Kind) -> Row {
    let slots = Slots::Vector;
    Row { name, form: Form::Lds, number, sources, evergreen: slots, cayman: slots, kind }
}
