//! Pieces of text that the three kinds of instruction share.

use std::fmt;

use crate::isa::field::Field;

/// The registers that can be added to the number of a resource.
pub(super) const RESOURCE_INDEXES: &[&str] = &["", "CF_IDX0", "CF_IDX1"];

/// A field that is printed after the operands, unless it has its usual value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Attribute {
    /// `NAME` if set.
    Flag(&'static str, Field),
    /// `NAME` if clear.
    Cleared(&'static str, Field),
    /// `NAME(value)` if not 0.
    Number(&'static str, Field),
    /// `NAME(value + 1)` if not 0.
    Count(&'static str, Field),
    /// `NAME(choice)` if not 0. A value past the end of the choices is printed as a number.
    Choice(&'static str, Field, &'static [&'static str]),
}

impl Attribute {
    fn write(self, f: &mut fmt::Formatter<'_>, word: u128) -> fmt::Result {
        match self {
            Self::Flag(name, field) if field.is_set(word) => write!(f, " {name}"),
            Self::Cleared(name, field) if !field.is_set(word) => write!(f, " {name}"),
            Self::Number(name, field) if field.is_set(word) => {
                write!(f, " {name}({})", field.get(word))
            }
            Self::Count(name, field) if field.is_set(word) => {
                write!(f, " {name}({})", field.get(word) + 1)
            }
            Self::Choice(name, field, choices) if field.is_set(word) => {
                let value = field.get(word);
                match choices.get(value as usize) {
                    Some(choice) => write!(f, " {name}({choice})"),
                    None => write!(f, " {name}({value})"),
                }
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn write_attributes(
    f: &mut fmt::Formatter<'_>,
    word: impl Into<u128>,
    attributes: &[Attribute],
) -> fmt::Result {
    let word = word.into();
    for attribute in attributes {
        attribute.write(f, word)?;
    }
    Ok(())
}

/// Writes words that are no instruction, as data of 32 bits.
pub(super) fn write_unknown(f: &mut fmt::Formatter<'_>, words: &[u64]) -> fmt::Result {
    let mut separator = ".long ";
    for &word in words {
        write!(f, "{separator}{:#010x}, {:#010x}", word as u32, word >> 32)?;
        separator = ", ";
    }
    Ok(())
}
