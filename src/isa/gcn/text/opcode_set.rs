//! The opcodes that a mnemonic with wildcards stands for.

use super::named;
use super::operand_text::{register, unwrapped, without_literal_mark};
use super::parse::split_suffix;
use super::tokens::{is_number, key};
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::tables::OPCODES;
use crate::isa::gcn::tables::form::{Form, Part, Row};
use crate::selection::glob_matches;

/// Whether a glob stands for a mnemonic: in any of its encodings, unless the glob names one.
pub(crate) fn names(glob: &str, mnemonic: &str) -> bool {
    let matches = |name: &str| glob_matches(glob.as_bytes(), name.as_bytes());
    matches(mnemonic) || matches(split_suffix(mnemonic).0)
}

/// Opcodes of any GPU.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct OpcodeSet(Vec<u16>);

impl OpcodeSet {
    /// A glob for one instruction also stands for each pair that has it as a half.
    pub fn named(glob: &str) -> Self {
        let (base, suffix) = split_suffix(glob);
        let prefix = base.split(['*', '?']).next().unwrap_or_default();
        let may_be_half = prefix.starts_with("v_dual") || "v_dual".starts_with(prefix);
        let prefix = if may_be_half { &prefix[..prefix.len().min(6)] } else { prefix };
        let first = OPCODES.partition_point(|opcode| opcode.mnemonic < prefix);
        let is_named = |&index: &usize| {
            let opcode = &OPCODES[index];
            let is_only_encoding = opcode.mnemonic == base
                && opcode.rows.iter().any(|row| row.form().has_suffix(base, suffix));
            is_only_encoding
                || if glob.contains("::") {
                    names(glob, opcode.mnemonic)
                } else {
                    opcode.mnemonic.split(" :: ").any(|half| names(glob, half))
                }
        };
        Self(
            (first..OPCODES.len())
                .take_while(|&index| OPCODES[index].mnemonic.starts_with(prefix))
                .filter(is_named)
                .map(|index| index as u16)
                .collect(),
        )
    }

    pub fn named_any(globs: &[&str]) -> Self {
        let mut opcodes: Vec<u16> = globs.iter().flat_map(|glob| Self::named(glob).0).collect();
        opcodes.sort_unstable();
        opcodes.dedup();
        Self(opcodes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, word: &Inst) -> bool {
        word.known.is_some_and(|(opcode, _)| self.0.binary_search(&opcode).is_ok())
    }

    pub fn exists_on(&self, machine: Machine) -> bool {
        self.rows().any(|row| row.is_on(machine))
    }

    /// Whether a mnemonic alone is no instruction.
    pub fn needs_operands(&self) -> bool {
        let is_needed = |part: &Part| {
            part.is_operand() && !matches!(part, Part::Number { is_optional: true, .. })
        };
        self.rows().all(|row| row.form().parts().any(is_needed))
    }

    /// Fails with the index of the first word that no encoding could have, or their number if one is
    /// missing. Each word comes with whether it has a hole, which could be anything.
    pub fn check_shape(&self, words: &[(&str, bool)]) -> Result<(), usize> {
        let mut furthest = 0;
        for form in self.rows().map(Row::form) {
            match misfit(form, words) {
                None => return Ok(()),
                Some(index) => furthest = furthest.max(index),
            }
        }
        Err(furthest)
    }

    pub(crate) fn indexes(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|&index| index.into())
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static Row> {
        self.indexes().flat_map(|index| OPCODES[index].rows)
    }
}

impl std::fmt::Debug for OpcodeSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} opcodes", self.0.len())
    }
}

/// Whether some GPU could make sense of an operand's text. Its class and width are not checked.
fn is_operand(part: &Part, text: &str) -> bool {
    let is_value = || {
        let (inner, _) = unwrapped(text);
        let (inner, _) = without_literal_mark(inner.trim_end_matches(".l").trim_end_matches(".h"));
        inner == "off"
            || is_number(inner)
            || Machine::all().any(|machine| register(inner, machine).is_ok())
    };
    match part {
        Part::Slot(_) | Part::Join => is_value(),
        Part::Number { style, .. } => {
            is_value() || text == "|" || text == "&" || named::may_name(*style, text)
        }
        _ => true,
    }
}

fn misfit(form: &Form, words: &[(&str, bool)]) -> Option<usize> {
    if let Some(part) = form.parts().find(|part| part.is_phrase() || matches!(part, Part::Join)) {
        // A hole may stand for the name of a call, or be inside one whose name can be checked.
        let is_open = |&(text, has_hole): &(&str, bool)| {
            has_hole && !(part.is_phrase() && text.contains('('))
        };
        let is_modifier =
            |text: &str| !part.is_phrase() && text.contains(':') && !text.contains('[');
        return words
            .iter()
            .position(|word| !is_open(word) && !is_modifier(word.0) && !is_operand(part, word.0));
    }
    let has_target = form.parts().next().is_some_and(|first| !first.is_operand())
        && form.parts().any(Part::is_operand);
    let count = form.parts().filter(|part| part.is_operand()).count() + usize::from(has_target);
    let is_modifier = |word: &str| {
        form.parts().any(|part| match part {
            Part::Number { key: name, .. } => !name.is_empty() && key(word) == *name,
            Part::Choice { is_operand: false, texts, .. } => {
                texts.iter().flat_map(|text| text.split(' ')).any(|text| key(text) == key(word))
            }
            _ => false,
        })
    };
    let mut operands =
        form.parts().filter(|part| part.is_operand()).zip(usize::from(has_target)..words.len());
    let wrong =
        operands.find(|&(part, index)| !words[index].1 && !is_operand(part, words[index].0));
    wrong
        .map(|(_, index)| index)
        .or((words.len() < count).then_some(words.len()))
        .or_else(|| (count..words.len()).find(|&index| !is_modifier(words[index].0)))
}
