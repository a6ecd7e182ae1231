//! Inline constants and literals: their values in each type, and LLVM's text for them.

use crate::isa::digits::{push_decimal, push_hex};
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::Type;
use crate::target::Family;

pub(crate) const LITERAL: u16 = 255;
pub(crate) const WIDE_LITERAL: u16 = 254;
const FIRST_FLOAT: u16 = 240;
/// The last is 1 / 2π, which gfx6 and gfx7 lack.
const FLOAT_TEXTS: [&str; 9] =
    ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
const F64_INVERSE_2_PI: &str = "0.15915494309189532";
const F16S: [u64; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const BF16S: [u64; 9] = [0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22];

/// A number in assembly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    /// `text` is in lower case.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
        let (radix, digits) = [(16, "0x"), (2, "0b")]
            .into_iter()
            .find_map(|(radix, prefix)| Some((radix, digits.strip_prefix(prefix)?)))
            .unwrap_or((10, digits));
        // An assembler reads a leading zero as octal, which is seldom what was meant.
        if !digits.starts_with(|first: char| first.is_digit(radix))
            || (radix == 10
                && digits.starts_with('0')
                && digits[1..].starts_with(|next: char| next.is_ascii_digit()))
        {
            return None;
        }
        let integer = u64::from_str_radix(digits, radix)
            .ok()
            .map(|value| Self::Integer(sign * i128::from(value)));
        integer.or_else(|| {
            text.parse()
                .ok()
                .filter(|value: &f64| value.is_finite() && text.contains(['.', 'e']))
                .map(Self::Float)
        })
    }

    pub fn integer(text: &str) -> Option<i128> {
        if let Self::Integer(value) = Self::parse(text)? { Some(value) } else { None }
    }
}

/// The number that an operand gives its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    pub(crate) bits: u64,
    pub(crate) kind: Type,
    pub(crate) is_inline: bool,
    pub(crate) machine: Machine,
}

impl Constant {
    /// Whether `text` is one way to write it.
    pub fn is(self, text: &str) -> bool {
        Number::parse(text).and_then(|number| self.kind.convert(number, self.machine))
            == Some(self.bits)
    }

