//! Sums and products that are rounded once, in any direction.
//!
//! A product of two narrower floats is exact in an `f64`. A sum may not be, so it is rounded to odd, which
//! keeps enough for the one rounding that follows. Doubles that are not rounded to nearest go to APFloat.

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

use super::format::{Direction, Format, Rounding, power_of_two};

#[derive(Clone, Copy, Debug)]
pub(crate) struct F16(pub u16);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bf16(pub u16);

pub(crate) trait Float: Copy {
    const FORMAT: Format;

    fn with_bits(bits: u64) -> Self;
    fn bits(self) -> u64;

    #[inline(always)]
    fn value(self) -> f64 {
        Self::FORMAT.decode(self.bits())
    }

    #[inline(always)]
    fn rounded(value: f64, rounding: Rounding) -> Self {
        Self::with_bits(Self::FORMAT.encode(value, rounding))
    }

    #[inline(always)]
    fn nearest(value: f64) -> Self {
        Self::rounded(value, Rounding::NEAREST)
    }

    #[inline(always)]
    fn fused(a: Self, b: Self, c: Self, rounding: Rounding) -> Self {
        Self::rounded(exact_sum(a.value() * b.value(), c.value(), rounding), rounding)
    }

    #[inline(always)]
    fn sum(a: Self, b: Self, rounding: Rounding) -> Self {
        Self::rounded(exact_sum(a.value(), b.value(), rounding), rounding)
    }

    #[inline(always)]
    fn product(a: Self, b: Self, rounding: Rounding) -> Self {
        Self::rounded(a.value() * b.value(), rounding)
    }

    /// Itself times 2 to this power.
    fn scaled(self, exponent: i32, rounding: Rounding) -> Self {
        // Past this, every narrower float overflows or vanishes.
        const FAR: i32 = 400;
        Self::rounded(self.value() * power_of_two(exponent.clamp(-FAR, FAR)), rounding)
    }

    /// `(a * b + c)` times 2 to this power, which is within ±128.
    fn fused_and_scaled(a: Self, b: Self, c: Self, exponent: i32, rounding: Rounding) -> Self {
        let sum = exact_sum(a.value() * b.value(), c.value(), rounding);
        Self::rounded(sum * power_of_two(exponent), rounding)
    }

    #[inline(always)]
    fn negated(self) -> Self {
        Self::with_bits(self.bits() ^ Self::FORMAT.sign_bit())
    }

    fn flushed(self) -> Self {
        Self::with_bits(Self::FORMAT.flushed(self.bits()))
    }

    fn quieted(self) -> Self {
        Self::with_bits(self.bits() | Self::FORMAT.quiet_bit())
    }

    fn is_negative(self) -> bool {
        self.bits() & Self::FORMAT.sign_bit() != 0
    }

    fn is_signalling(self) -> bool {
        self.value().is_nan() && self.bits() & Self::FORMAT.quiet_bit() == 0
    }

    fn is_denormal(self) -> bool {
        self.biased_exponent() == 0 && self.value() != 0.0
    }

    fn biased_exponent(self) -> i32 {
        ((self.bits() & Self::FORMAT.exponent_mask()) >> Self::FORMAT.fraction_bits) as i32
    }
}

/// `a + b`, rounded to odd: if it is not exact, its last bit is set.
#[inline(always)]
pub(crate) fn exact_sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    let sum = a + b;
    if sum == 0.0 && rounding.direction == Direction::Down {
        // In this direction, only two positive zeros add up to a positive one.
        return -(-a - b);
    }
    // Knuth's TwoSum.
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    if error == 0.0 || !sum.is_finite() || sum.to_bits() % 2 == 1 {
        return sum;
    }
    if error > 0.0 { sum.next_up() } else { sum.next_down() }
}

impl Float for F16 {
    const FORMAT: Format = Format::F16;

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self(bits as u16)
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.0.into()
    }
}

impl Float for Bf16 {
    const FORMAT: Format = Format::BF16;

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self(bits as u16)
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.0.into()
    }
}

impl Float for f32 {
    const FORMAT: Format = Format::F32;

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bits().into()
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn rounded(value: f64, rounding: Rounding) -> Self {
        if rounding.direction == Direction::NearestEven {
            return value as Self;
        }
        Self::with_bits(Self::FORMAT.encode(value, rounding))
    }
}

impl Float for f64 {
    const FORMAT: Format = Format::F64;

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self
    }

    #[inline(always)]
    fn rounded(value: f64, _: Rounding) -> Self {
        value
    }

    fn fused(a: Self, b: Self, c: Self, rounding: Rounding) -> Self {
        match directed(rounding) {
            None => a.mul_add(b, c),
            Some(round) => hard(soft(a).mul_add_r(soft(b), soft(c), round).value),
        }
    }

    fn sum(a: Self, b: Self, rounding: Rounding) -> Self {
        match directed(rounding) {
            None => a + b,
            Some(round) => hard(soft(a).add_r(soft(b), round).value),
        }
    }

    fn product(a: Self, b: Self, rounding: Rounding) -> Self {
        match directed(rounding) {
            None => a * b,
            Some(round) => hard(soft(a).mul_r(soft(b), round).value),
        }
    }

    fn scaled(self, exponent: i32, rounding: Rounding) -> Self {
        let round = directed(rounding).unwrap_or(Round::NearestTiesToEven);
        hard(soft(self).scalbn_r(exponent, round))
    }

    /// The sum is rounded to odd in 113 bits, so that a denormal result is not rounded twice.
    fn fused_and_scaled(a: Self, b: Self, c: Self, exponent: i32, rounding: Rounding) -> Self {
        let round = directed(rounding).unwrap_or(Round::NearestTiesToEven);
        let [a, b, c]: [Quad; 3] = [a, b, c].map(|value| soft(value).convert(&mut false).value);
        let truncated = a.mul_add_r(b, c, Round::TowardZero);
        let sum = if truncated.status.contains(Status::INEXACT) {
            Quad::from_bits(truncated.value.to_bits() | 1)
        } else {
            a.mul_add_r(b, c, round).value
        };
        hard(sum.scalbn(exponent).convert_r(round, &mut false).value)
    }
}

/// `None` for the rounding that the host does itself.
fn directed(rounding: Rounding) -> Option<Round> {
    match rounding.direction {
        Direction::Up => Some(Round::TowardPositive),
        Direction::Down => Some(Round::TowardNegative),
        Direction::TowardZero => Some(Round::TowardZero),
        Direction::NearestEven | Direction::Stochastic(_) => None,
    }
}

fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn hard(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}
