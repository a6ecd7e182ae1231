//! Atomics. Those on floats round to nearest and keep denormals.

use super::address::Address;
use crate::emulate::fault::{Outcome, Verb};
use crate::emulate::float::{Bf16, F16, Float, Rounding};
use crate::emulate::ops::place::Place;
use crate::emulate::ops::vector::{Extreme, NanRule, extreme};
use crate::emulate::wave::Context;

/// What an atomic reads. 32-bit values have zeros above them.
#[derive(Clone, Copy, Debug)]
struct Values {
    /// What memory holds.
    old: u64,
    data: u64,
    /// The second operand, such as the value to compare with.
    other: u64,
    is_wide: bool,
}

impl Values {
    fn signed(self, value: u64) -> i64 {
        if self.is_wide { value as i64 } else { (value as i32).into() }
    }

    fn float(self, value: u64) -> f64 {
        if self.is_wide { f64::from_bits(value) } else { f32::with_bits(value).into() }
    }

    fn data_if(self, condition: bool) -> u64 {
        if condition { self.data } else { self.old }
    }

    fn extreme(self, which: Extreme) -> u64 {
        let Self { old, data, .. } = self;
        if self.is_wide {
            extreme(which, NanRule::None, f64::with_bits(data), f64::with_bits(old)).bits()
        } else {
            extreme(which, NanRule::None, f32::with_bits(data), f32::with_bits(old)).bits()
        }
    }
}

/// The new value of memory, by the name that buffers and flat instructions give the operation.
#[rustfmt::skip]
fn update(name: &str) -> Option<fn(Values) -> u64> {
    Some(match name {
        "swap" => |v| v.data,
        "cmpswap" => |v| v.data_if(v.old == v.other),
        "add" => |v| v.old.wrapping_add(v.data),
        "sub" => |v| v.old.wrapping_sub(v.data),
        "rsub" => |v| v.data.wrapping_sub(v.old),
        "csub" => |v| v.old.saturating_sub(v.data),
        "cond_sub_u32" => |v| v.old.checked_sub(v.data).unwrap_or(v.old),
        "wrap" => |v| v.old.checked_sub(v.data).unwrap_or(v.old + v.other),
        "inc" => |v| if v.old >= v.data { 0 } else { v.old + 1 },
        "dec" => |v| if v.old == 0 || v.old > v.data { v.data } else { v.old - 1 },
        "umin" => |v| v.old.min(v.data),
        "umax" => |v| v.old.max(v.data),
        "smin" => |v| v.data_if(v.signed(v.data) < v.signed(v.old)),
        "smax" => |v| v.data_if(v.signed(v.data) > v.signed(v.old)),
        "and" => |v| v.old & v.data,
        "or" => |v| v.old | v.data,
        "xor" => |v| v.old ^ v.data,
        "mskor" => |v| v.old & !v.data | v.other,

        "fcmpswap" => |v| v.data_if(v.float(v.old) == v.float(v.other)),
        "fmin" | "min_f64" => |v| v.extreme(Extreme::Least),
        "fmax" | "max_f64" => |v| v.extreme(Extreme::Greatest),
        "add_f32" => |v| sum::<f32>(v.old, v.data),
        "add_f64" => |v| sum::<f64>(v.old, v.data),
        "pk_add_f16" => |v| sum::<F16>(v.old >> 16, v.data >> 16) << 16 | sum::<F16>(v.old, v.data),
        "pk_add_bf16" => |v| sum::<Bf16>(v.old >> 16, v.data >> 16) << 16 | sum::<Bf16>(v.old, v.data),
        _ => return None,
    })
}

/// The name that [`update`] knows an LDS operation by, from its own name and its type.
fn name_in_memory<'n>(operation: &'n str, kind: &str) -> &'n str {
    match (operation, kind) {
        ("wrxchg", _) => "swap",
        ("cmpst" | "cmpstore", "b32" | "b64") => "cmpswap",
        ("cmpst" | "cmpstore", _) => "fcmpswap",
        ("sub_clamp", _) => "csub",
        ("cond_sub", _) => "cond_sub_u32",
        ("min", "u32" | "u64") => "umin",
        ("max", "u32" | "u64") => "umax",
        ("min", "i32" | "i64") => "smin",
        ("max", "i32" | "i64") => "smax",
        ("min", _) => "fmin",
        ("max", _) => "fmax",
        ("add", "f32") => "add_f32",
        ("add", "f64") => "add_f64",
        ("pk_add", "f16") => "pk_add_f16",
        ("pk_add", _) => "pk_add_bf16",
        _ => operation,
    }
}

fn sum<F: Float>(a: u64, b: u64) -> u64 {
    let sum = F::sum(F::with_bits(a), F::with_bits(b), Rounding::NEAREST);
    if sum.value().is_nan() { F::FORMAT.nan() } else { sum.bits() }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Atomic {
    update: fn(Values) -> u64,
    /// 4 or 8.
    pub bytes: usize,
}

impl Atomic {
    /// Reads a name such as `umin_x2`.
    pub fn in_memory(name: &str) -> Option<Self> {
        let is_wide = name.ends_with("_x2") || name.ends_with("_f64");
        Some(Self {
            update: update(name.trim_end_matches("_x2"))?,
            bytes: if is_wide { 8 } else { 4 },
        })
    }

    /// Reads a name such as `min_rtn_u64`.
    pub fn in_lds(name: &str) -> Option<Self> {
        let (operation, kind) = name.rsplit_once('_')?;
        let update = update(name_in_memory(operation.trim_end_matches("_rtn"), kind))?;
        Some(Self { update, bytes: if kind.ends_with("64") { 8 } else { 4 } })
    }

    /// The two values in an operand that has the data and then, if it is long enough, the other.
    pub fn sources_in(self, operand: Place) -> [Place; 2] {
        let words = self.bytes / 4;
        match operand {
            Place::Rows { first, count } if count == 2 * words => {
                [first, first + words].map(|first| Place::Rows { first, count: words })
            }
            Place::Scalars { first, count } if count == 2 * words => {
                [first, first + words].map(|first| Place::Scalars { first, count: words })
            }
            _ => [operand, Place::Constant(0)],
        }
    }

    /// Returns what memory held.
    pub fn apply(
        self,
        context: &mut Context<'_>,
        address: Address,
        sources: [u64; 2],
    ) -> Outcome<u64> {
        if matches!(address, Address::Partly { .. }) {
            return Ok(0);
        }
        address.check_aligned(Verb::Writes, self.bytes)?;
        let mut before = [0; 8];
        address.load(context, &mut before[..self.bytes])?;
        let old = u64::from_le_bytes(before);
        let [data, other] = sources;
        let after =
            (self.update)(Values { old, data, other, is_wide: self.bytes == 8 }).to_le_bytes();
        // A wave that spins on a lock changes nothing, and that is how a deadlock is seen.
        if after[..self.bytes] != before[..self.bytes] {
            address.store(context, &after[..self.bytes])?;
        }
        Ok(old)
    }
}
