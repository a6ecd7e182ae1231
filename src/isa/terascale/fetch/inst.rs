//! One instruction of a fetch clause (vertex, texture, memory or GDS): its fields and its text.

use std::fmt::{self, Display};

use crate::isa::field::{Field, bit, bits};
use crate::isa::terascale::attribute::Attribute::{self, Choice, Count, Flag, Number};
use crate::isa::terascale::attribute::{
    CHANNELS, INDEX_MODES, attributes, register, swizzle, unknown,
};
use crate::isa::terascale::dialect::Dialect;

const INST: Field = bits(0, 4);
const MEM_OP: Field = bits(8, 10);
const GDS_OP: Field = bits(41, 46);
const INST_MOD: Field = bits(5, 6);
const RESOURCE_ID: Field = bits(8, 15);
const SRC_GPR: Field = bits(16, 22);
const SRC_REL: Field = bit(23);
const SRC_SEL_X: Field = bits(24, 25);
const DST_GPR: Field = bits(32, 38);
const DST_REL: Field = bit(39);
const DST_SELECTS: Field = bits(41, 52);
const WHOLE_QUAD: Attribute = Flag("WHOLE_QUAD", bit(7));

const FORMAT: [Attribute; 5] = [
    Number("DATA_FORMAT", bits(54, 59)),
    Choice("NUM_FORMAT", bits(60, 61), &["", "INT", "SCALED"]),
    Flag("SIGNED", bit(62)),
    Flag("SRF_NO_ZERO", bit(63)),
    Choice("ENDIAN_SWAP", bits(80, 81), &["", "8IN16", "8IN32"]),
];
const TO_LDS: [Attribute; 2] = [Flag("LDS_REQ", bit(30)), Flag("COALESCED", bit(31))];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Vertex,
    /// A vertex fetch whose destination comes from a table.
    Semantic,
    Memory,
    Shared,
    Texture,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fetch {
    pub words: [u64; 2],
    pub dialect: Dialect,
}

impl Fetch {
    /// How many 64-bit words each takes.
    pub const WORDS: usize = 2;

    fn word(self) -> u128 {
        u128::from(self.words[0]) | u128::from(self.words[1]) << 64
    }

    /// The opcode numbers are those of Mesa's `r600_isa.c`.
    fn opcode(self) -> Option<(&'static str, Shape)> {
        use Shape::*;
        let word = self.word();
        Some(match INST.get(word) {
            0x00 => ("VFETCH", Vertex),
            0x01 => ("SEMFETCH", Semantic),
            0x02 => match MEM_OP.get(word) {
                0 => ("READ_SCRATCH", Memory),
                2 => ("READ_MEM", Memory),
                4 => (shared_operation(GDS_OP.get(word))?, Shared),
                5 => ("TF_WRITE", Shared),
                _ => return None,
            },
            0x0e => ("GET_BUFFER_RESINFO", Vertex),
            number => (texture_operation(number)?, Texture),
        })
    }

