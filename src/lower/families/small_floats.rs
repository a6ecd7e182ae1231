//! Conversions to and from gfx942's 8-bit floats.
//!
//! Their formats are called FNUZ: they have no infinity and no -0, and 0x80 is their only NaN. No step here
//! depends on the rounding or denormal mode.

use crate::isa::Op::*;
use crate::lower::caveat::Caveat;
use crate::lower::code::Code;
use crate::lower::line::Attempt;
use crate::lower::mode::Setting;
use crate::lower::recipe::{Operands, Recipe, ResultSize};
use crate::lower::term::Term;

#[rustfmt::skip]
pub(super) const RECIPES: &[Recipe] = &[
    Recipe::steps(&[VCvtF32Fp8], |code, operands| widen_all(code, operands, FP8)),
    Recipe::steps(&[VCvtF32Bf8], |code, operands| widen_all(code, operands, BF8)),
    Recipe::steps(&[VCvtPkF32Fp8], |code, operands| widen_all(code, operands, FP8)),
    Recipe::steps(&[VCvtPkF32Bf8], |code, operands| widen_all(code, operands, BF8)),
    Recipe::steps(&[VCvtPkFp8F32], |code, operands| narrow_two(code, operands, FP8)).giving(ResultSize::Half),
    Recipe::steps(&[VCvtPkBf8F32], |code, operands| narrow_two(code, operands, BF8)).giving(ResultSize::Half),
    Recipe::steps(&[VCvtSrFp8F32], |code, operands| narrow_stochastically(code, operands, FP8))
        .giving(ResultSize::Byte).with_caveat(Caveat::StochasticRounding),
    Recipe::steps(&[VCvtSrBf8F32], |code, operands| narrow_stochastically(code, operands, BF8))
        .giving(ResultSize::Byte).with_caveat(Caveat::StochasticRounding),
];

const SINGLE_FRACTION_BITS: u32 = 23;
const SINGLE_BIAS: u32 = 127;
const SINGLE_SIGN: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    fraction_bits: u32,
    bias: u32,
}

pub(super) const FP8: Format = Format { fraction_bits: 3, bias: 8 };
pub(super) const BF8: Format = Format { fraction_bits: 2, bias: 16 };

impl Format {
    /// The exponent field that its least normal number has as a 32-bit float.
    fn least_exponent(self) -> u32 {
        SINGLE_BIAS + 1 - self.bias
    }
}

/// The result has a register for each of the source's lowest bytes.
fn widen_all(code: &mut Code<'_>, operands: &mut Operands, format: Format) -> Attempt {
    let result = operands.result;
    let [mut source] = operands.first_sources()?;
    if result.words() > 1 {
        source = code.apart_from(result.low(), source)?;
    }
    for byte in 0..result.words() {
        widen(code, result.word(byte), source, byte, format)?;
    }
    Ok(())
}

