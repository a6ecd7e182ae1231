//! Inline constants and literals: their bits in each type, and the numbers that LLVM writes for them.

use std::ops::RangeInclusive;

use crate::isa::gcn::Machine;
use crate::isa::gcn::argument::{LiteralSize, Numeral};
use crate::isa::gcn::number::Number;
use crate::isa::gcn::tables::form::Type;
use crate::target::Family;

/// The code of a source that is the word after the instruction.
pub(crate) const LITERAL: u16 = 255;
/// On gfx1250, the code of one that is the two words after it.
pub(crate) const WIDE_LITERAL: u16 = 254;

/// The codes of the integers run from 0 up to 64, and then from -1 down to -16.
const ZERO: u16 = 128;
const SIXTY_FOUR: u16 = 192;
const MINUS_SIXTEEN: u16 = 208;
const INLINE_INTEGERS: RangeInclusive<i64> = -16..=64;
const FIRST_FLOAT: u16 = 240;
/// The code of 1 / 2π, which gfx6 and gfx7 lack.
const INVERSE_2_PI: u16 = 248;

/// An inline constant that is a float.
pub(crate) struct InlineFloat {
    /// What `text` stands for.
    pub value: f64,
    pub text: &'static str,
    half: u16,
    brain_half: u16,
}

const fn float(value: f64, text: &'static str, half: u16, brain_half: u16) -> InlineFloat {
    InlineFloat { value, text, half, brain_half }
}

/// In the order of their codes.
pub(crate) const INLINE_FLOATS: [InlineFloat; 9] = [
    float(0.5, "0.5", 0x3800, 0x3f00),
    float(-0.5, "-0.5", 0xb800, 0xbf00),
    float(1.0, "1.0", 0x3c00, 0x3f80),
    float(-1.0, "-1.0", 0xbc00, 0xbf80),
    float(2.0, "2.0", 0x4000, 0x4000),
    float(-2.0, "-2.0", 0xc000, 0xc000),
    float(4.0, "4.0", 0x4400, 0x4080),
    float(-4.0, "-4.0", 0xc400, 0xc080),
    float(0.15915494, "0.15915494", 0x3118, 0x3e22),
];
const DOUBLE_INVERSE_2_PI: u64 = 0x3fc4_5f30_6dc9_c882;

/// The number that an operand gives its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    pub(super) bits: u64,
    pub(super) kind: Type,
    pub(super) is_inline: bool,
    pub(super) machine: Machine,
}

impl Constant {
    /// Whether `number` is one way to write it.
    pub fn is(self, number: Number) -> bool {
        self.kind.convert(number, self.machine) == Some(self.bits)
    }

    /// Whether `other`, which was encoded from the same number, has its value. An inline constant
    /// has the same one in any type.
    pub fn survives_as(self, other: Self) -> bool {
        (self.is_inline && other.is_inline) || self.bits == other.bits
    }
}

/// Whether the code of an inline constant is that of a float.
pub(crate) fn is_inline_float(code: u16) -> bool {
    code >= FIRST_FLOAT
}

