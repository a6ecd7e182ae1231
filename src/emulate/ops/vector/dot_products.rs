//! Dot products. No manual says how the GPU rounds those of floats: here they are summed as doubles, and
//! then rounded to nearest.

use super::formula::{Denormals, Exact, Formula, Pair, Real, Shorts, formula};
use super::small_floats::eight_bit_formats;
use crate::emulate::float::{Bf16, F16, Float, Format, Rounding, exact_sum};
use crate::emulate::ops::decoded::Decoded;
use crate::isa::Op::{self, *};
use crate::target::GpuSet;

const SIGNED: [bool; 2] = [true; 2];
const UNSIGNED: [bool; 2] = [false; 2];

#[rustfmt::skip]
pub(super) fn formula_of(op: Op, decoded: &Decoded) -> Option<Formula> {
    let [fp8, bf8] = eight_bit_formats(decoded.processor);
    // The flags of `neg_lo` say which sources are signed.
    let signs = [0, 1].map(|source| decoded.modifiers.neg_lo.has(source));
    // Source: AMD's manual for CDNA 2.
    let flushes = decoded.processor.is_in(GpuSet::Gfx90a);
    Some(match op {
        VDot2I32I16 | VDot2cI32I16 => formula(|a: Shorts, b: Shorts, c: i32| Exact::<i32>(dot::<16>(a.0, b.0, SIGNED) + i64::from(c))),
        VDot2U32U16 => formula(|a: Shorts, b: Shorts, c: u32| Exact::<u32>(dot::<16>(a.0, b.0, UNSIGNED) + i64::from(c))),
        VDot4I32I8 | VDot4cI32I8 => formula(|a: u32, b: u32, c: i32| Exact::<i32>(dot::<8>(a, b, SIGNED) + i64::from(c))),
        VDot4U32U8 => formula(|a: u32, b: u32, c: u32| Exact::<u32>(dot::<8>(a, b, UNSIGNED) + i64::from(c))),
        VDot4I32Iu8 => formula(move |a: u32, b: u32, c: i32| Exact::<i32>(dot::<8>(a, b, signs) + i64::from(c))),
        VDot8I32I4 | VDot8cI32I4 => formula(|a: u32, b: u32, c: i32| Exact::<i32>(dot::<4>(a, b, SIGNED) + i64::from(c))),
        VDot8U32U4 => formula(|a: u32, b: u32, c: u32| Exact::<u32>(dot::<4>(a, b, UNSIGNED) + i64::from(c))),
        VDot8I32Iu4 => formula(move |a: u32, b: u32, c: i32| Exact::<i32>(dot::<4>(a, b, signs) + i64::from(c))),

        // Its 32-bit values have no denormals. Source: LLVM's `performFMACombine`.
        VDot2F32F16 | VDot2cF32F16 => of_pairs::<F16, f32>(flushes).with(Denormals::Flushed),
        VDot2F32Bf16 | VDot2cF32Bf16 => of_pairs::<Bf16, f32>(false),
        VDot2F16F16 => of_pairs::<F16, F16>(false),
        VDot2Bf16Bf16 => of_pairs::<Bf16, Bf16>(false),
        VDot4F32Fp8Fp8 => of_bytes(fp8, fp8), VDot4F32Fp8Bf8 => of_bytes(fp8, bf8),
        VDot4F32Bf8Fp8 => of_bytes(bf8, fp8), VDot4F32Bf8Bf8 => of_bytes(bf8, bf8),
        _ => return None,
    })
}

/// Of the fields of two words, each of which are signed or not.
#[inline(always)]
fn dot<const BITS: u32>(a: u32, b: u32, is_signed: [bool; 2]) -> i64 {
    let field = |word: u32, index: u32, is_signed: bool| {
        let at_top = word << (index * BITS);
        if is_signed {
            i64::from(at_top as i32 >> (32 - BITS))
        } else {
            i64::from(at_top >> (32 - BITS))
        }
    };
    let mut sum = 0;
    for index in 0..32 / BITS {
        sum += field(a, index, is_signed[0]) * field(b, index, is_signed[1]);
    }
    sum
}

fn of_pairs<F: Real, Sum: Real>(flushes_sources: bool) -> Formula {
    formula(move |a: Pair<F>, b: Pair<F>, c: Sum| {
        let value = |half: F| if flushes_sources { half.flushed().value() } else { half.value() };
        let products = value(a.0) * value(b.0) + value(a.1) * value(b.1);
        Sum::nearest(exact_sum(products, c.value(), Rounding::NEAREST))
    })
}

fn of_bytes(first: Format, second: Format) -> Formula {
    formula(move |a: u32, b: u32, c: f32| {
        let mut sum = c.value();
        for (a, b) in a.to_le_bytes().into_iter().zip(b.to_le_bytes()) {
            sum += first.decode(a.into()) * second.decode(b.into());
        }
        sum as f32
    })
}
