//! The operands that are sums of labels, symbols and numbers, as in `table@rel32@lo+16-(.Lpc+4)`.

use std::collections::HashMap;

use crate::assembly::names::is_in_identifier;
use crate::assembly::source::{Source, Span};
use crate::assembly::variant::Variant;
use crate::error::{Error, Result};
use crate::isa::gcn::Number;
use crate::limits::{EXPRESSION_DEPTH, EXPRESSION_SYMBOLS};
use crate::text::{Text, suggestion};

#[derive(Clone, Debug, Default)]
pub(super) struct Expression {
    pub terms: Vec<Term>,
    pub constant: i64,
    /// Whether it ends in `>>32`.
    pub is_high_half: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub name: String,
    pub variant: Option<Variant>,
    pub is_subtracted: bool,
    pub span: Span,
}

/// What `.set` has given names to.
pub(super) type Definitions = HashMap<String, Expression>;

impl Expression {
    pub fn parse(source: &Source, span: &Span, definitions: &Definitions) -> Result<Self> {
        let mut parser = Parser { source, rest: span.clone(), definitions };
        let mut expression = parser.sum(0)?;
        if parser.take(">>") {
            parser.expect_number(u32::BITS.into(), "only `>>32` can follow a distance")?;
            expression.is_high_half = true;
        } else if parser.take("&") {
            parser.expect_number(u32::MAX.into(), "only `&0xffffffff` can follow a distance")?;
        }
        if !parser.peek().is_empty() {
            return Err(parser.mistake("expected `+`, `-` or the end of the operand"));
        }
        Ok(expression)
    }

    /// Its value, if it has no label or symbol.
    pub fn as_number(&self) -> Option<i64> {
        if !self.terms.is_empty() {
            return None;
        }
        Some(if self.is_high_half { self.constant >> u32::BITS } else { self.constant })
    }

    /// The value of an operand that must be a number from `least` to `most`.
    pub fn number(
        source: &Source,
        span: &Span,
        definitions: &Definitions,
        range: std::ops::RangeInclusive<i64>,
    ) -> Result<i64> {
        match Self::parse(source, span, definitions)?.as_number() {
            Some(number) if range.contains(&number) => Ok(number),
            _ => {
                let message =
                    format!("expected a number from {} to {}", range.start(), range.end());
                Err(source.mistake(span, message))
            }
        }
    }

    fn add(&mut self, other: Self, is_subtracted: bool) {
        let constant = if is_subtracted { other.constant.wrapping_neg() } else { other.constant };
        self.constant = self.constant.wrapping_add(constant);
        for mut term in other.terms {
            term.is_subtracted ^= is_subtracted;
            self.terms.push(term);
        }
    }
}

/// The name that `code` starts with, and how many bytes it takes with its quotes.
pub(super) fn read_name(code: &str) -> Option<(&str, usize)> {
    if let Some(quoted) = code.strip_prefix('"') {
        let (name, _) = quoted.split_once('"')?;
        return Some((name, name.len() + "\"\"".len()));
    }
    let length = code.find(|character| !is_in_identifier(character)).unwrap_or(code.len());
    if length == 0 || code.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    Some((&code[..length], length))
}

struct Parser<'p> {
    source: &'p Source,
    rest: Span,
    definitions: &'p Definitions,
}

impl<'p> Parser<'p> {
    fn peek(&mut self) -> &'p str {
        self.rest = self.source.trimmed(self.rest.clone());
        self.source.code_in(&self.rest)
    }

    fn advance(&mut self, length: usize) -> Span {
        self.rest.start += length;
        self.rest.start - length..self.rest.start
    }

    fn take(&mut self, token: &str) -> bool {
        let is_next = self.peek().starts_with(token);
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    fn mistake(&self, message: &str) -> Error {
        self.source.mistake(&self.rest, message)
    }

    fn sum(&mut self, depth: usize) -> Result<Expression> {
        if depth > EXPRESSION_DEPTH {
            return Err(self.mistake("these brackets nest too deeply"));
        }
        let mut sum = Expression::default();
        let mut is_subtracted = false;
        loop {
            is_subtracted ^= self.take("-");
            sum.add(self.operand(depth)?, is_subtracted);
            if sum.terms.len() > EXPRESSION_SYMBOLS {
                return Err(self.mistake("this operand has too many labels and symbols"));
            }
            is_subtracted = self.take("-");
            if !is_subtracted && !self.take("+") {
                return Ok(sum);
            }
        }
    }

    fn operand(&mut self, depth: usize) -> Result<Expression> {
        if self.take("(") {
            let inner = self.sum(depth + 1)?;
            return if self.take(")") { Ok(inner) } else { Err(self.mistake("expected `)`")) };
        }
        let Some((name, length)) = read_name(self.peek()) else {
            return Ok(Expression { constant: self.number()?, ..Expression::default() });
        };
        let span = self.advance(length);
        if let Some(defined) = self.definitions.get(name) {
            return Ok(defined.clone());
        }
        let term = Term { name: name.into(), variant: self.variant()?, is_subtracted: false, span };
        Ok(Expression { terms: vec![term], ..Expression::default() })
    }

    fn variant(&mut self) -> Result<Option<Variant>> {
        let code = self.peek();
        if !code.starts_with('@') {
            return Ok(None);
        }
        let is_after = |character: char| character != '@' && !character.is_ascii_alphanumeric();
        let suffix = &code[..code.find(is_after).unwrap_or(code.len())];
        let span = self.advance(suffix.len());
        let Some(variant) = Variant::named(suffix) else {
            let nearest = suggestion(suffix, Variant::suffixes());
            let message =
                format!("`{}` is no kind of relocation{nearest}", Text::new(suffix.as_bytes()));
            return Err(self.source.mistake(&span, message));
        };
        Ok(Some(variant))
    }

    fn number(&mut self) -> Result<i64> {
        let code = self.peek();
        let length = code.find(|character| !is_in_identifier(character)).unwrap_or(code.len());
        let number = Number::parse(&code[..length].to_ascii_lowercase()).and_then(Number::integer);
        let Some(number) = number else {
            return Err(self.mistake("expected a whole number, a label or a symbol"));
        };
        self.advance(length);
        // As in an assembler, the largest numbers are the bits of negative ones.
        Ok(number as i64)
    }

    fn expect_number(&mut self, wanted: i64, message: &str) -> Result<()> {
        let rest = self.rest.clone();
        if self.number()? == wanted { Ok(()) } else { Err(self.source.mistake(&rest, message)) }
    }
}