#[inline]
fn inline_integer(code: u16) -> i64 {
    if code <= SIXTY_FOUR { i64::from(code - ZERO) } else { -i64::from(code - SIXTY_FOUR) }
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

    /// The bits that the inline float with this code has in this type.
    fn inline_float(self, code: u16, machine: Machine) -> u64 {
        let float = &INLINE_FLOATS[usize::from(code - FIRST_FLOAT)];
        let half = u64::from(float.half);
        match self {
            Self::SplatF16 if machine.family >= Family::Gfx11 => half << 16 | half,
            Self::I16 | Self::F16 | Self::PackedF16 | Self::SplatF16 => half,
            Self::Bf16 | Self::PackedBf16 => float.brain_half.into(),
            Self::I32 | Self::F32 | Self::RawF16 => (float.value as f32).to_bits().into(),
            Self::I64 | Self::F64 if code == INVERSE_2_PI => DOUBLE_INVERSE_2_PI,
            Self::I64 | Self::F64 => float.value.to_bits(),
        }
    }

    /// The bits that an inline constant has in this type.
    #[inline]
    pub fn inline(self, code: u16, machine: Machine) -> Option<u64> {
        match code {
            ZERO..=MINUS_SIXTEEN => Some(self.truncated(inline_integer(code) as u64)),
            INVERSE_2_PI if machine.family < Family::Gfx8 => None,
            FIRST_FLOAT..=INVERSE_2_PI => Some(self.inline_float(code, machine)),
            _ => None,
        }
    }

    /// The code of the inline constant that has these bits in this type.
    pub fn inline_code(self, bits: u64, machine: Machine) -> Option<u16> {
        if self.truncated(bits) != bits {
            return None;
        }
        let unused = 64 - self.bits();
        let signed = (bits << unused) as i64 >> unused;
        if !INLINE_INTEGERS.contains(&signed) {
            return (FIRST_FLOAT..=INVERSE_2_PI)
                .find(|&code| self.inline(code, machine) == Some(bits));
        }
        let magnitude = signed.unsigned_abs() as u16;
        Some(if signed < 0 { SIXTY_FOUR + magnitude } else { ZERO + magnitude })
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
            Number::Decimal(integer) | Number::Hex(integer) => {
                let signed_or_not = -(1 << (self.bits() - 1))..1 << self.bits();
                let fits = signed_or_not.contains(&integer);
                if fits { Some(self.truncated(integer as u64)) } else { None }
            }
            Number::Float(float) => self.convert_float(float, machine),
        }
    }

    fn convert_float(self, value: f64, machine: Machine) -> Option<u64> {
        let single = value as f32;
        if self.bits() < 64
            && let Some(index) = INLINE_FLOATS.iter().position(|one| one.value as f32 == single)
        {
            return Some(self.inline_float(FIRST_FLOAT + index as u16, machine));
        }
        let double = value.to_bits();
        match self {
            Self::F64 => Some(double),
            Self::I64 if self.inline_code(double, machine).is_some() => Some(double),
            Self::I32 | Self::F32 if single.is_finite() => Some(single.to_bits().into()),
            Self::F16 | Self::PackedF16 => HALF.nearest(value),
            Self::Bf16 | Self::PackedBf16 => BRAIN_HALF.nearest(value),
            _ if double == 0 => Some(0),
            _ => None,
        }
    }

    /// The bits of a number that is to be a literal, if it fits.
    pub fn convert_literal(self, numeral: Numeral, machine: Machine) -> Option<u64> {
        match (self, numeral.number.integer()) {
            // A short integer for a double is its high half.
            (Self::F64, Some(high @ -0x8000_0000..=0xffff_ffff))
                if numeral.forced != Some(LiteralSize::TwoWords) =>
            {
                Some((high as u64) << 32)
            }
            // LLVM prints some 16-bit literals with the whole word.
            (Self::I16 | Self::F16 | Self::Bf16, Some(word @ 0x1_0000..=0xffff_ffff))
                if numeral.forced.is_some() || self == Self::Bf16 =>
            {
                Some(word as u64)
            }
            _ => self.convert(numeral.number, machine),
        }
    }

    /// How LLVM writes the inline constant that has this code and these bits.
    #[inline]
    pub fn inline_number(self, code: u16, bits: u64) -> Number {
        if !is_inline_float(code) {
            Number::Decimal(inline_integer(code).into())
        } else if !self.has_inline_floats() {
            Number::Hex(bits.into())
        } else if self.bits() == 64 {
            Number::Float(f64::from_bits(bits))
        } else {
            Number::Float(INLINE_FLOATS[usize::from(code - FIRST_FLOAT)].value)
        }
    }

    /// Whether LLVM marks a literal as `lit(...)`, because an inline constant would have done.
    fn is_needless(self, literal: u32, machine: Machine) -> bool {
        match self {
            Self::F64 | Self::RawF16 => false,
            Self::F16 | Self::Bf16 => self.inline_code(self.of_literal(literal), machine).is_some(),
            Self::I16 => Self::I32.inline_code(literal.into(), machine).is_some(),
            _ => self.inline_code(literal.into(), machine).is_some(),
        }
    }

    /// How LLVM writes a 32-bit literal that a source asks for.
    pub fn literal_numeral(self, literal: u32, machine: Machine) -> Numeral {
        let word = Number::Hex(literal.into());
        if self.is_needless(literal, machine) {
            return Numeral { number: word, forced: Some(LiteralSize::OneWord) };
        }
        let signed = i64::from(literal as i32);
        let number = match self {
            Self::F64 => self.wide_number(self.of_literal(literal), machine),
            Self::RawF16 if INLINE_INTEGERS.contains(&signed) => Number::Decimal(signed.into()),
            Self::I16 | Self::F16 => Number::Hex(self.of_literal(literal).into()),
            _ => word,
        };
        number.into()
    }

    /// How LLVM writes a 64-bit literal that a source asks for.
    pub fn wide_literal_numeral(self, literal: u64, machine: Machine) -> Numeral {
        if literal >> 32 == 0 {
            Numeral { number: Number::Hex(literal.into()), forced: Some(LiteralSize::TwoWords) }
        } else {
            self.wide_number(literal, machine).into()
        }
    }

    /// How LLVM writes a literal that is a field of the encoding, as `v_fmaak_f32`'s is.
    pub fn own_literal_numeral(self, literal: u64, machine: Machine) -> Numeral {
        if self == Self::F64 && literal >> 32 == 0 {
            return self.wide_literal_numeral(literal, machine);
        }
        if self == Self::I32
            && let Some(code) = self.inline_code(literal, machine)
        {
            return self.inline_number(code, literal).into();
        }
        self.shortest_hex(literal).into()
    }

    fn wide_number(self, bits: u64, machine: Machine) -> Number {
        match self.inline_code(bits, machine) {
            Some(code) => self.inline_number(code, bits),
            None => self.shortest_hex(bits),
        }
    }

    /// A double whose low half is 0 is written as its high half.
    fn shortest_hex(self, bits: u64) -> Number {
        let shown = if self == Self::F64 && bits as u32 == 0 { bits >> 32 } else { bits };
        Number::Hex(shown.into())
    }
}

/// The layout of a 16-bit float.
struct SmallFloat {
    exponent_bits: i32,
    fraction_bits: i32,
}

const HALF: SmallFloat = SmallFloat { exponent_bits: 5, fraction_bits: 10 };
const BRAIN_HALF: SmallFloat = SmallFloat { exponent_bits: 8, fraction_bits: 7 };

impl SmallFloat {
    /// The one nearest to `value`, with ties to even. `None` if that overflows or vanishes.
    fn nearest(&self, value: f64) -> Option<u64> {
        let bias = (1 << (self.exponent_bits - 1)) - 1;
        let own_exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let exponent = own_exponent.max(1 - bias);
        let scaled = value.abs() * 2_f64.powi(self.fraction_bits - exponent);
        let significand = scaled.round_ties_even() as u64;
        // The significand's leading one, or its carry, adds to the exponent.
        let magnitude = (((exponent + bias - 1) as u64) << self.fraction_bits) + significand;
        let overflows = magnitude >> self.fraction_bits >= (1 << self.exponent_bits) - 1;
        let vanishes = magnitude == 0 && value != 0.0;
        if overflows || vanishes {
            return None;
        }
        Some(magnitude | u64::from(value.is_sign_negative()) << 15)
    }
}
