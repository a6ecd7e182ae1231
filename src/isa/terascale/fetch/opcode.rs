//! The opcodes of a fetch clause. Their numbers are those of Mesa's `r600_isa.c`.

use crate::isa::field::{Field, bits};

const INST: Field = bits(0, 4);
/// The INST of every memory and GDS instruction. MEM_OP tells them apart.
const INST_MEMORY: u32 = 2;
const MEM_OP: Field = bits(8, 10);
/// The MEM_OP of every GDS instruction. GDS_OP tells them apart.
const MEM_OP_GDS: u32 = 4;
const GDS_OP: Field = bits(41, 46);

/// What the rest of the instruction means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Vertex,
    /// A vertex fetch whose destination comes from a table.
    Semantic,
    Memory,
    Gds,
    Texture,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct FetchOpcode {
    pub name: &'static str,
    pub shape: Shape,
}

impl FetchOpcode {
    /// The opcode is all in an instruction's first word.
    pub fn of(word: u64) -> Option<Self> {
        let (name, shape) = match INST.get(word) {
            0x00 => ("VFETCH", Shape::Vertex),
            0x01 => ("SEMFETCH", Shape::Semantic),
            INST_MEMORY => match MEM_OP.get(word) {
                0 => ("READ_SCRATCH", Shape::Memory),
                2 => ("READ_MEM", Shape::Memory),
                MEM_OP_GDS => (gds_operation(GDS_OP.get(word))?, Shape::Gds),
                5 => ("TF_WRITE", Shape::Gds),
                _ => return None,
            },
            0x0e => ("GET_BUFFER_RESINFO", Shape::Vertex),
            number => (texture_operation(number)?, Shape::Texture),
        };
        Some(Self { name, shape })
    }

    /// Every opcode, some more than once.
    pub fn all() -> impl Iterator<Item = Self> {
        let memory = INST.with(0, INST_MEMORY);
        let gds = MEM_OP.with(memory, MEM_OP_GDS);
        let words = each_value(0, INST).chain(each_value(memory, MEM_OP));
        words.chain(each_value(gds, GDS_OP)).filter_map(Self::of)
    }
}

/// `word` with each value of `field` in turn.
fn each_value(word: u64, field: Field) -> impl Iterator<Item = u64> {
    (0..field.values() as u32).map(move |value| field.with(word, value))
}

fn texture_operation(number: u32) -> Option<&'static str> {
    Some(match number {
        0x03 => "LD",
        0x04 => "GET_TEXTURE_RESINFO",
        0x05 => "GET_NUMBER_OF_SAMPLES",
        0x06 => "GET_LOD",
        0x07 => "GET_GRADIENTS_H",
        0x08 => "GET_GRADIENTS_V",
        0x09 => "SET_TEXTURE_OFFSETS",
        0x0a => "KEEP_GRADIENTS",
        0x0b => "SET_GRADIENTS_H",
        0x0c => "SET_GRADIENTS_V",
        0x0d => "PASS",
        0x10 => "SAMPLE",
        0x11 => "SAMPLE_L",
        0x12 => "SAMPLE_LB",
        0x13 => "SAMPLE_LZ",
        0x14 => "SAMPLE_G",
        0x15 => "GATHER4",
        0x16 => "SAMPLE_G_LB",
        0x17 => "GATHER4_O",
        0x18 => "SAMPLE_C",
        0x19 => "SAMPLE_C_L",
        0x1a => "SAMPLE_C_LB",
        0x1b => "SAMPLE_C_LZ",
        0x1c => "SAMPLE_C_G",
        0x1d => "GATHER4_C",
        0x1e => "SAMPLE_C_G_LB",
        0x1f => "GATHER4_C_O",
        _ => return None,
    })
}

fn gds_operation(number: u32) -> Option<&'static str> {
    Some(match number {
        0x00 => "GDS_ADD",
        0x01 => "GDS_SUB",
        0x02 => "GDS_RSUB",
        0x03 => "GDS_INC",
        0x04 => "GDS_DEC",
        0x05 => "GDS_MIN_INT",
        0x06 => "GDS_MAX_INT",
        0x07 => "GDS_MIN_UINT",
        0x08 => "GDS_MAX_UINT",
        0x09 => "GDS_AND",
        0x0a => "GDS_OR",
        0x0b => "GDS_XOR",
        0x0c => "GDS_MSKOR",
        0x0d => "GDS_WRITE",
        0x0e => "GDS_WRITE_REL",
        0x0f => "GDS_WRITE2",
        0x10 => "GDS_CMP_STORE",
        0x11 => "GDS_CMP_STORE_SPF",
        0x12 => "GDS_BYTE_WRITE",
        0x13 => "GDS_SHORT_WRITE",
        0x20 => "GDS_ADD_RET",
        0x21 => "GDS_SUB_RET",
        0x22 => "GDS_RSUB_RET",
        0x23 => "GDS_INC_RET",
        0x24 => "GDS_DEC_RET",
        0x25 => "GDS_MIN_INT_RET",
        0x26 => "GDS_MAX_INT_RET",
        0x27 => "GDS_MIN_UINT_RET",
        0x28 => "GDS_MAX_UINT_RET",
        0x29 => "GDS_AND_RET",
        0x2a => "GDS_OR_RET",
        0x2b => "GDS_XOR_RET",
        0x2c => "GDS_MSKOR_RET",
        0x2d => "GDS_XCHG_RET",
        0x2e => "GDS_XCHG_REL_RET",
        0x2f => "GDS_XCHG2_RET",
        0x30 => "GDS_CMP_XCHG_RET",
        0x31 => "GDS_CMP_XCHG_SPF_RET",
        0x32 => "GDS_READ_RET",
        0x33 => "GDS_READ_REL_RET",
        0x34 => "GDS_READ2_RET",
        0x35 => "GDS_READWRITE_RET",
        0x36 => "GDS_BYTE_READ_RET",
        0x37 => "GDS_UBYTE_READ_RET",
        0x38 => "GDS_SHORT_READ_RET",
        0x39 => "GDS_USHORT_READ_RET",
        0x3f => "GDS_ATOMIC_ORDERED_ALLOC",
        _ => return None,
    })
}
