//! LLVM 22's text for an instruction.
//!
//! It is a view of the values that `arguments` gives. But the parts that compiled code is full of
//! are printed straight from their fields, with no allocation and no `fmt`, which would take most
//! of the time. A test shows that the two ways agree.

use std::fmt::Write;
use std::ops::Range;

use super::spell::{push_modified, push_number, push_numeral};
use super::symbolic::push_calls;
use crate::isa::gcn::argument::{Content, Plain};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::decode::register::Place;
use crate::isa::gcn::immediate::delay::Delay;
use crate::isa::gcn::immediate::symbolic::{Call, calls_of};
use crate::isa::gcn::immediate::wait::WaitLayout;
use crate::isa::gcn::mnemonic::PAIR_JOIN;
use crate::isa::gcn::tables::form::{Bits, INVALID, Part, Slot, Style};
use crate::isa::operand::{Register, SourceModifiers};

impl Inst {
    /// Appends the text, and says whether it is an instruction. If not, the text is a `.long`.
    pub fn print(&self, out: &mut String) -> bool {
        let start = out.len();
        if self.print_instruction(out).is_some() {
            return true;
        }
        out.truncate(start);
        self.print_data(out);
        false
    }

    pub fn text(&self) -> String {
        let mut text = String::with_capacity(64);
        self.print(&mut text);
        text
    }

    fn print_data(&self, out: &mut String) {
        if self.size() < 4 {
            let bytes = &self.words[0].to_le_bytes()[..self.size()];
            let texts: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
            out.extend([".byte ", &texts.join(", ")]);
        } else {
            let texts: Vec<_> = self.words().iter().map(|word| format!("{word:#010x}")).collect();
            out.extend([".long ", &texts.join(", ")]);
        }
    }

    /// `None` if a field means nothing.
    #[inline]
    fn print_instruction(&self, out: &mut String) -> Option<()> {
        let form = self.form()?;
        let [first, _] = self.mnemonics()?;
        out.push_str(first);
        if form.has_two_spaces && form.parts().any(|part| self.shows(part)) {
            out.push(' ');
        }
        self.print_parts(0..form.part_indexes().len(), false, out)
    }

    /// Those of a pair, or its one mnemonic and an empty one.
    #[inline]
    pub(super) fn mnemonics(&self) -> Option<[&'static str; 2]> {
        match self.pair_mnemonics() {
            Some(halves) => Some(halves),
            None => Some([self.mnemonic()?, ""]),
        }
    }

    /// Appends some of its parts, each with what separates it from the text before.
    pub(super) fn print_parts(
        &self,
        places: Range<usize>,
        mut follows_operand: bool,
        out: &mut String,
    ) -> Option<()> {
        for part in self.form()?.parts_in(places) {
            if let Part::Join = part {
                let [_, second] = self.mnemonics()?;
                out.extend([PAIR_JOIN, second]);
                follows_operand = false;
            } else if self.shows(part) {
                let is_operand = part.is_operand();
                if follows_operand && is_operand {
                    out.push(',');
                }
                out.push(' ');
                follows_operand |= is_operand;
                self.print_part(part, out)?;
            }
        }
        Some(())
    }

    #[inline]
    fn print_part(&self, part: &'static Part, out: &mut String) -> Option<()> {
        match *part {
            Part::Slot(ref slot) => self.print_slot(slot, out)?,
            Part::List(slots) => self.print_addresses(slots, out)?,
            Part::Number { style: Style::Swizzle | Style::Lanes, .. } => {
                write!(out, "{}", self.choice_in(part).modifiers().next()?).ok()?;
            }
            Part::Number { key, bits, style, .. } => {
                if !key.is_empty() {
                    out.push_str(key);
                    out.push(':');
                }
                self.print_immediate(bits, style, out)?;
            }
            Part::Choice { bits, texts, .. } => match texts[bits.get(&self.words) as usize] {
                INVALID => return None,
                text => out.push_str(text),
            },
            Part::Join => {}
        }
        Some(())
    }

    fn print_addresses(&self, slots: &[Slot], out: &mut String) -> Option<()> {
        let used = slots.iter().filter(|slot| slot.width_in(&self.words, self.machine) > 0);
        let has_brackets = used.clone().count() > 1;
        if has_brackets {
            out.push('[');
        }
        for (index, slot) in used.enumerate() {
            if index > 0 {
                out.push_str(", ");
            }
            self.print_slot(slot, out)?;
        }
        if has_brackets {
            out.push(']');
        }
        Some(())
    }

    #[inline]
    fn print_slot(&self, slot: &Slot, out: &mut String) -> Option<()> {
        let held = self.held(slot)?;
        let modifiers = self.source_modifiers(slot);
        if modifiers == SourceModifiers::NONE {
            self.print_held(held, slot, out);
        } else {
            let plain = Plain { content: self.content_of(held, slot), modifiers };
            push_modified(out, plain, |out| self.print_held(held, slot, out));
        }
        Some(())
    }

    #[inline]
    fn print_held(&self, held: Held, slot: &Slot, out: &mut String) {
        match held {
            Held::Off => out.push_str("off"),
            Held::Registers(Place::Named { name, .. }) => out.push_str(name),
            Held::Registers(Place::Numbered(register)) => {
                register.push_numbered(out);
                if self.is_banked() || slot.short.is_some() {
                    self.print_comments(register, slot, out);
                }
            }
            _ => {
                if let Content::Numeral(numeral) = self.content_of(held, slot) {
                    push_numeral(out, numeral);
                }
            }
        }
    }

    /// What LLVM says in comments after a register.
    fn print_comments(&self, register: Register, slot: &Slot, out: &mut String) {
        let banked = self.banked(register, slot);
        if self.shows_banks && banked != register {
            out.push_str(" /*");
            banked.push_numbered(out);
            out.push_str("*/");
        }
        if let Some(class) = slot.short
            && slot.is_past_short(&self.words)
        {
            out.extend(["/*Invalid register, operand has '", class, "' register class*/"]);
        }
    }

    fn print_immediate(&self, bits: Bits, style: Style, out: &mut String) -> Option<()> {
        match style {
            Style::Decimal
            | Style::SignedDecimal
            | Style::Hex
            | Style::SignedHex
            | Style::Small
            | Style::Branch => push_number(out, self.plain_number(bits, style)),
            Style::Waitcnt => {
                let layout = WaitLayout::waitcnt(self.machine.family);
                push_calls(out, layout.shown(bits.get(&self.words) as u32).map(Call::Wait));
            }
            Style::Delay => match Delay::decode(bits.get(&self.words) as u32) {
                delay if delay.is_reserved() => return None,
                delay if delay == Delay::default() => out.push('0'),
                delay => push_calls(out, calls_of(delay)),
            },
            _ => self.immediate_in(bits, style).print(out),
        }
        Some(())
    }
}
