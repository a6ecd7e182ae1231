//! Describes the fields of a surveyed instruction that hold no register.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use super::line::{Line, key, number};
use super::model::{INVALID, Part};
use super::survey::Survey;
use super::word::Field;

/// The most bits that a table of texts may have.
const WIDEST_CHOICE: usize = 9;

/// Tables of texts, by the key and what its flips showed. DPP's alone has 512 entries.
pub type Tables = HashMap<(String, String, Vec<(u8, String)>), Vec<String>>;

impl Survey<'_> {
    pub fn plain_operand(&self, index: usize) -> Result<Part> {
        let flips = &self.operands[index].texts;
        let text = &self.base.line.operands[index];
        let field = Field::of(flips.iter().map(|(bit, _)| *bit));
        let text_at = |field: &Field, value| {
            self.same(self.word.with(field, value)).map(|other| other.line.operands[index].clone())
        };
        // An immediate that is printed by name has bits that the text leaves out.
        let immediate = Field::of(
            0..if field.0.len() > 8 || self.opcode().has(super::llvm::Flag::Sopp) { 16 } else { 8 },
        );
        let special = |field: Field, style: String| {
            Ok(Part::Number { key: String::new(), field, style, is_optional: false })
        };
        let names = |values: u64, filler: u64, wanted: &str| {
            let named = (0..values).filter_map(|value| {
                Some((
                    value,
                    text_at(&immediate, value | filler).filter(|text| text.starts_with(wanted))?,
                ))
            });
            let mut names: Vec<_> = named.collect();
            let mut seen = std::collections::HashSet::new();
            names.retain(|(_, text)| seen.insert(text.clone()));
            names
        };
        match (self.base.line.name.as_str(), text.split('(').next().unwrap_or_default()) {
            ("s_waitcnt", _) => return special(immediate, "Waitcnt".into()),
            ("s_waitcnt_depctr" | "s_wait_alu", _) => {
                return special(
                    immediate,
                    format!("Depctr {{ has_hold: {} }}", text.contains("hold_cnt")),
                );
            }
            ("s_delay_alu", _) => return special(immediate, "Delay".into()),
            ("s_version", _) => return special(immediate, "Version".into()),
            ("s_endpgm", _) => {
                return Ok(Part::Number {
                    key: String::new(),
                    field,
                    style: "Decimal".into(),
                    is_optional: true,
                });
            }
            (_, "gpr_idx") => return special(field, "GprIndex".into()),
            (_, "hwreg") => {
                let names: Vec<_> = names(64, 31 << 11, "hwreg(HW")
                    .into_iter()
                    .map(|(id, text)| (id, text[6..text.len() - 1].to_string()))
                    .collect();
                return special(immediate, format!("HardwareRegister(&{names:?})"));
            }
            (_, "sendmsg") => {
                return special(
                    immediate.clone(),
                    format!(
                        "Message(&{:?})",
                        names(immediate.values().min(1024), 0, "sendmsg(MSG")
                    ),
                );
            }
            _ => {}
        }
        let mut literal_type = self.own_literal_type(index);
        if literal_type.is_none() && self.base.line.name == "s_setreg_imm32_b32" {
            literal_type = Some("I32");
        }
        if let Some(kind) = literal_type {
            // LLVM mistakes some literals for inline constants, which hides a bit.
            let first = field.bits().next().context("a literal with no bits")?;
            return special(Field::of(first..8 * self.base.size as u8), format!("Literal({kind})"));
        }
        if let Some((field, style)) = as_number(text, flips, text_at) {
            let holders = &self.operands[index].holders;
            let is_branch =
                holders.iter().any(|&holder| self.opcode().types[holder] == OPERAND_PCREL);
            return special(field, if is_branch { "Branch" } else { style }.into());
        }
        if field.0.len() > WIDEST_CHOICE {
            bail!("operand {index} is of no known kind: {flips:?}");
        }
        let texts = (0..field.values())
            .map(|value| text_at(&field, value).unwrap_or(INVALID.into()))
            .collect();
        Ok(Part::Choice { key: String::new(), field, texts })
    }

    /// In the order in which LLVM prints them.
    pub fn modifier_parts(&self, tables: &mut Tables) -> Result<Vec<Part>> {
        let mut all_on = self.word;
        for (key, flips) in &self.modifiers {
            let shows = |&word: &_| {
                self.same(word).is_some_and(|other| !other.line.modifier(key).is_empty())
            };
            all_on = [all_on]
                .into_iter()
                .chain(flips.iter().map(|(bit, _)| all_on.flipped(*bit)))
                .find(shows)
                .with_context(|| format!("`{key}` does not go with the others"))?;
        }
        let line = self.same(all_on).context("the modifiers do not go together")?.line;
        let mut keys: Vec<&str> = line.modifiers.iter().map(|modifier| key(modifier)).collect();
        keys.dedup();
        anyhow::ensure!(
            keys.len() == self.modifiers.len(),
            "the modifiers of `{}` are not {:?}",
            line.text,
            self.modifiers.keys()
        );
        keys.into_iter().map(|key| self.modifier_part(key, tables)).collect()
    }

    fn modifier_part(&self, key: &str, tables: &mut Tables) -> Result<Part> {
        let flips = &self.modifiers[key];
        let field = Field::of(flips.iter().map(|(bit, _)| *bit));
        let line_at = |field: &Field, value| {
            self.same(self.word.with(field, value))
                .map(|other| other.line)
                .filter(|line: &Line| !line.has_complaint)
        };
        let at_base = self.base.line.modifier(key);
        let number = |field: Field, style: &str| {
            Ok(Part::Number {
                key: key.into(),
                field,
                style: style.into(),
                is_optional: at_base.is_empty(),
            })
        };
        if key == "dpp8" {
            // As with literals, LLVM mistakes some values for inline constants.
            return number(
                Field::of(8 * self.base.size as u8 - 24..8 * self.base.size as u8),
                "Lanes",
            );
        } else if key == "offset" && self.base.line.name == "ds_swizzle_b32" {
            return number(Field::of(0..16), "Swizzle");
        }
        let value_of =
            |text: &str| text.split_once(':').map_or("0", |(_, value)| value).to_string();
        let values: Vec<_> = flips.iter().map(|(bit, text)| (*bit, value_of(text))).collect();
        let value_at =
            |field: &Field, value| line_at(field, value).map(|line| value_of(&line.modifier(key)));
        if flips.len() > 4
            && key != "dpp"
            && let Some((field, style)) = as_number(&value_of(&at_base), &values, value_at)
        {
            return number(field, style);
        } else if field.0.len() > WIDEST_CHOICE {
            bail!("`{key}` is of no known kind: {flips:?}");
        }
        // LLVM does not survive printing the last value of SDWA's fields.
        let is_fatal = |value| {
            matches!((key, value), ("dst_sel" | "src0_sel" | "src1_sel", 7) | ("dst_unused", 3))
        };
        let text_at = |value| {
            (!is_fatal(value))
                .then(|| line_at(&field, value))
                .flatten()
                .map_or(INVALID.into(), |line| line.modifier(key))
        };
        let tabulate = || (0..field.values()).map(text_at).collect();
        let texts = if field.0.len() > 5 {
            tables.entry((key.into(), at_base, flips.clone())).or_insert_with(tabulate).clone()
        } else {
            tabulate()
        };
        Ok(Part::Choice { key: key.into(), field, texts })
    }
}

