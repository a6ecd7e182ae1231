//! What each type of relocation puts into its field.

/// How the value of a field is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Formula {
    Nothing,
    /// The address of the target.
    Absolute(Bits),
    /// The address where the object is loaded, plus the addend.
    Relative64,
    /// The distance from the field to the target.
    PcRelative(Bits),
    /// The distance from the field to the symbol's entry in the GOT.
    GotEntry,
    /// The distance of a branch, in words.
    Branch,
}

/// The part of a value that a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bits {
    Low,
    High,
    All,
}

impl Formula {
    /// The numbers are those of LLVM's `ELFRelocs/AMDGPU.def`.
    pub fn of(r_type: u32) -> Option<Self> {
        Some(match r_type {
            0 => Self::Nothing,                    // NONE
            1 | 6 => Self::Absolute(Bits::Low),    // ABS32_LO, ABS32
            2 => Self::Absolute(Bits::High),       // ABS32_HI
            3 => Self::Absolute(Bits::All),        // ABS64
            4 | 10 => Self::PcRelative(Bits::Low), // REL32, REL32_LO
            5 => Self::PcRelative(Bits::All),      // REL64
            7..=9 => Self::GotEntry,               // GOTPCREL, GOTPCREL32_LO, GOTPCREL32_HI
            11 => Self::PcRelative(Bits::High),    // REL32_HI
            13 => Self::Relative64,                // RELATIVE64
            14 => Self::Branch,                    // REL16
            _ => return None,
        })
    }
}

impl Bits {
    pub fn of(self, value: &[u8; 8]) -> &[u8] {
        match self {
            Self::Low => &value[..4],
            Self::High => &value[4..],
            Self::All => value,
        }
    }
}
