//! LLVM 22's text for an instruction. It avoids `fmt`, which would take most of the time.

use std::fmt::Write;

use super::named;
use crate::isa::digits::{push_decimal, push_hex};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::decode::register::Place;
use crate::isa::gcn::tables::form::{Bits, INVALID, Part, Slot, Style, Type, is_set};

impl Inst {
    /// Appends the text, and says whether it is an instruction. If not, the text is a `.long`.
    pub fn print(&self, out: &mut String) -> bool {
        let start = out.len();
        if self.print_instruction(out).is_some() {
            return true;
        }
        out.truncate(start);
        let data = match self.size() {
            size @ ..4 => self.words[0].to_le_bytes()[..size]
                .iter()
                .map(|byte| format!("{byte:#04x}"))
                .collect::<Vec<_>>(),
            _ => self.words().iter().map(|word| format!("{word:#010x}")).collect(),
        };
        let _ =
            write!(out, "{} {}", if self.size() < 4 { ".byte" } else { ".long" }, data.join(", "));
        false
    }

    pub fn text(&self) -> String {
        let mut text = String::with_capacity(64);
        self.print(&mut text);
        text
    }

    #[inline]
    fn print_instruction(&self, out: &mut String) -> Option<()> {
        let form = self.form()?;
        let name = self.mnemonic()?;
        let (first, second) =
            if name.starts_with("v_dual") { name.split_at(name.find(' ')?) } else { (name, "") };
        out.push_str(first);
        if form.has_two_spaces && form.parts().any(|part| self.shows(part)) {
            out.push(' ');
        }
        let mut follows_operand = false;
        for part in form.parts() {
            if let Part::Join = part {
                out.push_str(second);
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

    #[inline(always)]
    pub(crate) fn shows(&self, part: &Part) -> bool {
        match part {
            Part::Number { bits, is_optional: true, .. } => bits.get(&self.words) != 0,
            Part::Choice { bits, texts, .. } => !texts[bits.get(&self.words) as usize].is_empty(),
            _ => true,
        }
    }

    #[inline]
    pub(crate) fn print_part(&self, part: &Part, out: &mut String) -> Option<()> {
        match part {
            Part::Slot(slot) => self.print_slot(slot, out)?,
            Part::List(slots) => {
                let used =
                    || slots.iter().filter(|slot| slot.width_in(&self.words, self.machine) > 0);
                let is_list = used().count() > 1;
                for (index, slot) in used().enumerate() {
                    out.push_str(if index > 0 {
                        ", "
                    } else if is_list {
                        "["
                    } else {
                        ""
                    });
                    self.print_slot(slot, out)?;
                }
                out.extend(is_list.then_some(']'));
            }
            Part::Number { key, bits, style, .. } => {
                if !key.is_empty() {
                    out.push_str(key);
                    out.push(':');
                }
                self.print_number(*bits, *style, out)?;
            }
            Part::Choice { bits, texts, .. } => out.push_str(
                Some(texts[bits.get(&self.words) as usize]).filter(|text| *text != INVALID)?,
            ),
            Part::Join => {}
        }
        Some(())
    }

    #[inline]
    fn print_slot(&self, slot: &Slot, out: &mut String) -> Option<()> {
        let held = self.held(slot)?;
        let [neg, abs, sext] = [slot.neg, slot.abs, slot.sext].map(|bit| is_set(bit, &self.words));
        if !(neg | abs | sext) {
            self.print_held(held, slot, out);
            return Some(());
        }
        // A minus before a number would be read as its sign.
        let is_number = match held {
            Held::Off | Held::Registers(_) => false,
            Held::Inline(..) => true,
            Held::Literal(literal) => !slot.value.is_needless(literal, self.machine),
            Held::WideLiteral(literal) => literal >> 32 != 0,
        };
        let wrappers = [
            (sext, "sext(", ")"),
            (neg && is_number && !abs, "neg(", ")"),
            (neg && (abs || !is_number), "-", ""),
            (abs, "|", "|"),
        ];
        let wrappers = || wrappers.iter().filter(|(is_on, ..)| *is_on);
        wrappers().for_each(|(_, before, _)| out.push_str(before));
        self.print_held(held, slot, out);
        wrappers().rev().for_each(|(.., after)| out.push_str(after));
        Some(())
    }

    #[inline]
    fn print_held(&self, held: Held, slot: &Slot, out: &mut String) {
        match held {
            Held::Off => out.push_str("off"),
            Held::Registers(Place::Named(_, name, _)) => out.push_str(name),
            Held::Registers(Place::Numbered(register)) => {
                register.push_numbered(out);
                if self.banks != 0 && self.shows_banks && self.banked(register, slot) != register {
                    out.push_str(" /*");
                    self.banked(register, slot).push_numbered(out);
                    out.push_str("*/");
                }
                if let Some(class) = slot.short
                    && slot.is_past_short(&self.words)
                {
                    out.extend(["/*Invalid register, operand has '", class, "' register class*/"]);
                }
            }
            Held::Inline(code, value) => slot.value.print_inline(code, value, out),
            Held::Literal(literal) => slot.value.print_literal(literal, self.machine, out),
            Held::WideLiteral(literal) => slot.value.print_wide_literal(literal, self.machine, out),
        }
    }

    fn print_number(&self, bits: Bits, style: Style, out: &mut String) -> Option<()> {
        let value = bits.get(&self.words);
        match style {
            Style::Decimal | Style::Branch => push_decimal(out, value as i64),
            Style::Small if value <= 64 => push_decimal(out, value as i64),
            Style::SignedDecimal => push_decimal(out, bits.signed(value)),
            Style::SignedHex => {
                out.extend((bits.signed(value) < 0).then_some('-'));
                push_hex(out, bits.signed(value).unsigned_abs());
            }
            Style::Literal(Type::F64) if value >> 32 == 0 => {
                Type::F64.print_wide_literal(value, self.machine, out)
            }
            Style::Literal(Type::F64) => {
                push_hex(out, if value as u32 == 0 { value >> 32 } else { value })
            }
            Style::Literal(Type::I32)
                if let Some(code) = Type::I32.inline_code(value, self.machine) =>
            {
                Type::I32.print_inline(code, value, out)
            }
            Style::Hex | Style::Small | Style::Literal(_) => push_hex(out, value),
            _ => named::print(style, value as u32, self.machine, out)?,
        }
        Some(())
    }
}
