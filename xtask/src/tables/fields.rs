//! Describes the fields of a surveyed instruction that hold no register.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::line::{Line, key};
use super::llvm::Flag;
use super::model::{INVALID, Named, Part, Style, Type};
use super::register::number;
use super::survey::{Flip, Survey, field_of};
use super::word::{Field, Member, Word};

/// The most bits that a list of texts may have.
const WIDEST_CHOICE: usize = 9;
/// The texts of a wider modifier are listed once, and reused for each instruction that has it.
const WIDEST_UNCACHED_CHOICE: usize = 5;
/// A modifier with no more bits gets a list of texts, even if those are numbers.
const WIDEST_SMALL_NUMBER: usize = 4;
/// LLVM's type for a branch's offset.
const OPERAND_PCREL: u8 = 4;
/// DPP8 has three bits for each of eight lanes, at the end of the instruction.
pub const DPP8_BITS: u8 = 24;

/// `hwreg` has this many registers. With these bits it picks all of one, and prints only its name.
const HARDWARE_REGISTERS: u64 = 64;
const WHOLE_HARDWARE_REGISTER: u64 = 31 << 11;
/// A message, its operation and its stream fill the low ten bits.
const MESSAGES: u64 = 1024;

/// What a survey saw of a modifier. Two that look the same are taken to have the same texts.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SurveyedModifier {
    key: String,
    base_text: String,
    flips: Vec<Flip>,
}

/// The texts of the wide modifiers that have been seen. DPP's control alone has 512.
pub type TextCache = HashMap<SurveyedModifier, Vec<String>>;