const OPERAND_PCREL: u8 = 4;

/// The field and its style, if each flip changes one bit of the number that `base` is.
fn as_number(
    base: &str,
    flips: &[(u8, String)],
    text_at: impl Fn(&Field, u64) -> Option<String>,
) -> Option<(Field, &'static str)> {
    let base = number(base)?;
    let place = |text: &str| {
        Some((number(text)? ^ base).trailing_zeros() as u8).filter(|&place| place < 64)
    };
    let mut field =
        Field(flips.iter().map(|(bit, text)| Some((*bit, place(text)?))).collect::<Option<_>>()?);
    // Where 0 has a row of its own, the base is 1, and its own bit has not shown.
    if base == 1 && field.bit_at(0).is_none() {
        field.0.insert(0, (field.bit_at(1)? - 1, 0));
    }
    let width = Some(field.0.len() as u32).filter(|width| (1..64).contains(width))?;
    let print = |style: &str, value: u64| {
        let signed = (value as i64) << (64 - width) >> (64 - width);
        match style {
            "SignedDecimal" => signed.to_string(),
            "SignedHex" if signed < 0 => format!("-{:#x}", -signed),
            "Decimal" => value.to_string(),
            "Small" if value <= 64 => value.to_string(),
            _ => format!("{value:#x}"),
        }
    };
    let samples: Vec<u64> = (0..width)
        .map(|place| 1 << place)
        .chain([11, 65, u64::MAX].map(|value| value & (field.values() - 1)))
        .collect();
    let texts: Vec<_> =
        samples.iter().map(|&value| text_at(&field, value)).collect::<Option<_>>()?;
    let styles = ["Decimal", "Hex", "Small", "SignedDecimal", "SignedHex"];
    styles
        .into_iter()
        .find(|style| samples.iter().zip(&texts).all(|(&value, text)| print(style, value) == *text))
        .map(|style| (field, style))
}
