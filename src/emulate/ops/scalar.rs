//! Scalar arithmetic on integers and bits.

use super::decoded::Decoded;
use super::place::Place;
use super::{Action, action};
use crate::emulate::registers::EXEC;
use crate::isa::Op::{self, *};
use crate::isa::Value;

/// What an operation reads. A 32-bit operand has zeros above it.
#[derive(Clone, Copy, Debug)]
struct Sources {
    a: u64,
    b: u64,
    /// What the destination holds.
    old: u64,
    scc: bool,
    /// The size of the destination, in bits.
    bits: u32,
}

impl Sources {
    fn unsigned(self) -> (u32, u32) {
        (self.a as u32, self.b as u32)
    }

    fn signed(self) -> (i32, i32) {
        (self.a as i32, self.b as i32)
    }

    /// A SOPK instruction's number, which is its only source.
    fn short(self) -> i32 {
        (self.a as i16).into()
    }

    /// The first source with its sign, in the size of the destination.
    fn signed_a(self) -> i64 {
        sign_extended(self.a, self.bits)
    }

    /// A number of a bit of the destination.
    fn bit(self, source: u64) -> u32 {
        source as u32 % self.bits
    }
}

/// What it writes.
#[derive(Clone, Copy, Debug)]
enum Answer {
    /// It leaves SCC alone.
    Plain(u64),
    /// SCC says whether the value is other than 0.
    Tested(u64),
    WithScc(u64, bool),
}

use Answer::{Plain, Tested, WithScc};

#[rustfmt::skip]
fn arithmetic(op: Op) -> Option<fn(Sources) -> Answer> {
    Some(match op {
        SMovB32 | SMovB64 => |s| Plain(s.a),
        SMovkI32 => |s| Plain(s.short() as u64),
        SCmovB32 | SCmovB64 => |s| Plain(if s.scc { s.a } else { s.old }),
        SCmovkI32 => |s| Plain(if s.scc { s.short() as u64 } else { s.old }),
        SCselectB32 | SCselectB64 => |s| Plain(if s.scc { s.a } else { s.b }),

        SAddU32 => |s| with_carry(s.a + s.b),
        SAddcU32 => |s| with_carry(s.a + s.b + u64::from(s.scc)),
        SSubU32 => |s| with_carry(s.a.wrapping_sub(s.b)),
        SSubbU32 => |s| with_carry(s.a.wrapping_sub(s.b + u64::from(s.scc))),
        SAddI32 => |s| with_overflow(s.signed().0.overflowing_add(s.signed().1)),
        SSubI32 => |s| with_overflow(s.signed().0.overflowing_sub(s.signed().1)),
        SAddkI32 => |s| with_overflow((s.old as i32).overflowing_add(s.short())),
        SAddU64 => |s| Plain(s.a.wrapping_add(s.b)),
        SSubU64 => |s| Plain(s.a.wrapping_sub(s.b)),
        SLshl1AddU32 => |s| with_carry((s.a << 1) + s.b),
        SLshl2AddU32 => |s| with_carry((s.a << 2) + s.b),
        SLshl3AddU32 => |s| with_carry((s.a << 3) + s.b),
        SLshl4AddU32 => |s| with_carry((s.a << 4) + s.b),

        SMulI32 | SMulU64 => |s| Plain(s.a.wrapping_mul(s.b)),
        SMulkI32 => |s| Plain(s.old.wrapping_mul(s.short() as u64)),
        SMulHiU32 => |s| Plain((s.a * s.b) >> 32),
        SMulHiI32 => |s| Plain((s.signed_a() * i64::from(s.signed().1)) as u64 >> 32),

        SMinI32 => |s| chosen(s, s.signed().0 < s.signed().1),
        SMinU32 => |s| chosen(s, s.unsigned().0 < s.unsigned().1),
        SMaxI32 => |s| chosen(s, s.signed().0 >= s.signed().1),
        SMaxU32 => |s| chosen(s, s.unsigned().0 >= s.unsigned().1),
        SAbsI32 => |s| Tested(s.signed().0.unsigned_abs().into()),
        SAbsdiffI32 => |s| Tested(s.signed().0.wrapping_sub(s.signed().1).unsigned_abs().into()),

        SNotB32 | SNotB64 => |s| Tested(!s.a),
        SAndB32 | SAndB64 => |s| Tested(s.a & s.b),
        SOrB32 | SOrB64 => |s| Tested(s.a | s.b),
        SXorB32 | SXorB64 => |s| Tested(s.a ^ s.b),
        SAndn2B32 | SAndn2B64 => |s| Tested(s.a & !s.b),
        SOrn2B32 | SOrn2B64 => |s| Tested(s.a | !s.b),
        SNandB32 | SNandB64 => |s| Tested(!(s.a & s.b)),
        SNorB32 | SNorB64 => |s| Tested(!(s.a | s.b)),
        SXnorB32 | SXnorB64 => |s| Tested(!(s.a ^ s.b)),

        SLshlB32 | SLshlB64 => |s| Tested(s.a << s.bit(s.b)),
        SLshrB32 | SLshrB64 => |s| Tested(s.a >> s.bit(s.b)),
        SAshrI32 | SAshrI64 => |s| Tested((s.signed_a() >> s.bit(s.b)) as u64),
        SBfmB32 | SBfmB64 => |s| Plain(ones(s.bit(s.a)) << s.bit(s.b)),
        SBfeU32 | SBfeU64 => |s| Tested(s.a >> s.bit(s.b) & ones(field_width(s))),
        SBfeI32 | SBfeI64 => |s| Tested(sign_extended((s.signed_a() >> s.bit(s.b)) as u64, field_width(s)) as u64),
        SBitset0B32 | SBitset0B64 => |s| Plain(s.old & !(1 << s.bit(s.a))),
        SBitset1B32 | SBitset1B64 => |s| Plain(s.old | 1 << s.bit(s.a)),
        SBrevB32 | SBrevB64 => |s| Plain(s.a.reverse_bits() >> (64 - s.bits)),
        SSextI32I8 => |s| Plain(s.a as i8 as u64),
        SSextI32I16 => |s| Plain(s.a as i16 as u64),
        SPackLlB32B16 => |s| Plain(s.b << 16 | s.a & 0xffff),
        SPackLhB32B16 => |s| Plain(s.b & 0xffff_0000 | s.a & 0xffff),
        SPackHlB32B16 => |s| Plain(s.b << 16 | s.a >> 16),
        SPackHhB32B16 => |s| Plain(s.b & 0xffff_0000 | s.a >> 16),

        SBcnt1I32B32 | SBcnt1I32B64 => |s| Tested(s.a.count_ones().into()),
        SBcnt0I32B32 => |s| Tested((s.a as u32).count_zeros().into()),
        SBcnt0I32B64 => |s| Tested(s.a.count_zeros().into()),
        SFf1I32B32 | SFf1I32B64 => |s| position(s.a, s.a.trailing_zeros()),
        SFf0I32B32 => |s| position(s.a ^ ones(32), s.a.trailing_ones()),
        SFf0I32B64 => |s| position(!s.a, s.a.trailing_ones()),
        SFlbitI32B32 => |s| position(s.a, (s.a as u32).leading_zeros()),
        SFlbitI32B64 => |s| position(s.a, s.a.leading_zeros()),
        SFlbitI32 => |s| leading_sign_bits(s.signed_a(), 32),
        SFlbitI32I64 => |s| leading_sign_bits(s.a as i64, 64),

        SWqmB32 | SWqmB64 => |s| Tested(spread(quads(s.a), 4)),
        SQuadmaskB32 | SQuadmaskB64 => |s| Tested(quads(s.a)),
        SBitreplicateB64B32 => |s| Plain(spread(s.a, 2)),
        _ => return None,
    })
}

