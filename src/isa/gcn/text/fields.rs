//! An instruction's operands as separate words, and the same operands under another mnemonic.

use super::parse::{rows_named, split_suffix};
use super::tokens;
use crate::isa::gcn::decode::constant::Constant;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::encode::edit_error::EditError;
use crate::isa::gcn::tables::form::{Class, Part, Style, Type};
use crate::isa::{Field, Fields, Value};

impl Part {
    pub(crate) fn is_phrase(&self) -> bool {
        matches!(
            self,
            Self::Number {
                style: Style::Waitcnt | Style::Depctr { .. } | Style::Delay | Style::Version,
                ..
            }
        )
    }
}

impl Inst {
    pub fn fields(&self) -> Fields {
        let mut fields = Fields::default();
        let unbanked = Self { banks: 0, ..*self };
        let parts = || self.form().into_iter().flat_map(|form| form.parts());
        for (index, part) in parts().enumerate().filter(|(_, part)| self.shows(part)) {
            let mut text = String::new();
            unbanked.print_part(part, &mut text);
            let words = tokens::split(&text).into_iter().map(|token| token.text);
            let picks_halves =
                |bit: u8| parts().flat_map(Part::slots).any(|slot| slot.high == Some(bit));
            match part {
                Part::Join => fields.join = Some(fields.operands.len()),
                // An export's target comes first, as an operand would.
                _ if part.is_operand() || (index == 0 && parts().any(Part::is_operand)) => {
                    fields.is_phrase |= part.is_phrase();
                    fields.operands.push(Field {
                        text: words.collect(),
                        uses: self.operands_of(part).collect(),
                        constant: self.constant_in(part),
                    });
                }
                // This `op_sel` says no more than the operands' `.h` do.
                Part::Choice { bits, .. }
                    if bits.get(&self.words) != 0
                        && bits.each().all(|(bit, place)| {
                            picks_halves(bit) || bits.get(&self.words) >> place & 1 == 0
                        }) => {}
                _ => fields.modifiers.extend(words),
            }
        }
        fields.zeros = parts()
            .filter_map(|part| match part {
                Part::Number { key, .. } if !key.is_empty() && !self.shows(part) => Some(*key),
                _ => None,
            })
            .collect();
        fields
    }

    fn constant_in(&self, part: &'static Part) -> Option<Constant> {
        let (kind, value) = match (part, self.operands_of(part).next()?.value) {
            (Part::Slot(slot), value) => (slot.value, value),
            (Part::Number { style: Style::Literal(kind), .. }, value) => (*kind, value),
            // LLVM prints the 16 bits of `s_movk_i32` and its like with no sign, but the GPU extends it.
            (_, Value::Immediate(number))
                if self.class() == Some(Class::Scalar) && self.mnemonic()?.ends_with("_i32") =>
            {
                (Type::I32, Value::Immediate((number as i16).into()))
            }
            (_, value) => (Type::I32, value),
        };
        let bits = match value {
            Value::Inline(bits) | Value::Literal(bits) => bits,
            Value::Immediate(number) => (number as u32).into(),
            _ => return None,
        };
        Some(Constant {
            bits,
            kind,
            is_inline: matches!(value, Value::Inline(_)),
            machine: self.machine,
        })
    }

    /// The same operands and modifiers under another mnemonic, in the same encoding if it has one.
    pub fn renamed(&self, mnemonic: &str) -> Result<Self, EditError> {
        let mut first_error = None;
        for name in self.spellings_of(mnemonic) {
            if rows_named(&name, self.machine).is_empty() {
                continue;
            }
            let result = match self.with_opcode_bits(&name) {
                Some(word) => Ok(word),
                None => self.reassembled(&name),
            };
            match result {
                Ok(word) => return Ok(Self { banks: self.banks, ..word }),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| EditError::NoSuchMnemonic {
            mnemonic: mnemonic.into(),
            machine: self.machine,
        }))
    }

    /// The names to try for `mnemonic`, best first: with this instruction's suffix, with the suffix
    /// of its size, and as given. One that is given with a suffix is tried only so.
    fn spellings_of(&self, mnemonic: &str) -> Vec<String> {
        let mut names = Vec::new();
        let (_, given_suffix) = split_suffix(mnemonic);
        if given_suffix.is_empty() {
            let (_, own_suffix) = split_suffix(self.mnemonic().unwrap_or_default());
            if !own_suffix.is_empty() {
                names.push(format!("{mnemonic}{own_suffix}"));
            }
            let is_long = self.form().is_some_and(|form| form.words > 1);
            let size_suffix = if is_long { "_e64" } else { "_e32" };
            names.push(format!("{mnemonic}{size_suffix}"));
        }
        names.push(mnemonic.into());
        names
    }

    /// Changing only the opcode keeps even the bits that the text leaves out.
    fn with_opcode_bits(&self, name: &str) -> Option<Self> {
        let fields = self.fields();
        // A low half and a whole register have the same bits.
        let texts = |fields: &Fields| {
            fields.operands.iter().map(|field| field.text.replace(".l", "")).collect::<Vec<_>>()
        };
        rows_named(name, self.machine).into_iter().find_map(|row| {
            let new = self.in_row(row, self.machine)?;
            let new_fields = new.fields();
            // No bit may lose its meaning unseen, and the assembler must allow the result.
            let is_same =
                texts(&new_fields) == texts(&fields) && new_fields.modifiers == fields.modifiers;
            (is_same && Self::parse(&new.text(), self.machine).is_ok()).then_some(new)
        })
    }

    fn reassembled(&self, name: &str) -> Result<Self, EditError> {
        let fields = self.fields();
        let (first, second) = name.split_once(" :: ").unwrap_or((name, ""));
        let mut words: Vec<String> =
            fields.operands.into_iter().map(|field| field.text).chain(fields.modifiers).collect();
        if let Some(join) = fields.join {
            words.insert(join, format!(":: {second}"));
        }
        let line = format!("{first} {}", words.join(" "));
        let word = Self::parse(&line, self.machine)
            .map_err(|error| EditError::DoesNotAssemble { line, error })?;
        if self.survives_text() { Ok(word) } else { Err(EditError::LosesBits) }
    }

    /// Whether its text says all that matters of it. LLVM's leaves out some modifiers' bits.
    pub fn survives_text(&self) -> bool {
        let Ok(again) = Self::parse(&self.text(), self.machine) else { return false };
        // These are `abs`, `op_sel` and `clamp`. Bit 14 is set or not at will for an unused source.
        let is_long =
            self.form().is_some_and(|form| form.words > 1 && form.own_literal().is_none());
        let loses_modifier = is_long
            && self.class() == Some(Class::Vector)
            && (self.words[0] & !again.words[0]) & 0xbf00 != 0;
        !loses_modifier
            && again.operands().eq(Self { banks: 0, ..*self }.operands())
            && again.fields().modifiers == self.fields().modifiers
    }
}
