//! Putting operands and modifiers into the fields of one row.

use std::borrow::Cow;

use super::edit_error::EditError;
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::constant::{LITERAL, Number, WIDE_LITERAL};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::register::{ACCUMULATOR, VECTOR};
use crate::isa::gcn::tables::form::{
    Bits, Form, FormId, INVALID, Part, Row, Slot, Style, Type, Width, Words, takes,
};
use crate::isa::gcn::text::named;
use crate::isa::gcn::text::operand_text::{
    Why, literal_value, register, unwrapped, without_literal_mark,
};
use crate::isa::gcn::text::tokens::{Token, canonical, key};

/// What LLVM's assembler takes for modifiers that are always printed, when they are left out.
#[rustfmt::skip]
const DEFAULTS: [&str; 10] = [
    "row_mask:0xf", "bank_mask:0xf", "dst_sel:DWORD", "dst_unused:UNUSED_PRESERVE", "src0_sel:DWORD", "src1_sel:DWORD",
    "wait_exp:0", "wait_vdst:0", "wait_va_vdst:0", "wait_vm_vsrc:0",
];

const CONFLICT: Why =
    Cow::Borrowed("this contradicts another operand or modifier, which shares its bits");

/// Why the tokens are not this row.
#[derive(Debug)]
pub(crate) struct Mismatch {
    pub progress: usize,
    /// `None` if one is missing.
    pub token: Option<usize>,
    pub why: Why,
}

#[derive(Debug)]
pub(crate) struct Encoder {
    machine: Machine,
    id: FormId,
    form: &'static Form,
    words: Words,
    /// The bits that an operand or modifier has set.
    taken: Words,
    /// Its value, and its length in words.
    literal: Option<(u64, usize)>,
    /// Widths that depend on modifiers, which come later: the field, the width, and its token.
    widths: Vec<(&'static Slot, u8, usize)>,
}

impl Encoder {
    pub fn new(row: &Row, machine: Machine) -> Self {
        let words = std::array::from_fn(|index| {
            row.value().checked_shr(32 * index as u32).unwrap_or(0) as u32
        });
        Self {
            machine,
            id: row.form_id,
            form: row.form(),
            words,
            taken: [0; 5],
            literal: None,
            widths: Vec::new(),
        }
    }

    pub fn encode(mut self, tokens: &[Token]) -> Result<Inst, Mismatch> {
        let mut rest: Vec<(usize, &str)> =
            tokens.iter().map(|token| token.text.as_str()).enumerate().collect();
        for part in self.form.parts() {
            let first = rest.first().map(|&(index, _)| index);
            let outcome = match part {
                Part::Join if rest.first().is_some_and(|(_, text)| *text == "::") => {
                    rest.drain(..1).try_for_each(|_| Ok(()))
                }
                Part::Join => Err((first, "expected `::` here".into())),
                _ if part.is_operand() => {
                    self.take_operand(part, &mut rest).map_err(|why| (first, why))
                }
                _ => self.take_modifier(part, &mut rest),
            };
            outcome.map_err(|(token, why)| Mismatch {
                progress: tokens.len() - rest.len(),
                token,
                why,
            })?;
        }
        if let Some(&(token, _)) = rest.first() {
            let why = "this instruction takes no such operand or modifier".into();
            return Err(Mismatch { progress: tokens.len() - rest.len(), token: Some(token), why });
        }
        self.finish().map_err(|(token, why)| Mismatch { progress: tokens.len() + 1, token, why })
    }

