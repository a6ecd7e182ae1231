//! One operand or modifier of a rule: what it matches in a pattern, and what it makes in a replacement.
//!
//! A term is read once, into a value or into a hole with a shape around it. Only a hole in the
//! middle of a word, as in `v$n`, has no value to stand for, and works on that word's text.

use std::ops::Range;

use super::item::Item;
use super::mistake::Problem;
use super::temporaries::{self, Mention};
use crate::isa::gcn::tokens::{Token, canonical};
use crate::isa::gcn::{Argument, Constant, Modifier, Number, Plain, WaitCount, WaitCounter};
use crate::isa::terascale::AluArgument;
use crate::isa::{Register, SourceModifiers};

/// The hole that matches anything, and captures nothing.
const BLANK: &str = "_";

/// Which instruction sets a line's mnemonic is for. A wildcard can be for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sets {
    GcnOnly,
    TeraScaleToo,
}

#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub token: Token,
    /// Where `$name` or `_` is in the token's text.
    pub hole: Option<Range<usize>>,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    /// `v1` or `offset:16`.
    Fixed(Box<Fixed>),
    /// `$x`
    Whole,
    /// `-$x`, `|$x|`, `-|$x|` or `sext($x)`.
    Modified(SourceModifiers),
    /// `offset:$n`
    Setting { key: String },
    /// `vmcnt($n)`
    Count(WaitCounter),
    /// `v$n`, or any other.
    Fragment,
    /// `%v0`, or an operand with several such, as `[%v0, %v1]` is.
    Temporaries(Vec<Mention>),
    /// `.Lagain`
    Label,
}

/// The value of a term that has no hole.
#[derive(Clone, Debug)]
struct Fixed {
    gcn: Argument,
    /// Whether a listing would spell it so. A pattern is written as listings are, so although the
    /// assembler takes `abs(v1)`, that does not match `|v1|`.
    is_as_listed: bool,
    alu: Option<AluArgument>,
    /// Its text, with its numbers in decimal.
    canonical: String,
}

/// A term's text in three pieces.
#[derive(Clone, Copy, Debug, Default)]
struct Around<'t> {
    before: &'t str,
    hole: &'t str,
    after: &'t str,
}

impl<'t> Around<'t> {
    fn new(text: &'t str, hole: &Range<usize>) -> Self {
        Self { before: &text[..hole.start], hole: &text[hole.clone()], after: &text[hole.end..] }
    }
}

impl Term {
    pub(super) fn parse(token: Token, sets: Sets) -> Result<Self, Problem> {
        let hole = find_hole(&token.text)?;
        let shape = match &hole {
            Some(_) if token.text.contains(temporaries::MARK) => {
                return Err(Problem::SeveralCaptures);
            }
            None if token.text.contains(temporaries::MARK) => {
                Shape::Temporaries(temporaries::mentions_in(&token.text)?)
            }
            None if is_label(&token.text) => Shape::Label,
            Some(hole) => Shape::around(Around::new(&token.text, hole)),
            None => Shape::Fixed(Box::new(Fixed::read(&token.text, sets))),
        };
        Ok(Self { token, hole, shape })
    }