/// SCC, from the two sources. A SOPK instruction's number is the second.
#[rustfmt::skip]
fn comparison(op: Op) -> Option<fn(u64, u64) -> bool> {
    Some(match op {
        SCmpEqI32 | SCmpEqU32 | SCmpEqU64 | SCmpkEqU32 => |a, b| a == b,
        SCmpLgI32 | SCmpLgU32 | SCmpLgU64 | SCmpkLgU32 => |a, b| a != b,
        SCmpGtU32 | SCmpkGtU32 => |a, b| a > b,
        SCmpGeU32 | SCmpkGeU32 => |a, b| a >= b,
        SCmpLtU32 | SCmpkLtU32 => |a, b| a < b,
        SCmpLeU32 | SCmpkLeU32 => |a, b| a <= b,
        SCmpGtI32 => |a, b| a as i32 > b as i32,
        SCmpGeI32 => |a, b| a as i32 >= b as i32,
        SCmpLtI32 => |a, b| (a as i32) < b as i32,
        SCmpLeI32 => |a, b| a as i32 <= b as i32,
        SCmpkEqI32 => |a, b| a as i32 == i32::from(b as i16),
        SCmpkLgI32 => |a, b| a as i32 != i32::from(b as i16),
        SCmpkGtI32 => |a, b| a as i32 > i32::from(b as i16),
        SCmpkGeI32 => |a, b| a as i32 >= i32::from(b as i16),
        SCmpkLtI32 => |a, b| (a as i32) < i32::from(b as i16),
        SCmpkLeI32 => |a, b| a as i32 <= i32::from(b as i16),
        SBitcmp0B32 => |a, b| a >> (b % 32) & 1 == 0,
        SBitcmp1B32 => |a, b| a >> (b % 32) & 1 == 1,
        SBitcmp0B64 => |a, b| a >> (b % 64) & 1 == 0,
        SBitcmp1B64 => |a, b| a >> (b % 64) & 1 == 1,
        _ => return None,
    })
}

