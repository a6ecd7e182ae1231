//! What each value means in a field whose values have names, as a modifier's do.
//!
//! The tables have LLVM's text for each value. Each field's texts are read once, on first use, and
//! from then on decoding, encoding and matching see only the values.

use std::sync::OnceLock;

use crate::isa::gcn::argument::{Argument, Content};
use crate::isa::gcn::immediate::interpolation::Interpolant;
use crate::isa::gcn::immediate::symbolic::Symbolic;
use crate::isa::gcn::modifier::Modifier;
use crate::isa::gcn::tables::PARTS;
use crate::isa::gcn::tables::form::{INVALID, Part};

/// The meaning of one value of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// No instruction has it.
    Invalid,
    /// It is the usual one, which the text leaves out.
    Unwritten,
    One(Modifier),
    /// gfx12's `th` and `scope` share a field, since the names of the one depend on the other.
    Two(Modifier, Modifier),
    /// The operand `off`.
    Off,
    Interpolant(Interpolant),
}

impl Choice {
    fn read(text: &str) -> Self {
        if text == INVALID {
            return Self::Invalid;
        }
        if text == "off" {
            return Self::Off;
        }
        if let Some(interpolant) = Interpolant::parse(text) {
            return Self::Interpolant(interpolant);
        }
        let text = text.to_ascii_lowercase();
        let modifiers: Vec<_> = text.split_terminator(' ').map(Modifier::parse).collect();
        match modifiers[..] {
            [] => Self::Unwritten,
            [Some(only)] => Self::One(only),
            [Some(first), Some(second)] => Self::Two(first, second),
            _ => Self::Invalid,
        }
    }

    pub fn modifiers(self) -> impl Iterator<Item = Modifier> {
        let modifiers = match self {
            Self::Invalid | Self::Unwritten | Self::Off | Self::Interpolant(_) => [None, None],
            Self::One(only) => [Some(only), None],
            Self::Two(first, second) => [Some(first), Some(second)],
        };
        modifiers.into_iter().flatten()
    }

    /// What it is in the place of an operand.
    pub fn argument(self) -> Argument {
        match self {
            Self::Off => Content::Off.into(),
            Self::Interpolant(interpolant) => {
                Argument::Symbolic(Symbolic::Interpolant(interpolant))
            }
            Self::One(modifier) => Argument::Modifier(modifier),
            Self::Invalid | Self::Unwritten | Self::Two(..) => Content::Invalid.into(),
        }
    }
}

/// The meaning of each value of a part, if it is a choice.
pub(crate) fn choices(part: &'static Part) -> &'static [Choice] {
    static READ: [OnceLock<Box<[Choice]>>; PARTS.len()] = [const { OnceLock::new() }; PARTS.len()];
    let Part::Choice { texts, .. } = part else { return &[] };
    let Some(index) = PARTS.element_offset(part) else { return &[] };
    READ[index].get_or_init(|| texts.iter().map(|text| Choice::read(text)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_modifier_of_the_tables_has_a_value_that_prints_as_llvm_does() {
        for part in &PARTS {
            let Part::Choice { texts, .. } = part else { continue };
            assert_eq!(choices(part).len(), texts.len());
            for (choice, &text) in choices(part).iter().zip(texts.iter()) {
                let mut printed: Vec<_> = choice.modifiers().map(|one| one.to_string()).collect();
                if part.is_operand() {
                    printed.push(choice.argument().spelling());
                }
                assert_eq!(*choice == Choice::Invalid, text == INVALID, "{text}");
                assert!(text == INVALID || printed.join(" ") == text, "{text}: {printed:?}");
            }
        }
    }
}
