//! One TeraScale instruction, of any of the three kinds.

use std::fmt::{self, Display};

use super::alu::{Alu, AluOpcode};
use super::control::Control;
use super::dialect::Dialect;
use super::fetch::Fetch;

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
    let others = [Dialect::Evergreen, Dialect::Cayman]
        .into_iter()
        .flat_map(|dialect| Control::mnemonics(dialect).chain(Fetch::mnemonics(dialect)));
    AluOpcode::all().map(AluOpcode::name).chain(others).map(|name| name as &str)
}
