//! What an ALU opcode reads and writes. One opcode can replace another only if these agree.

use std::fmt::{self, Display};

use super::opcode::AluOpcode;
use super::row::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Destination {
    Register,
    IndexRegister,
    Lds,
    LdsQueue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Signature {
    sources: usize,
    source_bits: u8,
    destination: Destination,
}

impl Signature {
    fn of(opcode: AluOpcode) -> Self {
        let kind = opcode.kind();
        let source_bits = if kind.has_double_sources() { 64 } else { 32 };
        let destination = match kind {
            Kind::Address => Destination::IndexRegister,
            Kind::Store => Destination::Lds,
            Kind::OneResult | Kind::TwoResults => Destination::LdsQueue,
            _ => Destination::Register,
        };
        Self { sources: opcode.sources(), source_bits, destination }
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sources, source_bits, destination } = *self;
        let plural = if sources == 1 { "" } else { "s" };
        let destination = match destination {
            Destination::Register => "a register",
            Destination::IndexRegister => "an index register",
            Destination::Lds => "LDS alone",
            Destination::LdsQueue => "the LDS queue",
        };
        write!(f, "reads {sources} {source_bits}-bit source{plural} and writes {destination}")
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{} {}, but {} {}", .old.name(), Signature::of(*.old), .new.name(), Signature::of(*.new))]
pub(crate) struct DifferentOperands {
    old: AluOpcode,
    new: AluOpcode,
}

pub(crate) fn check_same_operands(old: AluOpcode, new: AluOpcode) -> Result<(), DifferentOperands> {
    if Signature::of(old) != Signature::of(new) {
        return Err(DifferentOperands { old, new });
    }
    Ok(())
}
