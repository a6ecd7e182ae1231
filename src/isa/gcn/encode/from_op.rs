//! Making an instruction from its operation, with operands as [`Inst::operands`] gives them.

use super::encoder::{Mismatch, encode_row};
use super::error::EncodeError;
use crate::isa::gcn::Machine;
use crate::isa::gcn::argument::{Argument, Plain};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::modifier::Modifier;
use crate::isa::gcn::tables::form::{Form, Part, Row};
use crate::isa::gcn::tables::{Extension, Op};
use crate::isa::operand::Operand;

/// What an instruction does: one operation, or the two of a VOPD pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Single(Op),
    Pair([Op; 2]),
}

/// Why an operation cannot be encoded with some operands and modifiers.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum OperationError {
    #[error("this GPU lacks it")]
    Absent,
    #[error("operand {index}: {error}")]
    Operand { index: usize, error: EncodeError },
    #[error("`{modifier}`: {error}")]
    Modifier { modifier: Modifier, error: EncodeError },
    #[error(transparent)]
    Whole(EncodeError),
}

impl Operation {
    /// Its rows that can be encoded, in the order in which the assembler tries them.
    pub fn rows(self, machine: Machine) -> Vec<&'static Row> {
        let mut rows = Vec::new();
        match self {
            // That says nothing of the halves.
            Self::Single(Op::Vopd) => {}
            Self::Single(op) => rows.extend(op.rows(machine)),
            Self::Pair(ops) => {
                for opcode in Op::Vopd.opcodes().iter().filter(|one| one.pair_ops() == Some(ops)) {
                    rows.extend(opcode.rows.iter().filter(|row| row.is_on(machine)));
                }
            }
        }
        rows.retain(|row| !row.form().is_decode_only);
        rows.sort_by_cached_key(|row| (extension_rank(row.form()), row.form().cost()));
        rows
    }
}

/// SDWA's modifiers can all be left out, so it comes last.
fn extension_rank(form: &Form) -> u8 {
    match form.extension {
        None => 0,
        Some(Extension::Dpp16 | Extension::Dpp8) => 1,
        Some(Extension::Sdwa) => 2,
    }
}

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Single(op) => f.write_str(op.name()),
            Self::Pair([first, second]) => write!(f, "{} :: {}", first.name(), second.name()),
        }
    }
}

impl Inst {
    pub fn operation(&self) -> Option<Operation> {
        match self.pair_ops() {
            Some(ops) => Some(Operation::Pair(ops)),
            None => self.op().map(Operation::Single),
        }
    }

    /// Its operation's rows on a machine that have its own encoding.
    pub(crate) fn like_rows(&self, machine: Machine) -> Vec<&'static Row> {
        let mut rows = self.operation().map(|own| own.rows(machine)).unwrap_or_default();
        rows.retain(|row| {
            Some(row.form().encoding) == self.encoding() && row.form().extension == self.extension()
        });
        rows
    }

    /// In the encoding that the assembler would choose. Implicit operands are ignored.
    pub fn new(
        operation: Operation,
        operands: &[Operand],
        modifiers: &[Modifier],
        machine: Machine,
    ) -> Result<Self, OperationError> {
        encode_operands(&operation.rows(machine), operands, modifiers, machine)
    }
}

/// In the first of `rows` that takes the operands and modifiers.
pub(crate) fn encode_operands(
    rows: &[&Row],
    operands: &[Operand],
    modifiers: &[Modifier],
    machine: Machine,
) -> Result<Inst, OperationError> {
    let explicit = operands.iter().filter(|operand| !operand.is_implicit);
    let operands: Vec<Plain> = explicit.map(|&operand| operand.into()).collect();
    let mut error = OperationError::Absent;
    let mut fewest_left = usize::MAX;
    for row in rows {
        let mut arguments = group(row.form(), &operands);
        arguments.extend(modifiers.iter().copied().map(Argument::Modifier));
        match encode_row(row, machine, &arguments) {
            Ok(inst) => return Ok(inst),
            Err(mismatch) if mismatch.steps_left < fewest_left => {
                fewest_left = mismatch.steps_left;
                error = blame(mismatch, &arguments);
            }
            Err(_) => {}
        }
    }
    Err(error)
}

/// The operands as a form has them: with an image's addresses in one list, and a pair's `::`.
fn group(form: &Form, operands: &[Plain]) -> Vec<Argument> {
    let fields = form.parts().filter(|part| part.is_operand()).count();
    let addresses = (operands.len() + 1).saturating_sub(fields);
    let mut rest = operands.iter().copied();
    let mut arguments = Vec::new();
    for part in form.parts() {
        match part {
            Part::Join => arguments.push(Argument::Join),
            Part::List(_) if addresses > 1 => {
                arguments.push(Argument::Addresses(rest.by_ref().take(addresses).collect()));
            }
            _ if part.is_operand() => arguments.extend(rest.next().map(Argument::Plain)),
            _ => {}
        }
    }
    arguments.extend(rest.map(Argument::Plain));
    arguments
}

fn blame(mismatch: Mismatch, arguments: &[Argument]) -> OperationError {
    let error = mismatch.rejection.error;
    let Some(blamed) = mismatch.rejection.argument else { return OperationError::Whole(error) };
    if let Some(modifier) = arguments[blamed].as_modifier() {
        return OperationError::Modifier { modifier, error };
    }
    let mut index = 0;
    for earlier in &arguments[..blamed] {
        index += match earlier {
            Argument::Addresses(addresses) => addresses.len(),
            Argument::Join => 0,
            _ => 1,
        };
    }
    OperationError::Operand { index, error }
}