    pub fn mnemonics(dialect: Dialect) -> impl Iterator<Item = &'static str> {
        let memory = (0..8).flat_map(|kind| {
            (0..64).map(move |operation| GDS_OP.with(MEM_OP.with(INST.with(0, 2), kind), operation))
        });
        (0..32)
            .map(|opcode| INST.with(0, opcode))
            .chain(memory)
            .filter_map(move |word| Self { words: [word, 0], dialect }.mnemonic())
    }

    pub fn mnemonic(self) -> Option<&'static str> {
        self.opcode().map(|(name, _)| name)
    }

    /// `destination, source`, without the source's channels.
    fn write_registers(self, f: &mut fmt::Formatter<'_>, shape: Shape) -> fmt::Result {
        let word = self.word();
        if shape == Shape::Semantic {
            write!(f, "SEMANTIC({})", bits(32, 39).get(word))?;
        } else {
            register(f, DST_GPR.get(word), DST_REL.is_set(word))?;
        }
        swizzle(f, DST_SELECTS.get(word), 4)?;
        f.write_str(", ")?;
        register(f, SRC_GPR.get(word), SRC_REL.is_set(word))
    }

    fn write_vertex(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.word();
        write!(f, ".{}, fc{}", CHANNELS[SRC_SEL_X.get(word) as usize], RESOURCE_ID.get(word))?;
        if self.dialect == Dialect::Cayman {
            let list = [
                Choice("SRC_SEL_Y", bits(26, 27), &["", "y", "z", "w"]),
                Number("STRUCTURED", bits(28, 29)),
            ];
            attributes(f, word, &list)?;
            attributes(f, word, &TO_LDS)?;
        } else {
            let size = if bit(83).is_set(word) { "MEGA" } else { "MINI" };
            write!(f, " {size}({})", bits(26, 31).get(word) + 1)?;
        }
        let list = [
            Number("OFFSET", bits(64, 79)),
            Choice("FETCH_TYPE", bits(5, 6), &["", "INSTANCE_DATA", "NO_INDEX_OFFSET"]),
            Flag("CONST_BUF_NO_STRIDE", bit(82)),
            Flag("ALT_CONST", bit(84)),
            Choice("BUFFER_INDEX", bits(85, 86), INDEX_MODES),
            WHOLE_QUAD,
        ];
        attributes(f, word, &list)?;
        let format_is_the_buffers = bit(53).is_set(word);
        if format_is_the_buffers { Ok(()) } else { attributes(f, word, &FORMAT) }
    }

    fn write_memory(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.word();
        write!(f, ".{}", CHANNELS[SRC_SEL_X.get(word) as usize])?;
        let list = [
            Flag("INDEXED", bit(12)),
            Choice("SRC_SEL_Y", bits(13, 14), &["", "y", "z", "w"]),
            Number("ARRAY_BASE", bits(64, 76)),
            Number("ARRAY_SIZE", bits(84, 95)),
            Number("ELEM_SIZE", bits(5, 6)),
            Count("BURST_CNT", bits(26, 29)),
            Flag("UNCACHED", bit(11)),
            WHOLE_QUAD,
        ];
        attributes(f, word, &list)?;
        attributes(f, word, &TO_LDS)?;
        attributes(f, word, &FORMAT)
    }

    fn write_texture(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.word();
        swizzle(f, bits(84, 95).get(word), 4)?;
        write!(f, ", t{}, s{}", RESOURCE_ID.get(word), bits(79, 83).get(word))?;
        let is_unnormalised = |axis: &usize| !bit(60 + *axis as u8).is_set(word);
        if (0..4).any(|axis| is_unnormalised(&axis)) {
            f.write_str(" UNNORM(")?;
            (0..4).filter(is_unnormalised).try_for_each(|axis| write!(f, "{}", CHANNELS[axis]))?;
            f.write_str(")")?;
        }
        let list = [
            Number("INST_MOD", INST_MOD),
            Number("OFFSET_X", bits(64, 68)),
            Number("OFFSET_Y", bits(69, 73)),
            Number("OFFSET_Z", bits(74, 78)),
            Number("LOD_BIAS", bits(53, 59)),
            Flag("ALT_CONST", bit(24)),
            Choice("RESOURCE_INDEX", bits(25, 26), INDEX_MODES),
            Choice("SAMPLER_INDEX", bits(27, 28), INDEX_MODES),
            WHOLE_QUAD,
        ];
        attributes(f, word, &list)
    }

    fn write_shared(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.word();
        register(f, DST_GPR.get(word), false)?;
        swizzle(f, bits(64, 75).get(word), 4)?;
        write!(f, ", R{}", bits(11, 17).get(word))?;
        swizzle(f, bits(20, 28).get(word), 3)?;
        write!(f, ", R{}", bits(48, 54).get(word))?;
        let list = [
            Choice("DST_REL", bits(39, 40), &["", "AL", "GLOBAL"]),
            Choice("SRC_REL", bits(18, 19), &["", "AL", "GLOBAL"]),
            Number("UAV", bits(58, 61)),
            Choice("UAV_INDEX", bits(56, 57), INDEX_MODES),
            Flag("ALLOC_CONSUME", bit(62)),
            Flag("BCAST_FIRST_REQ", bit(63)),
        ];
        attributes(f, word, &list)
    }
}

impl Display for Fetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((name, shape)) = self.opcode() else {
            return unknown(f, &self.word().to_le_bytes());
        };
        write!(f, "{name} ")?;
        if shape != Shape::Shared {
            self.write_registers(f, shape)?;
        }
        match shape {
            Shape::Vertex | Shape::Semantic => self.write_vertex(f),
            Shape::Memory => self.write_memory(f),
            Shape::Texture => self.write_texture(f),
            Shape::Shared => self.write_shared(f),
        }
    }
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

fn shared_operation(number: u32) -> Option<&'static str> {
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
