//! The destination and sources of an ALU instruction, as values.

use super::inst::Alu;
use super::layout::{
    DST_CHAN, DST_GPR, DST_REL, INDEX_MODE, SEL_LITERAL, SOURCES, SRC_ABS, SRC_CHAN, SRC_NEG,
    SRC_REL, SRC_SEL, WRITE_MASK,
};
use super::row::{Form, Kind};
use crate::isa::channel::{Channel, IndexMode};
use crate::isa::operand::{Operand, Register, RegisterFile, SourceModifiers, Value};
use crate::isa::terascale::dialect::Dialect;
use crate::isa::terascale::register::{ADDRESS_REGISTERS, WINDOW_CONSTANTS, single, special_name};

// What a source's SEL selects. The windows on the constants come in two pairs.
const SEL_KCACHE0: u16 = 128;
const SEL_KCACHE1_END: u16 = SEL_KCACHE0 + 2 * WINDOW_CONSTANTS;
const SEL_QUEUE_A: u16 = 219;
const SEL_QUEUE_B: u16 = 220;
const SEL_POP_QUEUE_A: u16 = 221;
const SEL_POP_QUEUE_B: u16 = 222;
const SEL_PREVIOUS_VECTOR: u16 = 254;
const SEL_PREVIOUS_SCALAR: u16 = 255;
const SEL_KCACHE2: u16 = 256;
const SEL_KCACHE3_END: u16 = SEL_KCACHE2 + 2 * WINDOW_CONSTANTS;
const SEL_PARAMETERS: u16 = 448;
const SEL_PARAMETERS_END: u16 = 480;

/// What each value of INDEX_MODE means.
pub(super) const INDEX_MODES: [IndexMode; INDEX_MODE.values()] = [
    IndexMode::Address,
    IndexMode::Reserved1,
    IndexMode::Reserved2,
    IndexMode::Reserved3,
    IndexMode::Loop,
    IndexMode::Global,
    IndexMode::GlobalAddress,
    IndexMode::Reserved7,
];

/// A constant that has a SEL of its own. Three of them are 0, so the bits do not give the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct InlineConstant {
    pub name: &'static str,
    bits: u32,
}

impl InlineConstant {
    fn selected_by(select: u16) -> Option<Self> {
        let (name, bits) = match select {
            // A double takes two slots, which read its less and its more significant half.
            244 => ("ONE_DBL_L", 1_f64.to_bits() as u32),
            245 => ("ONE_DBL_M", (1_f64.to_bits() >> 32) as u32),
            246 => ("HALF_DBL_L", 0.5_f64.to_bits() as u32),
            247 => ("HALF_DBL_M", (0.5_f64.to_bits() >> 32) as u32),
            248 => ("0.0f", 0_f32.to_bits()),
            249 => ("1.0f", 1_f32.to_bits()),
            250 => ("1", 1),
            // Its name is not "-1", which is the constant above, negated.
            251 => ("M_1_INT", u32::MAX),
            252 => ("0.5f", 0.5_f32.to_bits()),
            _ => return None,
        };
        Some(Self { name, bits })
    }
}