    fn finish(mut self) -> Result<Inst, (Option<usize>, Why)> {
        for (slot, width, token) in std::mem::take(&mut self.widths) {
            let Width::By(bits, widths) = slot.width else { continue };
            let value = (0..widths.len())
                .find(|&value| widths[value] == width && self.allows(bits, value as u64));
            let wrong = || {
                (
                    Some(token),
                    format!(
                        "with these modifiers, this takes {} registers",
                        slot.width_in(&self.words, self.machine)
                    )
                    .into(),
                )
            };
            self.set(bits, value.ok_or_else(wrong)? as u64).map_err(|why| (Some(token), why))?;
        }
        let mut length = usize::from(self.form.words);
        if let Some((value, words)) = self.literal {
            match self.form.own_literal() {
                Some(bits) if bits.width() as usize == 32 * words => {
                    self.set(bits, value).map_err(|why| (None, why))?
                }
                Some(_) => return Err((None, "the literals differ in size".into())),
                None => {
                    self.words[length..length + words]
                        .copy_from_slice(&[value as u32, (value >> 32) as u32][..words]);
                    length += words;
                }
            }
        }
        let word = Inst::decode(
            self.machine,
            &self.words.map(u32::to_le_bytes).as_flattened()[..4 * length],
        );
        // Some values of a field are the mark of another encoding of the same instruction.
        let is_this = word.known.is_some_and(|(_, form)| {
            form == self.id
                || self.form.is_true16
                || word.form().is_some_and(|other| other.mask & self.form.mask != other.mask)
        });
        if !(is_this && word.size() == 4 * length && word.is_valid()) {
            return Err((None, "these operands cannot be encoded together".into()));
        }
        word.pair_conflict()
            .or_else(|| word.objection())
            .map_or(Ok(word), |why| Err((None, why.into())))
    }

    fn allows(&self, bits: Bits, value: u64) -> bool {
        (bits.get(&self.words) ^ value) & bits.get(&self.taken) == 0
    }

    fn set_bit(&mut self, bit: u8, is_on: bool) -> Result<(), Why> {
        let word = usize::from(bit / 32);
        let mask = 1 << (bit % 32);
        if self.taken[word] & mask != 0 && (self.words[word] & mask != 0) != is_on {
            return Err(CONFLICT);
        }
        self.taken[word] |= mask;
        self.words[word] = self.words[word] & !mask | if is_on { mask } else { 0 };
        Ok(())
    }

    fn set(&mut self, bits: Bits, value: u64) -> Result<(), Why> {
        bits.each().try_for_each(|(bit, place)| self.set_bit(bit, value >> place & 1 != 0))
    }

    fn take_operand(
        &mut self,
        part: &'static Part,
        rest: &mut Vec<(usize, &str)>,
    ) -> Result<(), Why> {
        let Some(&(token, text)) = rest.first() else {
            return if matches!(part, Part::Number { is_optional: true, .. }) {
                Ok(())
            } else {
                Err("an operand is missing".into())
            };
        };
        let count = if part.is_phrase() { rest.len() } else { 1 };
        let joined = (count > 1).then(|| rest.iter().map(|(_, text)| *text).collect::<String>());
        self.set_operand(part, joined.as_deref().unwrap_or(text), token)?;
        rest.drain(..count);
        Ok(())
    }

    fn set_operand(&mut self, part: &'static Part, text: &str, token: usize) -> Result<(), Why> {
        match part {
            Part::Slot(slot) => self.set_slot(slot, text, token),
            Part::List(slots) => {
                let mut items = text
                    .strip_prefix('[')
                    .and_then(|list| list.strip_suffix(']'))
                    .unwrap_or(text)
                    .split(',');
                slots.iter().try_for_each(|slot| {
                    self.set_slot(slot, items.next().unwrap_or("off"), token)
                })?;
                items.next().map_or(Ok(()), |_| Err("there are too many addresses".into()))
            }
            Part::Number { bits, style, .. } => self.set_number(*bits, *style, text),
            Part::Choice { bits, texts, .. } => {
                let value = texts
                    .iter()
                    .position(|known| known.eq_ignore_ascii_case(text))
                    .or_else(|| texts.iter().position(|known| canonical(known) == canonical(text)));
                self.set(
                    *bits,
                    value.ok_or_else(|| format!("expected something like `{}`", texts[0]))? as u64,
                )
            }
            Part::Join => Ok(()),
        }
    }

