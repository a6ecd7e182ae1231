//! Formulas on floats. Where the GPU only approximates a function, these give its nearest value.

use std::f64::consts::TAU;

use super::formula::{Denormals, Formula, Real, formula};
use crate::emulate::float::{F16, Float, Mode, Rounding};
use crate::isa::Op::{self, *};

#[rustfmt::skip]
pub(super) fn formula_of(op: Op) -> Option<Formula> {
    use Denormals::Flushed;
    Some(match op {
        VAddF16 => formula(add::<F16>), VAddF32 => formula(add::<f32>), VAddF64 => formula(add::<f64>),
        VMulF16 => formula(mul::<F16>), VMulF32 => formula(mul::<f32>), VMulF64 => formula(mul::<f64>),
        VSubF16 => formula(|mode: Mode, a: F16, b: F16| add(mode, a, b.negated())),
        VSubF32 => formula(|mode: Mode, a: f32, b: f32| add(mode, a, -b)),
        VSubrevF16 => formula(|mode: Mode, a: F16, b: F16| add(mode, b, a.negated())),
        VSubrevF32 => formula(|mode: Mode, a: f32, b: f32| add(mode, b, -a)),

        VFmaF16 | VFmaLegacyF16 | VFmacF16 | VFmaakF16 | VFmamkF16 => formula(fma::<F16>),
        VFmaF32 | VFmacF32 | VFmaakF32 | VFmamkF32 | VFmaMixF32 => formula(fma::<f32>),
        VFmaF64 | VFmacF64 => formula(fma::<f64>),
        // LLVM selects these for a 32-bit multiply-add and then a conversion, in any mode.
        VFmaMixloF16 | VFmaMixhiF16 => formula(|mode: Mode, a: f32, b: f32, c: f32| {
            let sum = fma(mode, a, b, c);
            let flushes = mode.flushes_results(f32::FORMAT) || mode.flushes_sources(f32::FORMAT);
            narrowed(mode, if flushes { sum.flushed() } else { sum })
        }),
        VMadF16 | VMadLegacyF16 | VMacF16 | VMadakF16 | VMadmkF16 => formula(mad::<F16>).with(Flushed),
        VMadF32 | VMacF32 | VMadakF32 | VMadmkF32 | VMadMixF32 => formula(mad::<f32>).with(Flushed),
        VMadMixloF16 | VMadMixhiF16 => formula(|mode: Mode, a: f32, b: f32, c: f32| {
            narrowed(mode, mad(mode, a.flushed(), b.flushed(), c.flushed()).flushed())
        }),

        // In DirectX 9, zero times anything is zero.
        VMulLegacyF32 => formula(|mode: Mode, a: f32, b: f32| if a == 0.0 || b == 0.0 { 0.0 } else { mul(mode, a, b) }),
        VFmaLegacyF32 | VFmacLegacyF32 => formula(|mode: Mode, a: f32, b: f32, c: f32| {
            if a == 0.0 || b == 0.0 { add(mode, 0.0, c) } else { fma(mode, a, b, c) }
        }),
        VMadLegacyF32 | VMacLegacyF32 => formula(|mode: Mode, a: f32, b: f32, c: f32| {
            if a == 0.0 || b == 0.0 { add(mode, 0.0, c) } else { mad(mode, a, b, c) }
        }).with(Flushed),

        VFloorF16 => function::<F16>(f64::floor), VFloorF32 => function::<f32>(f64::floor), VFloorF64 => function::<f64>(f64::floor),
        VCeilF16 => function::<F16>(f64::ceil), VCeilF32 => function::<f32>(f64::ceil), VCeilF64 => function::<f64>(f64::ceil),
        VTruncF16 => function::<F16>(f64::trunc), VTruncF32 => function::<f32>(f64::trunc), VTruncF64 => function::<f64>(f64::trunc),
        VRndneF16 => function::<F16>(f64::round_ties_even),
        VRndneF32 => function::<f32>(f64::round_ties_even),
        VRndneF64 => function::<f64>(f64::round_ties_even),
        VFractF16 => formula(fract::<F16>), VFractF32 => formula(fract::<f32>), VFractF64 => formula(fract::<f64>),

        VLdexpF16 => formula(|mode: Mode, a: F16, exponent: i16| ldexp(mode, a, exponent.into())),
        VLdexpF32 => formula(ldexp::<f32>),
        VLdexpF64 => formula(ldexp::<f64>),
        VFrexpMantF16 => formula(mantissa::<F16>), VFrexpMantF32 => formula(mantissa::<f32>), VFrexpMantF64 => formula(mantissa::<f64>),
        VFrexpExpI16F16 => formula(|a: F16| exponent(a) as i16),
        VFrexpExpI32F32 => formula(exponent::<f32>),
        VFrexpExpI32F64 => formula(exponent::<f64>),

        // The 32-bit ones have no denormals, but for the sine and the cosine.
        VRcpF16 => function::<F16>(f64::recip), VRcpF64 => function::<f64>(f64::recip),
        VRcpF32 | VRcpIflagF32 => function::<f32>(f64::recip).with(Flushed),
        VSqrtF16 => function::<F16>(f64::sqrt), VSqrtF64 => function::<f64>(f64::sqrt),
        VSqrtF32 => function::<f32>(f64::sqrt).with(Flushed),
        VRsqF16 => function::<F16>(inverse_root), VRsqF64 => function::<f64>(inverse_root),
        VRsqF32 => function::<f32>(inverse_root).with(Flushed),
        VExpF16 => function::<F16>(f64::exp2), VExpF32 | VExpLegacyF32 => function::<f32>(f64::exp2).with(Flushed),
        VLogF16 => function::<F16>(f64::log2), VLogF32 | VLogLegacyF32 => function::<f32>(f64::log2).with(Flushed),
        VSinF16 => function::<F16>(sine), VSinF32 => function::<f32>(sine),
        VCosF16 => function::<F16>(cosine), VCosF32 => function::<f32>(cosine),

        VCubeidF32 => formula(|x: f32, y: f32, z: f32| cube_face(x, y, z).id),
        VCubescF32 => formula(|x: f32, y: f32, z: f32| cube_face(x, y, z).s),
        VCubetcF32 => formula(|x: f32, y: f32, z: f32| cube_face(x, y, z).t),
        VCubemaF32 => formula(|mode: Mode, x: f32, y: f32, z: f32| mul(mode, cube_face(x, y, z).major, 2.0)),
        _ => return None,
    })
}

