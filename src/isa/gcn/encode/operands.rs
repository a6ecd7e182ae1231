//! Putting an operand into its fields.

use super::draft::{Draft, Literal, literal_size};
use super::error::EncodeError;
use crate::isa::gcn::argument::{Argument, Content, LiteralSize, Numeral, Plain};
use crate::isa::gcn::decode::choices::choices;
use crate::isa::gcn::decode::constant::{LITERAL, WIDE_LITERAL, is_inline_float};
use crate::isa::gcn::decode::register::{ACCUMULATOR, Coded, SHORT_VECTOR_REGISTERS, VECTOR};
use crate::isa::gcn::number::Number;
use crate::isa::gcn::tables::form::{Bits, Part, Slot, Style, Type, Width, takes};
use crate::isa::operand::{Half, SourceModifiers};

impl Draft {
    /// `index` is the argument's, for an error that only `finish` finds.
    pub fn set_operand(
        &mut self,
        part: &'static Part,
        argument: &Argument,
        index: usize,
    ) -> Result<(), EncodeError> {
        match *part {
            Part::Slot(ref slot) => self.set_slot(slot, argument.as_plain(), index),
            Part::List(slots) => match argument {
                Argument::Addresses(addresses) => self.set_addresses(slots, addresses, index),
                _ => self.set_addresses(slots, &[argument.as_plain()], index),
            },
            Part::Number { bits, style: Style::Literal(kind), .. } => {
                let value = self.own_literal(kind, bits, argument.as_plain());
                self.set_literal(Literal::for_field(bits, value.ok_or(EncodeError::NeedsNumber)?))
            }
            Part::Number { bits, style, .. } => {
                let value = self.immediate(style, argument).ok_or(EncodeError::InvalidValue)?;
                self.set_integer(bits, style, value)
            }
            Part::Choice { bits, texts, .. } => match named_value(part, argument) {
                Some(value) => self.set(bits, value as u64),
                None => Err(EncodeError::InvalidName { example: texts[0] }),
            },
            Part::Join if *argument == Argument::Join => Ok(()),
            Part::Join => Err(EncodeError::MissingJoin),
        }
    }

    fn set_addresses(
        &mut self,
        slots: &'static [Slot],
        addresses: &[Plain],
        index: usize,
    ) -> Result<(), EncodeError> {
        for (place, slot) in slots.iter().enumerate() {
            let address = addresses.get(place).copied().unwrap_or(Content::Off.into());
            self.set_slot(slot, address, index)?;
        }
        if addresses.len() > slots.len() { Err(EncodeError::TooManyAddresses) } else { Ok(()) }
    }

    /// The bits for a literal that is a field of the encoding.
    fn own_literal(&self, kind: Type, field: Bits, operand: Plain) -> Option<u64> {
        if operand.modifiers != SourceModifiers::NONE {
            return None;
        }
        match operand.content {
            Content::Numeral(numeral) => kind.convert_literal(numeral, self.machine),
            Content::Immediate(number) => {
                kind.convert_literal(Number::Decimal(number.into()).into(), self.machine)
            }
            Content::Literal(bits) if bits.checked_shr(field.width()).unwrap_or(0) == 0 => {
                Some(bits)
            }
            _ => None,
        }
    }

    fn immediate(&self, style: Style, argument: &Argument) -> Option<i128> {
        match argument {
            Argument::Symbolic(symbolic) => symbolic.encode(style, self.machine).map(i128::from),
            _ => match raw_immediate(argument) {
                Some(number) => Some(number.into()),
                None => argument.as_number()?.integer(),
            },
        }
    }

    /// Sets a field that holds a number, if that is in its range.
    pub(super) fn set_integer(
        &mut self,
        field: Bits,
        style: Style,
        value: i128,
    ) -> Result<(), EncodeError> {
        let values = 1_i64 << field.width();
        let is_signed = matches!(style, Style::SignedDecimal | Style::SignedHex);
        // A 16-bit immediate may be written with either sign.
        let has_either_sign = field.width() == 16 && self.form.words == 1;
        let least = if is_signed || has_either_sign { -values / 2 } else { 0 };
        let most = if is_signed { values / 2 - 1 } else { values - 1 };
        if !(least.into()..=most.into()).contains(&value) {
            return Err(EncodeError::OutOfRange { least, most });
        }
        self.set(field, value as u64)
    }