    fn set_number(&mut self, bits: Bits, style: Style, text: &str) -> Result<(), Why> {
        if let Style::Literal(kind) = style {
            let (text, forced) = without_literal_mark(text);
            let value = Number::parse(text)
                .and_then(|number| literal_value(kind, number, forced, self.machine))
                .ok_or("expected a number that fits the operand")?;
            return self.set_literal(value, bits.width() as usize / 32);
        }
        let size = 1 << bits.width();
        let range = match style {
            Style::SignedDecimal | Style::SignedHex => -size / 2..size / 2,
            // A 16-bit immediate may be written with either sign.
            _ if bits.width() == 16 && self.form.words == 1 => -size / 2..size,
            _ => 0..size,
        };
        let value = Number::integer(text)
            .or_else(|| named::parse(style, text, self.machine).map(i128::from))
            .ok_or("this is not a valid value here")?;
        if !range.contains(&value) {
            return Err(format!("this must be from {} to {}", range.start, range.end - 1).into());
        }
        self.set(bits, value as u64)
    }

    fn set_literal(&mut self, value: u64, words: usize) -> Result<(), Why> {
        match self.literal.replace((value, words)) {
            Some(other) if other != (value, words) => {
                Err("an instruction has room for only one literal".into())
            }
            _ => Ok(()),
        }
    }

    fn set_slot(&mut self, slot: &'static Slot, text: &str, token: usize) -> Result<(), Why> {
        let (text, wrappers) = unwrapped(text);
        for ((bit, is_on), name) in [slot.sext, slot.neg, slot.abs].into_iter().zip(wrappers).zip([
            "sext(...)",
            "negation",
            "|...|",
        ]) {
            match bit {
                Some(bit) => self.set_bit(bit, is_on)?,
                None if is_on => return Err(format!("this operand cannot take {name}").into()),
                None => {}
            }
        }
        let (text, half) = [(".l", false), (".h", true)]
            .into_iter()
            .find_map(|(suffix, is_high)| Some((text.strip_suffix(suffix)?, Some(is_high))))
            .unwrap_or((text, None));
        let (number, forced) = without_literal_mark(text);
        let (code, width, kind) = match Number::parse(number) {
            Some(number) => self.constant(slot, number, forced)?,
            None if text == "off" && matches!(slot.width, Width::By(..)) => {
                return self.expect_width(slot, 0, token);
            }
            None => register(text, self.machine)?,
        };
        if slot.short.is_some() && code >= VECTOR + 128 {
            return Err("in this encoding, the vector registers end at v127".into());
        }
        if code & ACCUMULATOR != 0 && !self.machine.has_accumulators_in(self.form.class) {
            return Err("before gfx90a, memory cannot reach accumulation registers".into());
        }
        if slot.takes & kind != kind {
            return Err(refusal(slot, kind).into());
        }
        if half.is_some() != (slot.is_half && code & VECTOR != 0) {
            return Err(if half.is_some() {
                "this operand is not half a register"
            } else {
                "this operand is 16 bits; add `.l` or `.h`"
            }
            .into());
        }
        width.map_or(Ok(()), |width| self.expect_width(slot, width, token))?;

        let is_short_half = half.is_some() && slot.has_high_in_code();
        let mut left =
            (code ^ slot.flip) & if code & VECTOR == 0 { !ACCUMULATOR } else { u16::MAX };
        for (bit, place) in slot.code.each().filter(|&(_, place)| {
            !(place == 7 && is_short_half || place == 9 && code & VECTOR == 0)
        }) {
            self.set_bit(bit, left >> place & 1 != 0)?;
            left &= !(1 << place);
        }
        match (slot.high, half) {
            _ if left != 0 => Err("this register cannot be encoded here".into()),
            (Some(bit), Some(is_high)) => self.set_bit(bit, is_high),
            (None, Some(true)) => Err("this operand can only be a low half".into()),
            _ => Ok(()),
        }
    }

    fn expect_width(&mut self, slot: &'static Slot, width: u8, token: usize) -> Result<(), Why> {
        match (slot.width, slot.width_in(&self.words, self.machine)) {
            (Width::By(..), _) => self.widths.push((slot, width, token)),
            (_, 1) if width != 1 => return Err("this operand is one register".into()),
            (_, wanted) if width != wanted => {
                return Err(format!("this operand is {wanted} registers").into());
            }
            _ => {}
        }
        Ok(())
    }

