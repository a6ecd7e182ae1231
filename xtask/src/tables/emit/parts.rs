//! The operands and modifiers that forms are made of, with their operand classes and lists of texts.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::definitions::Definitions;
use super::gpus::short_name;
use super::source::{bits, bits_name, lower};
use super::{slots, texts};
use crate::tables::model::{Named, Part, Style};
use crate::tables::table::Table;
use crate::tables::word::Field;

/// A list of names that changes from one generation to the next.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Vocabulary {
    Texts(Vec<String>),
    Values(Vec<Named>),
}

impl Vocabulary {
    fn of(part: &Part) -> Option<Self> {
        match part {
            Part::Choice { key, texts, .. } if texts::VERSIONED_KEYS.contains(&key.as_str()) => {
                Some(Self::Texts(texts.clone()))
            }
            Part::Number {
                style: Style::HardwareRegister(names) | Style::Message(names), ..
            } => Some(Self::Values(names.clone())),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Parts {
    parts: Definitions,
    classes: Definitions,
    texts: Definitions,
    named_values: Definitions,
    /// The first GPU that has each vocabulary.
    first_gpus: HashMap<Vocabulary, String>,
    names: HashMap<Part, String>,
}

impl Parts {
    pub fn new(table: &Table) -> Self {
        let mut oldest_first = Vec::from_iter(&table.entries);
        oldest_first.sort_by_key(|entry| entry.gpus[0]);
        let mut first_gpus = HashMap::new();
        for entry in oldest_first {
            for vocabulary in entry.row.form.parts.iter().filter_map(Vocabulary::of) {
                first_gpus.entry(vocabulary).or_insert_with(|| short_name(table.first_gpu(entry)));
            }
        }
        Self { first_gpus, ..Self::default() }
    }

    /// Defines the part, if it is new.
    pub fn name(&mut self, part: &Part) -> Result<String> {
        if let Some(name) = self.names.get(part) {
            return Ok(name.clone());
        }
        let (name, source) = self.name_and_source(part)?;
        self.names.insert(part.clone(), name.clone());
        self.parts.define(name, source)
    }

    fn name_and_source(&mut self, part: &Part) -> Result<(String, String)> {
        let version = match Vocabulary::of(part) {
            Some(vocabulary) => format!("_gfx{}", self.first_gpus[&vocabulary]),
            None => String::new(),
        };
        Ok(match part {
            Part::Slot(slot) => {
                let source = slots::source(slot, &mut self.classes)?;
                (slots::name(slot)?, format!("Part::Slot({source})"))
            }
            Part::List(list) => {
                let mut source = String::from("Part::List(&[\n");
                for slot in list {
                    source.push_str(&format!("{},\n", slots::source(slot, &mut self.classes)?));
                }
                (slots::list_name(list)?, source + "])")
            }
            Part::Number { key, field, style, is_optional } => {
                let optional = if *is_optional { "_optional" } else { "" };
                let stem = format!("{key}_{}{version}{optional}", style_name(style));
                let source = format!(
                    "Part::Number {{ key: {key:?}, bits: {}, style: {}, is_optional: {is_optional} }}",
                    bits(&field.runs()),
                    self.style_source(style, &version)?
                );
                (placed(stem.trim_start_matches('_'), field), source)
            }
            Part::Choice { key, field, texts } => {
                let list = format!("{}{version}", texts::name(key, texts));
                let list = self.texts.define(list, format!("{texts:?}"))?;
                let source = format!(
                    "Part::Choice {{ is_operand: {}, bits: {}, texts: texts::{list} }}",
                    key.is_empty(),
                    bits(&field.runs())
                );
                (placed(&list, field), source)
            }
            Part::Join => ("with".into(), "Part::Join".into()),
        })
    }

    fn style_source(&mut self, style: &Style, version: &str) -> Result<String> {
        let (variant, names) = match style {
            Style::HardwareRegister(names) => ("HardwareRegister", names),
            Style::Message(names) => ("Message", names),
            _ => return Ok(format!("Style::{style:?}")),
        };
        let pairs: Vec<_> = names.iter().map(|named| (named.value, &named.name)).collect();
        let list = format!("{}{version}", style_name(style));
        let list = self.named_values.define(list, format!("{pairs:?}"))?;
        Ok(format!("Style::{variant}(named_values::{list})"))
    }

    /// The text of each file, by its name.
    pub fn files(&self) -> BTreeMap<String, String> {
        let classes = self.classes.assignments();
        let parts = self.parts.assignments();
        let texts = self.texts.assignments();
        let named_values = self.named_values.assignments();
        BTreeMap::from([
            ("classes.rs".into(), format!("operand_classes! {{\n{classes}}}\n")),
            ("parts.rs".into(), format!("all_parts! {{\n{parts}}}\n")),
            (
                "texts.rs".into(),
                format!("texts! {{\n{texts}}}\n\nnamed_values! {{\n{named_values}}}\n"),
            ),
        ])
    }
}

/// A stem, and then the bits of its field if that has any.
fn placed(stem: &str, field: &Field) -> String {
    if field.width() == 0 {
        return stem.into();
    }
    format!("{stem}_{}", bits_name(&field.runs()))
}

fn style_name(style: &Style) -> String {
    match style {
        Style::Literal(value) => format!("literal{value:?}"),
        Style::Depctr { has_hold: true } => "depctrHold".into(),
        Style::Depctr { has_hold: false } => "depctr".into(),
        Style::HardwareRegister(_) => "hwreg".into(),
        Style::Message(_) => "sendmsg".into(),
        _ => lower(style),
    }
}

/// What an operand is, in a form's name.
pub fn operand_name(part: &Part) -> String {
    match part {
        Part::Slot(slot) => slots::outline(slot),
        Part::List(list) => slots::list_outline(list),
        Part::Number { style, .. } => style_name(style),
        Part::Choice { texts, .. } if texts.len() == 1 => texts[0].clone(),
        Part::Choice { .. } => "name".into(),
        Part::Join => "with".into(),
    }
}