    fn set_slot(
        &mut self,
        slot: &'static Slot,
        operand: Plain,
        index: usize,
    ) -> Result<(), EncodeError> {
        self.set_source_modifiers(slot, operand.modifiers)?;
        let mut half = None;
        let coded = match operand.content {
            Content::Off if matches!(slot.width, Width::By(..)) => {
                return self.expect_width(slot, 0, index);
            }
            Content::Off | Content::Invalid => {
                return Err(EncodeError::UnknownOperand(self.machine.gpu));
            }
            Content::Register(register) => {
                half = register.half;
                let coded = self.machine.code_of(register);
                coded.map_err(|reason| EncodeError::of_register(reason, self.machine))?
            }
            Content::Numeral(numeral) => self.code_numeral(slot.value, numeral)?,
            Content::Immediate(number) => {
                self.code_numeral(slot.value, Number::Decimal(number.into()).into())?
            }
            Content::Inline(bits) => {
                let code = slot.value.inline_code(bits, self.machine);
                inline(code.ok_or(EncodeError::NoSuchInlineConstant)?)
            }
            Content::Literal(bits) => {
                let fitting = slot.value.convert(Number::Hex(bits.into()), self.machine);
                self.code_literal(slot.value, fitting.ok_or(EncodeError::NumberDoesNotFit)?, None)?
            }
        };
        self.check_takes(slot, coded, half)?;
        if let Some(width) = coded.width {
            self.expect_width(slot, width, index)?;
        }
        self.set_code(slot, coded.code, half)
    }

    fn set_source_modifiers(
        &mut self,
        slot: &Slot,
        modifiers: SourceModifiers,
    ) -> Result<(), EncodeError> {
        self.set_flag(slot.sext, modifiers.is_sign_extended, EncodeError::TakesNoSignExtension)?;
        self.set_flag(slot.neg, modifiers.is_negated, EncodeError::TakesNoNegation)?;
        self.set_flag(slot.abs, modifiers.is_absolute, EncodeError::TakesNoAbsoluteValue)
    }

    /// Fails with `if_absent` where a flag is wanted that has no bit.
    fn set_flag(
        &mut self,
        bit: Option<u8>,
        is_on: bool,
        if_absent: EncodeError,
    ) -> Result<(), EncodeError> {
        match bit {
            Some(bit) => self.set_bit(bit, is_on),
            None if is_on => Err(if_absent),
            None => Ok(()),
        }
    }

    /// An inline constant if there is one for the number, and otherwise a literal.
    fn code_numeral(&mut self, kind: Type, numeral: Numeral) -> Result<Coded, EncodeError> {
        let may_be_float = kind.has_inline_floats() || matches!(numeral.number, Number::Float(_));
        if numeral.forced.is_none()
            && let Some(bits) = kind.convert(numeral.number, self.machine)
            && let Some(code) = kind.inline_code(bits, self.machine)
            && (may_be_float || !is_inline_float(code))
        {
            return Ok(inline(code));
        }
        let bits = kind.convert_literal(numeral, self.machine);
        self.code_literal(kind, bits.ok_or(EncodeError::NumberDoesNotFit)?, numeral.forced)
    }

    /// Takes a literal of one word if that can hold the bits, and otherwise one of two.
    fn code_literal(
        &mut self,
        kind: Type,
        bits: u64,
        forced: Option<LiteralSize>,
    ) -> Result<Coded, EncodeError> {
        let own_size = self.form.own_literal().map(literal_size);
        let needs_two_words = [forced, own_size].contains(&Some(LiteralSize::TwoWords));
        if !needs_two_words && let Some(word) = self.one_word_for(kind, bits) {
            self.set_literal(Literal { bits: word.into(), size: LiteralSize::OneWord })?;
            return Ok(Coded { code: LITERAL, width: None, kind: takes::LITERAL });
        }
        let has_room = self.form.words == 1 || own_size.is_some();
        if !(self.machine.has_wide_literals && kind.bits() == 64 && has_room) {
            return Err(EncodeError::TakesNoWideLiteral);
        }
        self.set_literal(Literal { bits, size: LiteralSize::TwoWords })?;
        Ok(Coded { code: WIDE_LITERAL, width: None, kind: takes::LITERAL })
    }

