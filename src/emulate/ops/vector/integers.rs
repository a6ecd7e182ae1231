//! Formulas on integers and bits.

use super::formula::{Exact, Fitted, Formula, Lane, formula};
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::{Action, action};
use crate::emulate::registers::{each_lane, joined};
use crate::isa::Op::{self, *};

pub(super) fn formula_of(op: Op, decoded: &Decoded) -> Option<Formula> {
    moves_and_bits(op, decoded.modifiers.truth_table)
        .or_else(|| shifts(op))
        .or_else(|| sums(op))
        .or_else(|| products(op))
        .or_else(|| extremes(op))
        .or_else(|| differences(op))
}

#[rustfmt::skip]
fn moves_and_bits(op: Op, table: u8) -> Option<Formula> {
    Some(match op {
        VMovB32 | VAccvgprReadB32 | VAccvgprWriteB32 | VAccvgprMovB32 => formula(|a: u32| a),
        VMovB16 => formula(|a: u16| a),
        VMovB64 => formula(|a: u64| a),
        VCndmaskB32 => formula(|a: u32, b: u32, is_set: bool| if is_set { b } else { a }),
        VCndmaskB16 => formula(|a: u16, b: u16, is_set: bool| if is_set { b } else { a }),

        VNotB32 => formula(|a: u32| !a),
        VAndB32 => formula(|a: u32, b: u32| a & b),
        VOrB32 => formula(|a: u32, b: u32| a | b),
        VXorB32 => formula(|a: u32, b: u32| a ^ b),
        VXnorB32 => formula(|a: u32, b: u32| !(a ^ b)),
        VNotB16 => formula(|a: u16| !a),
        VAndB16 => formula(|a: u16, b: u16| a & b),
        VOrB16 => formula(|a: u16, b: u16| a | b),
        VXorB16 => formula(|a: u16, b: u16| a ^ b),
        VOr3B32 => formula(|a: u32, b: u32, c: u32| a | b | c),
        VXor3B32 => formula(|a: u32, b: u32, c: u32| a ^ b ^ c),
        VAndOrB32 => formula(|a: u32, b: u32, c: u32| a & b | c),
        VBfiB32 => formula(|mask: u32, b: u32, c: u32| mask & b | !mask & c),
        VBitop3B32 => formula(move |a: u32, b: u32, c: u32| by_truth_table(table, a, b, c)),
        VBitop3B16 => formula(move |a: u16, b: u16, c: u16| by_truth_table(table, a.into(), b.into(), c.into()) as u16),

        VBfrevB32 => formula(|a: u32| a.reverse_bits()),
        VBcntU32B32 => formula(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        VFfbhU32 => formula(|a: u32| if a == 0 { u32::MAX } else { a.leading_zeros() }),
        VFfblB32 => formula(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        VFfbhI32 => formula(|a: i32| if a == 0 || a == -1 { u32::MAX } else { (a ^ a >> 31).leading_zeros() }),
        VMbcntLoU32B32 => formula(|lane: Lane, a: u32, b: u32| (a & lanes_below(lane) as u32).count_ones().wrapping_add(b)),
        VMbcntHiU32B32 => formula(|lane: Lane, a: u32, b: u32| (a & (lanes_below(lane) >> 32) as u32).count_ones().wrapping_add(b)),
        VPermB32 => formula(permuted_bytes),
        _ => return None,
    })
}

/// Rust's wrapping shifts use only the low bits of the count, as the GPU does.
#[rustfmt::skip]
fn shifts(op: Op) -> Option<Formula> {
    Some(match op {
        VLshlrevB16 => formula(|count: u16, a: u16| a.wrapping_shl(count.into())),
        VLshrrevB16 => formula(|count: u16, a: u16| a.wrapping_shr(count.into())),
        VAshrrevI16 => formula(|count: u16, a: i16| a.wrapping_shr(count.into())),
        VLshlrevB32 => formula(|count: u32, a: u32| a.wrapping_shl(count)),
        VLshrrevB32 => formula(|count: u32, a: u32| a.wrapping_shr(count)),
        VAshrrevI32 => formula(|count: u32, a: i32| a.wrapping_shr(count)),
        VLshlrevB64 => formula(|count: u32, a: u64| a.wrapping_shl(count)),
        VLshrrevB64 => formula(|count: u32, a: u64| a.wrapping_shr(count)),
        VAshrrevI64 => formula(|count: u32, a: i64| a.wrapping_shr(count)),

        VLshlOrB32 => formula(|a: u32, count: u32, c: u32| a.wrapping_shl(count) | c),
        VLshlAddU32 => formula(|a: u32, count: u32, c: u32| a.wrapping_shl(count).wrapping_add(c)),
        VLshlAddU64 => formula(|a: u64, count: u32, c: u64| (a << (count % 8)).wrapping_add(c)),
        VAddLshlU32 => formula(|a: u32, b: u32, count: u32| a.wrapping_add(b).wrapping_shl(count)),
        VAlignbitB32 => formula(|a: u32, b: u32, count: u16| (joined(b, a) >> (count % 32)) as u32),
        VAlignbyteB32 => formula(|a: u32, b: u32, count: u16| (joined(b, a) >> (count % 4 * 8)) as u32),

        VBfmB32 => formula(|width: u32, offset: u32| ones(width).wrapping_shl(offset)),
        VBfeU32 => formula(|a: u32, offset: u32, width: u32| a.wrapping_shr(offset) & ones(width)),
        VBfeI32 => formula(|a: i32, offset: u32, width: u32| low_bits(a.wrapping_shr(offset), width % 32)),
        _ => return None,
    })
}

#[rustfmt::skip]
fn sums(op: Op) -> Option<Formula> {
    Some(match op {
        VAddU16 | VAddNcU16 => formula(|a: u16, b: u16| Exact::<u16>(wide(a) + wide(b))),
        VSubU16 | VSubNcU16 => formula(|a: u16, b: u16| Exact::<u16>(wide(a) - wide(b))),
        VSubrevU16 => formula(|a: u16, b: u16| Exact::<u16>(wide(b) - wide(a))),
        VAddI16 => formula(|a: i16, b: i16| Exact::<i16>(wide(a) + wide(b))),
        VSubI16 => formula(|a: i16, b: i16| Exact::<i16>(wide(a) - wide(b))),
        VAddU32 => formula(|a: u32, b: u32| Exact::<u32>(wide(a) + wide(b))),
        VSubU32 => formula(|a: u32, b: u32| Exact::<u32>(wide(a) - wide(b))),
        VSubrevU32 => formula(|a: u32, b: u32| Exact::<u32>(wide(b) - wide(a))),
        VAddI32 => formula(|a: i32, b: i32| Exact::<i32>(wide(a) + wide(b))),
        VSubI32 => formula(|a: i32, b: i32| Exact::<i32>(wide(a) - wide(b))),
        VAdd3U32 => formula(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        VXadU32 => formula(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),

        VAddCoU32 => formula(|a: u32, b: u32| with_carry(wide(a) + wide(b))),
        VSubCoU32 => formula(|a: u32, b: u32| with_carry(wide(a) - wide(b))),
        VSubrevCoU32 => formula(|a: u32, b: u32| with_carry(wide(b) - wide(a))),
        VAddcU32 => formula(|a: u32, b: u32, carry: bool| with_carry(wide(a) + wide(b) + wide(carry))),
        VSubbU32 => formula(|a: u32, b: u32, borrow: bool| with_carry(wide(a) - wide(b) - wide(borrow))),
        VSubbrevU32 => formula(|a: u32, b: u32, borrow: bool| with_carry(wide(b) - wide(a) - wide(borrow))),
        _ => return None,
    })
}

#[rustfmt::skip]
fn products(op: Op) -> Option<Formula> {
    Some(match op {
        VMulLoU16 => formula(|a: u16, b: u16| a.wrapping_mul(b)),
        VMulLoU32 | VMulLoI32 => formula(|a: u32, b: u32| a.wrapping_mul(b)),
        VMulHiU32 => formula(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        VMulHiI32 => formula(|a: i32, b: i32| ((wide(a) * wide(b)) >> 32) as i32),
        VMulU32U24 => formula(|a: u32, b: u32| Exact::<u32>(u24(a) * u24(b))),
        VMulI32I24 => formula(|a: i32, b: i32| Exact::<i32>(i24(a) * i24(b))),
        VMulHiU32U24 => formula(|a: u32, b: u32| ((u24(a) * u24(b)) >> 32) as u32),
        VMulHiI32I24 => formula(|a: i32, b: i32| ((i24(a) * i24(b)) >> 32) as i32),

        VMadU16 | VMadLegacyU16 => formula(|a: u16, b: u16, c: u16| Exact::<u16>(wide(a) * wide(b) + wide(c))),
        VMadI16 | VMadLegacyI16 => formula(|a: i16, b: i16, c: i16| Exact::<i16>(wide(a) * wide(b) + wide(c))),
        VMadU32U16 => formula(|a: u16, b: u16, c: u32| Exact::<u32>(wide(a) * wide(b) + wide(c))),
        VMadI32I16 => formula(|a: i16, b: i16, c: i32| Exact::<i32>(wide(a) * wide(b) + wide(c))),
        VMadU32U24 => formula(|a: u32, b: u32, c: u32| Exact::<u32>(u24(a) * u24(b) + wide(c))),
        VMadI32I24 => formula(|a: i32, b: i32, c: i32| Exact::<i32>(i24(a) * i24(b) + wide(c))),
        VMadU64U32 => formula(|a: u32, b: u32, c: u64| {
            let sum = i128::from(u64::from(a) * u64::from(b)) + i128::from(c);
            (Exact::<u64>(sum), sum >> 64 & 1 != 0)
        }),
        VMadI64I32 => formula(|a: i32, b: i32, c: i64| {
            let sum = i128::from(wide(a) * wide(b)) + i128::from(c);
            (Exact::<i64>(sum), sum >> 64 & 1 != 0)
        }),
        _ => return None,
    })
}

#[rustfmt::skip]
fn extremes(op: Op) -> Option<Formula> {
    Some(match op {
        VMinU16 => formula(u16::min), VMinI16 => formula(i16::min),
        VMinU32 => formula(u32::min), VMinI32 => formula(i32::min),
        VMaxU16 => formula(u16::max), VMaxI16 => formula(i16::max),
        VMaxU32 => formula(u32::max), VMaxI32 => formula(i32::max),
        VMin3U16 => formula(least::<u16>), VMin3I16 => formula(least::<i16>),
        VMin3U32 => formula(least::<u32>), VMin3I32 => formula(least::<i32>),
        VMax3U16 => formula(greatest::<u16>), VMax3I16 => formula(greatest::<i16>),
        VMax3U32 => formula(greatest::<u32>), VMax3I32 => formula(greatest::<i32>),
        VMed3U16 => formula(median::<u16>), VMed3I16 => formula(median::<i16>),
        VMed3U32 => formula(median::<u32>), VMed3I32 => formula(median::<i32>),
        VMinmaxU32 => formula(|a: u32, b: u32, c: u32| a.min(b).max(c)),
        VMinmaxI32 => formula(|a: i32, b: i32, c: i32| a.min(b).max(c)),
        VMaxminU32 => formula(|a: u32, b: u32, c: u32| a.max(b).min(c)),
        VMaxminI32 => formula(|a: i32, b: i32, c: i32| a.max(b).min(c)),
        _ => return None,
    })
}

/// Sums of absolute differences, and averages.
#[rustfmt::skip]
fn differences(op: Op) -> Option<Formula> {
    Some(match op {
        VSadU32 => formula(|a: u32, b: u32, c: u32| Exact::<u32>(wide(a.abs_diff(b)) + wide(c))),
        VSadU16 => formula(|a: u32, b: u32, c: u32| Exact::<u32>(distance(a, b, 16) + wide(c))),
        VSadU8 => formula(|a: u32, b: u32, c: u32| Exact::<u32>(distance(a, b, 8) + wide(c))),
        VSadHiU8 => formula(|a: u32, b: u32, c: u32| Exact::<u32>((distance(a, b, 8) << 16) + wide(c))),
        VMsadU8 => formula(|a: u32, b: u32, c: u32| Exact::<u32>(masked_distance(a, b) + wide(c))),
        VQsadPkU16U8 => formula(|a: u64, b: u32, c: u64| sliding(a, c, |bytes| distance(bytes, b, 8))),
        VMqsadPkU16U8 => formula(|a: u64, b: u32, c: u64| sliding(a, c, |bytes| masked_distance(bytes, b))),
        VLerpU8 => formula(|a: u32, b: u32, c: u32| {
            let [a, b, c] = [a, b, c].map(|word| word.to_le_bytes().map(u32::from));
            u32::from_le_bytes(std::array::from_fn(|byte| ((a[byte] + b[byte] + c[byte] % 2) / 2) as u8))
        }),
        _ => return None,
    })
}

#[inline(always)]
fn wide(value: impl Into<i64>) -> i64 {
    value.into()
}

#[inline(always)]
fn u24(value: u32) -> i64 {
    wide(value & 0xff_ffff)
}

#[inline(always)]
fn i24(value: i32) -> i64 {
    wide(low_bits(value, 24))
}

/// A field of fewer than 32 bits, with its sign.
#[inline(always)]
fn low_bits(value: i32, width: u32) -> i32 {
    if width == 0 { 0 } else { value << (32 - width) >> (32 - width) }
}

#[inline(always)]
fn ones(width: u32) -> u32 {
    1_u32.wrapping_shl(width) - 1
}

#[inline(always)]
fn with_carry(exact: i64) -> (Exact<u32>, bool) {
    (Exact(exact), exact >> 32 != 0)
}

fn lanes_below(lane: Lane) -> u64 {
    (1 << lane.0) - 1
}

fn least<T: Ord>(a: T, b: T, c: T) -> T {
    a.min(b).min(c)
}

fn greatest<T: Ord>(a: T, b: T, c: T) -> T {
    a.max(b).max(c)
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    c.clamp(a.min(b), a.max(b))
}

/// The table's bit 4 is for `a & !b & !c`, bit 2 for `!a & b & !c`, and so on.
#[inline(always)]
fn by_truth_table(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let mut result = 0;
    for row in 0..8 {
        let term = |source: u32, bit: u8| if row & bit == 0 { !source } else { source };
        if table >> row & 1 != 0 {
            result |= term(a, 4) & term(b, 2) & term(c, 1);
        }
    }
    result
}

fn permuted_bytes(a: u32, b: u32, selects: u32) -> u32 {
    let bytes = joined(b, a).to_le_bytes();
    u32::from_le_bytes(selects.to_le_bytes().map(|select| match usize::from(select) {
        byte @ 0..8 => bytes[byte],
        // The sign of a half.
        half @ 8..12 => (bytes[2 * (half - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

/// The sum of the absolute differences of two words' fields.
fn distance(a: u32, b: u32, width: u32) -> i64 {
    let mut sum = 0;
    for shift in (0..32).step_by(width as usize) {
        sum += wide((a >> shift & ones(width)).abs_diff(b >> shift & ones(width)));
    }
    sum
}

/// A byte of the reference that is 0 does not count.
fn masked_distance(a: u32, reference: u32) -> i64 {
    let mask =
        u32::from_le_bytes(reference.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }));
    distance(a & mask, reference, 8)
}

/// Adds to each 16 bits of `sums` the measure of the four bytes that start one further into `bytes`.
fn sliding(bytes: u64, sums: u64, measure: impl Fn(u32) -> i64) -> u64 {
    let mut result = 0;
    for step in 0..4 {
        let sum = ((sums >> (16 * step)) as u16)
            .wrapping_add(measure((bytes >> (8 * step)) as u32) as u16);
        result |= u64::from(sum) << (16 * step);
    }
    result
}

/// `v_mqsad_u32_u8`, whose sums take four registers and so are too wide for a formula.
pub(super) fn plan_four_masked_distances(decoded: &Decoded) -> Option<Action> {
    let destination = decoded.row(0)?;
    let bytes = decoded.place(1)?;
    let reference = decoded.place(2)?;
    let sums = decoded.row(3)?;
    let is_clamped = decoded.modifiers.is_clamped;
    action(move |context| {
        let registers = context.registers();
        for lane in each_lane(registers.exec()) {
            let bytes = bytes.in_lane(registers, lane);
            let reference = reference.in_lane(registers, lane) as u32;
            let results = [0, 1, 2, 3].map(|step| {
                let distance = masked_distance((bytes >> (8 * step)) as u32, reference);
                u32::fitted(distance + wide(registers.rows[sums + step][lane]), is_clamped)
            });
            for (row, result) in registers.rows[destination..].iter_mut().zip(results) {
                row[lane] = result;
            }
        }
        Ok(())
    })
}
