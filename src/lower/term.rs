//! An operand as a recipe handles it: a register or a constant, which displays as assembly.

use std::fmt::{self, Display};

use crate::isa::{Operand, Register, RegisterFile, SourceModifiers, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Term {
    pub holder: Holder,
    /// Only its negation and its absolute value.
    pub modifiers: SourceModifiers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    Register(Register),
    /// The bits that the old instruction read.
    Constant(u64),
}

impl From<Register> for Term {
    fn from(register: Register) -> Self {
        Self { holder: Holder::Register(register), modifiers: SourceModifiers::NONE }
    }
}

impl Term {
    pub fn constant(bits: u64) -> Self {
        Self { holder: Holder::Constant(bits), modifiers: SourceModifiers::NONE }
    }

    pub fn register(self) -> Option<Register> {
        match self.holder {
            Holder::Register(register) => Some(register),
            Holder::Constant(_) => None,
        }
    }

    /// Its registers as an operand, with its modifiers. A constant must be given a type by assembling it, so
    /// no field takes this for one.
    pub fn operand(self) -> Operand {
        let value = self.register().map_or(Value::Off, Value::Register);
        Operand { modifiers: self.modifiers, ..value.into() }
    }

    pub fn bits(self) -> Option<u64> {
        match self.holder {
            Holder::Register(_) => None,
            Holder::Constant(bits) => Some(bits),
        }
    }

    /// How many registers it has. A constant counts as one.
    pub fn words(self) -> u16 {
        self.register().map_or(1, |register| register.count)
    }

    /// 32 of its bits. The lowest have the index 0.
    pub fn word(self, index: u16) -> Self {
        self.part(index, 1)
    }

    pub fn low(self) -> Self {
        self.word(0)
    }

    pub fn high(self) -> Self {
        self.word(1)
    }

    /// `count` of its registers, from the one at `index`.
    pub fn part(self, index: u16, count: u16) -> Self {
        let holder = match self.holder {
            Holder::Register(register) => {
                Holder::Register(Register { first: register.first + index, count, ..register })
            }
            Holder::Constant(bits) => {
                let word = bits.unbounded_shr(32 * u32::from(index)) as u32;
                Holder::Constant(word.into())
            }
        };
        Self { holder, ..self }
    }

    /// The same register or constant, with nothing done to its value.
    pub fn plain(self) -> Self {
        Self { modifiers: SourceModifiers::NONE, ..self }
    }

    /// The same register or constant, with the modifiers of `other`.
    pub fn modified_like(self, other: Self) -> Self {
        Self { modifiers: other.modifiers, ..self }
    }

    pub fn negated_if(mut self, is_negated: bool) -> Self {
        self.modifiers.is_negated ^= is_negated;
        self
    }

    /// Its text as a source of SDWA, which extends the part that it picks with its sign or with zeros.
    pub fn extended(self, is_signed: bool) -> String {
        if is_signed { format!("sext({self})") } else { self.to_string() }
    }

    pub fn is_in(self, file: RegisterFile) -> bool {
        self.register().is_some_and(|register| register.file == file)
    }

    /// Whether it is in registers that all lanes share.
    pub fn is_scalar(self) -> bool {
        self.register().is_some_and(|register| !register.is_per_lane())
    }

    pub fn overlaps(self, other: Self) -> bool {
        match (self.register(), other.register()) {
            (Some(own), Some(other)) => own.overlaps(other),
            _ => false,
        }
    }
}

impl Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use RegisterFile::{Exec, FlatScratch, Vcc};
        match *self {
            Self::Constant(bits) => write!(f, "{bits:#x}"),
            Self::Register(half @ Register { file: Vcc | Exec | FlatScratch, count: 1, .. }) => {
                write!(f, "{half}_{}", if half.first == 0 { "lo" } else { "hi" })
            }
            Self::Register(register) => register.fmt(f),
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holder = self.holder;
        match (self.modifiers.is_negated, self.modifiers.is_absolute) {
            (false, false) => holder.fmt(f),
            (false, true) => write!(f, "|{holder}|"),
            (true, false) => write!(f, "neg({holder})"),
            (true, true) => write!(f, "neg(|{holder}|)"),
        }
    }
}
