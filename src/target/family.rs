//! Generations of GPUs.

use std::fmt::{self, Display};

/// A generation of GPUs with one instruction encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Radeon HD 2000 to 4000. Files are listed, but their code is not decoded.
    R600,
    /// Five-slot TeraScale: Radeon HD 5000, and HD 6000 below 6900.
    Evergreen,
    /// Four-slot TeraScale: Radeon HD 6900, and the Trinity and Richland APUs.
    Cayman,
    /// GCN 1.
    Gfx6,
    /// GCN 2.
    Gfx7,
    /// GCN 3 and 4.
    Gfx8,
    /// GCN 5 and CDNA.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4, and gfx1250.
    Gfx12,
}

impl Family {
    const ALL: [Self; 10] = [
        Self::R600,
        Self::Evergreen,
        Self::Cayman,
        Self::Gfx6,
        Self::Gfx7,
        Self::Gfx8,
        Self::Gfx9,
        Self::Gfx10,
        Self::Gfx11,
        Self::Gfx12,
    ];

    pub(crate) fn is_terascale(self) -> bool {
        self < Self::Gfx6
    }

    /// The family with this name, in either case.
    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|family| family.name().eq_ignore_ascii_case(name))
    }

    fn name(self) -> &'static str {
        match self {
            Self::R600 => "r6xx",
            Self::Evergreen => "evergreen",
            Self::Cayman => "cayman",
            Self::Gfx6 => "gfx6",
            Self::Gfx7 => "gfx7",
            Self::Gfx8 => "gfx8",
            Self::Gfx9 => "gfx9",
            Self::Gfx10 => "gfx10",
            Self::Gfx11 => "gfx11",
            Self::Gfx12 => "gfx12",
        }
    }
}

impl Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
