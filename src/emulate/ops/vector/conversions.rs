//! Conversions among integers and floats of 16 bits or more. Rust's casts from floats saturate and turn
//! NaN into 0, as the GPU's do.

use super::floats::narrowed;
use super::formula::{Denormals, Formula, formula};
use crate::emulate::float::{Bf16, F16, Float, Mode, Rounding};
use crate::isa::Op::{self, *};

#[rustfmt::skip]
pub(super) fn formula_of(op: Op) -> Option<Formula> {
    Some(match op {
        VCvtF16F32 => formula(narrowed),
        VCvtF32F16 => formula(|a: F16| a.value() as f32),
        VCvtF32Bf16 => formula(|a: Bf16| a.value() as f32).with(Denormals::Kept),
        VCvtF32F64 => formula(rounded::<f64, f32>),
        VCvtF64F32 => formula(|a: f32| a.value()),

        VCvtF16I16 => formula(rounded::<i16, F16>),
        VCvtF16U16 => formula(rounded::<u16, F16>),
        VCvtF32I32 => formula(rounded::<i32, f32>),
        VCvtF32U32 => formula(rounded::<u32, f32>),
        VCvtF64I32 => formula(rounded::<i32, f64>),
        VCvtF64U32 => formula(rounded::<u32, f64>),
        VCvtF32Ubyte0 => formula(|a: u32| f32::from(a as u8)),
        VCvtF32Ubyte1 => formula(|a: u32| f32::from((a >> 8) as u8)),
        VCvtF32Ubyte2 => formula(|a: u32| f32::from((a >> 16) as u8)),
        VCvtF32Ubyte3 => formula(|a: u32| f32::from((a >> 24) as u8)),
        VCvtOffF32I4 => formula(|a: i32| (a << 28 >> 28) as f32 / 16.0),

        VCvtI16F16 => formula(|a: F16| a.value() as i16),
        VCvtU16F16 => formula(|a: F16| a.value() as u16),
        VCvtI32F32 => formula(|a: f32| a as i32),
        VCvtU32F32 => formula(|a: f32| a as u32),
        VCvtI32F64 => formula(|a: f64| a as i32),
        VCvtU32F64 => formula(|a: f64| a as u32),
        VCvtFlrI32F32 => formula(|a: f32| a.floor() as i32),
        VCvtRpiI32F32 => formula(|a: f32| (a + 0.5).floor() as i32),
        VCvtI32I16 => formula(|a: i16| i32::from(a)),
        VCvtU32U16 => formula(|a: u16| u32::from(a)),
        VCvtNormI16F16 => formula(signed_fraction::<F16>),
        VCvtNormU16F16 => formula(unsigned_fraction::<F16>),

        VPackB32F16 => formula(|a: F16, b: F16| packed(a.0, b.0)),
        VCvtPkrtzF16F32 => formula(|mode: Mode, a: f32, b: f32| packed_floats::<F16>(mode, Rounding::TOWARD_ZERO, [a, b])),
        VCvtPkF16F32 => formula(|mode: Mode, a: f32, b: f32| packed_floats::<F16>(mode, mode.nearest_narrow(), [a, b])),
        VCvtPkBf16F32 => formula(|a: f32, b: f32| packed(Bf16::nearest(a.value()).0, Bf16::nearest(b.value()).0)),
        VCvtPknormI16F16 => formula(|a: F16, b: F16| packed(signed_fraction(a), signed_fraction(b))),
        VCvtPknormU16F16 => formula(|a: F16, b: F16| packed(unsigned_fraction(a), unsigned_fraction(b))),
        VCvtPknormI16F32 => formula(|a: f32, b: f32| packed(signed_fraction(a), signed_fraction(b))),
        VCvtPknormU16F32 => formula(|a: f32, b: f32| packed(unsigned_fraction(a), unsigned_fraction(b))),
        VCvtPkI16F32 => formula(|a: f32, b: f32| packed(a as i16 as u16, b as i16 as u16)),
        VCvtPkU16F32 => formula(|a: f32, b: f32| packed(a as u16, b as u16)),
        VCvtPkI16I32 => formula(|a: i32, b: i32| packed(a.clamp(-0x8000, 0x7fff) as u16, b.clamp(-0x8000, 0x7fff) as u16)),
        VCvtPkU16U32 => formula(|a: u32, b: u32| packed(a.min(0xffff) as u16, b.min(0xffff) as u16)),

        VCvtPkU8F32 | VCvtPkaccumU8F32 => formula(|a: f32, byte: u32, others: u32| {
            let mut bytes = others.to_le_bytes();
            bytes[byte as usize % 4] = a.round_ties_even() as u8;
            u32::from_le_bytes(bytes)
        }),
        VSatPkU8I16 => formula(|a: i32| u16::from_le_bytes([a << 16 >> 16, a >> 16].map(unsigned_byte))),
        VAshrPkU8I32 => formula(|a: i32, b: i32, count: u32| u16::from_le_bytes([a, b].map(|n| unsigned_byte(n.wrapping_shr(count))))),
        VAshrPkI8I32 => formula(|a: i32, b: i32, count: u32| u16::from_le_bytes([a, b].map(|n| signed_byte(n.wrapping_shr(count))))),
        _ => return None,
    })
}

#[inline(always)]
fn rounded<T: Into<f64>, F: Float>(mode: Mode, a: T) -> F {
    F::rounded(a.into(), mode.rounding(F::FORMAT))
}

#[inline(always)]
pub(super) fn packed(low: u16, high: u16) -> u32 {
    u32::from(high) << 16 | u32::from(low)
}

fn packed_floats<F: Float>(mode: Mode, rounding: Rounding, sources: [f32; 2]) -> u32 {
    let [low, high] = sources.map(|source| {
        let half = F::rounded(source.value(), rounding);
        if mode.flushes_results(F::FORMAT) { half.flushed() } else { half }
    });
    packed(low.bits() as u16, high.bits() as u16)
}

/// From -1 to 1, in 32,767ths.
fn signed_fraction<F: Float>(a: F) -> u16 {
    (a.value().clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16
}

/// From 0 to 1, in 65,535ths.
fn unsigned_fraction<F: Float>(a: F) -> u16 {
    (a.value() * 65535.0).round_ties_even() as u16
}

fn unsigned_byte(value: i32) -> u8 {
    value.clamp(0, 0xff) as u8
}

fn signed_byte(value: i32) -> u8 {
    value.clamp(-0x80, 0x7f) as u8
}