    fn around(&self) -> Around<'_> {
        match &self.hole {
            Some(hole) => Around::new(&self.token.text, hole),
            None => Around::default(),
        }
    }

    /// The name of its capture, with the `$`.
    pub fn capture(&self) -> Option<&str> {
        match self.around().hole {
            "" | BLANK => None,
            name => Some(name),
        }
    }

    /// Whether it is the same at every site.
    pub(super) fn is_fixed(&self) -> bool {
        matches!(self.shape, Shape::Fixed(_))
    }

    /// Whether it is a fixed operand: a register, a number, `off` or a source of TeraScale's.
    pub(super) fn is_operand(&self) -> bool {
        let Shape::Fixed(fixed) = &self.shape else { return false };
        self.token.text == "off"
            || fixed.alu.is_some()
            || fixed.gcn.as_register().is_some()
            || fixed.gcn.as_number().is_some()
    }

    pub(super) fn is_label(&self) -> bool {
        matches!(self.shape, Shape::Label)
    }

    pub(super) fn temporaries(&self) -> &[Mention] {
        match &self.shape {
            Shape::Temporaries(mentions) => mentions,
            _ => &[],
        }
    }

    /// The register that it spells out, if it does.
    pub(super) fn spelled_register(&self) -> Option<Register> {
        let Shape::Fixed(fixed) = &self.shape else { return None };
        fixed.gcn.as_register()
    }

    /// Whether it only stands between the fields of a wait or a delay.
    pub(super) fn is_separator(&self) -> bool {
        matches!(self.token.text.as_str(), "|" | "&")
    }

    /// Whether it has no hole, and is this modifier.
    pub(super) fn is_modifier(&self, modifier: Modifier) -> bool {
        let Shape::Fixed(fixed) = &self.shape else { return false };
        fixed.gcn.has_value_of(&Argument::Modifier(modifier))
    }

    /// Whether it has no hole, and matches `item`. `constant` is the item's value in its type.
    pub(super) fn is_value_of(&self, item: &Item, constant: Option<Constant>) -> bool {
        let Shape::Fixed(fixed) = &self.shape else { return false };
        match item {
            Item::Gcn(argument) => fixed.matches(argument, constant),
            Item::Alu(argument) => fixed.alu.is_some_and(|own| own.has_value_of(*argument)),
            Item::Setting(_) | Item::Text(_) => fixed.canonical == canonical(&item.spelling()),
        }
    }

    /// What its hole stands for in `item`, if the rest of it matches.
    pub(super) fn extract(&self, item: &Item) -> Option<Item> {
        match (&self.shape, item) {
            (Shape::Fixed(_) | Shape::Temporaries(_) | Shape::Label, _) => None,
            (Shape::Whole, _) => Some(item.clone()),
            (&Shape::Modified(outer), Item::Gcn(argument)) => {
                let plain = argument.as_plain();
                let modifiers = plain.modifiers.without(outer)?;
                Some(Item::Gcn(Argument::Plain(Plain { modifiers, ..plain })))
            }
            (&Shape::Modified(outer), Item::Alu(argument)) => {
                argument.without(outer).map(Item::Alu)
            }
            (Shape::Setting { key }, Item::Gcn(argument)) if argument.key() == Some(key) => {
                let modifier = argument.as_modifier()?;
                Some(match modifier.number() {
                    Some(number) => Item::Gcn(number.into()),
                    None => Item::Setting(modifier),
                })
            }
            (&Shape::Count(counter), Item::Gcn(argument)) => {
                let count = argument.as_wait_count()?;
                let number = Number::Decimal(count.at_most.into());
                if count.counter == counter { Some(Item::Gcn(number.into())) } else { None }
            }
            (Shape::Setting { .. }, Item::Gcn(_)) => None,
            _ => self.extract_text(&item.spelling()),
        }
    }

    fn extract_text(&self, text: &str) -> Option<Item> {
        let Around { before, after, .. } = self.around();
        // The minus of `-1` is no negation.
        if before == "-" && Number::parse(text).is_some() {
            return None;
        }
        Some(Item::Text(text.strip_prefix(before)?.strip_suffix(after)?.to_owned()))
    }

    /// Its value, with `captured` in its hole if it has one.
    pub(super) fn fill(&self, captured: Option<&Item>) -> Argument {
        if let Shape::Fixed(fixed) = &self.shape {
            return fixed.gcn.clone();
        }
        match captured.and_then(|item| self.fill_with_value(item)) {
            Some(argument) => argument,
            None => Argument::read(&self.filled_text(captured)),
        }
    }

    fn fill_with_value(&self, item: &Item) -> Option<Argument> {
        match (&self.shape, item) {
            (Shape::Whole, Item::Gcn(argument)) => Some(argument.clone()),
            (&Shape::Modified(outer), &Item::Gcn(Argument::Plain(plain))) => {
                Some(Argument::Plain(Plain { modifiers: plain.modifiers.within(outer)?, ..plain }))
            }
            (Shape::Setting { key }, Item::Gcn(argument)) => {
                Modifier::with_number(key, argument.as_number()?).map(Argument::Modifier)
            }
            (Shape::Setting { key }, &Item::Setting(modifier)) if modifier.key() == key => {
                Some(Argument::Modifier(modifier))
            }
            (&Shape::Count(counter), Item::Gcn(argument)) => {
                let at_most = u8::try_from(argument.as_number()?.integer()?).ok()?;
                Some(WaitCount { counter, at_most }.into())
            }
            _ => None,
        }
    }

    /// Its text, with that of `captured` in its hole if it has one.
    pub(super) fn filled_text(&self, captured: Option<&Item>) -> String {
        let Some(item) = captured else { return self.token.text.clone() };
        match self.around() {
            // A minus straight before a number would be read as its sign.
            Around { before: "-", after: "", .. } => format!("neg({})", item.spelling()),
            Around { before, after, .. } => format!("{before}{}{after}", item.spelling()),
        }
    }
}

