//! Numbers as assembly writes them, before an operand gives them a type.

use std::fmt::{self, Display};

/// A number in assembly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    /// An integer that is written in decimal, or in binary.
    Decimal(i128),
    Hex(i128),
    Float(f64),
}

impl Number {
    /// `text` is in lower case.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, unsigned) = match text.strip_prefix('-') {
            Some(unsigned) => (-1, unsigned),
            None => (1, text),
        };
        if let Some(digits) = unsigned.strip_prefix("0x") {
            return Some(Self::Hex(sign * magnitude(digits, 16)?));
        }
        if let Some(digits) = unsigned.strip_prefix("0b") {
            return Some(Self::Decimal(sign * magnitude(digits, 2)?));
        }
        match unsigned.as_bytes() {
            // An assembler reads a leading zero as octal, which is seldom what was meant.
            [b'0', b'0'..=b'9', ..] => return None,
            [b'0'..=b'9', ..] => {}
            _ => return None,
        }
        if !text.contains(['.', 'e']) {
            return Some(Self::Decimal(sign * magnitude(unsigned, 10)?));
        }
        let value: f64 = text.parse().ok()?;
        if value.is_finite() { Some(Self::Float(value)) } else { None }
    }

    pub fn integer(self) -> Option<i128> {
        match self {
            Self::Decimal(value) | Self::Hex(value) => Some(value),
            Self::Float(_) => None,
        }
    }

    /// Whether the two are equal, even if one is decimal and the other hexadecimal.
    pub fn has_value_of(self, other: Self) -> bool {
        self == other || (self.integer().is_some() && self.integer() == other.integer())
    }
}

/// The value of some digits with no sign.
fn magnitude(digits: &str, radix: u32) -> Option<i128> {
    if digits.starts_with('+') {
        return None;
    }
    Some(u64::from_str_radix(digits, radix).ok()?.into())
}

/// The integer that `text` spells, if it fits the type.
pub(crate) fn parse_integer<T: TryFrom<i128>>(text: &str) -> Option<T> {
    T::try_from(Number::parse(text)?.integer()?).ok()
}

/// The integer that `text` spells, if it is from 0 to `limit - 1`.
pub(crate) fn parse_below(text: &str, limit: u8) -> Option<u8> {
    let value = parse_integer(text)?;
    if value < limit { Some(value) } else { None }
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Decimal(value) => write!(f, "{value}"),
            Self::Hex(value) if value < 0 => write!(f, "-{:#x}", value.unsigned_abs()),
            Self::Hex(value) => write!(f, "{value:#x}"),
            // This form always has a point or an exponent.
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
