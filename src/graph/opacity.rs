//! Why a function cannot be wholly understood.

use std::fmt::{self, Display};

use crate::position::Address;

/// Why a function is opaque: some of its code may run, or depend on its place, in a way that its
/// graph does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Opacity {
    /// The word here is no instruction, so it is not certain where the next one starts.
    UnknownWord(Address),
    /// A branch or an entry leads here, into the middle of an instruction.
    BranchIntoInstruction(Address),
    /// The jump here may land anywhere.
    UnknownJump(Address),
    /// The instruction here uses the program counter other than by adding a constant to it.
    UnknownAddress(Address),
    /// Following its addresses would take more than linear time.
    TooComplex,
}

impl Display for Opacity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownWord(address) => write!(f, "the word at {address:#x} is no instruction"),
            Self::BranchIntoInstruction(address) => {
                write!(f, "a branch goes to {address:#x}, inside an instruction")
            }
            Self::UnknownJump(address) => {
                write!(f, "the targets of the jump at {address:#x} are not known")
            }
            Self::UnknownAddress(address) => write!(
                f,
                "the instruction at {address:#x} uses the program counter in a way that is not followed"
            ),
            Self::TooComplex => f.write_str("its addresses take too many steps to follow"),
        }
    }
}
