//! IEEE 754's minimum and maximum, which give a NaN if any source is one. The older operations pass over it.
//!
//! The NaN is always the positive quiet one with no payload.

use crate::isa::Modifier;
use crate::isa::Op::*;
use crate::lower::code::Code;
use crate::lower::line::Attempt;
use crate::lower::recipe::{Operands, Recipe};
use crate::lower::term::Term;

#[rustfmt::skip]
pub(super) const RECIPES: &[Recipe] = &[
    Recipe::steps(&[VMinimum3F32], |code, operands| of_singles(code, operands, "v_min3_f32")),
    Recipe::steps(&[VMaximum3F32], |code, operands| of_singles(code, operands, "v_max3_f32")),
    Recipe::steps(&[VPkMinimum3F16], |code, operands| of_pairs(code, operands, "v_pk_min_f16")),
    Recipe::steps(&[VPkMaximum3F16], |code, operands| of_pairs(code, operands, "v_pk_max_f16")),
];

fn of_singles(code: &mut Code<'_>, operands: &mut Operands, pick: &str) -> Attempt {
    let result = operands.result;
    let [a, b, c] = operands.first_sources()?;
    let [picked, nan] = [code.vector(), code.vector()];
    let is_nan = code.mask();
    let output = operands.take_output_modifiers();
    code.assemble(&format!(
        "{pick} {picked}, {a}, {b}, {c}
         v_mov_b32 {nan}, 0x7fc00000
         v_cmp_u_f32 {is_nan}, {a}, {b}
         v_cndmask_b32 {picked}, {picked}, {nan}, {is_nan}
         v_cmp_u_f32 {is_nan}, {c}, {c}
         v_cndmask_b32 {result}, {picked}, {nan}, {is_nan}"
    ))?;
    // `v_cndmask_b32` has no output modifiers, so a product by one applies them.
    if !output.is_empty() {
        code.assemble(&format!("v_mul_f32 {result}, 1.0, {result} {output}"))?;
    }
    Ok(())
}

/// No comparison takes pairs, but the bits of a NaN's magnitude are more than those of infinity.
fn of_pairs(code: &mut Code<'_>, operands: &mut Operands, pick: &str) -> Attempt {
    let result = operands.result;
    let sources: [Term; 3] = operands.first_sources()?;
    let flags = [
        operands.take_flags(Modifier::OpSel).unwrap_or_default(),
        operands.take_flags(Modifier::OpSelHi).unwrap_or([true; 3]),
        operands.take_flags(Modifier::NegLo).unwrap_or_default(),
        operands.take_flags(Modifier::NegHi).unwrap_or_default(),
    ];
    let [picked, magnitude, next] = [code.vector(), code.vector(), code.vector()];
    for (index, source) in sources.into_iter().enumerate() {
        let [op_sel, op_sel_hi, neg_lo, neg_hi] =
            flags.map(|of_each| [u8::from(of_each[index]); 2]);
        let own = if index == 0 { picked } else { next };
        code.assemble(&format!(
            "{pick} {own}, {source}, {source} op_sel:{op_sel:?} op_sel_hi:{op_sel_hi:?} neg_lo:{neg_lo:?} neg_hi:{neg_hi:?}"
        ))?;
        if index == 0 {
            code.assemble(&format!("v_and_b32 {magnitude}, 0x7fff7fff, {own}"))?;
        } else {
            code.assemble(&format!(
                "{pick} {picked}, {picked}, {own}
                 v_and_b32 {own}, 0x7fff7fff, {own}
                 v_pk_max_u16 {magnitude}, {magnitude}, {own}"
            ))?;
        }
    }
    let is_nan = magnitude;
    code.assemble(&format!(
        "v_pk_sub_u16 {is_nan}, 0x7c007c00, {magnitude}
         v_pk_ashrrev_i16 {is_nan}, 15, {is_nan} op_sel_hi:[0,1]
         v_bfi_b32 {result}, {is_nan}, 0x7e007e00, {picked}"
    ))?;
    let clamp = operands.take_clamp();
    if !clamp.is_empty() {
        code.assemble(&format!("{pick} {result}, {result}, {result} {clamp}"))?;
    }
    Ok(())
}
