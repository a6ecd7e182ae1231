//! Vector arithmetic.
//!
//! Nearly every operation is a formula for one lane: a closure whose types say how its operands are read and
//! its result is written. The tables of formulas are `integers`, `floats`, `min_max`, `division`, `conversions`,
//! `small_floats`, `comparisons` and `dot_products`. A packed, dual or scalar operation uses the formula of
//! the plain one.
//!
//! `wiring` joins a formula to an instruction's operands and modifiers, `lanewise` runs it, and `direct` is a
//! fast path for that. `dpp` and `cross_lane` move values between lanes.

mod comparisons;
mod conversions;
mod cross_lane;
mod direct;
mod division;
mod dot_products;
mod dpp;
mod floats;
mod formula;
mod integers;
mod lanewise;
mod min_max;
mod small_floats;
mod wiring;

pub(super) use min_max::{Extreme, NanRule, extreme};
pub(super) use small_floats::eight_bit_formats;

use super::decoded::Decoded;
use super::{Action, action, nothing};
use crate::emulate::fault::Cause;
use crate::isa::Op::{self, *};
use formula::Formula;
use lanewise::run;
use wiring::{Part, Wiring};

fn formula_of(op: Op, decoded: &Decoded) -> Option<Formula> {
    integers::formula_of(op, decoded)
        .or_else(|| floats::formula_of(op))
        .or_else(|| min_max::formula_of(op, decoded))
        .or_else(|| division::formula_of(op))
        .or_else(|| conversions::formula_of(op))
        .or_else(|| small_floats::formula_of(op, decoded))
        .or_else(|| dot_products::formula_of(op, decoded))
        .or_else(|| comparisons::formula_of(op))
}

/// The operation that a packed one does on each half.
#[rustfmt::skip]
fn unpacked(op: Op) -> Option<Op> {
    Some(match op {
        VPkAddF16 => VAddF16, VPkMulF16 => VMulF16, VPkFmaF16 | VPkFmacF16 => VFmaF16,
        VPkMinF16 => VMinF16, VPkMinimumF16 => VMinimumF16, VPkMinimum3F16 => VMinimum3F16,
        VPkMaxF16 => VMaxF16, VPkMaximumF16 => VMaximumF16, VPkMaximum3F16 => VMaximum3F16,
        VPkAddF32 => VAddF32, VPkMulF32 => VMulF32, VPkFmaF32 => VFmaF32,
        VPkAddU16 => VAddU16, VPkSubU16 => VSubU16, VPkMadU16 => VMadU16, VPkMulLoU16 => VMulLoU16,
        VPkAddI16 => VAddI16, VPkSubI16 => VSubI16, VPkMadI16 => VMadI16,
        VPkMinU16 => VMinU16, VPkMaxU16 => VMaxU16, VPkMinI16 => VMinI16, VPkMaxI16 => VMaxI16,
        VPkLshlrevB16 => VLshlrevB16, VPkLshrrevB16 => VLshrrevB16, VPkAshrrevI16 => VAshrrevI16,
        _ => return None,
    })
}

/// The vector operation that one with a scalar result does once.
#[rustfmt::skip]
fn in_lanes(op: Op) -> Option<Op> {
    Some(match op {
        SAddF32 => VAddF32, SSubF32 => VSubF32, SMulF32 => VMulF32, SFmacF32 | SFmaakF32 | SFmamkF32 => VFmaF32,
        SAddF16 => VAddF16, SSubF16 => VSubF16, SMulF16 => VMulF16, SFmacF16 => VFmaF16,
        SMinF32 => VMinF32, SMaxF32 => VMaxF32, SMinimumF32 => VMinimumF32, SMaximumF32 => VMaximumF32,
        SMinF16 => VMinF16, SMaxF16 => VMaxF16, SMinimumF16 => VMinimumF16, SMaximumF16 => VMaximumF16,
        SCeilF32 => VCeilF32, SFloorF32 => VFloorF32, STruncF32 => VTruncF32, SRndneF32 => VRndneF32,
        SCeilF16 => VCeilF16, SFloorF16 => VFloorF16, STruncF16 => VTruncF16, SRndneF16 => VRndneF16,
        SCvtF32I32 => VCvtF32I32, SCvtF32U32 => VCvtF32U32, SCvtI32F32 => VCvtI32F32, SCvtU32F32 => VCvtU32F32,
        SCvtF16F32 => VCvtF16F32, SCvtF32F16 | SCvtHiF32F16 => VCvtF32F16, SCvtPkRtzF16F32 => VCvtPkrtzF16F32,
        VSExpF32 => VExpF32, VSLogF32 => VLogF32, VSRcpF32 => VRcpF32, VSRsqF32 => VRsqF32, VSSqrtF32 => VSqrtF32,
        VSExpF16 => VExpF16, VSLogF16 => VLogF16, VSRcpF16 => VRcpF16, VSRsqF16 => VRsqF16, VSSqrtF16 => VSqrtF16,
        _ => return None,
    })
}

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    let operands = &decoded.operands[..];
    let wire =
        |op, operands, part| Wiring { decoded, operands, part }.join(formula_of(op, decoded)?);
    match decoded.op {
        VNop | VClrexcp | VPipeflush => nothing(),
        VIllegal => action(|_| Err(Cause::Trap.into())),
        Vopd => {
            let [first, second] = decoded.inst.pair_ops()?;
            let split = operands.iter().rposition(|operand| operand.is_written)?;
            let (left, right) = operands.split_at(split);
            run([wire(first, left, Part::Whole)?, wire(second, right, Part::Whole)?])
        }
        VPkMovB32 => run([
            wire(VMovB32, operands, Part::MovedWord(0))?,
            wire(VMovB32, operands, Part::MovedWord(1))?,
        ]),
        VMadMixF32 | VMadMixloF16 | VMadMixhiF16 | VFmaMixF32 | VFmaMixloF16 | VFmaMixhiF16 => {
            run([wire(decoded.op, operands, Part::Mixed)?])
        }
        VMqsadU32U8 => integers::plan_four_masked_distances(decoded),
        op if in_lanes(op).is_some() => plan_scalar_float(decoded),
        op => match unpacked(op) {
            Some(plain) => run([
                wire(plain, operands, Part::Packed(0))?,
                wire(plain, operands, Part::Packed(1))?,
            ]),
            None => {
                cross_lane::plan(decoded).or_else(|| direct::plan(wire(op, operands, Part::Whole)?))
            }
        },
    }
}

pub(super) fn plan_scalar_float(decoded: &Decoded) -> Option<Action> {
    let formula = match in_lanes(decoded.op) {
        Some(op) => formula_of(op, decoded)?,
        None => comparisons::formula_of(decoded.op)?,
    };
    run([Wiring { decoded, operands: &decoded.operands, part: Part::Scalar }.join(formula)?])
}
