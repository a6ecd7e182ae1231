//! From the text of one operand or modifier to its value.

use super::symbolic::read_symbolic;
use crate::isa::gcn::argument::{Argument, Content, LiteralSize, Numeral, Plain};
use crate::isa::gcn::decode::register::register_named;
use crate::isa::gcn::modifier::Modifier;
use crate::isa::gcn::number::{Number, parse_integer};
use crate::isa::operand::{Half, Register, RegisterFile, SourceModifiers};

/// What the numbered registers' names start with.
const PREFIXES: [(&str, RegisterFile); 5] = [
    ("v", RegisterFile::Vector),
    ("a", RegisterFile::Accumulator),
    ("acc", RegisterFile::Accumulator),
    ("s", RegisterFile::Scalar),
    ("ttmp", RegisterFile::Trap),
];

impl Argument {
    /// `text` is in lower case, with no spaces. Any text has a value, if only one that the encoder
    /// refuses: it knows what the instruction expects, and so can say best what is wrong.
    pub fn read(text: &str) -> Self {
        if text == "::" {
            return Self::Join;
        }
        if let Some(list) = between(text, "[", "]") {
            return Self::Addresses(list.split(',').map(read_plain).collect());
        }
        let plain = read_plain(text);
        match (plain.content, Modifier::parse(text)) {
            (Content::Register(register), Some(modifier)) => {
                Self::RegisterOrModifier(register, modifier)
            }
            (_, Some(modifier)) => Self::Modifier(modifier),
            (Content::Invalid, None) => read_other(text).unwrap_or(Self::Plain(plain)),
            _ => Self::Plain(plain),
        }
    }
}

fn read_other(text: &str) -> Option<Argument> {
    if let Some(symbolic) = read_symbolic(text) {
        return Some(Argument::Symbolic(symbolic));
    }
    let (key, value) = text.split_once(':')?;
    Some(Argument::Keyed { key: key.into(), number: parse_integer(value) })
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    text.strip_prefix(before)?.strip_suffix(after)
}

/// Takes the first of `wrappers` that is around `text` off it, and says whether one was.
fn unwrap(text: &mut &str, wrappers: &[(&str, &str)]) -> bool {
    for (before, after) in wrappers {
        // The minus of `-1` is its sign.
        if let Some(inner) = between(text, before, after)
            && Number::parse(text).is_none()
        {
            *text = inner;
            return true;
        }
    }
    false
}

fn read_plain(mut text: &str) -> Plain {
    let is_sign_extended = unwrap(&mut text, &[("sext(", ")")]);
    let is_negated = unwrap(&mut text, &[("neg(", ")"), ("-", "")]);
    let is_absolute = unwrap(&mut text, &[("abs(", ")"), ("|", "|")]);
    let content = if text == "off" {
        Content::Off
    } else if let Some(numeral) = read_numeral(text) {
        Content::Numeral(numeral)
    } else if let Some(register) = read_register(text) {
        Content::Register(register)
    } else {
        Content::Invalid
    };
    Plain { content, modifiers: SourceModifiers { is_negated, is_absolute, is_sign_extended } }
}

fn read_numeral(text: &str) -> Option<Numeral> {
    let (digits, forced) = if let Some(digits) = between(text, "lit(", ")") {
        (digits, Some(LiteralSize::OneWord))
    } else if let Some(digits) = between(text, "lit64(", ")") {
        (digits, Some(LiteralSize::TwoWords))
    } else {
        (text, None)
    };
    Some(Numeral { number: Number::parse(digits)?, forced })
}

fn read_register(text: &str) -> Option<Register> {
    let (name, half) = match text.rsplit_once('.') {
        Some((name, "l")) => (name, Some(Half::Low)),
        Some((name, "h")) => (name, Some(Half::High)),
        _ => (text, None),
    };
    let whole = register_named(name).or_else(|| {
        PREFIXES.into_iter().find_map(|(prefix, file)| read_range(name.strip_prefix(prefix)?, file))
    })?;
    Some(Register { half, ..whole })
}

/// Reads `3`, `[3]` or `[2:3]`. A range that runs backwards has no registers.
fn read_range(text: &str, file: RegisterFile) -> Option<Register> {
    let (first, last) = match between(text, "[", "]") {
        Some(range) => range.split_once(':').unwrap_or((range, range)),
        None => (text, text),
    };
    let first: u16 = first.parse().ok()?;
    let last: u16 = last.parse().ok()?;
    Some(Register::new(file, first, last.saturating_add(1).saturating_sub(first)))
}