/// The new EXEC, from the source and the old one.
#[rustfmt::skip]
fn exec_change(op: Op) -> Option<fn(u64, u64) -> u64> {
    Some(match op {
        SAndSaveexecB32 | SAndSaveexecB64 => |a, exec| a & exec,
        SOrSaveexecB32 | SOrSaveexecB64 => |a, exec| a | exec,
        SXorSaveexecB32 | SXorSaveexecB64 => |a, exec| a ^ exec,
        SNandSaveexecB32 | SNandSaveexecB64 => |a, exec| !(a & exec),
        SNorSaveexecB32 | SNorSaveexecB64 => |a, exec| !(a | exec),
        SXnorSaveexecB32 | SXnorSaveexecB64 => |a, exec| !(a ^ exec),
        SAndn1SaveexecB32 | SAndn1SaveexecB64 | SAndn1WrexecB32 | SAndn1WrexecB64 => |a, exec| !a & exec,
        SAndn2SaveexecB32 | SAndn2SaveexecB64 | SAndn2WrexecB32 | SAndn2WrexecB64 => |a, exec| a & !exec,
        SOrn1SaveexecB32 | SOrn1SaveexecB64 => |a, exec| !a | exec,
        SOrn2SaveexecB32 | SOrn2SaveexecB64 => |a, exec| a | !exec,
        _ => return None,
    })
}

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    if let Some(compare) = comparison(decoded.op) {
        let a = decoded.place(0)?;
        let b = decoded.place(1)?;
        return action(move |context| {
            let registers = context.registers();
            registers.set_scc(compare(a.get(registers), b.get(registers)));
            Ok(())
        });
    }
    if let Some(change) = exec_change(decoded.op) {
        return plan_exec_change(decoded, change);
    }
    plan_arithmetic(decoded, arithmetic(decoded.op)?)
}

fn plan_arithmetic(decoded: &Decoded, compute: fn(Sources) -> Answer) -> Option<Action> {
    let destination = decoded.place(0)?;
    let bits = if decoded.width(0) == 2 { 64 } else { 32 };
    let a = match decoded.operands.get(1)?.value {
        // Only a signed operand extends the sign of a literal.
        Value::Literal(word) if matches!(decoded.op, SAshrI64 | SBfeI64 | SFlbitI32I64) => {
            Place::Constant(word as i32 as u64)
        }
        _ => decoded.place(1)?,
    };
    let b = if decoded.operands.len() > 2 { decoded.place(2)? } else { Place::Constant(0) };
    action(move |context| {
        let registers = context.registers();
        let old = destination.get(registers);
        let sources =
            Sources { a: a.get(registers), b: b.get(registers), old, scc: registers.scc(), bits };
        let (value, scc) = match compute(sources) {
            Plain(value) => (value, sources.scc),
            Tested(value) => (value, value & ones(bits) != 0),
            WithScc(value, scc) => (value, scc),
        };
        destination.set(registers, value);
        registers.set_scc(scc);
        Ok(())
    })
}

fn plan_exec_change(decoded: &Decoded, change: fn(u64, u64) -> u64) -> Option<Action> {
    let destination = decoded.place(0)?;
    let source = decoded.place(1)?;
    let exec = Place::Scalars { first: EXEC, count: decoded.width(0) };
    let saves_new_value =
        matches!(decoded.op, SAndn1WrexecB32 | SAndn1WrexecB64 | SAndn2WrexecB32 | SAndn2WrexecB64);
    action(move |context| {
        let registers = context.registers();
        let old = exec.get(registers);
        exec.set(registers, change(source.get(registers), old));
        let new = exec.get(registers);
        destination.set(registers, if saves_new_value { new } else { old });
        registers.set_scc(new != 0);
        Ok(())
    })
}

/// A 32-bit result, with its carry or borrow above it.
fn with_carry(exact: u64) -> Answer {
    WithScc(exact, exact >> 32 != 0)
}

fn with_overflow((value, overflows): (i32, bool)) -> Answer {
    WithScc(value as u64, overflows)
}

fn chosen(sources: Sources, is_first: bool) -> Answer {
    WithScc(if is_first { sources.a } else { sources.b }, is_first)
}

fn ones(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

fn sign_extended(value: u64, bits: u32) -> i64 {
    match bits {
        0 => 0,
        64.. => value as i64,
        _ => (value << (64 - bits)) as i64 >> (64 - bits),
    }
}

fn field_width(sources: Sources) -> u32 {
    sources.b as u32 >> 16 & 0x7f
}

/// The position of one of `candidates`, or -1 if there are none.
fn position(candidates: u64, found: u32) -> Answer {
    Plain(if candidates == 0 { u64::MAX } else { found.into() })
}

fn leading_sign_bits(value: i64, bits: u32) -> Answer {
    let different = (value ^ value >> 63) as u64;
    position(different, different.leading_zeros() - (64 - bits))
}

/// A bit for each group of four that has one set.
fn quads(mask: u64) -> u64 {
    let mut result = 0;
    for quad in 0..16 {
        result |= u64::from(mask >> (4 * quad) & 0xf != 0) << quad;
    }
    result
}

/// Each bit, repeated.
fn spread(mask: u64, times: u32) -> u64 {
    let mut result = 0;
    for bit in 0..64 {
        result |= (mask >> (bit / times) & 1) << bit;
    }
    result
}
