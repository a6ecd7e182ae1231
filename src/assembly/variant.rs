//! What follows a symbol in an operand, as in `table@rel32@lo`.

use crate::program::relocation::RelocationKind::{self, *};

const SUFFIXES: [(&str, RelocationKind); 9] = [
    ("@rel32@lo", Rel32Lo),
    ("@rel32@hi", Rel32Hi),
    ("@rel64", Rel64),
    ("@gotpcrel32@lo", GotPcRel32Lo),
    ("@gotpcrel32@hi", GotPcRel32Hi),
    ("@gotpcrel", GotPcRel),
    ("@abs32@lo", Abs32Lo),
    ("@abs32@hi", Abs32Hi),
    ("@abs64", Abs64),
];

/// A kind of relocation that an operand can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub suffix: &'static str,
    kind: RelocationKind,
}

impl Variant {
    fn all() -> impl Iterator<Item = Self> {
        SUFFIXES.into_iter().map(|(suffix, kind)| Self { suffix, kind })
    }

    pub fn of(kind: RelocationKind) -> Option<Self> {
        Self::all().find(|variant| variant.kind == kind)
    }

    pub fn named(suffix: &str) -> Option<Self> {
        Self::all().find(|variant| variant.suffix.eq_ignore_ascii_case(suffix))
    }

    pub fn suffixes() -> impl Iterator<Item = &'static str> {
        Self::all().map(|variant| variant.suffix)
    }

    pub fn is_absolute(self) -> bool {
        matches!(self.kind, Abs32Lo | Abs32Hi | Abs64)
    }

    /// Whether it leads to the symbol's entry in the global offset table, and not to the symbol.
    pub fn is_through_table(self) -> bool {
        matches!(self.kind, GotPcRel32Lo | GotPcRel32Hi | GotPcRel)
    }

    pub fn is_high_half(self) -> bool {
        matches!(self.kind, Rel32Hi | GotPcRel32Hi | Abs32Hi)
    }
}
