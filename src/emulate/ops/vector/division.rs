//! The steps of a correctly rounded division, and of reducing a large angle.

use super::formula::{Denormals, Formula, formula};
use crate::emulate::float::{F16, Float, Format, Mode, Rounding};
use crate::isa::Op::{self, *};

pub(super) fn formula_of(op: Op) -> Option<Formula> {
    Some(match op {
        VDivScaleF32 => formula(scale::<f32>),
        VDivScaleF64 => formula(scale::<f64>),
        VDivFmasF32 => formula(last_step::<f32>).with(Denormals::KeptInSources),
        VDivFmasF64 => formula(last_step::<f64>).with(Denormals::KeptInSources),
        VDivFixupF16 | VDivFixupLegacyF16 => formula(fix_up::<F16>).with_own_nans(),
        VDivFixupF32 => formula(fix_up::<f32>).with_own_nans(),
        VDivFixupF64 => formula(fix_up::<f64>).with_own_nans(),
        VTrigPreopF64 => formula(part_of_two_over_pi),
        _ => return None,
    })
}

/// The power of two by which the operands of an extreme division are moved.
fn step<F: Float>() -> i32 {
    if F::FORMAT == Format::F64 { 128 } else { 64 }
}

/// Scales `a`, which is the numerator or the denominator, so that no later step has a denormal. The flag
/// says whether the quotient must be scaled back.
///
/// Where both the reciprocal and the quotient are denormal, the pseudocode scales the denominator up,
/// which would overflow. Here it is scaled down, which the comparison with the CPU confirms.
fn scale<F: Float>(a: F, denominator: F, numerator: F) -> (F, bool) {
    let up = a.scaled(step::<F>(), Rounding::NEAREST);
    let down = a.scaled(-step::<F>(), Rounding::NEAREST);
    let is_denominator = a.value() == denominator.value();
    let is_numerator = a.value() == numerator.value();
    let widest_gap = if F::FORMAT == Format::F64 { 768 } else { 96 };
    let smallest_normal = F::with_bits(1 << F::FORMAT.fraction_bits).value();
    let has_tiny_reciprocal = denominator.value().recip().abs() < smallest_normal;
    let has_tiny_quotient = (numerator.value() / denominator.value()).abs() < smallest_normal;

    if numerator.value() == 0.0 || denominator.value() == 0.0 {
        (F::nearest(f64::NAN), false)
    } else if numerator.biased_exponent() - denominator.biased_exponent() >= widest_gap {
        (if is_denominator { up } else { a }, true)
    } else if denominator.is_denormal() {
        (up, false)
    } else if has_tiny_reciprocal && has_tiny_quotient {
        (if is_denominator { down } else { a }, true)
    } else if has_tiny_reciprocal {
        (down, false)
    } else if has_tiny_quotient {
        (if is_numerator { up } else { a }, true)
    } else if numerator.biased_exponent() <= F::FORMAT.fraction_bits as i32 + 1 {
        (up, false)
    } else {
        (a, false)
    }
}

/// A fused multiply-add that undoes the scaling. `quotient` is the estimate so far, and its size tells
/// which way that went.
fn last_step<F: Float>(mode: Mode, a: F, b: F, quotient: F, was_scaled: bool) -> F {
    let rounding = mode.rounding(F::FORMAT);
    if !was_scaled {
        return F::fused(a, b, quotient, rounding);
    }
    let is_large = quotient.biased_exponent() > F::FORMAT.bias;
    let exponent = if is_large { step::<F>() } else { -step::<F>() };
    F::fused_and_scaled(a, b, quotient, exponent, rounding)
}

/// Gives the quotient its sign, and the results of the special cases.
fn fix_up<F: Float>(mode: Mode, quotient: F, denominator: F, numerator: F) -> F {
    let top = numerator.value();
    let bottom = denominator.value();
    let sign = if numerator.is_negative() == denominator.is_negative() { 1.0 } else { -1.0 };
    let rounding = mode.rounding(F::FORMAT);
    let gap = numerator.biased_exponent() - denominator.biased_exponent();
    let vanishes = gap < -(F::FORMAT.bias + F::FORMAT.fraction_bits as i32);
    // Scaling 1 by this much overflows or vanishes, in the way that the mode says.
    const FAR: i32 = 4000;

    if top.is_nan() {
        numerator.quieted()
    } else if bottom.is_nan() {
        denominator.quieted()
    } else if (top == 0.0 && bottom == 0.0) || (top.is_infinite() && bottom.is_infinite()) {
        F::with_bits(F::FORMAT.nan()).negated()
    } else if bottom == 0.0 || top.is_infinite() {
        F::nearest(sign * f64::INFINITY)
    } else if bottom.is_infinite() || top == 0.0 {
        F::nearest(sign * 0.0)
    } else if vanishes && F::FORMAT != Format::F16 {
        F::nearest(sign).scaled(-FAR, rounding)
    } else if !quotient.value().is_finite() {
        F::nearest(sign).scaled(FAR, rounding)
    } else {
        F::nearest(quotient.value().copysign(sign))
    }
}

/// The first 1,200 bits of 2/π after the point, and then zeros.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529, 0xfc27_57d1_f534_ddc0, 0xdb62_9599_3c43_9041, 0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0, 0x0649_2eea_09d1_921c, 0xfe1d_eb1c_b129_a73e, 0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41, 0x3991_d639_8353_39f4, 0x9c84_5f8b_bdf9_283b, 0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f, 0x6d36_7ecf_27cb_09b7, 0x4f46_3f66_9e5f_ea2d, 0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea, 0x6bfb_5fb1_1f8d_5d08, 0x5603_3046_fc7b_0000,
];

/// The 53 bits of 2/π that matter to the angle, or those of a later segment.
fn part_of_two_over_pi(angle: f64, segment: u32) -> f64 {
    let exponent = angle.biased_exponent();
    let skipped = (segment % 32) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64);
    // The largest angles get a larger result, so that it is no denormal.
    let boost = if exponent >= 1968 { 128 } else { 0 };
    ((window >> (128 - 53)) as f64).scaled(boost - 53 - skipped, Rounding::NEAREST)
}
