//! An ALU instruction's operands and modifiers, as a rule compares and captures them.

use std::fmt::{self, Display};

use super::inst::Alu;
use super::layout::SRC_SEL;
use super::modifiers::AluModifier;
use super::operands::{
    Destination, INDEX_MODES, Origin, Source, origin_without_channels, register_with_channels,
};
use crate::isa::channel::Channel;
use crate::isa::operand::{Register, RegisterFile, SourceModifiers};
use crate::isa::terascale::register::{ADDRESS_REGISTERS, single};

/// One operand or modifier. It displays as a listing has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AluArgument(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// A source, or a destination, which is then equal to a source that reads it.
    Operand(Source),
    Masked,
    Modifier(AluModifier),
}

impl Alu {
    /// Its operands and then its modifiers, in the order of the text.
    pub fn arguments(self) -> Vec<AluArgument> {
        let mut kinds = Vec::new();
        match self.destination() {
            Some(Destination::Register(register)) => {
                let origin = Origin::Register(register);
                kinds.push(Kind::Operand(Source { origin, modifiers: SourceModifiers::NONE }));
            }
            Some(Destination::Masked) => kinds.push(Kind::Masked),
            None => {}
        }
        kinds.extend(self.sources().map(Kind::Operand));
        kinds.extend(self.modifiers().into_iter().map(Kind::Modifier));
        kinds.into_iter().map(AluArgument).collect()
    }
}

impl AluArgument {
    /// The one that displays as `text`, whose numbers are in decimal. A number is a literal.
    ///
    /// There are few of them, so it looks among them all, and cannot disagree with a listing.
    pub fn read(text: &str) -> Option<Self> {
        if displays_as(Destination::Masked, text) {
            return Some(Self(Kind::Masked));
        }
        if let Some(modifier) = every_modifier().into_iter().find(|&one| displays_as(one, text)) {
            return Some(Self(Kind::Modifier(modifier)));
        }
        let unsigned = text.strip_prefix('-');
        let magnitude = unsigned.unwrap_or(text);
        let between_bars = magnitude.strip_prefix('|').and_then(|rest| rest.strip_suffix('|'));
        let modifiers = SourceModifiers {
            is_negated: unsigned.is_some(),
            is_absolute: between_bars.is_some(),
            ..SourceModifiers::NONE
        };
        let origin = read_origin(between_bars.unwrap_or(magnitude))?;
        Some(Self(Kind::Operand(Source { origin, modifiers })))
    }

    /// Whether it stands for `decoded`. The number 1 is both a literal and an inline constant.
    pub fn has_value_of(self, decoded: Self) -> bool {
        match (self.0, decoded.0) {
            (Kind::Operand(own), Kind::Operand(other)) if own.origin.integer().is_some() => {
                own.modifiers == other.modifiers && own.origin.integer() == other.origin.integer()
            }
            _ => self == decoded,
        }
    }

    /// What is inside `outer`, if that is around it. The minus of `-1` is read as its sign.
    pub fn without(self, outer: SourceModifiers) -> Option<Self> {
        let Kind::Operand(source) = self.0 else { return None };
        if source.origin.integer().is_some() && !source.modifiers.is_absolute {
            return None;
        }
        Some(Self(Kind::Operand(Source { modifiers: source.modifiers.without(outer)?, ..source })))
    }
}

impl Origin {
    /// Its bits, if it is written as an integer.
    fn integer(self) -> Option<u32> {
        match self {
            Self::Literal(bits) => Some(bits),
            Self::Inline(constant) => constant.name.parse().ok(),
            Self::Register(_) | Self::Pop(_) => None,
        }
    }
}

impl Display for AluArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Operand(source) => source.fmt(f),
            Kind::Masked => Destination::Masked.fmt(f),
            Kind::Modifier(modifier) => modifier.fmt(f),
        }
    }
}

fn displays_as(value: impl Display, text: &str) -> bool {
    value.to_string().eq_ignore_ascii_case(text)
}

fn read_origin(text: &str) -> Option<Origin> {
    if let Ok(bits) = text.parse() {
        return Some(Origin::Literal(bits));
    }
    let mut candidates = Vec::new();
    for number in 0..ADDRESS_REGISTERS.len() as u16 {
        candidates.push(Origin::Register(single(RegisterFile::Address, number)));
    }
    for select in 0..SRC_SEL.values() as u16 {
        if let Some(origin) = origin_without_channels(select) {
            candidates.push(origin);
            continue;
        }
        let register = register_with_channels(select);
        if text.starts_with(&Origin::Register(register).to_string().to_ascii_lowercase()) {
            candidates.extend(each_channel_and_index(register).into_iter().map(Origin::Register));
        }
    }
    candidates.into_iter().find(|&origin| displays_as(origin, text))
}

fn each_channel_and_index(register: Register) -> Vec<Register> {
    let mut registers = Vec::new();
    for channel in Channel::ALL {
        let direct = Register { channels: channel.into(), ..register };
        registers.push(direct);
        registers.extend(INDEX_MODES.map(|mode| Register { index: Some(mode), ..direct }));
    }
    registers
}

fn every_modifier() -> Vec<AluModifier> {
    use AluModifier::*;
    let mut modifiers = vec![Clamp, MultiplyBy2, MultiplyBy4, DivideBy2, Break, Continue, Kill];
    modifiers.extend([UpdateExecMask, UpdatePredicate]);
    modifiers.extend([Predicate(false), Predicate(true), ReservedPredicate]);
    for value in 0..=u8::MAX {
        modifiers.extend([Offset(value), ReservedSwizzle(value)]);
    }
    // Each of three sources is read in one of three cycles.
    for number in 0..27 {
        let cycles = [number / 9, number / 3 % 3, number % 3];
        modifiers.extend([VectorSwizzle(cycles), TransSwizzle(cycles)]);
    }
    modifiers
}
