//! Arithmetic on floats, and conversions among those of 16 bits or more.

use crate::isa::Half;
use crate::isa::Op::*;
use crate::lower::code::Code;
use crate::lower::line::Attempt;
use crate::lower::mode::Setting;
use crate::lower::recipe::{Operands, Recipe};
use crate::lower::term::Term;

#[rustfmt::skip]
pub(super) const RECIPES: &[Recipe] = &[
    Recipe::assembly(&[VFmacF32, VFmaakF32, VFmamkF32], "v_fma_f32 $d, $a, $b, $c $out"),
    Recipe::assembly(&[VFmacF64], "v_fma_f64 $d, $a, $b, $c $out"),
    Recipe::assembly(&[VPkFmacF16], "v_pk_fma_f16 $d, $a, $b, $c"),

    // These round the product, and have no denormals.
    Recipe::assembly(&[VMadF32, VMacF32, VMadakF32, VMadmkF32], "
        v_mul_f32 %v0, $a, $b
        v_add_f32 $d, $c, %v0 $clamp").in_mode(Setting::FLUSHED_SINGLES),
    Recipe::assembly(&[VMadLegacyF32, VMacLegacyF32], "
        v_mul_legacy_f32 %v0, $a, $b
        v_add_f32 $d, $c, %v0 $clamp").in_mode(Setting::FLUSHED_SINGLES),
    // If either factor is zero, both become +0.
    Recipe::assembly(&[VFmaLegacyF32, VFmacLegacyF32], "
        v_cmp_neq_f32 %m0, 0, $a
        v_cndmask_b32 %v1, 0, $b, %m0
        v_cmp_neq_f32 %m0, 0, %v1
        v_cndmask_b32 %v0, 0, $a, %m0
        v_cndmask_b32 %v1, 0, %v1, %m0
        v_fma_f32 $d, %v0, %v1, $c $out"),

    Recipe::steps(&[VCvtF32Bf16], widen_brain_float),
    Recipe::steps(&[VCvtPkBf16F32], pack_brain_floats),
    Recipe::assembly(&[VCvtPkF16F32], "
        v_cvt_f16_f32 $d, $a
        v_cvt_f16_f32 $d, $b dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE").in_mode(Setting::NEAREST),
];

fn widen_brain_float(code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    const SIGN: u32 = 1 << 15;
    let [source] = operands.first_sources()?;
    let source = code.without_modifiers(source, SIGN)?;
    unpack_brain_float(code, operands.result, source, Half::Low)
}

/// Makes a 32-bit float of the bf16 in one half of `pair`. A bf16 is the high half of such a float.
pub(in crate::lower) fn unpack_brain_float(
    code: &mut Code<'_>,
    result: Term,
    pair: Term,
    half: Half,
) -> Attempt {
    match half {
        Half::Low => code.assemble(&format!("v_lshlrev_b32 {result}, 16, {pair}")),
        Half::High => code.assemble(&format!("v_and_b32 {result}, 0xffff0000, {pair}")),
    }
}

fn pack_brain_floats(code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    let result = operands.result;
    let [low, high] = operands.first_sources()?;
    let rounded_low = code.vector();
    code.step(|code| round_to_brain_float(code, rounded_low, low))?;
    code.step(|code| round_to_brain_float(code, result, high))?;
    code.assemble(&format!("v_perm_b32 {result}, {result}, {rounded_low}, 0x07060302"))
}

/// Leaves the nearest bf16 in the high half of `result`. Rounding could carry out of a NaN's payload, or
/// drop all of it, so a NaN is only made quiet. The product applies the modifiers and the denormal mode.
fn round_to_brain_float(code: &mut Code<'_>, result: Term, source: Term) -> Attempt {
    let rounded = code.vector();
    let is_nan = code.mask();
    code.assemble(&format!(
        "v_mul_f32 {result}, 1.0, {source}
         v_cmp_u_f32 {is_nan}, {result}, {result}
         v_bfe_u32 {rounded}, {result}, 16, 1
         v_add3_u32 {rounded}, {rounded}, {result}, 0x7fff
         v_or_b32 {result}, 0x400000, {result}
         v_cndmask_b32 {result}, {rounded}, {result}, {is_nan}"
    ))
}