impl Shape {
    fn around(Around { before, after, .. }: Around<'_>) -> Self {
        let none = SourceModifiers::NONE;
        match (before, after) {
            ("", "") => return Self::Whole,
            ("-", "") => return Self::Modified(SourceModifiers { is_negated: true, ..none }),
            ("|", "|") => return Self::Modified(SourceModifiers { is_absolute: true, ..none }),
            ("-|", "|") => {
                let both = SourceModifiers { is_negated: true, is_absolute: true, ..none };
                return Self::Modified(both);
            }
            ("sext(", ")") => {
                return Self::Modified(SourceModifiers { is_sign_extended: true, ..none });
            }
            _ => {}
        }
        if let Some(key) = before.strip_suffix(':')
            && after.is_empty()
            && key.chars().all(is_word_character)
        {
            return Self::Setting { key: key.to_owned() };
        }
        if let Some(counter) = before.strip_suffix('(').and_then(WaitCounter::named)
            && after == ")"
        {
            return Self::Count(counter);
        }
        Self::Fragment
    }
}

impl Fixed {
    fn read(text: &str, sets: Sets) -> Self {
        let gcn = Argument::read(text);
        let canonical_text = canonical(text);
        let alu = match sets {
            Sets::GcnOnly => None,
            Sets::TeraScaleToo => AluArgument::read(&canonical_text),
        };
        let is_as_listed = canonical(&gcn.spelling()) == canonical_text;
        Self { gcn, is_as_listed, alu, canonical: canonical_text }
    }

    /// A number also matches by its value in the operand's type, so `0x3f800000` matches `1.0`.
    fn matches(&self, argument: &Argument, constant: Option<Constant>) -> bool {
        if self.is_as_listed && self.gcn.has_value_of(argument) {
            return true;
        }
        match (self.gcn.as_number(), constant) {
            (Some(number), Some(constant)) => argument.as_number().is_some() && constant.is(number),
            _ => false,
        }
    }
}

/// Whether a word is the name of a label. A number such as `.5` is not.
pub(super) fn is_label(word: &str) -> bool {
    let Some(name) = word.strip_prefix('.') else { return false };
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(is_word_character)
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Where the word that starts at `start` ends.
fn word_end(text: &str, start: usize) -> usize {
    text.len() - text[start..].trim_start_matches(is_word_character).len()
}

/// The one `$name` or `_` in a token, if it has any.
fn find_hole(text: &str) -> Result<Option<Range<usize>>, Problem> {
    let mut holes = Vec::new();
    let mut end = 0;
    for (at, character) in text.char_indices() {
        if at < end {
            continue;
        }
        if character == '$' {
            end = word_end(text, at + 1);
            holes.push(at..end);
        } else if is_word_character(character) {
            end = word_end(text, at);
            if &text[at..end] == BLANK {
                holes.push(at..end);
            }
        }
    }
    if holes.len() > 1 {
        return Err(Problem::SeveralCaptures);
    }
    match holes.pop() {
        Some(hole) if &text[hole.clone()] == "$" => Err(Problem::NamelessCapture),
        hole => Ok(hole),
    }
}
