//! The text of a register of any GPU. Each instruction set spells its own.

use std::fmt::{self, Display};

use super::operand::{Register, RegisterFile};
use super::terascale;

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file {
            RegisterFile::Vector
            | RegisterFile::Accumulator
            | RegisterFile::Scalar
            | RegisterFile::Trap => {
                let mut text = String::new();
                self.push_numbered(&mut text);
                f.pad(&text)
            }
            RegisterFile::Vcc => f.pad("vcc"),
            RegisterFile::Exec => f.pad("exec"),
            RegisterFile::Scc => f.pad("scc"),
            RegisterFile::M0 => f.pad("m0"),
            RegisterFile::Mode => f.pad("mode"),
            RegisterFile::FlatScratch => f.pad("flat_scratch"),
            RegisterFile::Null => f.pad("null"),
            RegisterFile::Other => f.pad(&format!("special register {}", self.first)),
            RegisterFile::General
            | RegisterFile::PreviousVector
            | RegisterFile::PreviousScalar
            | RegisterFile::ConstantCache
            | RegisterFile::Parameter
            | RegisterFile::LdsQueue
            | RegisterFile::Address
            | RegisterFile::Special => f.pad(&terascale::RegisterName(*self).to_string()),
        }
    }
}
