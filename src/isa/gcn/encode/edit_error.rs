//! Why an instruction cannot be rebuilt with another mnemonic or operand.

use crate::isa::gcn::Machine;
use crate::isa::gcn::text::operand_text::Why;
use crate::isa::gcn::text::parse::{SyntaxError, explain_absence};

#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error("this is no instruction")]
    NoInstruction,
    #[error("there is no operand {0}; they count from 0")]
    NoSuchOperand(usize),
    /// The encoder's reason for not taking the new operand.
    #[error("{0}")]
    InvalidOperand(Why),
    #[error("{}", explain_absence(.mnemonic, *.machine))]
    NoSuchMnemonic { mnemonic: String, machine: Machine },
    #[error("{}", .error.describe(.line))]
    DoesNotAssemble { line: String, error: SyntaxError },
    #[error("the instruction has bits that assembly cannot express, so it cannot be rebuilt")]
    LosesBits,
}