#[inline(always)]
fn add<F: Float>(mode: Mode, a: F, b: F) -> F {
    F::sum(a, b, mode.rounding(F::FORMAT))
}

#[inline(always)]
fn mul<F: Float>(mode: Mode, a: F, b: F) -> F {
    F::product(a, b, mode.rounding(F::FORMAT))
}

#[inline(always)]
fn fma<F: Float>(mode: Mode, a: F, b: F, c: F) -> F {
    F::fused(a, b, c, mode.rounding(F::FORMAT))
}

/// The product is rounded, and has no denormals.
#[inline(always)]
fn mad<F: Float>(mode: Mode, a: F, b: F, c: F) -> F {
    add(mode, mul(mode, a, b).flushed(), c)
}

#[inline(always)]
pub(super) fn narrowed(mode: Mode, a: f32) -> F16 {
    F16::rounded(a.value(), mode.rounding(F16::FORMAT))
}

/// A function that is computed in doubles and then rounded to nearest.
fn function<F: Real>(of: fn(f64) -> f64) -> Formula {
    formula(move |mode: Mode, a: F| {
        let saturates = mode.rounding(F::FORMAT).saturates;
        F::rounded(of(a.value()), Rounding { saturates, ..Rounding::NEAREST })
    })
}

fn inverse_root(a: f64) -> f64 {
    a.sqrt().recip()
}

/// Of an angle in whole turns. It is folded first, so that each quarter of a turn is exact.
fn sine(turns: f64) -> f64 {
    let near = turns - turns.round();
    let folded = if near.abs() > 0.25 { 0.5_f64.copysign(near) - near } else { near };
    if turns == 0.0 { turns } else { (folded * TAU).sin() }
}

fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round()).abs())
}

/// It never rounds up to 1.
fn fract<F: Float>(mode: Mode, a: F) -> F {
    let fraction = add(mode, a, F::nearest(-a.value().floor()));
    if fraction.value() >= 1.0 { F::with_bits(F::nearest(1.0).bits() - 1) } else { fraction }
}

fn ldexp<F: Float>(mode: Mode, a: F, exponent: i32) -> F {
    a.scaled(exponent, mode.rounding(F::FORMAT))
}

/// As C's `frexp` gives it: 0 for zero, infinity and NaN.
fn exponent<F: Float>(a: F) -> i32 {
    if a.value() == 0.0 || !a.value().is_finite() {
        return 0;
    }
    let mut biased = a.biased_exponent();
    if biased == 0 {
        let highest_bit = (a.bits() & !F::FORMAT.sign_bit()).ilog2();
        biased = highest_bit as i32 + 1 - F::FORMAT.fraction_bits as i32;
    }
    biased - F::FORMAT.bias + 1
}

fn mantissa<F: Float>(a: F) -> F {
    a.scaled(-exponent(a), Rounding::NEAREST)
}

/// The face of a cube that a direction points at, and the place on it.
struct CubeFace {
    id: f32,
    s: f32,
    t: f32,
    major: f32,
}

fn cube_face(x: f32, y: f32, z: f32) -> CubeFace {
    let (first_id, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4, z)
    } else if y.abs() >= x.abs() {
        (2, y)
    } else {
        (0, x)
    };
    let id = first_id + u8::from(major < 0.0);
    let [s, t] = [[-z, -y], [z, -y], [x, z], [x, -z], [x, -y], [-x, -y]][usize::from(id)];
    CubeFace { id: id.into(), s, t, major }
}