    /// Whether `other`, which was assembled from its text, has its value. An inline constant has the
    /// same one in any type.
    pub fn survives_as(self, other: Self) -> bool {
        (self.is_inline && other.is_inline) || self.bits == other.bits
    }
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::I64 | Self::F64 => 64,
            _ => 32,
        }
    }

    fn truncated(self, value: u64) -> u64 {
        value & (u64::MAX >> (64 - self.bits()))
    }

    fn float(self, index: usize, machine: Machine) -> u64 {
        let single =
            f32::from_bits(if index == 8 { 0x3e22_f983 } else { (BF16S[index] as u32) << 16 });
        match self {
            Self::SplatF16 if machine.family >= Family::Gfx11 => F16S[index] * 0x1_0001,
            Self::I16 | Self::F16 | Self::PackedF16 | Self::SplatF16 => F16S[index],
            Self::Bf16 | Self::PackedBf16 => BF16S[index],
            Self::I32 | Self::F32 | Self::RawF16 => single.to_bits().into(),
            Self::I64 | Self::F64 if index == 8 => 0x3fc4_5f30_6dc9_c882,
            Self::I64 | Self::F64 => f64::from(single).to_bits(),
        }
    }

    /// The bits that an inline constant has in this type.
    #[inline]
    pub fn inline(self, code: u16, machine: Machine) -> Option<u64> {
        match code {
            128..=208 => Some(self.truncated(inline_integer(code) as u64)),
            FIRST_FLOAT..=248 if code < 248 || machine.family >= Family::Gfx8 => {
                Some(self.float((code - FIRST_FLOAT).into(), machine))
            }
            _ => None,
        }
    }

    pub fn inline_code(self, value: u64, machine: Machine) -> Option<u16> {
        let signed = (value << (64 - self.bits())) as i64 >> (64 - self.bits());
        match signed {
            _ if self.truncated(value) != value => None,
            0..=64 => Some(128 + signed as u16),
            -16..0 => Some((192 - signed) as u16),
            _ => (FIRST_FLOAT..=248).find(|&code| self.inline(code, machine) == Some(value)),
        }
    }

    /// Whether LLVM takes the inline floats for values of this type.
    pub fn has_inline_floats(self) -> bool {
        !matches!(self, Self::I16 | Self::RawF16)
    }

    /// The value that a 32-bit literal has.
    pub fn of_literal(self, literal: u32) -> u64 {
        if self == Self::F64 { u64::from(literal) << 32 } else { self.truncated(literal.into()) }
    }

    /// The bits of a number in this type, if it fits.
    pub fn convert(self, number: Number, machine: Machine) -> Option<u64> {
        match number {
            Number::Integer(value) => (-(1 << (self.bits() - 1))..1 << self.bits())
                .contains(&value)
                .then(|| self.truncated(value as u64)),
            Number::Float(value) => {
                let inline = FLOAT_TEXTS.iter().position(|text| text.parse() == Ok(value as f32));
                if self.bits() < 64
                    && let Some(index) = inline
                {
                    return Some(self.float(index, machine));
                }
                match self {
                    Self::F64 | Self::I64 => Some(value.to_bits()).filter(|&bits| {
                        self == Self::F64 || self.inline_code(bits, machine).is_some()
                    }),
                    Self::I32 | Self::F32 => Some(value as f32)
                        .filter(|single| single.is_finite())
                        .map(|single| single.to_bits().into()),
                    Self::F16 | Self::PackedF16 => narrowed(value, 5, 10),
                    Self::Bf16 | Self::PackedBf16 => narrowed(value, 8, 7),
                    _ => (value.to_bits() == 0).then_some(0),
                }
            }
        }
    }

    #[inline]
    pub fn print_inline(self, code: u16, value: u64, out: &mut String) {
        match code {
            ..FIRST_FLOAT => push_decimal(out, inline_integer(code)),
            _ if !self.has_inline_floats() => push_hex(out, value),
            248 if self.bits() == 64 => out.push_str(F64_INVERSE_2_PI),
            _ => out.push_str(FLOAT_TEXTS[usize::from(code - FIRST_FLOAT)]),
        }
    }

    /// Whether LLVM marks a literal as `lit(...)`, because an inline constant would have done.
    pub fn is_needless(self, literal: u32, machine: Machine) -> bool {
        match self {
            Self::F64 | Self::RawF16 => false,
            Self::F16 | Self::Bf16 => self.inline_code(self.of_literal(literal), machine).is_some(),
            Self::I16 => Self::I32.inline_code(literal.into(), machine).is_some(),
            _ => self.inline_code(literal.into(), machine).is_some(),
        }
    }

    pub fn print_literal(self, literal: u32, machine: Machine, out: &mut String) {
        if self.is_needless(literal, machine) {
            out.push_str("lit(");
            push_hex(out, literal.into());
            return out.push(')');
        }
        match self {
            Self::F64 => self.print_wide(self.of_literal(literal), machine, out),
            Self::RawF16 if (-16..=64).contains(&(literal as i32)) => {
                push_decimal(out, (literal as i32).into())
            }
            Self::I16 | Self::F16 => push_hex(out, self.of_literal(literal)),
            _ => push_hex(out, literal.into()),
        }
    }

    pub fn print_wide_literal(self, literal: u64, machine: Machine, out: &mut String) {
        if literal >> 32 != 0 {
            return self.print_wide(literal, machine, out);
        }
        out.push_str("lit64(");
        push_hex(out, literal);
        out.push(')');
    }

    fn print_wide(self, value: u64, machine: Machine, out: &mut String) {
        match self.inline_code(value, machine) {
            Some(code) => self.print_inline(code, value, out),
            None => push_hex(
                out,
                if self == Self::F64 && value as u32 == 0 { value >> 32 } else { value },
            ),
        }
    }
}

fn inline_integer(code: u16) -> i64 {
    if code <= 192 { i64::from(code) - 128 } else { 192 - i64::from(code) }
}

/// A 16-bit float nearest to `value`, with ties to even, or `None` if it is out of range.
fn narrowed(value: f64, exponent_bits: i32, fraction_bits: i32) -> Option<u64> {
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(1 - bias);
    let significand = (value.abs() * 2_f64.powi(fraction_bits - exponent)).round_ties_even() as u64;
    // The significand's leading one, or its carry, adds to the exponent.
    let magnitude = (((exponent + bias - 1) as u64) << fraction_bits) + significand;
    let is_in_range =
        magnitude >> fraction_bits < (1 << exponent_bits) - 1 && (magnitude != 0 || value == 0.0);
    is_in_range.then_some(magnitude | u64::from(value.is_sign_negative()) << 15)
}
