//! Following registers through a sequence, since two names may stand for the same one.

use super::line::{Line, Term};
use crate::isa::{Field, Instruction, Operand, Register};

/// The registers that the lines so far have written, each with the name that it had.
#[derive(Debug, Default)]
pub(crate) struct DataFlow<'p>(Vec<(Operand, Option<&'p Term>)>);

impl<'p> DataFlow<'p> {
    /// False if this line reads a register that an earlier one overwrote under another name.
    pub fn step(&mut self, line: &'p Line, operands: &[Field], instruction: &Instruction) -> bool {
        let named = || {
            line.terms
                .iter()
                .zip(operands)
                .flat_map(|(term, field)| field.uses.iter().map(move |operand| (*operand, term)))
        };
        let is_stale = |(read, reader): (Operand, &Term)| {
            let overlaps = |written: &Operand| {
                written
                    .register()
                    .zip(read.register())
                    .is_some_and(|(one, other)| one.overlaps(other))
            };
            let writer = self
                .0
                .iter()
                .rev()
                .find(|(written, _)| overlaps(written))
                .map(|(_, writer)| writer);
            // `_` has no name to go stale, and a register that is spelled out both times is meant.
            let is_meant = |writer: &Option<&Term>| {
                writer.map_or(reader.hole.is_none(), |writer| {
                    writer.capture() == reader.capture()
                        && writer.hole.is_some() == reader.hole.is_some()
                })
            };
            read.is_read
                && (reader.hole.is_none() || reader.capture().is_some())
                && writer.is_some_and(|writer| !is_meant(writer))
        };
        if named().any(is_stale) {
            return false;
        }
        // The latest entry wins, so a named one hides its unnamed twin.
        self.0.extend(
            instruction
                .operands()
                .filter(|operand| operand.is_written)
                .map(|operand| (operand, None)),
        );
        self.0.extend(
            named()
                .filter(|(operand, _)| operand.is_written)
                .map(|(operand, term)| (operand, Some(term))),
        );
        true
    }

    /// A register that ends up holding what another capture stood for than it does after `other`.
    pub fn first_swapped(&self, other: &Self) -> Option<Register> {
        let last_name = |flow: &Self, register: Register| {
            let last = flow.0.iter().rev().find(|(written, _)| {
                written.register().is_some_and(|written| written.overlaps(register))
            });
            last?.1?.capture().map(str::to_owned)
        };
        let mut written = self.0.iter().filter_map(|(operand, _)| operand.register());
        written.find(|&register| {
            last_name(self, register)
                .zip(last_name(other, register))
                .is_some_and(|(own, other)| own != other)
        })
    }
}
