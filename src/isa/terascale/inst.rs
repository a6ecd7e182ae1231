//! One TeraScale instruction, of any of the three kinds.

use std::fmt::{self, Display};

use super::alu::{Alu, AluModifier, AluOpcode};
use super::control::Control;
use super::dialect::Dialect;
use super::fetch::Fetch;
use crate::isa::operand::Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inst {
    Control(Control),
    Alu(Alu),
    Fetch(Fetch),
}

impl Inst {
    pub fn mnemonic(self) -> Option<&'static str> {
        match self {
            Self::Control(control) => control.mnemonic(),
            Self::Alu(alu) => alu.mnemonic(),
            Self::Fetch(fetch) => fetch.mnemonic(),
        }
    }

    /// The operands of its text, and then the implicit ones. A word that is no instruction has none.
    pub fn operands(self) -> Vec<Operand> {
        match self {
            Self::Control(control) => control.operands(),
            Self::Alu(alu) => alu.operands(),
            Self::Fetch(fetch) => fetch.operands(),
        }
    }

    /// Only an ALU instruction's are values.
    pub fn modifiers(self) -> Vec<AluModifier> {
        match self {
            Self::Alu(alu) => alu.modifiers(),
            Self::Control(_) | Self::Fetch(_) => Vec::new(),
        }
    }

    /// Its one or two words. The literals of an ALU group are not among them.
    pub fn encoding(&self) -> &[u64] {
        match self {
            Self::Control(control) => std::slice::from_ref(&control.word),
            Self::Alu(alu) => std::slice::from_ref(&alu.word),
            Self::Fetch(fetch) => &fetch.words,
        }
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Control(control) => control.fmt(f),
            Self::Alu(alu) => alu.fmt(f),
            Self::Fetch(fetch) => fetch.fmt(f),
        }
    }
}

/// The name of every instruction of either dialect, some more than once.
pub(crate) fn mnemonics<'a>() -> impl Iterator<Item = &'a str> {
    AluOpcode::all()
        .map(AluOpcode::name)
        .chain(Control::mnemonics(Dialect::Evergreen))
        .chain(Fetch::mnemonics())
        .chain(Control::mnemonics(Dialect::Cayman))
        // The cast shortens the lifetime, so that a caller can chain names of its own.
        .map(|name| name as &str)
}
