//! Moves to and from the registers that M0 counts to.

use super::decoded::Decoded;
use super::place::Place;
use super::{Action, action};
use crate::emulate::fault::{Cause, Outcome};
use crate::emulate::registers::{M0, MOST_LANES};
use crate::emulate::wave::Context;
use crate::isa::Op::{self, *};
use crate::isa::{Operand, RegisterFile, SourceModifiers};

/// What is added to the numbers of the two operands.
#[derive(Clone, Copy, Debug)]
struct Indexes {
    destination: u32,
    source: u32,
}

fn indexes(op: Op) -> Option<fn(u32) -> Indexes> {
    Some(match op {
        SMovrelsB32 | SMovrelsB64 | VMovrelsB32 => |m0| Indexes { destination: 0, source: m0 },
        SMovreldB32 | SMovreldB64 | VMovreldB32 => |m0| Indexes { destination: m0, source: 0 },
        VMovrelsdB32 => |m0| Indexes { destination: m0, source: m0 },
        SMovrelsd2B32 | VMovrelsd2B32 => {
            |m0| Indexes { destination: m0 >> 16 & 0x3ff, source: m0 & 0x3ff }
        }
        _ => return None,
    })
}

/// Whether M0 decides which registers it uses. Its action checks those itself.
pub(crate) fn is_indexed(op: Op) -> bool {
    indexes(op).is_some()
}

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    let indexes = indexes(decoded.op)?;
    let [destination, source] = decoded.operands[..] else { return None };
    if decoded.inst.extension().is_some() || source.modifiers != SourceModifiers::NONE {
        return None;
    }
    action(move |context| {
        let indexes = indexes(context.registers().scalars[M0]);
        let destination = moved(context, &destination, indexes.destination)?;
        let source = moved(context, &source, indexes.source)?;
        let registers = context.registers();
        if let Place::Rows { first, .. } = destination {
            let mut values = [0; MOST_LANES];
            source.copy_word(registers, 0, &mut values);
            registers.set_lanes(first, &values, registers.exec());
        } else {
            destination.set(registers, source.get(registers));
        }
        Ok(())
    })
}

fn moved(context: &Context<'_>, operand: &Operand, index: u32) -> Outcome<Place> {
    let place = match operand.register() {
        Some(base) if matches!(base.file, RegisterFile::Scalar | RegisterFile::Vector) => {
            Place::of_register(context.indexed(base, index)?)
        }
        _ if index == 0 => Place::of(operand),
        _ => None,
    };
    place.ok_or_else(|| Cause::NotModelled.into())
}