/// Converts one byte of `source`, which may be `result`.
///
/// It is first read as if it were normal. A denormal is then twice that less the least normal number, and
/// that is the smaller of the two just for denormals. The NaN has so far become -0, and only the bits of -0
/// are a NaN once they are lowered by one.
pub(super) fn widen(
    code: &mut Code<'_>,
    result: Term,
    source: Term,
    byte: u16,
    format: Format,
) -> Attempt {
    let least_normal = format.least_exponent() << SINGLE_FRACTION_BITS;
    let bias = least_normal - (1 << SINGLE_FRACTION_BITS);
    let shift = SINGLE_FRACTION_BITS - format.fraction_bits;
    let offset = 8 * byte;
    code.step(|code| {
        let [sign, other] = [code.vector(), code.vector()];
        code.assemble(&format!(
            "v_lshlrev_b32 {sign}, {}, {source}
             v_bfe_u32 {result}, {source}, {offset}, 7
             v_lshl_add_u32 {result}, {result}, {shift}, {bias:#x}
             v_fma_f32 {other}, {result}, 2.0, neg({least_normal:#x})
             v_min_i32 {result}, {result}, {other}
             v_bfi_b32 {result}, 0x7fffffff, {result}, {sign}
             v_sub_u32 {other}, {result}, 1 clamp
             v_fma_f32 {result}, {other}, 0, {result}",
            24 - offset
        ))
    })
}

/// Bytes 0 and 2 of a register, or bytes 1 and 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BytePair {
    Even,
    Odd,
}

/// Converts two of the fp8 in `source` to a pair of 16-bit floats, none of which is a denormal. It needs
/// [`Setting::DENORMAL_HALVES`], and 2^7 in both halves of `scale`.
///
/// The fields of an fp8, in those of a 16-bit float, have 2^-7 of its value. The NaN is as in [`widen`].
pub(super) fn widen_to_halves(
    code: &mut Code<'_>,
    result: Term,
    source: Term,
    bytes: BytePair,
    scale: Term,
) -> Attempt {
    let mut in_odd_bytes = source;
    if bytes == BytePair::Even {
        code.assemble(&format!("v_lshlrev_b32 {result}, 8, {source}"))?;
        in_odd_bytes = result;
    }
    code.step(|code| {
        let other = code.vector();
        code.assemble(&format!(
            "v_pk_ashrrev_i16 {result}, 1, {in_odd_bytes} op_sel_hi:[0,1]
             v_and_b32 {result}, 0xbf80bf80, {result}
             v_pk_sub_u16 {other}, {result}, 1 op_sel_hi:[1,0] clamp
             v_pk_mul_f16 {result}, {result}, {scale}
             v_pk_fma_f16 {result}, {other}, 0, {result}"
        ))
    })
}

/// 2^7 in both halves of a register.
pub(super) const HALVES_SCALE: u64 = 0x5800_5800;

fn narrow_two(code: &mut Code<'_>, operands: &mut Operands, format: Format) -> Attempt {
    let result = operands.result;
    let [low, high] = operands.first_sources()?;
    let high_byte = code.vector();
    narrow(code, high_byte, high, None, format)?;
    narrow(code, result, low, None, format)?;
    code.assemble(&format!("v_lshl_or_b32 {result}, {high_byte}, 8, {result}"))
}

fn narrow_stochastically(code: &mut Code<'_>, operands: &mut Operands, format: Format) -> Attempt {
    let [source, random] = operands.first_sources()?;
    narrow(code, operands.result, source, Some(random), format)
}

/// Rounds to the nearest, or by some random bits. `result` is none of the sources.
///
/// The number is scaled so that the format's last place is 1, and rounded to an integer. That has the
/// leading one of a normal number, so adding the exponent gives the code, with any carry. What is too large
/// becomes the NaN, or with FP16_OVFL the largest number. Infinity and NaN always become the NaN.
fn narrow(
    code: &mut Code<'_>,
    result: Term,
    source: Term,
    random: Option<Term>,
    format: Format,
) -> Attempt {
    const NAN: u32 = 0x80;
    let Format { fraction_bits, .. } = format;
    let least = format.least_exponent();
    code.step(|code| {
        let source = code.without_modifiers(source, SINGLE_SIGN)?;
        let exponent = code.vector();
        code.assemble(&format!(
            "v_bfe_u32 {exponent}, {source}, {SINGLE_FRACTION_BITS}, 8
             v_max_u32 {exponent}, {least}, {exponent}
             v_sub_u32 {result}, {}, {exponent}
             v_ldexp_f32 {result}, |{source}|, {result}",
            SINGLE_BIAS + fraction_bits
        ))?;
        round_to_integer(code, result, random)?;
        code.assemble(&format!(
            "v_subrev_u32 {exponent}, {least}, {exponent}
             v_lshl_add_u32 {result}, {exponent}, {fraction_bits}, {result}"
        ))?;

        let saturates = code.mode_bits(Setting::NO_SATURATION)?;
        let limit = match saturates.bits() {
            Some(bit) => Term::constant(u64::from(NAN) - bit),
            None => {
                let limit = code.vector();
                code.assemble(&format!("v_sub_u32 {limit}, {NAN}, {saturates}"))?;
                limit
            }
        };
        // Only the highest exponent reaches the NaN's code here. Zero takes no sign.
        let sign = exponent;
        code.assemble(&format!(
            "v_min_u32 {result}, {limit}, {result}
             v_subrev_u32 {exponent}, {}, {exponent}
             v_max_i32 {result}, {exponent}, {result}
             v_lshrrev_b32 {sign}, 31, {source}
             v_min_u32 {sign}, {sign}, {result}
             v_lshl_or_b32 {result}, {sign}, 7, {result}",
            u32::from(u8::MAX) - NAN - least
        ))
    })
}

/// With random bits, it goes up if adding them to the top 32 bits of its fraction carries.
fn round_to_integer(code: &mut Code<'_>, value: Term, random: Option<Term>) -> Attempt {
    let Some(random) = random else {
        return code.assemble(&format!(
            "v_rndne_f32 {value}, {value}
             v_cvt_u32_f32 {value}, {value}"
        ));
    };
    code.step(|code| {
        let fraction = code.vector();
        let carry = code.mask();
        code.assemble(&format!(
            "v_fract_f32 {fraction}, {value}
             v_ldexp_f32 {fraction}, {fraction}, 32
             v_cvt_u32_f32 {fraction}, {fraction}
             v_cvt_u32_f32 {value}, {value}
             v_add_co_u32 {fraction}, {carry}, {fraction}, {random}
             v_addc_u32 {value}, {carry}, {value}, 0, {carry}"
        ))
    })
}