    /// `forced` is the length of the literal that `lit` or `lit64` asks for.
    fn constant(
        &mut self,
        slot: &Slot,
        number: Number,
        forced: Option<usize>,
    ) -> Result<(u16, Option<u8>, u16), Why> {
        let kind = slot.value;
        let machine = self.machine;
        let may_be_float = kind.has_inline_floats() || matches!(number, Number::Float(_));
        let inline =
            kind.convert(number, machine).and_then(|value| kind.inline_code(value, machine));
        if let Some(code) = inline.filter(|&code| forced.is_none() && (code < 240 || may_be_float))
        {
            return Ok((code, None, takes::INLINE));
        }
        let value = literal_value(kind, number, forced, machine)
            .ok_or("this number does not fit the operand")?;
        let short = match kind {
            Type::F64 if value as u32 == 0 => Some(value >> 32),
            Type::F64 => None,
            // Before gfx1250 there is no other way to write a negative one.
            Type::I64 if !machine.has_wide_literals && i32::try_from(value as i64).is_ok() => {
                Some(value & 0xffff_ffff)
            }
            _ => Some(value).filter(|value| value >> 32 == 0),
        };
        let has_wide = machine.has_wide_literals
            && kind.bits() == 64
            && (self.form.words == 1 || self.form.own_literal().is_some());
        let allows_short =
            forced != Some(2) && self.form.own_literal().is_none_or(|bits| bits.width() == 32);
        if allows_short && let Some(short) = short {
            self.set_literal(short, 1)?;
            Ok((LITERAL, None, takes::LITERAL))
        } else if has_wide {
            self.set_literal(value, 2)?;
            Ok((WIDE_LITERAL, None, takes::LITERAL))
        } else {
            Err("this needs a 64-bit literal, which this instruction cannot have".into())
        }
    }

    fn take_modifier(
        &mut self,
        part: &'static Part,
        rest: &mut Vec<(usize, &str)>,
    ) -> Result<(), (Option<usize>, Why)> {
        match *part {
            Part::Number { key: name, bits, style, is_optional } => {
                match rest.iter().position(|(_, text)| key(text) == name && text.len() > name.len())
                {
                    Some(position) => {
                        let (token, text) = rest.remove(position);
                        self.set_number(bits, style, &text[name.len() + 1..])
                            .map_err(|why| (Some(token), why))
                    }
                    None if is_optional => Ok(()),
                    None => Err((None, format!("`{name}:` is missing").into())),
                }
            }
            Part::Choice { bits, texts, .. } => self.take_choice(bits, texts, rest),
            _ => Ok(()),
        }
    }

