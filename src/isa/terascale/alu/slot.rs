//! The units of the ALU.

use std::fmt::{self, Display};

/// The unit that runs a TeraScale ALU instruction. It displays as `x`, `y`, `z`, `w` or `t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The first vector unit.
    X,
    /// The second vector unit.
    Y,
    /// The third vector unit.
    Z,
    /// The fourth vector unit.
    W,
    /// The transcendental unit, which Cayman lacks.
    Trans,
}

/// The cycle in which each source is read.
type Cycles = [u8; 3];

impl Slot {
    /// What each value of BANK_SWIZZLE means in this slot.
    pub(super) fn bank_swizzles(self) -> &'static [Cycles] {
        match self {
            Self::Trans => &[[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]],
            _ => &[[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]],
        }
    }
}

impl Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["x", "y", "z", "w", "t"][*self as usize])
    }
}
