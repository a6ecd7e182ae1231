//! From an instruction's fields to the values that the encoder takes.

use super::inst::Inst;
use super::operands::Held;
use crate::isa::gcn::argument::{Argument, Content, Plain};
use crate::isa::gcn::immediate::delay::Delay;
use crate::isa::gcn::immediate::symbolic::Symbolic;
use crate::isa::gcn::tables::form::{Bits, Part, Slot, Style};
use crate::isa::operand::{Register, RegisterFile};

impl Inst {
    /// Its operands and modifiers, as its text has them. Registers are those that the fields name,
    /// whatever `s_set_vgpr_msb` is in force.
    pub(crate) fn arguments(&self) -> Vec<Argument> {
        let mut arguments = Vec::new();
        for part in self.parts().filter(|part| self.shows(part)) {
            if part.is_operand() || matches!(part, Part::Join) {
                arguments.push(self.argument_in(part));
            } else {
                arguments.extend(self.choice_in(part).modifiers().map(Argument::Modifier));
            }
        }
        arguments
    }

    /// The value of a part that stands where an operand does.
    pub(crate) fn argument_in(&self, part: &'static Part) -> Argument {
        match *part {
            Part::Slot(ref slot) => Argument::Plain(self.plain_in(slot)),
            Part::List(slots) => {
                let mut addresses: Vec<_> = slots.iter().map(|slot| self.plain_in(slot)).collect();
                addresses.retain(|address| address.content != Content::Off);
                match addresses[..] {
                    [only] => Argument::Plain(only),
                    _ => Argument::Addresses(addresses),
                }
            }
            Part::Number { bits, style, .. } => self.immediate_in(bits, style),
            Part::Choice { .. } => self.choice_in(part).argument(),
            Part::Join => Argument::Join,
        }
    }

    fn plain_in(&self, slot: &Slot) -> Plain {
        match self.held(slot) {
            Some(held) => Plain {
                content: self.content_of(held, slot),
                modifiers: self.source_modifiers(slot),
            },
            None => Content::Invalid.into(),
        }
    }

    #[inline(always)]
    pub(crate) fn content_of(&self, held: Held, slot: &Slot) -> Content {
        let kind = slot.value;
        match held {
            Held::Off => Content::Off,
            Held::Registers(place) => match place.register() {
                null @ Register { file: RegisterFile::Null, .. } => {
                    Content::Register(Register { count: 1, ..null })
                }
                register => Content::Register(register),
            },
            Held::Inline { code, bits } => Content::Numeral(kind.inline_number(code, bits).into()),
            Held::Literal(literal) => Content::Numeral(kind.literal_numeral(literal, self.machine)),
            Held::WideLiteral(literal) => {
                Content::Numeral(kind.wide_literal_numeral(literal, self.machine))
            }
        }
    }

    pub(crate) fn immediate_in(&self, bits: Bits, style: Style) -> Argument {
        let field = bits.get(&self.words);
        if let Style::Literal(kind) = style {
            return Content::Numeral(kind.own_literal_numeral(field, self.machine)).into();
        }
        if style == Style::Delay && Delay::decode(field as u32).is_reserved() {
            return Content::Invalid.into();
        }
        match Symbolic::decode(style, field as u32, self.machine) {
            Some(symbolic) => Argument::Symbolic(symbolic),
            None => self.plain_number(bits, style).into(),
        }
    }
}