    fn take_choice(
        &mut self,
        bits: Bits,
        texts: &[&str],
        rest: &mut Vec<(usize, &str)>,
    ) -> Result<(), (Option<usize>, Why)> {
        let is_same = |known: &str, given: &str| {
            known.eq_ignore_ascii_case(given)
                || (key(known) == key(given) && canonical(known) == canonical(given))
        };
        let is_exact = |known: &str, given: &str| known.eq_ignore_ascii_case(given);
        let best_by = |is_match: &dyn Fn(&str, &str) -> bool| {
            let is_given = |text: &str| {
                !text.is_empty()
                    && text
                        .split(' ')
                        .all(|known| rest.iter().any(|(_, given)| is_match(known, given)))
            };
            (0..texts.len()).rev().filter(|&value| is_given(texts[value])).max_by_key(|&value| {
                (texts[value].split(' ').count(), self.allows(bits, value as u64))
            })
        };
        let given =
            if rest.is_empty() { None } else { best_by(&is_exact).or_else(|| best_by(&is_same)) };
        if let Some(value) = given {
            let token = rest
                .iter()
                .find(|(_, given)| texts[value].split(' ').any(|known| is_same(known, given)))
                .map(|&(token, _)| token);
            self.set(bits, value as u64).map_err(|why| (token, why))?;
            for known in texts[value].split(' ') {
                rest.iter()
                    .position(|(_, given)| is_same(known, given))
                    .map(|position| rest.remove(position));
            }
            return Ok(());
        }
        // Left out. Halves of registers set `op_sel` without it being written.
        let allowed = || {
            (0..texts.len())
                .filter(|&value| texts[value] != INVALID && self.allows(bits, value as u64))
        };
        let is_implied = bits.get(&self.words) & bits.get(&self.taken) != 0;
        let mut value =
            allowed().find(|&value| texts[value].is_empty() || DEFAULTS.contains(&texts[value]));
        if value.is_none() && is_implied {
            value = allowed().next();
        }
        let example =
            texts.iter().find(|text| **text != INVALID && !text.is_empty()).unwrap_or(&"");
        let own =
            rest.iter().position(|(_, given)| key(given) == key(example) && given.contains(':'));
        match (value, own) {
            (Some(value), own)
                if own.is_none_or(|own| spells_default(rest[own].1, example, value)) =>
            {
                own.map(|own| rest.remove(own));
                self.set(bits, value as u64).map_err(|why| (None, why))
            }
            (_, Some(own)) => Err((
                Some(rest[own].0),
                format!("this is not a valid value; write one like `{example}`").into(),
            )),
            _ => Err((None, format!("a modifier like `{example}` is missing").into())),
        }
    }
}

/// Whether `given` is the value that is never printed, such as `op_sel:[0,0]` or `op_sel_hi:[1,1]`.
fn spells_default(given: &str, example: &str, value: usize) -> bool {
    let given = canonical(&given[key(given).len() + 1..]);
    let digit = if value == 0 { "0" } else { "1" };
    given.trim_matches(['[', ']']).split(',').all(|item| item == digit)
        && given.matches(',').count() <= example.matches(',').count() + 1
}

fn refusal(slot: &Slot, kind: u16) -> &'static str {
    match kind & !slot.takes {
        takes::ODD => "on this GPU, several vector registers must start at an even number",
        takes::LITERAL if slot.takes & takes::INLINE != 0 => {
            "this operand takes no literal on this GPU, only an inline constant such as -16 to 64 or 1.0"
        }
        takes::LITERAL | takes::INLINE => "this operand must be a register",
        _ if slot.takes & !takes::ODD == takes::VECTOR => "this operand must be a vector register",
        _ if kind & takes::VECTOR != 0 => "this operand cannot be a vector register",
        _ => "this operand cannot be that register",
    }
}

impl Inst {
    /// The same bits, but for those of one operand, counted as the text has them.
    pub fn with_operand(&self, index: usize, text: &str) -> Result<Self, EditError> {
        let (_, id) = self.known.ok_or(EditError::NoInstruction)?;
        let form = self.form().ok_or(EditError::NoInstruction)?;
        let operands = || form.parts().filter(|part| part.is_operand());
        let part = operands().nth(index).ok_or(EditError::NoSuchOperand(index))?;
        let mut encoder = Encoder {
            machine: self.machine,
            id,
            form,
            words: self.words,
            taken: [0; 5],
            literal: None,
            widths: Vec::new(),
        };
        for other in operands().filter(|other| !std::ptr::eq(*other, part)) {
            encoder.keep(self, other).map_err(EditError::InvalidOperand)?;
        }
        let text: String = crate::isa::gcn::text::tokens::split(text)
            .into_iter()
            .map(|token| token.text)
            .collect();
        encoder.set_operand(part, &text, 0).map_err(EditError::InvalidOperand)?;
        // Widths follow from modifiers, which stay.
        encoder.taken = [u32::MAX; 5];
        if let Some(literal) = form.own_literal() {
            for (bit, _) in literal.each() {
                encoder.taken[usize::from(bit / 32)] = 0;
            }
        }
        let word = encoder.finish().map_err(|(_, why)| EditError::InvalidOperand(why))?;
        Ok(Self { banks: self.banks, ..word })
    }
}

impl Encoder {
    /// Holds the bits of an operand of `word` as they are.
    fn keep(&mut self, word: &Inst, part: &Part) -> Result<(), Why> {
        if let Part::Number { bits, style: Style::Literal(_), .. } = part {
            self.set_literal(bits.get(&word.words), bits.width() as usize / 32)?;
        }
        for slot in part.slots() {
            self.set(slot.code, slot.code.get(&word.words))?;
            match word.held(slot) {
                Some(crate::isa::gcn::decode::operands::Held::Literal(literal)) => {
                    self.set_literal(literal.into(), 1)?
                }
                Some(crate::isa::gcn::decode::operands::Held::WideLiteral(literal)) => {
                    self.set_literal(literal, 2)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}
