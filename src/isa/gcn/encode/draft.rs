//! The bits of an instruction while it is being encoded.
//!
//! Fields can share bits: `v1.h` sets a bit of `op_sel`, and `dmask` gives the width of an image's
//! data. So a draft remembers which bits have been set, and refuses to set one the other way.

use super::error::{EncodeError, Rejection};
use crate::isa::gcn::Machine;
use crate::isa::gcn::argument::LiteralSize;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::tables::form::{Bits, Form, FormId, Part, Row, Slot, Style, Width, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Literal {
    pub bits: u64,
    pub size: LiteralSize,
}

impl Literal {
    /// One for a field of the encoding.
    pub fn for_field(field: Bits, bits: u64) -> Self {
        Self { bits, size: literal_size(field) }
    }
}

pub(super) fn literal_size(field: Bits) -> LiteralSize {
    if field.width() > 32 { LiteralSize::TwoWords } else { LiteralSize::OneWord }
}

/// The width of an operand, which modifiers that come later must agree with.
#[derive(Clone, Copy, Debug)]
struct PendingWidth {
    slot: &'static Slot,
    width: u8,
    argument: usize,
}

#[derive(Debug)]
pub(crate) struct Draft {
    pub(super) machine: Machine,
    pub(super) form: &'static Form,
    form_id: FormId,
    words: Words,
    /// The bits that an operand or modifier has set.
    taken: Words,
    literal: Option<Literal>,
    pending_widths: Vec<PendingWidth>,
}

impl Draft {
    /// A row's opcode, with no field set yet.
    pub(super) fn new(row: &Row, machine: Machine) -> Self {
        let mut words = Words::default();
        for (word, bytes) in words.iter_mut().zip(row.value().to_le_bytes().as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
        Self::from_words(words, row.form_id, machine)
    }

    /// An instruction's bits, any of which may be set again. `None` if it is no instruction.
    pub fn editing(inst: &Inst) -> Option<Self> {
        let (_, form_id) = inst.known?;
        Some(Self::from_words(inst.words, form_id, inst.machine))
    }

    fn from_words(words: Words, form_id: FormId, machine: Machine) -> Self {
        Self {
            machine,
            form: form_id.get(),
            form_id,
            words,
            taken: Words::default(),
            literal: None,
            pending_widths: Vec::new(),
        }
    }

    /// Whether setting a field to `value` would leave each bit that is set already as it is.
    pub(super) fn allows(&self, field: Bits, value: u64) -> bool {
        (field.get(&self.words) ^ value) & field.get(&self.taken) == 0
    }

    /// Whether an operand has turned on a bit of this field.
    pub(super) fn has_turned_on(&self, field: Bits) -> bool {
        field.get(&self.words) & field.get(&self.taken) != 0
    }

    pub(super) fn set_bit(&mut self, bit: u8, is_on: bool) -> Result<(), EncodeError> {
        let index = usize::from(bit / 32);
        let mask = 1 << (bit % 32);
        let wanted = if is_on { mask } else { 0 };
        if (self.words[index] ^ wanted) & self.taken[index] & mask != 0 {
            return Err(EncodeError::Contradiction);
        }
        self.taken[index] |= mask;
        self.words[index] = self.words[index] & !mask | wanted;
        Ok(())
    }

    pub(super) fn set(&mut self, field: Bits, value: u64) -> Result<(), EncodeError> {
        for (bit, place) in field.each() {
            self.set_bit(bit, value >> place & 1 != 0)?;
        }
        Ok(())
    }

    pub(super) fn set_literal(&mut self, literal: Literal) -> Result<(), EncodeError> {
        match self.literal.replace(literal) {
            Some(other) if other != literal => Err(EncodeError::TwoLiterals),
            _ => Ok(()),
        }
    }

    /// Checks that a field is as wide as its operand, or has `finish` do so.
    pub(super) fn expect_width(
        &mut self,
        slot: &'static Slot,
        width: u8,
        argument: usize,
    ) -> Result<(), EncodeError> {
        if let Width::By(..) = slot.width {
            self.pending_widths.push(PendingWidth { slot, width, argument });
            return Ok(());
        }
        match slot.width_in(&self.words, self.machine) {
            wanted if wanted == width => Ok(()),
            1 => Err(EncodeError::NeedsOneRegister),
            wanted => Err(EncodeError::NeedsRegisters(wanted)),
        }
    }

    /// Holds the code and the literal of an operand of `inst` as they are.
    pub fn keep_operand(&mut self, inst: &Inst, part: &Part) -> Result<(), EncodeError> {
        if let Part::Number { bits, style: Style::Literal(_), .. } = *part {
            self.set_literal(Literal::for_field(bits, bits.get(&inst.words)))?;
        }
        for slot in part.slots() {
            self.set(slot.code, slot.code.get(&inst.words))?;
            match inst.held(slot) {
                Some(Held::Literal(bits)) => {
                    self.set_literal(Literal { bits: bits.into(), size: LiteralSize::OneWord })?;
                }
                Some(Held::WideLiteral(bits)) => {
                    self.set_literal(Literal { bits, size: LiteralSize::TwoWords })?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Holds every bit as it is, but for a literal's, so that no width can change a modifier.
    pub fn keep_the_rest(&mut self) {
        self.taken.fill(u32::MAX);
        if let Some(field) = self.form.own_literal() {
            for (bit, _) in field.each() {
                self.taken[usize::from(bit / 32)] = 0;
            }
        }
    }

    /// The instruction, once it has been decoded again and its GPU is known to allow it.
    pub fn finish(mut self) -> Result<Inst, Rejection> {
        for pending in std::mem::take(&mut self.pending_widths) {
            self.settle_width(pending).map_err(|error| error.at(pending.argument))?;
        }
        let length = self.place_literal()?;
        let bytes = self.words.map(u32::to_le_bytes);
        let inst = Inst::decode(self.machine, bytes[..length].as_flattened());
        if !(self.is_read_back_as(&inst) && inst.words().len() == length && inst.is_valid()) {
            return Err(EncodeError::OtherInstruction.into());
        }
        inst.check_pair().map_err(EncodeError::from)?;
        inst.check_allowed().map_err(EncodeError::from)?;
        Ok(inst)
    }

    fn settle_width(&mut self, pending: PendingWidth) -> Result<(), EncodeError> {
        let Width::By(field, widths) = pending.slot.width else { return Ok(()) };
        for (value, &width) in (0..).zip(widths) {
            if width == pending.width && self.allows(field, value) {
                return self.set(field, value);
            }
        }
        Err(EncodeError::ModifiersNeedRegisters(pending.slot.width_in(&self.words, self.machine)))
    }

    /// Puts the literal in its field or after the instruction, and gives the length in words.
    fn place_literal(&mut self) -> Result<usize, EncodeError> {
        let length = usize::from(self.form.words);
        let Some(literal) = self.literal else { return Ok(length) };
        if let Some(field) = self.form.own_literal() {
            if literal_size(field) != literal.size {
                return Err(EncodeError::LiteralSizesDiffer);
            }
            self.set(field, literal.bits)?;
            return Ok(length);
        }
        let halves = [literal.bits as u32, (literal.bits >> 32) as u32];
        let end = length + literal.size.words();
        let room = self.words.get_mut(length..end).ok_or(EncodeError::OtherInstruction)?;
        room.copy_from_slice(&halves[..literal.size.words()]);
        Ok(end)
    }

    /// Some values of a field are the mark of another encoding of the same instruction, whose form
    /// fixes more bits. A form with halves of registers may be read as its twin.
    fn is_read_back_as(&self, inst: &Inst) -> bool {
        let Some((_, read_id)) = inst.known else { return false };
        let fixes_other_bits = read_id.get().mask & !self.form.mask != 0;
        read_id == self.form_id || self.form.is_true16 || fixes_other_bits
    }
}
