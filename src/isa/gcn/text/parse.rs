//! From a line of assembly to an instruction.

use std::ops::Range;

use super::tokens::{self, Token};
use crate::isa::gcn::Machine;
use crate::isa::gcn::argument::Argument;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::encode::encoder::encode;
use crate::isa::gcn::encode::error::{EncodeError, Rejection};
use crate::isa::gcn::mnemonic::{Absent, rows_named};
use crate::isa::gcn::tables::form::Part;
use crate::target::Family;
use crate::text::Text;

/// Why a line is no instruction, and the bytes of it that are at fault.
#[derive(Clone, Debug)]
pub(crate) struct SyntaxError {
    pub span: Range<usize>,
    pub fault: SyntaxFault,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum SyntaxFault {
    #[error("there is no instruction here")]
    Empty,
    #[error("{0}")]
    NoSuchMnemonic(Absent),
    #[error(transparent)]
    Encoding(EncodeError),
}

impl SyntaxError {
    /// The encoder's refusal of the arguments that `line` has. One that is missing is blamed on the
    /// end of the line.
    pub fn of_rejection(line: &str, rejection: Rejection) -> Self {
        let mut span = 0..0;
        if let Some((mnemonic, tokens)) = tokens::instruction(line) {
            let end = tokens.last().unwrap_or(&mnemonic).span.end;
            let blamed = rejection.argument.and_then(|index| tokens.get(index));
            span = blamed.map_or(end..end, |token| token.span.clone());
        }
        Self { span, fault: SyntaxFault::Encoding(rejection.error) }
    }

    /// On one line, for a report.
    pub fn describe(&self, line: &str) -> String {
        let part = &line[self.span.clone()];
        if self.span.start == 0 || part.is_empty() {
            return self.fault.to_string();
        }
        let part = Text::new(part.as_bytes());
        format!("`{part}` in `{}`: {}", Text::new(line.as_bytes()), self.fault)
    }
}

impl Argument {
    /// The one argument that some words make together, as those of a wait do.
    pub fn read_joined(tokens: &[Token]) -> Self {
        Self::read(&tokens.iter().map(|token| token.text.as_str()).collect::<String>())
    }
}

impl Inst {
    /// Whether llvm-mc 22 refuses its text, though later compilers write it. On gfx12 it takes halves of
    /// registers only with `-mattr=+real-true16`, and before gfx1250 no pair that shares a source.
    pub fn is_beyond_llvm_mc(&self) -> bool {
        if self.machine.family < Family::Gfx12 {
            return false;
        }
        let has_halves = self.form().is_some_and(|form| form.is_true16);
        has_halves || (self.shares_a_source() && !self.machine.has_wide_literals)
    }

    pub fn parse(line: &str, machine: Machine) -> Result<Self, SyntaxError> {
        let Some((mnemonic, tokens)) = tokens::instruction(line) else {
            return Err(SyntaxError { span: 0..line.len(), fault: SyntaxFault::Empty });
        };
        let rows = rows_named(&mnemonic.text, machine);
        let Some(best) = rows.first() else {
            let fault = SyntaxFault::NoSuchMnemonic(Absent { mnemonic: mnemonic.text, machine });
            return Err(SyntaxError { span: mnemonic.span, fault });
        };
        let arguments = if !tokens.is_empty() && best.form().parts().any(Part::is_phrase) {
            vec![Argument::read_joined(&tokens)]
        } else {
            tokens.iter().map(|token| Argument::read(&token.text)).collect()
        };
        encode(&rows, machine, &arguments)
            .map_err(|rejection| SyntaxError::of_rejection(line, rejection))
    }
}
