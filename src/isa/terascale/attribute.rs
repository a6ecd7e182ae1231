//! Pieces of text that the three kinds of instruction share.

use std::fmt;

use crate::isa::field::Field;

/// What a channel select of 0 to 7 means: a channel, a constant, or not written.
pub(super) const CHANNELS: [char; 8] = ['x', 'y', 'z', 'w', '0', '1', '?', '_'];
pub(super) const INDEX_MODES: &[&str] = &["", "CF_IDX0", "CF_IDX1"];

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
    /// `NAME(choice)` if not 0.
    Choice(&'static str, Field, &'static [&'static str]),
    /// `choice` alone if not 0.
    Word(&'static str, Field, &'static [&'static str]),
}

pub(super) fn attributes(
    f: &mut fmt::Formatter<'_>,
    word: impl Into<u128> + Copy,
    list: &[Attribute],
) -> fmt::Result {
    use Attribute::*;
    for &attribute in list {
        let (Flag(name, field)
        | Cleared(name, field)
        | Number(name, field)
        | Count(name, field)
        | Choice(name, field, _)
        | Word(name, field, _)) = attribute;
        let value = field.get(word);
        let choice = |choices: &[&'static str]| {
            choices.get(value as usize).copied().filter(|c| !c.is_empty())
        };
        match attribute {
            Cleared(..) if value == 0 => write!(f, " {name}")?,
            Cleared(..) => {}
            _ if value == 0 => {}
            Flag(..) => write!(f, " {name}")?,
            Count(..) => write!(f, " {name}({})", value + 1)?,
            Choice(_, _, choices) if let Some(choice) = choice(choices) => {
                write!(f, " {name}({choice})")?
            }
            Word(_, _, choices) if let Some(choice) = choice(choices) => write!(f, " {choice}")?,
            Number(..) | Choice(..) | Word(..) => write!(f, " {name}({value})")?,
        }
    }
    Ok(())
}

/// A GPR outside the ALU, where only the loop counter can index it.
pub(super) fn register(f: &mut fmt::Formatter<'_>, number: u32, relative: bool) -> fmt::Result {
    write!(f, "R{number}{}", if relative { "[AL]" } else { "" })
}

/// `count` selects of three bits each, lowest first.
pub(super) fn swizzle(f: &mut fmt::Formatter<'_>, selects: u32, count: u32) -> fmt::Result {
    f.write_str(".")?;
    (0..count)
        .try_for_each(|index| write!(f, "{}", CHANNELS[(selects >> (3 * index) & 7) as usize]))
}

/// A word that is no instruction.
pub(super) fn unknown(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    let mut separator = ".long ";
    for word in bytes.as_chunks::<4>().0 {
        write!(
            f,
            "{}{:#010x}",
            std::mem::replace(&mut separator, ", "),
            u32::from_le_bytes(*word)
        )?;
    }
    Ok(())
}
