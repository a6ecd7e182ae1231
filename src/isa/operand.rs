//! The operands of a GCN instruction.

use std::fmt::{self, Display};

/// One operand, and how the instruction uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// What it is.
    pub value: Value,
    /// Whether the instruction reads it.
    pub is_read: bool,
    /// Whether the instruction writes it.
    pub is_written: bool,
    /// Whether the opcode implies it. VCC is listed both ways where the text names it too.
    pub is_implicit: bool,
}

impl Operand {
    /// Its registers, if it is not a constant.
    pub fn register(&self) -> Option<Register> {
        if let Value::Register(register) = self.value { Some(register) } else { None }
    }
}

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// One or more registers in a row.
    Register(Register),
    /// An inline constant, as bits of the operand's type.
    Inline(u64),
    /// A constant that follows the instruction, as bits of the operand's type.
    Literal(u64),
    /// A number in a field of its own, such as an offset or a wait's counts.
    Immediate(i64),
    /// Not used: `off`.
    Off,
}

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// `v0` and on.
    Vector,
    /// `a0` and on.
    Accumulator,
    /// `s0` and on.
    Scalar,
    /// `ttmp0` and on.
    Trap,
    /// The vector condition code.
    Vcc,
    /// The mask of active lanes.
    Exec,
    /// The scalar condition code.
    Scc,
    /// `m0`.
    M0,
    /// The rounding and denormal modes.
    Mode,
    /// `flat_scratch`.
    FlatScratch,
    /// `null`, which reads as 0 and drops what is written.
    Null,
    /// Any other that has a name. Its number is its code.
    Other,
}

/// 16 bits of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Half {
    /// `.l`
    Low,
    /// `.h`
    High,
}

/// One or more 32-bit registers in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Register {
    /// Their kind.
    pub file: RegisterFile,
    /// The number of the first.
    pub first: u16,
    /// How many there are.
    pub count: u16,
    /// Which half, if it is not the whole.
    pub half: Option<Half>,
}

impl Register {
    /// Whether the two share a bit.
    pub fn overlaps(self, other: Self) -> bool {
        let halves_meet = self.half.zip(other.half).is_none_or(|(one, other)| one == other);
        self.file == other.file
            && self.file != RegisterFile::Null
            && self.first < other.end()
            && other.first < self.end()
            && halves_meet
    }

    pub(crate) fn covers(self, other: Self) -> bool {
        self.file == other.file
            && self.first <= other.first
            && other.end() <= self.end()
            && (self.half.is_none() || self.half == other.half)
    }

    pub(crate) fn end(self) -> u16 {
        self.first + self.count
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        match self.file {
            RegisterFile::Vector
            | RegisterFile::Accumulator
            | RegisterFile::Scalar
            | RegisterFile::Trap => super::gcn::push_numbered(&mut text, *self),
            RegisterFile::FlatScratch => text.push_str("flat_scratch"),
            RegisterFile::Other => text = format!("special register {}", self.first),
            file => text = format!("{file:?}").to_lowercase(),
        }
        f.pad(&text)
    }
}
