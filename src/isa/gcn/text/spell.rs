//! From the value of one operand or modifier to its text.

use std::fmt::Write;

use super::symbolic::push_symbolic;
use crate::isa::digits::{push_decimal, push_hex};
use crate::isa::gcn::argument::{Argument, Content, LiteralSize, Numeral, Plain};
use crate::isa::gcn::decode::constant::INLINE_FLOATS;
use crate::isa::gcn::decode::register::name_of_register;
use crate::isa::gcn::number::Number;
use crate::isa::operand::{Register, SourceModifiers};

/// What a number displays as, without `fmt` for those that instructions hold.
#[inline(always)]
pub(super) fn push_number(out: &mut String, number: Number) {
    match number {
        Number::Decimal(value) if let Ok(value) = i64::try_from(value) => push_decimal(out, value),
        Number::Hex(value) if let Ok(value) = u64::try_from(value) => push_hex(out, value),
        _ => push_rare_number(out, number),
    }
}

fn push_rare_number(out: &mut String, number: Number) {
    match INLINE_FLOATS.iter().find(|float| Number::Float(float.value) == number) {
        Some(float) => out.push_str(float.text),
        None => {
            let _ = write!(out, "{number}");
        }
    }
}

#[inline(always)]
pub(super) fn push_numeral(out: &mut String, numeral: Numeral) {
    match numeral.forced {
        Some(LiteralSize::OneWord) => out.push_str("lit("),
        Some(LiteralSize::TwoWords) => out.push_str("lit64("),
        None => {}
    }
    push_number(out, numeral.number);
    if numeral.forced.is_some() {
        out.push(')');
    }
}

/// Has `push_content` append an operand, and puts its source modifiers around that.
pub(super) fn push_modified(
    out: &mut String,
    plain: Plain,
    push_content: impl FnOnce(&mut String),
) {
    let SourceModifiers { is_negated, is_absolute, is_sign_extended } = plain.modifiers;
    // A minus straight before a number would be read as its sign.
    let is_number = matches!(plain.content, Content::Numeral(Numeral { forced: None, .. }));
    let spells_out_negation = is_negated && is_number && !is_absolute;
    if is_sign_extended {
        out.push_str("sext(");
    }
    if is_negated {
        out.push_str(if spells_out_negation { "neg(" } else { "-" });
    }
    if is_absolute {
        out.push('|');
    }
    push_content(out);
    if is_absolute {
        out.push('|');
    }
    if spells_out_negation {
        out.push(')');
    }
    if is_sign_extended {
        out.push(')');
    }
}

fn push_plain(out: &mut String, plain: Plain) {
    push_modified(out, plain, |out| match plain.content {
        Content::Off => out.push_str("off"),
        Content::Register(register) => push_register(out, register),
        Content::Numeral(numeral) => push_numeral(out, numeral),
        Content::Inline(bits) | Content::Literal(bits) => push_hex(out, bits),
        Content::Immediate(number) => push_decimal(out, number),
        Content::Invalid => {}
    });
}

fn push_register(out: &mut String, register: Register) {
    match name_of_register(register) {
        Some(name) => out.push_str(name),
        None => register.push_numbered(out),
    }
}

impl Argument {
    /// Appends LLVM's text for it.
    pub(super) fn print(&self, out: &mut String) {
        match self {
            Self::Plain(plain) => push_plain(out, *plain),
            Self::Addresses(addresses) => {
                out.push('[');
                for (index, &address) in addresses.iter().enumerate() {
                    if index > 0 {
                        out.push_str(", ");
                    }
                    push_plain(out, address);
                }
                out.push(']');
            }
            Self::Symbolic(symbolic) => push_symbolic(out, symbolic),
            Self::Modifier(modifier) | Self::RegisterOrModifier(_, modifier) => {
                let _ = write!(out, "{modifier}");
            }
            Self::Keyed { key, number } => {
                out.extend([key, ":"]);
                if let Some(number) = *number {
                    push_number(out, Number::Decimal(number));
                }
            }
            Self::Join => out.push_str("::"),
        }
    }

    /// Its text as a token would have it: in lower case, with no spaces.
    pub fn spelling(&self) -> String {
        let mut text = String::new();
        self.print(&mut text);
        text.retain(|character| character != ' ');
        text.make_ascii_lowercase();
        text
    }
}
