//! The text of a fetch instruction.

use std::fmt::{self, Display};

use super::inst::Fetch;
use super::layout::*;
use super::opcode::Shape;
use crate::isa::channel::Channels;
use crate::isa::field::{Field, bit, bits};
use crate::isa::terascale::attribute::Attribute::{self, Choice, Count, Flag, Number};
use crate::isa::terascale::attribute::{RESOURCE_INDEXES, write_attributes, write_unknown};
use crate::isa::terascale::dialect::Dialect;
use crate::isa::terascale::swizzle::{write_gpr, write_selects};

const MEGA_FETCH_COUNT: Field = bits(26, 31);
const MEGA_FETCH: Field = bit(83);
/// Whether the format is the buffer's own, and the instruction's is ignored.
const USE_CONST_FIELDS: Field = bit(53);
/// For each axis, whether its coordinate runs from 0 to 1.
const COORD_TYPES: Field = bits(60, 63);

const SECOND_CHANNELS: &[&str] = &["", "y", "z", "w"];
const GDS_INDEXES: &[&str] = &["", "AL", "GLOBAL"];

const WHOLE_QUAD: Attribute = Flag("WHOLE_QUAD", bit(7));
const FORMAT: &[Attribute] = &[
    Number("DATA_FORMAT", bits(54, 59)),
    Choice("NUM_FORMAT", bits(60, 61), &["", "INT", "SCALED"]),
    Flag("SIGNED", bit(62)),
    Flag("SRF_NO_ZERO", bit(63)),
    Choice("ENDIAN_SWAP", bits(80, 81), &["", "8IN16", "8IN32"]),
];
const TO_LDS: &[Attribute] = &[Flag("LDS_REQ", LDS_REQ), Flag("COALESCED", bit(31))];
const CAYMAN_VERTEX: &[Attribute] = &[
    Choice("SRC_SEL_Y", VERTEX_SRC_SEL_Y, SECOND_CHANNELS),
    Number("STRUCTURED", STRUCTURED_READ),
];
const VERTEX: &[Attribute] = &[
    Number("OFFSET", bits(64, 79)),
    Choice("FETCH_TYPE", bits(5, 6), &["", "INSTANCE_DATA", "NO_INDEX_OFFSET"]),
    Flag("CONST_BUF_NO_STRIDE", bit(82)),
    Flag("ALT_CONST", bit(84)),
    Choice("BUFFER_INDEX", bits(85, 86), RESOURCE_INDEXES),
    WHOLE_QUAD,
];
const MEMORY: &[Attribute] = &[
    Flag("INDEXED", bit(12)),
    Choice("SRC_SEL_Y", MEMORY_SRC_SEL_Y, SECOND_CHANNELS),
    Number("ARRAY_BASE", bits(64, 76)),
    Number("ARRAY_SIZE", bits(84, 95)),
    Number("ELEM_SIZE", bits(5, 6)),
    Count("BURST_CNT", BURST_COUNT),
    Flag("UNCACHED", bit(11)),
    WHOLE_QUAD,
];
const TEXTURE: &[Attribute] = &[
    Number("INST_MOD", bits(5, 6)),
    Number("OFFSET_X", bits(64, 68)),
    Number("OFFSET_Y", bits(69, 73)),
    Number("OFFSET_Z", bits(74, 78)),
    Number("LOD_BIAS", bits(53, 59)),
    Flag("ALT_CONST", bit(24)),
    Choice("RESOURCE_INDEX", bits(25, 26), RESOURCE_INDEXES),
    Choice("SAMPLER_INDEX", bits(27, 28), RESOURCE_INDEXES),
    WHOLE_QUAD,
];
const GDS: &[Attribute] = &[
    Choice("DST_REL", GDS_DST_REL, GDS_INDEXES),
    Choice("SRC_REL", GDS_SRC_REL, GDS_INDEXES),
    Number("UAV", bits(58, 61)),
    Choice("UAV_INDEX", bits(56, 57), RESOURCE_INDEXES),
    Flag("ALLOC_CONSUME", bit(62)),
    Flag("BCAST_FIRST_REQ", bit(63)),
];

impl Display for Fetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(opcode) = self.opcode() else { return write_unknown(f, &self.words) };
        write!(f, "{} ", opcode.name)?;
        match opcode.shape {
            Shape::Vertex => {
                write!(f, "{}", self.destination())?;
                self.write_rest_of_vertex(f)
            }
            Shape::Semantic => {
                write!(f, "SEMANTIC({})", SEMANTIC_ID.get(self.bits()))?;
                write_selects(f, &self.destination().selects)?;
                self.write_rest_of_vertex(f)
            }
            Shape::Memory => self.write_memory(f),
            Shape::Texture => self.write_texture(f),
            Shape::Gds => self.write_gds(f),
        }
    }
}

impl Fetch {
    fn write_address(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address();
        f.write_str(", ")?;
        write_gpr(f, address)?;
        write!(f, ".{}", address.channels)
    }

    /// Writes all that follows the destination.
    fn write_rest_of_vertex(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.bits();
        self.write_address(f)?;
        write!(f, ", fc{}", RESOURCE_ID.get(bits))?;
        match self.dialect {
            Dialect::Evergreen => {
                let size = if MEGA_FETCH.is_set(bits) { "MEGA" } else { "MINI" };
                write!(f, " {size}({})", MEGA_FETCH_COUNT.get(bits) + 1)?;
            }
            Dialect::Cayman => {
                write_attributes(f, bits, CAYMAN_VERTEX)?;
                write_attributes(f, bits, TO_LDS)?;
            }
        }
        write_attributes(f, bits, VERTEX)?;
        if !USE_CONST_FIELDS.is_set(bits) {
            write_attributes(f, bits, FORMAT)?;
        }
        Ok(())
    }

    fn write_memory(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.burst_destination())?;
        self.write_address(f)?;
        write_attributes(f, self.bits(), MEMORY)?;
        write_attributes(f, self.bits(), TO_LDS)?;
        write_attributes(f, self.bits(), FORMAT)
    }

    fn write_texture(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.bits();
        write!(f, "{}, {}", self.destination(), self.coordinates())?;
        write!(f, ", t{}, s{}", RESOURCE_ID.get(bits), SAMPLER_ID.get(bits))?;
        let unnormalised = Channels::from_mask(!COORD_TYPES.get(bits));
        if !unnormalised.is_empty() {
            write!(f, " UNNORM({unnormalised})")?;
        }
        write_attributes(f, bits, TEXTURE)
    }

    /// The registers' indexes are printed as attributes, not in brackets.
    fn write_gds(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let destination = self.gds_destination();
        write!(f, "R{}", destination.register.first)?;
        write_selects(f, &destination.selects)?;

        let source = self.gds_source();
        let [x, y, z, _] = source.selects;
        write!(f, ", R{}", source.register.first)?;
        write_selects(f, &[x, y, z])?;

        write!(f, ", R{}", self.gds_second_source().first)?;
        write_attributes(f, self.bits(), GDS)
    }
}
