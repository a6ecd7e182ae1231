//! The encoder: from rows, operands and modifiers to an instruction.
//!
//! It assumes nothing of the arguments. What it returns decodes as a valid instruction of one of
//! the rows, holds every argument, and breaks no restriction of its GPU. The row is the first that
//! takes the arguments, which is the one that llvm-mc chooses if the rows are in its order.

use super::draft::Draft;
use super::error::{EncodeError, Rejection};
use super::unused::Unused;
use crate::isa::gcn::Machine;
use crate::isa::gcn::argument::Argument;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::tables::form::{Part, Row};

/// Why the arguments are not one row's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mismatch {
    pub rejection: Rejection,
    /// How many arguments the row did not take, and one for checking them together if it did not
    /// get that far. The row with the fewest is the one that was meant.
    pub steps_left: usize,
}

/// `rows` has the best first.
pub(crate) fn encode(
    rows: &[&Row],
    machine: Machine,
    arguments: &[Argument],
) -> Result<Inst, Rejection> {
    let mut closest =
        Mismatch { rejection: EncodeError::OtherInstruction.into(), steps_left: usize::MAX };
    for row in rows {
        match encode_row(row, machine, arguments) {
            Ok(inst) => return Ok(inst),
            Err(mismatch) if mismatch.steps_left < closest.steps_left => closest = mismatch,
            Err(_) => {}
        }
    }
    Err(closest.rejection)
}

pub(super) fn encode_row(
    row: &Row,
    machine: Machine,
    arguments: &[Argument],
) -> Result<Inst, Mismatch> {
    let mut draft = Draft::new(row, machine);
    let mut unused = Unused::new(arguments);
    if let Err(rejection) = take_all(&mut draft, &mut unused) {
        return Err(Mismatch { rejection, steps_left: unused.len() + 1 });
    }
    draft.finish().map_err(|rejection| Mismatch { rejection, steps_left: 0 })
}

fn take_all(draft: &mut Draft, unused: &mut Unused<'_>) -> Result<(), Rejection> {
    for part in draft.form.parts() {
        if part.is_operand() || matches!(part, Part::Join) {
            take_operand(draft, part, unused)?;
        } else {
            draft.take_modifier(part, unused)?;
        }
    }
    match unused.first() {
        Some(extra) => Err(EncodeError::Unexpected.at(extra.index)),
        None => Ok(()),
    }
}

fn take_operand(
    draft: &mut Draft,
    part: &'static Part,
    unused: &mut Unused<'_>,
) -> Result<(), Rejection> {
    let Some(given) = unused.first() else {
        return match part {
            Part::Number { is_optional: true, .. } => Ok(()),
            Part::Join => Err(EncodeError::MissingJoin.into()),
            _ => Err(EncodeError::MissingOperand.into()),
        };
    };
    draft.set_operand(part, given.argument, given.index).map_err(|error| error.at(given.index))?;
    unused.remove(given);
    Ok(())
}
