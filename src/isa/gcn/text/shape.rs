//! Whether the words of a rule's line could be an instruction's operands and modifiers.
//!
//! A rule is read before its GPU is known, so this asks only whether some GPU could make sense of
//! each word. Classes and widths of registers are left to the encoder.

use super::symbolic::{FIRST_DEPENDENCY, SECOND_DEPENDENCY, SKIP};
use crate::isa::gcn::Machine;
use crate::isa::gcn::argument::{Argument, Content};
use crate::isa::gcn::decode::choices::choices;
use crate::isa::gcn::immediate::wait::{WaitCounter, WaitLayout};
use crate::isa::gcn::tables::form::{Form, Part, Style};
use crate::target::Family;

/// One word of a rule's line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RuleWord<'a> {
    /// In lower case, with no spaces.
    pub text: &'a str,
    /// Whether it has `_` or a capture in it, which could be anything.
    pub has_hole: bool,
}

/// The index of the first word that a form cannot have, or their number if one is missing.
pub(super) fn first_wrong_word(form: &Form, words: &[RuleWord<'_>]) -> Option<usize> {
    if let Some(phrase) = form.parts().find(|part| part.is_phrase()) {
        return words.iter().position(|&word| !may_be_in_phrase(phrase, word));
    }
    // A rule may name either half of a pair, so the words have no fixed places.
    if form.parts().any(|part| matches!(part, Part::Join)) {
        return words.iter().position(|&word| !may_be_in_pair(word));
    }
    let mut index = usize::from(form.starts_with_modifier());
    for part in form.parts().filter(|part| part.is_operand()) {
        match words.get(index) {
            None => return Some(words.len()),
            Some(word) if !word.has_hole && !may_be_operand(part, word.text) => return Some(index),
            Some(_) => index += 1,
        }
    }
    (index..words.len()).find(|&index| !may_be_modifier(form, words[index].text))
}

/// A hole may stand for the name of a call, or be inside one whose name can be checked.
fn may_be_in_phrase(phrase: &Part, word: RuleWord<'_>) -> bool {
    (word.has_hole && !word.text.contains('(')) || may_be_operand(phrase, word.text)
}

fn may_be_in_pair(word: RuleWord<'_>) -> bool {
    let is_modifier = word.text.contains(':') && !word.text.contains('[');
    word.has_hole || is_modifier || is_plain_operand(word.text)
}

fn may_be_operand(part: &Part, text: &str) -> bool {
    match *part {
        Part::Slot(_) => is_plain_operand(text),
        Part::Number { style, .. } => {
            is_plain_operand(text) || matches!(text, "|" | "&") || may_be_name(style, text)
        }
        _ => true,
    }
}

fn is_plain_operand(text: &str) -> bool {
    match Argument::read(text).as_plain().content {
        Content::Register(register) => {
            Machine::all().any(|machine| machine.code_of(register).is_ok())
        }
        content => content != Content::Invalid,
    }
}

/// Whether `text` starts as a value of this style does.
fn may_be_name(style: Style, text: &str) -> bool {
    let name = text.trim_start_matches(['|', '&']).split('(').next().unwrap_or_default();
    match style {
        // Every generation has the same counters in these two.
        Style::Waitcnt => names_counter(name, WaitLayout::waitcnt(Family::Gfx6)),
        Style::Depctr { .. } => names_counter(name, WaitLayout::DEPCTR),
        Style::Delay => matches!(name, FIRST_DEPENDENCY | SKIP | SECOND_DEPENDENCY),
        Style::GprIndex | Style::HardwareRegister(_) | Style::Message(_) => text.contains('('),
        Style::Version => true,
        _ => false,
    }
}

fn names_counter(name: &str, layout: WaitLayout) -> bool {
    WaitCounter::named(name).is_some_and(|counter| layout.has(counter))
}

fn may_be_modifier(form: &Form, text: &str) -> bool {
    let key = text.split(':').next().unwrap_or_default();
    form.parts().any(|part| !part.is_operand() && has_key(part, key))
}

fn has_key(part: &'static Part, wanted: &str) -> bool {
    if let Part::Number { key, .. } = *part {
        return key == wanted;
    }
    let mut modifiers = choices(part).iter().flat_map(|choice| choice.modifiers());
    modifiers.any(|modifier| modifier.key() == wanted)
}