    /// The 32-bit literal that stands for these bits, if one does.
    fn one_word_for(&self, kind: Type, bits: u64) -> Option<u32> {
        match kind {
            Type::F64 if bits as u32 == 0 => Some((bits >> 32) as u32),
            Type::F64 => None,
            // Before gfx1250 there is no other way to write a negative one.
            Type::I64 if !self.machine.has_wide_literals && i32::try_from(bits as i64).is_ok() => {
                Some(bits as u32)
            }
            _ => u32::try_from(bits).ok(),
        }
    }

    /// Checks that a field takes this kind of value.
    fn check_takes(
        &self,
        slot: &Slot,
        coded: Coded,
        half: Option<Half>,
    ) -> Result<(), EncodeError> {
        if slot.short.is_some() && coded.code >= VECTOR + SHORT_VECTOR_REGISTERS {
            return Err(EncodeError::PastShortRegisters);
        }
        if coded.code & ACCUMULATOR != 0 && !self.machine.has_accumulators_in(self.form.class) {
            return Err(EncodeError::AccumulatorInMemory);
        }
        if slot.takes & coded.kind != coded.kind {
            return Err(wrong_kind(slot, coded.kind));
        }
        let needs_half = slot.is_half && coded.code & VECTOR != 0;
        match half {
            Some(_) if !needs_half => Err(EncodeError::TakesNoHalf),
            None if needs_half => Err(EncodeError::NeedsHalf),
            _ => Ok(()),
        }
    }

    fn set_code(&mut self, slot: &Slot, code: u16, half: Option<Half>) -> Result<(), EncodeError> {
        // Only a vector register says whether it is an accumulator. Other operands may share that bit.
        let unsaid = if code & VECTOR == 0 { ACCUMULATOR } else { 0 };
        let picks_half = half.is_some() && slot.has_high_in_code();
        let skipped = unsaid | if picks_half { SHORT_VECTOR_REGISTERS } else { 0 };
        let mut unplaced = (code ^ slot.flip) & !unsaid;
        for (bit, place) in slot.code.each() {
            let mask = 1 << place;
            if skipped & mask == 0 {
                self.set_bit(bit, unplaced & mask != 0)?;
                unplaced &= !mask;
            }
        }
        if unplaced != 0 {
            return Err(EncodeError::CodeDoesNotFit);
        }
        match half {
            Some(half) => self.set_flag(slot.high, half == Half::High, EncodeError::NeedsLowHalf),
            None => Ok(()),
        }
    }
}

fn inline(code: u16) -> Coded {
    Coded { code, width: None, kind: takes::INLINE }
}

fn raw_immediate(argument: &Argument) -> Option<i64> {
    match argument.as_plain() {
        Plain { content: Content::Immediate(number), modifiers: SourceModifiers::NONE } => {
            Some(number)
        }
        _ => None,
    }
}

/// The value for a field whose values have names, such as `attr0.x`.
fn named_value(part: &'static Part, argument: &Argument) -> Option<usize> {
    let choices = choices(part);
    match raw_immediate(argument) {
        Some(number) if (0..choices.len() as i64).contains(&number) => Some(number as usize),
        _ => choices.iter().position(|choice| argument.has_value_of(&choice.argument())),
    }
}

/// Why a field does not take a value that needs the flags `kind`.
fn wrong_kind(slot: &Slot, kind: u16) -> EncodeError {
    match kind & !slot.takes {
        takes::ODD => EncodeError::MisalignedVectors,
        takes::LITERAL if slot.takes & takes::INLINE != 0 => EncodeError::TakesNoLiteral,
        takes::LITERAL | takes::INLINE => EncodeError::NeedsRegister,
        _ if slot.takes & !takes::ODD == takes::VECTOR => EncodeError::NeedsVector,
        _ if kind & takes::VECTOR != 0 => EncodeError::TakesNoVector,
        _ => EncodeError::TakesOtherRegisters,
    }
}
