//! The conditions of a pattern, which follow `where`.

use std::fmt::{self, Display};

use super::bindings::{Bindings, keeps_value};
use super::item::Item;
use super::line::{self, Line};
use super::mistake::{Mistake, Problem, SourceLine};
use super::term::{Sets, Term};
use crate::isa::Register;
use crate::isa::gcn::tokens;

pub(super) const KEYWORD: &str = "where";
const EQUAL: &str = "==";
const UNEQUAL: &str = "!=";
const DEAD: &str = "dead(";

#[derive(Clone, Debug)]
pub(super) enum Condition {
    /// `$a == $b` or `$a != 0`. The first term is a capture, and the second is one or is fixed.
    Comparison { capture: Term, other: Term, wants_equal: bool },
    /// `dead($t)`: nothing reads the register after the match.
    Dead(Term),
}

impl Condition {
    /// Whether it holds, as far as the match alone can show.
    pub fn holds(&self, bindings: &Bindings<'_>) -> bool {
        match self {
            Self::Comparison { capture, other, wants_equal } => {
                are_equal(capture, other, bindings) == *wants_equal
            }
            Self::Dead(_) => self.dead_register(bindings).is_some(),
        }
    }

    pub fn needs_liveness(&self) -> bool {
        matches!(self, Self::Dead(_))
    }

    /// The register that it wants to be dead, if it is of that kind and its capture is a register.
    pub fn dead_register(&self, bindings: &Bindings<'_>) -> Option<Register> {
        let Self::Dead(term) = self else { return None };
        match &bindings.capture_of(term)?.item {
            Item::Gcn(argument) => argument.as_register(),
            _ => None,
        }
    }
}

/// Two captures are equal where one name would have matched both.
fn are_equal(capture: &Term, other: &Term, bindings: &Bindings<'_>) -> bool {
    let Some(left) = bindings.capture_of(capture) else { return false };
    match bindings.capture_of(other) {
        Some(right) => {
            left.item.is_same_as(&right.item) && keeps_value(left.constant, right.constant)
        }
        None => other.is_value_of(&left.item, left.constant),
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Comparison { capture, other, wants_equal } => {
                let operator = if *wants_equal { EQUAL } else { UNEQUAL };
                write!(f, "{} {operator} {}", capture.token.text, other.token.text)
            }
            Self::Dead(term) => write!(f, "{DEAD}{})", term.token.text),
        }
    }
}

/// The statements of a pattern that come before `where`, and those after it.
pub(super) fn split_at_keyword(
    mut statements: Vec<SourceLine>,
) -> Result<(Vec<SourceLine>, Vec<SourceLine>), Mistake> {
    for (index, statement) in statements.clone().into_iter().enumerate() {
        let mut words = tokens::split(&statement.text).into_iter();
        let Some(keyword) = words.find(|word| word.text == KEYWORD) else { continue };
        let mut conditions = statements.split_off(index);
        statements.push(statement.part(0..keyword.span.start));
        conditions[0] = statement.part(keyword.span.end..statement.text.len());
        conditions.retain(|condition| !tokens::split(&condition.text).is_empty());
        if conditions.is_empty() {
            return Err(statement.mistake(keyword.span, Problem::NotACondition));
        }
        return Ok((statements, conditions));
    }
    Ok((statements, Vec::new()))
}

/// The conditions of a statement, on the captures of `pattern`.
pub(super) fn parse_all(
    statement: &SourceLine,
    pattern: &[Line],
) -> Result<Vec<Condition>, Mistake> {
    let mut conditions = Vec::new();
    let mut start = 0;
    for piece in statement.code().trim_end().trim_end_matches(',').split(',') {
        conditions.push(parse(&statement.part(start..start + piece.len()), pattern)?);
        start += piece.len() + ','.len_utf8();
    }
    Ok(conditions)
}

fn parse(source: &SourceLine, pattern: &[Line]) -> Result<Condition, Mistake> {
    let whole = 0..source.text.len();
    for (operator, wants_equal) in [(EQUAL, true), (UNEQUAL, false)] {
        let Some(at) = source.text.find(operator) else { continue };
        let mut capture = parse_term(&source.part(0..at), pattern)?;
        let mut other = parse_term(&source.part(at + operator.len()..whole.end), pattern)?;
        if capture.is_fixed() {
            std::mem::swap(&mut capture, &mut other);
        }
        if capture.is_fixed() {
            return Err(source.mistake(whole, Problem::NotACondition));
        }
        return Ok(Condition::Comparison { capture, other, wants_equal });
    }

    let is_dead = source.text.to_ascii_lowercase().starts_with(DEAD) && source.text.ends_with(')');
    if !is_dead {
        return Err(source.mistake(whole, Problem::NotACondition));
    }
    if pattern[0].gcn.is_empty() {
        return Err(source.mistake(whole, Problem::TeraScaleLiveness));
    }
    let term = parse_term(&source.part(DEAD.len()..whole.end - 1), pattern)?;
    if term.is_fixed() {
        return Err(source.mistake(whole, Problem::NotACondition));
    }
    Ok(Condition::Dead(term))
}

/// One of the pattern's captures, or a fixed operand.
fn parse_term(source: &SourceLine, pattern: &[Line]) -> Result<Term, Mistake> {
    let wrong = |problem| source.mistake(0..source.text.len(), problem);
    let Ok([token]) = <[_; 1]>::try_from(tokens::split(&source.text)) else {
        return Err(wrong(Problem::NotACondition));
    };
    let sets = if pattern[0].is_terascale { Sets::TeraScaleToo } else { Sets::GcnOnly };
    let term = Term::parse(token, sets).map_err(wrong)?;
    match term.capture() {
        Some(name) if name != term.token.text => Err(wrong(Problem::NotACondition)),
        Some(name) if !line::any_captures(pattern, name) => Err(wrong(Problem::NotCaptured)),
        None if !term.is_operand() => Err(wrong(Problem::NotAnOperand)),
        _ => Ok(term),
    }
}
