//! Why an instruction cannot be rebuilt with another mnemonic, operand or modifier.

use crate::isa::gcn::argument::Argument;
use crate::isa::gcn::encode::error::{EncodeError, Rejection};
use crate::isa::gcn::mnemonic::{Absent, PAIR_JOIN};
use crate::isa::gcn::text::parse::SyntaxError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error("this is no instruction")]
    NoInstruction,
    #[error("there is no operand {0}; they count from 0")]
    NoSuchOperand(usize),
    #[error(transparent)]
    InvalidOperand(#[from] EncodeError),
    #[error("{0}")]
    NoSuchMnemonic(Absent),
    #[error("{}", .error.describe(.line))]
    DoesNotAssemble { line: String, error: SyntaxError },
    #[error("the instruction has bits that assembly cannot express, so it cannot be rebuilt")]
    LosesBits,
}

impl EditError {
    /// The encoder's refusal of some arguments, which `line` spells out for the message.
    pub fn of_line(line: String, rejection: Rejection) -> Self {
        let error = SyntaxError::of_rejection(&line, rejection);
        Self::DoesNotAssemble { line, error }
    }

    /// The same, with a line that is made for the message.
    pub(super) fn of_arguments(
        mnemonic: &str,
        arguments: &[Argument],
        rejection: Rejection,
    ) -> Self {
        let (first, second) = mnemonic.split_once(PAIR_JOIN).unwrap_or((mnemonic, ""));
        let mut words = Vec::new();
        for argument in arguments {
            words.push(match argument {
                Argument::Join => format!(":: {second}"),
                _ => argument.spelling(),
            });
        }
        Self::of_line(format!("{first} {}", words.join(" ")), rejection)
    }
}