impl Survey<'_> {
    /// An operand that is in no register field.
    pub fn plain_operand(&self, index: usize) -> Result<Part> {
        let flips = &self.operands[index].flips;
        let field = field_of(flips);
        if self.base.line.mnemonic == "s_endpgm" {
            let style = Style::Decimal;
            return Ok(Part::Number { key: String::new(), field, style, is_optional: true });
        }
        if let Some(part) = self.named_operand(index, &field) {
            return Ok(part);
        }
        if let Some(value) = self.literal_type(index) {
            // LLVM mistakes some literals for inline constants, which hides a bit.
            let first = field.bits().next().context("a literal with no bits")?;
            return Ok(number_operand(Field::of(first..self.base.bits()), Style::Literal(value)));
        }
        if let Some(field) = number_field(&self.base.line.operands[index], flips)
            && let Some(style) = number_style(&field, |value| {
                self.operand_text(self.word.with(&field, value), index)
            })
        {
            let holders = &self.operands[index].holders;
            let is_branch =
                holders.iter().any(|&holder| self.opcode().types[holder] == OPERAND_PCREL);
            return Ok(number_operand(field, if is_branch { Style::Branch } else { style }));
        }
        ensure!(field.width() <= WIDEST_CHOICE, "operand {index} is of no known kind: {flips:?}");
        let mut texts = Vec::new();
        for value in 0..field.values() {
            let text = self.operand_text(self.word.with(&field, value), index);
            texts.push(text.unwrap_or(INVALID.into()));
        }
        Ok(Part::Choice { key: String::new(), field, texts })
    }

    /// An immediate that has a syntax of its own, such as `vmcnt(0)` or `hwreg(HW_REG_MODE)`.
    fn named_operand(&self, index: usize, flipped: &Field) -> Option<Part> {
        let text = &self.base.line.operands[index];
        // The text leaves some bits out, so the flips do not show the whole field.
        let is_wide = flipped.width() > 8 || self.opcode().has(Flag::Sopp);
        let field = Field::of(0..if is_wide { 16 } else { 8 });
        let function = text.split('(').next().unwrap_or_default();
        let style = match (self.base.line.mnemonic.as_str(), function) {
            ("s_waitcnt", _) => Style::Waitcnt,
            ("s_waitcnt_depctr" | "s_wait_alu", _) => {
                Style::Depctr { has_hold: text.contains("hold_cnt") }
            }
            ("s_delay_alu", _) => Style::Delay,
            ("s_version", _) => Style::Version,
            (_, "gpr_idx") => return Some(number_operand(flipped.clone(), Style::GprIndex)),
            (_, "hwreg") => Style::HardwareRegister(self.hardware_registers(index, &field)),
            (_, "sendmsg") => Style::Message(self.messages(index, &field)),
            _ => return None,
        };
        Some(number_operand(field, style))
    }

    fn hardware_registers(&self, index: usize, field: &Field) -> Vec<Named> {
        let mut names = Vec::new();
        for value in 0..HARDWARE_REGISTERS {
            let word = self.word.with(field, value | WHOLE_HARDWARE_REGISTER);
            if let Some(text) = self.operand_text(word, index)
                && let Some(name) = text.strip_prefix("hwreg(")
                && name.starts_with("HW")
            {
                push_if_new(&mut names, value, name.trim_end_matches(')'));
            }
        }
        names
    }

    fn messages(&self, index: usize, field: &Field) -> Vec<Named> {
        let mut names = Vec::new();
        for value in 0..field.values().min(MESSAGES) {
            if let Some(text) = self.operand_text(self.word.with(field, value), index)
                && text.starts_with("sendmsg(MSG")
            {
                push_if_new(&mut names, value, &text);
            }
        }
        names
    }

    /// The type of an operand that is a literal in a field of its own.
    fn literal_type(&self, index: usize) -> Option<Type> {
        match self.own_literal_type(index) {
            // LLVM gives this one's literal the type of any immediate.
            None if self.base.line.mnemonic == "s_setreg_imm32_b32" => Some(Type::I32),
            known => known,
        }
    }

    /// The modifiers, in the order in which LLVM prints them.
    pub fn modifier_parts(&self, cache: &mut TextCache) -> Result<Vec<Part>> {
        let mut all_shown = self.word;
        for (key, flips) in &self.modifiers {
            all_shown = self
                .with_modifier_shown(all_shown, key, flips)
                .with_context(|| format!("`{key}` does not go with the others"))?;
        }
        let line = self.decode_in_row(all_shown).context("the modifiers do not go together")?.line;
        let mut keys: Vec<&str> = line.modifiers.iter().map(|modifier| key(modifier)).collect();
        keys.dedup();
        if keys.len() != self.modifiers.len() {
            bail!("the modifiers of `{}` are not {:?}", line.text, self.modifiers.keys());
        }
        keys.into_iter().map(|key| self.modifier_part(key, cache)).collect()
    }

    /// `word`, with one of the flips if it takes that to make LLVM print the modifier.
    fn with_modifier_shown(&self, word: Word, key: &str, flips: &[Flip]) -> Option<Word> {
        let mut candidates = vec![word];
        candidates.extend(flips.iter().map(|flip| word.flipped(flip.bit)));
        candidates.into_iter().find(|&candidate| {
            let decoded = self.decode_in_row(candidate);
            decoded.is_some_and(|decoded| !decoded.line.modifier(key).is_empty())
        })
    }

    fn modifier_part(&self, key: &str, cache: &mut TextCache) -> Result<Part> {
        let flips = &self.modifiers[key];
        let base_text = self.base.line.modifier(key);
        if let Some((field, style)) = self.number_modifier(key) {
            let is_optional = base_text.is_empty();
            return Ok(Part::Number { key: key.into(), field, style, is_optional });
        }
        let field = field_of(flips);
        ensure!(field.width() <= WIDEST_CHOICE, "`{key}` is of no known kind: {flips:?}");
        let texts = if field.width() > WIDEST_UNCACHED_CHOICE {
            let surveyed = SurveyedModifier { key: key.into(), base_text, flips: flips.clone() };
            cache.entry(surveyed).or_insert_with(|| self.modifier_texts(key, &field)).clone()
        } else {
            self.modifier_texts(key, &field)
        };
        Ok(Part::Choice { key: key.into(), field, texts })
    }

    /// The field and style of a modifier that is printed as a number.
    fn number_modifier(&self, key: &str) -> Option<(Field, Style)> {
        if key == "dpp8" {
            // As with literals, LLVM mistakes some values for inline constants.
            let end = self.base.bits();
            return Some((Field::of(end - DPP8_BITS..end), Style::Lanes));
        }
        if key == "offset" && self.base.line.mnemonic == "ds_swizzle_b32" {
            return Some((Field::of(0..16), Style::Swizzle));
        }
        let flips = &self.modifiers[key];
        if flips.len() <= WIDEST_SMALL_NUMBER || key == "dpp" {
            return None;
        }
        let mut values = Vec::new();
        for flip in flips {
            values.push(Flip { bit: flip.bit, text: value_of(&flip.text) });
        }
        let field = number_field(&value_of(&self.base.line.modifier(key)), &values)?;
        let style = number_style(&field, |value| {
            Some(value_of(&self.valid_line(&field, value)?.modifier(key)))
        })?;
        Some((field, style))
    }

    fn modifier_texts(&self, key: &str, field: &Field) -> Vec<String> {
        let mut texts = Vec::new();
        for value in 0..field.values() {
            // Printing the last value of one of SDWA's fields crashes LLVM.
            let crashes = matches!(
                (key, value),
                ("dst_sel" | "src0_sel" | "src1_sel", 7) | ("dst_unused", 3)
            );
            let line = if crashes { None } else { self.valid_line(field, value) };
            texts.push(line.map_or(INVALID.into(), |line| line.modifier(key)));
        }
        texts
    }

    /// LLVM's text with this value in the field, unless it complains or that is another row.
    fn valid_line(&self, field: &Field, value: u64) -> Option<Line> {
        let line = self.decode_in_row(self.word.with(field, value))?.line;
        if line.has_complaint { None } else { Some(line) }
    }
}

