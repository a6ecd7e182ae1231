//! The text of an ALU instruction, which is a view of its operands and modifiers.

use std::fmt::{self, Display};

use super::inst::Alu;
use super::operands::{Destination, Origin, Source};
use crate::isa::terascale::attribute::write_unknown;
use crate::isa::terascale::register::RegisterName;

impl Display for Alu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(mnemonic) = self.mnemonic() else { return write_unknown(f, &[self.word]) };
        f.write_str(mnemonic)?;
        let mut separator = " ";
        if let Some(destination) = self.destination() {
            write!(f, "{separator}{destination}")?;
            separator = ", ";
        }
        for source in self.sources() {
            write!(f, "{separator}{source}")?;
            separator = ", ";
        }
        for modifier in self.modifiers() {
            write!(f, " {modifier}")?;
        }
        Ok(())
    }
}

impl Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(register) => RegisterName(register).fmt(f),
            Self::Masked => f.write_str("____"),
        }
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.modifiers.is_negated {
            f.write_str("-")?;
        }
        if self.modifiers.is_absolute { write!(f, "|{}|", self.origin) } else { self.origin.fmt(f) }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(register) => RegisterName(register).fmt(f),
            Self::Pop(queue) => write!(f, "{}.pop", RegisterName(queue)),
            Self::Inline(constant) => f.write_str(constant.name),
            Self::Literal(bits) => write!(f, "{bits:#010x}"),
        }
    }
}
