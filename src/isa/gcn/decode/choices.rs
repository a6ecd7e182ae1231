//! What each value of a modifier's field means.
//!
//! The tables have LLVM's text for each value. Each field's texts are read once, on first use, and
//! from then on decoding, encoding and matching see only the values.

use std::sync::OnceLock;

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
}

impl Choice {
    fn read(text: &str) -> Self {
        if text == INVALID {
            return Self::Invalid;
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
            Self::Invalid | Self::Unwritten => [None, None],
            Self::One(only) => [Some(only), None],
            Self::Two(first, second) => [Some(first), Some(second)],
        };
        modifiers.into_iter().flatten()
    }
}

/// The meaning of each value of a part, if it is a choice among modifiers.
pub(crate) fn choices(part: &'static Part) -> &'static [Choice] {
    static READ: [OnceLock<Box<[Choice]>>; PARTS.len()] = [const { OnceLock::new() }; PARTS.len()];
    let Part::Choice { is_operand: false, texts, .. } = part else { return &[] };
    let Some(index) = PARTS.element_offset(part) else { return &[] };
    READ[index].get_or_init(|| texts.iter().map(|text| Choice::read(text)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_modifier_of_the_tables_has_a_value_that_prints_as_llvm_does() {
        for part in &PARTS {
            let Part::Choice { is_operand: false, texts, .. } = part else { continue };
            assert_eq!(choices(part).len(), texts.len());
            for (choice, &text) in choices(part).iter().zip(texts.iter()) {
                let printed: Vec<_> = choice.modifiers().map(|one| one.to_string()).collect();
                assert_eq!(*choice == Choice::Invalid, text == INVALID, "{text}");
                assert!(text == INVALID || printed.join(" ") == text, "{text}: {printed:?}");
            }
        }
    }
}
