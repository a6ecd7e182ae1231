//! Moves, and arithmetic on integers.

use crate::isa::Op::*;
use crate::isa::RegisterFile;
use crate::lower::code::Code;
use crate::lower::line::Attempt;
use crate::lower::recipe::{Operands, Recipe, ResultSize};
use crate::lower::term::Term;

/// How many bits of its count `v_lshl_add_u64` reads.
const COUNT_BITS: u32 = 3;

#[rustfmt::skip]
pub(super) const RECIPES: &[Recipe] = &[
    Recipe::assembly(&[VMovB64], "
        v_mov_b32 $d.lo, $a.lo
        v_mov_b32 $d.hi, $a.hi"),
    Recipe::assembly(&[VXnorB32], "
        v_xor_b32 $d, $a, $b
        v_not_b32 $d, $d"),
    Recipe::assembly(&[VMulLoI32], "v_mul_lo_u32 $d, $a, $b"),
    Recipe::steps(&[VLshlAddU64], shift_and_add),
    Recipe::assembly(&[VAshrPkI8I32], "
        v_ashrrev_i32 %v0, $c, $b
        v_ashrrev_i32 $d, $c, $a
        v_max_i32 %v0, -128, %v0
        v_max_i32 $d, -128, $d
        v_min_i32 %v0, 127, %v0
        v_min_i32 $d, 127, $d
        v_perm_b32 $d, %v0, $d, 0x0c0c0400").giving(ResultSize::Half),
    Recipe::assembly(&[VAshrPkU8I32], "
        v_ashrrev_i32 %v0, $c, $b
        v_ashrrev_i32 $d, $c, $a
        v_med3_i32 %v0, %v0, 0, 255
        v_med3_i32 $d, $d, 0, 255
        v_lshl_or_b32 $d, %v0, 8, $d").giving(ResultSize::Half),
];

/// Compilers use it for every address, so the usual cases need no vector temporary. Its pairs of registers
/// are aligned, so two of them either are the same or share nothing.
fn shift_and_add(code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    let sum = operands.result;
    let [value, count, addend] = operands.first_sources()?;
    let count = masked(code, count)?;
    if count.bits() == Some(0) {
        return code.add_wide(sum, value, addend);
    }
    if sum.overlaps(addend) && !sum.overlaps(value) && !count.is_in(RegisterFile::Vector) {
        let factor = power_of_two(code, count)?;
        let carry = code.mask();
        let high = sum.high();
        return code.assemble(&format!(
            "v_mad_u64_u32 {sum}, {carry}, {}, {factor}, {addend}
             v_lshl_add_u32 {high}, {}, {count}, {high}",
            value.low(),
            value.high()
        ));
    }
    let shifted = if sum.overlaps(addend) { code.vectors(2) } else { sum };
    code.assemble(&format!("v_lshlrev_b64 {shifted}, {count}, {value}"))?;
    code.add_wide(sum, shifted, addend)
}

/// The bits of a count that are read.
fn masked(code: &mut Code<'_>, count: Term) -> Attempt<Term> {
    const VALUES: u64 = 1 << COUNT_BITS;
    if let Some(bits) = count.bits() {
        return Ok(Term::constant(bits % VALUES));
    }
    if !count.is_scalar() {
        let masked = code.vector();
        code.assemble(&format!("v_and_b32 {masked}, {}, {count}", VALUES - 1))?;
        return Ok(masked);
    }
    let masked = code.scalar();
    code.copy_low_bits(masked, count, COUNT_BITS)?;
    Ok(masked)
}

/// `exponent` is a constant or a scalar register.
fn power_of_two(code: &mut Code<'_>, exponent: Term) -> Attempt<Term> {
    if let Some(bits) = exponent.bits() {
        return Ok(Term::constant(1 << bits));
    }
    let power = code.scalar();
    code.assemble(&format!("s_bfm_b32 {power}, 1, {exponent}"))?;
    Ok(power)
}
