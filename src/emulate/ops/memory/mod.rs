//! Loads, stores and atomics.
//!
//! A name such as `global_load_ubyte_d16_hi` is a kind of memory and then a transfer. `transfer.rs` gives the
//! transfers their meaning, once for all kinds. `flat.rs`, `buffer.rs`, `lds.rs` and `scalar.rs` find the
//! addresses. Memory is one coherent whole, so the instructions that manage caches do nothing.

mod address;
mod atomic;
mod buffer;
mod flat;
mod lds;
mod lds_lanes;
mod scalar;
mod transfer;

use super::decoded::Decoded;
use super::{Action, nothing};
use crate::isa::Op::{self, *};

#[rustfmt::skip]
fn only_manages_caches(op: Op) -> bool {
    matches!(
        op,
        BufferWbinvl1 | BufferWbinvl1Vol | BufferGl0Inv | BufferGl1Inv | BufferInv | BufferInvl2 | BufferWbl2
        | GlobalInv | GlobalWb | GlobalWbinv | DsNop
        | SDcacheInv | SDcacheInvVol | SDcacheWb | SDcacheWbVol | SGl1Inv | SAtcProbe | SAtcProbeBuffer
        | SPrefetchInst | SPrefetchInstPcRel | SPrefetchData | SPrefetchDataPcRel | SBufferPrefetchData
    )
}

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    if only_manages_caches(decoded.op) {
        return nothing();
    }
    match decoded.op.name().split_once('_')? {
        ("flat", name) => flat::plan(decoded, flat::Segment::Any, name),
        ("global", name) => flat::plan(decoded, flat::Segment::Global, name),
        ("scratch", name) => flat::plan(decoded, flat::Segment::Scratch, name),
        ("buffer", name) => buffer::plan(decoded, name),
        ("ds", name) => lds_lanes::plan(decoded).or_else(|| lds::plan(decoded, name)),
        ("s", name) => scalar::plan(decoded, name),
        _ => None,
    }
}