/// Where a source's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Register(Register),
    /// An LDS queue, which loses the value that is read.
    Pop(Register),
    Inline(InlineConstant),
    Literal(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Source {
    pub origin: Origin,
    pub modifiers: SourceModifiers,
}

impl Source {
    fn operand(self) -> Operand {
        let operand = match self.origin {
            Origin::Register(register) => Operand::read(Value::Register(register)),
            Origin::Pop(queue) => {
                Operand { is_written: true, ..Operand::read(Value::Register(queue)) }
            }
            Origin::Inline(constant) => Operand::read(Value::Inline(constant.bits.into())),
            Origin::Literal(bits) => Operand::read(Value::Literal(bits.into())),
        };
        Operand { modifiers: self.modifiers, ..operand }
    }
}

/// Where an instruction's result goes, besides PV or PS.
#[derive(Clone, Copy, Debug)]
pub(super) enum Destination {
    Register(Register),
    /// The write mask is off.
    Masked,
}

impl Alu {
    /// The operands of its text, and then the registers that the opcode implies.
    pub fn operands(self) -> Vec<Operand> {
        let mut operands = Vec::new();
        if self.mnemonic().is_none() {
            return operands;
        }
        match self.destination() {
            Some(Destination::Register(register)) => {
                operands.push(Operand::written(Value::Register(register)));
            }
            Some(Destination::Masked) => operands.push(Operand::from(Value::Off)),
            None => {}
        }
        operands.extend(self.sources().map(Source::operand));

        let kind = self.opcode().kind();
        for queue in 0..kind.queues_written() {
            operands.push(Operand::written(Value::Register(lds_queue(queue))).implicit());
        }
        // Evergreen's MOVA_INT has no choice of register, so its text names none.
        if kind == Kind::Address && self.dialect == Dialect::Evergreen {
            let address = single(RegisterFile::Address, 0);
            operands.push(Operand::written(Value::Register(address)).implicit());
        }
        operands
    }

    /// An LDS instruction has none.
    pub(super) fn destination(self) -> Option<Destination> {
        let opcode = self.opcode();
        if !opcode.has_destination() {
            return None;
        }
        let number = DST_GPR.get(self.word) as u16;
        if self.dialect == Dialect::Cayman
            && opcode.kind() == Kind::Address
            && usize::from(number) < ADDRESS_REGISTERS.len()
        {
            return Some(Destination::Register(single(RegisterFile::Address, number)));
        }
        if opcode.form() == Form::Op2 && !WRITE_MASK.is_set(self.word) {
            return Some(Destination::Masked);
        }
        let mut register = single(RegisterFile::General, number);
        register.channels = Channel::from_field(DST_CHAN.get(self.word)).into();
        if DST_REL.is_set(self.word) {
            register.index = Some(self.index_mode());
        }
        Some(Destination::Register(register))
    }

    pub(super) fn sources(self) -> impl Iterator<Item = Source> {
        (0..self.opcode().sources()).map(move |index| self.source(index))
    }

    fn source(self, index: usize) -> Source {
        let fields = SOURCES[index].get(self.word);
        let form = self.opcode().form();
        let modifiers = SourceModifiers {
            // An LDS instruction keeps a bit of its offset in place of NEG.
            is_negated: form != Form::Lds && SRC_NEG.is_set(fields),
            is_absolute: form == Form::Op2 && SRC_ABS[index].is_set(self.word),
            ..SourceModifiers::NONE
        };
        Source { origin: self.origin(fields), modifiers }
    }

    /// What a source with these fields reads.
    fn origin(self, fields: u32) -> Origin {
        let channel = Channel::from_field(SRC_CHAN.get(fields));
        if SRC_SEL.get(fields) == SEL_LITERAL {
            return Origin::Literal(self.literals[channel as usize]);
        }
        let select = SRC_SEL.get(fields) as u16;
        if let Some(origin) = origin_without_channels(select) {
            return origin;
        }
        let mut register = register_with_channels(select);
        register.channels = channel.into();
        if SRC_REL.is_set(fields) {
            register.index = Some(self.index_mode());
        }
        Origin::Register(register)
    }

    fn index_mode(self) -> IndexMode {
        INDEX_MODES[INDEX_MODE.get(self.word) as usize]
    }
}

fn lds_queue(number: u16) -> Register {
    single(RegisterFile::LdsQueue, number)
}

/// What `select` reads, if it ignores the source's CHAN and REL.
pub(super) fn origin_without_channels(select: u16) -> Option<Origin> {
    Some(match select {
        SEL_QUEUE_A | SEL_QUEUE_B => Origin::Register(lds_queue(select - SEL_QUEUE_A)),
        SEL_POP_QUEUE_A | SEL_POP_QUEUE_B => Origin::Pop(lds_queue(select - SEL_POP_QUEUE_A)),
        SEL_PREVIOUS_SCALAR => Origin::Register(single(RegisterFile::PreviousScalar, 0)),
        _ if special_name(select).is_some() => {
            Origin::Register(single(RegisterFile::Special, select))
        }
        _ => Origin::Inline(InlineConstant::selected_by(select)?),
    })
}

pub(super) fn register_with_channels(select: u16) -> Register {
    match select {
        ..SEL_KCACHE0 => single(RegisterFile::General, select),
        SEL_KCACHE0..SEL_KCACHE1_END => single(RegisterFile::ConstantCache, select - SEL_KCACHE0),
        SEL_KCACHE2..SEL_KCACHE3_END => {
            single(RegisterFile::ConstantCache, 2 * WINDOW_CONSTANTS + select - SEL_KCACHE2)
        }
        SEL_PARAMETERS..SEL_PARAMETERS_END => {
            single(RegisterFile::Parameter, select - SEL_PARAMETERS)
        }
        SEL_PREVIOUS_VECTOR => single(RegisterFile::PreviousVector, 0),
        _ => single(RegisterFile::Special, select),
    }
}
