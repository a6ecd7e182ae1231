//! Conversions to and from floats of 8 and 4 bits.

use super::conversions::packed;
use super::formula::{Denormals, Formula, Input, Output, Pair, Real, formula};
use crate::emulate::float::{Bf16, Direction, F16, Float, Format, Mode, Rounding, scale_factor};
use crate::emulate::ops::decoded::{Decoded, Processor};
use crate::emulate::registers::joined;
use crate::isa::Op::{self, *};
use crate::target::GpuSet;

/// The formats that this GPU calls `fp8` and `bf8`.
pub(crate) fn eight_bit_formats(processor: Processor) -> [Format; 2] {
    if processor.is_in(GpuSet::Cdna3) {
        [Format::FP8_FNUZ, Format::BF8_FNUZ]
    } else {
        [Format::FP8, Format::BF8]
    }
}

#[rustfmt::skip]
pub(super) fn formula_of(op: Op, decoded: &Decoded) -> Option<Formula> {
    let [fp8, bf8] = eight_bit_formats(decoded.processor);
    let fp4 = Format::FP4;
    let formula = match op {
        VCvtF32Fp8 => widen_one(fp8), VCvtF32Bf8 => widen_one(bf8),
        VCvtPkF32Fp8 => widen_two(fp8), VCvtPkF32Bf8 => widen_two(bf8),
        VCvtPkFp8F32 => narrow_two(fp8), VCvtPkBf8F32 => narrow_two(bf8),
        VCvtSrFp8F32 => narrow_stochastically(fp8), VCvtSrBf8F32 => narrow_stochastically(bf8),

        VCvtScalef32F32Fp8 => scale_one::<f32>(fp8), VCvtScalef32F32Bf8 => scale_one::<f32>(bf8),
        VCvtScalef32F16Fp8 => scale_one::<F16>(fp8), VCvtScalef32F16Bf8 => scale_one::<F16>(bf8),
        VCvtScalef32PkF32Fp8 => scale_to_singles::<u16>(fp8), VCvtScalef32PkF32Bf8 => scale_to_singles::<u16>(bf8),
        VCvtScalef32PkF32Fp4 => scale_to_singles::<u8>(fp4),
        VCvtScalef32PkF16Fp8 => scale_to_halves::<u16, F16>(fp8), VCvtScalef32PkF16Bf8 => scale_to_halves::<u16, F16>(bf8),
        VCvtScalef32PkF16Fp4 => scale_to_halves::<u8, F16>(fp4),
        VCvtScalef32PkBf16Fp8 => scale_to_halves::<u16, Bf16>(fp8), VCvtScalef32PkBf16Bf8 => scale_to_halves::<u16, Bf16>(bf8),
        VCvtScalef32PkBf16Fp4 => scale_to_halves::<u8, Bf16>(fp4),

        VCvtScalef32PkFp8F32 => scale_singles::<u16>(fp8), VCvtScalef32PkBf8F32 => scale_singles::<u16>(bf8),
        VCvtScalef32PkFp4F32 => scale_singles::<u8>(fp4),
        VCvtScalef32PkFp8F16 => scale_halves::<F16, u16>(fp8), VCvtScalef32PkBf8F16 => scale_halves::<F16, u16>(bf8),
        VCvtScalef32PkFp4F16 => scale_halves::<F16, u8>(fp4),
        VCvtScalef32PkFp8Bf16 => scale_halves::<Bf16, u16>(fp8), VCvtScalef32PkBf8Bf16 => scale_halves::<Bf16, u16>(bf8),
        VCvtScalef32PkFp4Bf16 => scale_halves::<Bf16, u8>(fp4),
        _ => return None,
    };
    Some(formula.with(Denormals::Kept))
}

/// An integer that holds two small floats.
trait Two: Input + Output + Into<u64> + 'static {
    fn with_bits(bits: u64) -> Self;

    fn values(self, format: Format) -> [f64; 2] {
        let bits: u64 = self.into();
        [bits % (1 << format.bits()), bits >> format.bits()].map(|one| format.decode(one))
    }

    fn of(values: [f64; 2], format: Format, mode: Mode) -> Self {
        let [low, high] = values.map(|value| format.encode(value, mode.nearest_narrow()));
        Self::with_bits(high << format.bits() | low)
    }
}

impl Two for u8 {
    fn with_bits(bits: u64) -> Self {
        bits as Self
    }
}

impl Two for u16 {
    fn with_bits(bits: u64) -> Self {
        bits as Self
    }
}

/// Only the exponent of a scale counts, as an E8M0 number.
fn factor(scale: f32) -> f64 {
    scale_factor(scale.biased_exponent() as u8)
}

fn singles(values: [f64; 2]) -> u64 {
    let [low, high] = values.map(|value| Format::F32.encode(value, Rounding::NEAREST) as u32);
    joined(low, high)
}

fn widen_one(format: Format) -> Formula {
    formula(move |a: u8| format.decode(a.into()) as f32)
}

fn widen_two(format: Format) -> Formula {
    formula(move |a: u16| singles(a.values(format)))
}

fn narrow_two(format: Format) -> Formula {
    formula(move |mode: Mode, a: f32, b: f32| u16::of([a.value(), b.value()], format, mode))
}

/// The highest bits of the random number are added below the last place, and the sum is cut there.
fn narrow_stochastically(format: Format) -> Formula {
    formula(move |mode: Mode, a: f32, random: u32| {
        let rounding =
            Rounding { direction: Direction::Stochastic(random), ..mode.nearest_narrow() };
        format.encode(a.value(), rounding) as u8
    })
}

fn scale_one<F: Real>(format: Format) -> Formula {
    formula(move |a: u8, scale: f32| F::nearest(format.decode(a.into()) * factor(scale)))
}

fn scale_to_singles<T: Two>(format: Format) -> Formula {
    formula(move |a: T, scale: f32| singles(a.values(format).map(|value| value * factor(scale))))
}

fn scale_to_halves<T: Two, F: Real>(format: Format) -> Formula {
    formula(move |a: T, scale: f32| {
        let [low, high] = a.values(format).map(|value| F::nearest(value * factor(scale)).bits());
        packed(low as u16, high as u16)
    })
}

fn scale_singles<T: Two>(format: Format) -> Formula {
    formula(move |mode: Mode, a: f32, b: f32, scale: f32| {
        T::of([a, b].map(|source| source.value() / factor(scale)), format, mode)
    })
}

fn scale_halves<F: Real, T: Two>(format: Format) -> Formula {
    formula(move |mode: Mode, Pair(a, b): Pair<F>, scale: f32| {
        T::of([a, b].map(|source| source.value() / factor(scale)), format, mode)
    })
}
