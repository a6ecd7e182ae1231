//! GPRs as fetch and control-flow instructions name them: whole, or with a swizzle.

use std::fmt;

use super::register::single;
use crate::isa::channel::{Channel, ChannelSelect, IndexMode};
use crate::isa::field::Field;
use crate::isa::operand::{Operand, Register, RegisterFile, Value};

const SELECT_BITS: usize = 3;

/// What each value of a select means.
const SELECTS: [ChannelSelect; 1 << SELECT_BITS] = [
    ChannelSelect::Channel(Channel::X),
    ChannelSelect::Channel(Channel::Y),
    ChannelSelect::Channel(Channel::Z),
    ChannelSelect::Channel(Channel::W),
    ChannelSelect::Zero,
    ChannelSelect::One,
    ChannelSelect::Reserved,
    ChannelSelect::Masked,
];

pub(super) type Selects = [ChannelSelect; 4];

/// The four selects of a field, lowest first.
pub(super) fn selects(field: u32) -> Selects {
    std::array::from_fn(|place| SELECTS[(field as usize >> (SELECT_BITS * place)) % SELECTS.len()])
}

/// The fields that name a GPR outside the ALU, where only the loop counter can index it.
#[derive(Clone, Copy, Debug)]
pub(super) struct GprFields {
    pub number: Field,
    pub is_relative: Field,
}

impl GprFields {
    pub fn get(self, word: impl Into<u128>) -> Register {
        let word = word.into();
        let mut register = gpr(self.number.get(word));
        if self.is_relative.is_set(word) {
            register.index = Some(IndexMode::Loop);
        }
        register
    }
}

pub(super) fn gpr(number: u32) -> Register {
    single(RegisterFile::General, number as u16)
}

/// A GPR with a select for each of four places.
#[derive(Clone, Copy, Debug)]
pub(super) struct Swizzled {
    /// It has just the channels that are used.
    pub register: Register,
    pub selects: Selects,
}

impl Swizzled {
    /// A source, which reads the channels that its selects name.
    pub fn source(register: Register, selects: Selects) -> Self {
        let channels = Channel::ALL
            .into_iter()
            .filter(|&channel| selects.contains(&ChannelSelect::Channel(channel)))
            .collect();
        Self { register: Register { channels, ..register }, selects }
    }

    /// A destination, which writes each channel whose select is not masked.
    pub fn destination(register: Register, selects: Selects) -> Self {
        let channels = Channel::ALL
            .into_iter()
            .filter(|&channel| selects[channel as usize] != ChannelSelect::Masked)
            .collect();
        Self { register: Register { channels, ..register }, selects }
    }

    pub fn as_read(self) -> Operand {
        Operand { is_read: !self.register.channels.is_empty(), ..self.as_unused() }
    }

    pub fn as_written(self) -> Operand {
        Operand { is_written: !self.register.channels.is_empty(), ..self.as_unused() }
    }

    fn as_unused(self) -> Operand {
        Operand::from(Value::Swizzled { register: self.register, selects: self.selects })
    }
}

/// Writes a GPR without its channels. Outside the ALU, none is called a temporary.
pub(super) fn write_gpr(f: &mut fmt::Formatter<'_>, register: Register) -> fmt::Result {
    write!(f, "R{}", register.first)?;
    if let Some(index) = register.index {
        write!(f, "[{index}]")?;
    }
    Ok(())
}

pub(super) fn write_selects(f: &mut fmt::Formatter<'_>, selects: &[ChannelSelect]) -> fmt::Result {
    f.write_str(".")?;
    for select in selects {
        write!(f, "{select}")?;
    }
    Ok(())
}

impl fmt::Display for Swizzled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_gpr(f, self.register)?;
        write_selects(f, &self.selects)
    }
}
