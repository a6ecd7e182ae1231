//! The fields of a control-flow word that say more than how it is printed.
//!
//! ```text
//! ALU clause    0 ADDR   22 KCACHE0 and KCACHE1   50 COUNT   58 CF_INST, whose top bit is set
//! output        0 ARRAY_BASE or RAT   13 TYPE   15 RW_GPR   23 INDEX_GPR   32 channels   54 CF_INST
//! all others    0 ADDR   42 COUNT   54 CF_INST
//! ```

use crate::isa::field::{Field, bit, bits};
use crate::isa::terascale::swizzle::GprFields;

pub(super) const IS_ALU: Field = bit(61);
pub(super) const ALU_INST: Field = bits(58, 61);
pub(super) const ALU_ADDR: Field = bits(0, 21);
pub(super) const ALU_COUNT: Field = bits(50, 56);

/// The fields of one window on the constant buffers.
#[derive(Clone, Copy, Debug)]
pub(super) struct KcacheFields {
    pub bank: Field,
    pub mode: Field,
    pub address: Field,
}

pub(super) const KCACHE: [KcacheFields; 2] = [
    KcacheFields { bank: bits(22, 25), mode: bits(30, 31), address: bits(34, 41) },
    KcacheFields { bank: bits(26, 29), mode: bits(32, 33), address: bits(42, 49) },
];

pub(super) const CF_INST: Field = bits(54, 61);
pub(super) const ADDR: Field = bits(0, 23);
pub(super) const COUNT: Field = bits(42, 47);
pub(super) const VALID_PIXEL_MODE: Field = bit(52);
pub(super) const END_OF_PROGRAM: Field = bit(53);
pub(super) const WHOLE_QUAD_MODE: Field = bit(62);
pub(super) const BARRIER: Field = bit(63);

pub(super) const GWS_RESOURCE: Field = bits(16, 20);
pub(super) const GWS_OPCODE: Field = bits(30, 31);

pub(super) const ARRAY_BASE: Field = bits(0, 12);
pub(super) const RAT_ID: Field = bits(0, 3);
pub(super) const RAT_INST: Field = bits(4, 9);
pub(super) const TYPE: Field = bits(13, 14);
/// The lower bit of TYPE, in a write to memory.
pub(super) const IS_INDEXED: Field = bit(13);
pub(super) const RW_GPR: GprFields = GprFields { number: bits(15, 21), is_relative: bit(22) };
pub(super) const INDEX_GPR: Field = bits(23, 29);
pub(super) const EXPORT_SELECTS: Field = bits(32, 43);
pub(super) const COMP_MASK: Field = bits(44, 47);
/// How many more GPRs are written out after the first.
pub(super) const BURST_COUNT: Field = bits(48, 51);
