//! The registers and resources of a fetch instruction, as values.

use super::inst::Fetch;
use super::layout::*;
use super::opcode::Shape;
use crate::isa::channel::{Channel, ChannelSelect, IndexMode};
use crate::isa::field::Field;
use crate::isa::operand::{Operand, Register, Value};
use crate::isa::terascale::dialect::Dialect;
use crate::isa::terascale::swizzle::{Swizzled, gpr, selects};

/// What each value of a GDS instruction's SRC_REL or DST_REL means.
const GDS_INDEX_MODES: [Option<IndexMode>; GDS_SRC_REL.values()] =
    [None, Some(IndexMode::Loop), Some(IndexMode::Global), Some(IndexMode::Reserved3)];

impl Fetch {
    /// The operands of its text, and then the second channel of an address that has one.
    pub fn operands(self) -> Vec<Operand> {
        let Some(opcode) = self.opcode() else { return Vec::new() };
        let address = Operand::read(Value::Register(self.address()));
        let mut operands = match opcode.shape {
            Shape::Vertex => {
                vec![self.destination().as_written(), address, self.immediate(RESOURCE_ID)]
            }
            Shape::Semantic => {
                vec![self.immediate(SEMANTIC_ID), address, self.immediate(RESOURCE_ID)]
            }
            Shape::Memory => vec![self.burst_destination().as_written(), address],
            Shape::Texture => vec![
                self.destination().as_written(),
                self.coordinates().as_read(),
                self.immediate(RESOURCE_ID),
                self.immediate(SAMPLER_ID),
            ],
            Shape::Gds => vec![
                self.gds_destination().as_written(),
                self.gds_source().as_read(),
                Operand::read(Value::Register(self.gds_second_source())),
            ],
        };
        if let Some(select) = self.second_address_select(opcode.shape) {
            operands.push(Operand::read(Value::Register(self.source_channel(select))).implicit());
        }
        operands
    }

    fn immediate(self, field: Field) -> Operand {
        Operand::read(Value::Immediate(field.get(self.bits()).into()))
    }

    /// The destination of a vertex or texture fetch.
    pub(super) fn destination(self) -> Swizzled {
        Swizzled::destination(DST_GPR.get(self.bits()), selects(DST_SELECTS.get(self.bits())))
    }

    /// The destination of a read from memory.
    pub(super) fn burst_destination(self) -> Swizzled {
        let mut destination = self.destination();
        destination.register.count += BURST_COUNT.get(self.bits()) as u16;
        destination
    }

    /// The source of a vertex fetch or of a read from memory.
    pub(super) fn address(self) -> Register {
        self.source_channel(SRC_SEL_X)
    }

    fn source_channel(self, select: Field) -> Register {
        let channel = Channel::from_field(select.get(self.bits()));
        Register { channels: channel.into(), ..SRC_GPR.get(self.bits()) }
    }

    /// A structured read, and one into LDS, may take a second channel of the source.
    fn second_address_select(self, shape: Shape) -> Option<Field> {
        let is_for_lds = LDS_REQ.is_set(self.bits());
        let is_structured = STRUCTURED_READ.is_set(self.bits());
        match shape {
            Shape::Vertex | Shape::Semantic
                if self.dialect == Dialect::Cayman && (is_structured || is_for_lds) =>
            {
                Some(VERTEX_SRC_SEL_Y)
            }
            Shape::Memory if is_for_lds => Some(MEMORY_SRC_SEL_Y),
            _ => None,
        }
    }

    /// The source of a texture fetch.
    pub(super) fn coordinates(self) -> Swizzled {
        Swizzled::source(SRC_GPR.get(self.bits()), selects(TEXTURE_SRC_SELECTS.get(self.bits())))
    }

    fn gds_register(self, number: Field, index_mode: Field) -> Register {
        let index = GDS_INDEX_MODES[index_mode.get(self.bits()) as usize];
        Register { index, ..gpr(number.get(self.bits())) }
    }

    pub(super) fn gds_destination(self) -> Swizzled {
        let register = self.gds_register(DST_GPR.number, GDS_DST_REL);
        Swizzled::destination(register, selects(GDS_DST_SELECTS.get(self.bits())))
    }

    pub(super) fn gds_source(self) -> Swizzled {
        let [x, y, z, _] = selects(GDS_SRC_SELECTS.get(self.bits()));
        let register = self.gds_register(GDS_SRC_GPR, GDS_SRC_REL);
        Swizzled::source(register, [x, y, z, ChannelSelect::Masked])
    }

    pub(super) fn gds_second_source(self) -> Register {
        gpr(GDS_SRC_GPR2.get(self.bits()))
    }
}