fn number_operand(field: Field, style: Style) -> Part {
    Part::Number { key: String::new(), field, style, is_optional: false }
}

/// Of the values that share a name, the lowest is kept.
fn push_if_new(names: &mut Vec<Named>, value: u64, name: &str) {
    if !names.iter().any(|known| known.name == name) {
        names.push(Named { value, name: name.into() });
    }
}

/// What follows a modifier's colon. One that is left out is 0.
fn value_of(modifier: &str) -> String {
    modifier.split_once(':').map_or("0", |(_, value)| value).into()
}

/// The field of the number `base`, if each flip gives another number. The lowest bit in which the two
/// differ is the flip's place.
fn number_field(base: &str, flips: &[Flip]) -> Option<Field> {
    let base = number(base)?;
    let mut field = Field::default();
    for flip in flips {
        let place = (number(&flip.text)? ^ base).trailing_zeros();
        if place >= u64::BITS {
            return None;
        }
        field.members.push(Member { bit: flip.bit, place: place as u8 });
    }
    // Where 0 has a row of its own, the base is 1, and its own bit has not shown.
    if base == 1 && field.bit_at(0).is_none() {
        field.members.insert(0, Member { bit: field.bit_at(1)? - 1, place: 0 });
    }
    if (1..64).contains(&field.width()) { Some(field) } else { None }
}

/// The first style that prints some values of the field as LLVM does.
fn number_style(field: &Field, llvm_text: impl Fn(u64) -> Option<String>) -> Option<Style> {
    let width = field.width();
    let mut samples: Vec<u64> = (0..width).map(|place| 1 << place).collect();
    // These tell decimal from hexadecimal, a small number from a large one, and signed from unsigned.
    samples.extend([11, 65, u64::MAX].map(|value| value & (field.values() - 1)));
    let expected: Vec<String> =
        samples.iter().map(|&value| llvm_text(value)).collect::<Option<_>>()?;
    for style in [Style::Decimal, Style::Hex, Style::Small, Style::SignedDecimal, Style::SignedHex]
    {
        let printed: Vec<_> = samples.iter().map(|&value| print(&style, value, width)).collect();
        if printed == expected {
            return Some(style);
        }
    }
    None
}

fn print(style: &Style, value: u64, width: usize) -> String {
    let signed = (value as i64) << (64 - width) >> (64 - width);
    match style {
        Style::SignedDecimal => signed.to_string(),
        Style::SignedHex if signed < 0 => format!("-{:#x}", -signed),
        Style::Decimal => value.to_string(),
        Style::Small if value <= 64 => value.to_string(),
        _ => format!("{value:#x}"),
    }
}
