//! One line of a text as an instruction.

use super::expression::{Definitions, Expression};
use crate::assembly::links::literal_place;
use crate::assembly::names::is_known_operand;
use crate::assembly::source::{Source, Span};
use crate::error::{Error, Result};
use crate::isa::gcn::{Inst, Machine, SyntaxError};
use crate::text::Text;

/// What stands for labels until their places are known: a literal of 64 bits, one of 32, and the offset of
/// a branch.
const STAND_INS: [&str; 3] = ["lit64(0x123456789)", "0x12345678", "0"];

pub(super) struct Parsed {
    pub inst: Inst,
    /// The operand that has labels or symbols, which is yet to be filled in.
    pub pending: Option<(Expression, Span)>,
}

pub(super) fn parse_instruction(
    source: &Source,
    line: &Span,
    machine: Machine,
    definitions: &Definitions,
) -> Result<Parsed> {
    // The parser of instructions knows the comments that gfx1250 has within an operand.
    let error = match Inst::parse(&source.text[line.clone()], machine) {
        Ok(inst) => return Ok(Parsed { inst, pending: None }),
        Err(error) => error,
    };
    let (mnemonic, operands) = source.split_word(line);
    let mut texts = Vec::new();
    let mut pending = Vec::new();
    let mut has_expression = false;
    for span in source.split(&operands) {
        let mut text = source.code_in(&span).to_owned();
        if let Some(expression) = expression_in(source, &span, definitions)? {
            has_expression = true;
            match expression.as_number() {
                Some(number) => text = number.to_string(),
                None => pending.push((texts.len(), expression, span)),
            }
        }
        texts.push(text);
    }
    if !has_expression || error.span.start == 0 {
        return Err(located(source, line, &error));
    }

    let parse = |texts: &[String]| {
        let text = format!("{} {}", source.code_in(&mnemonic), texts.join(", "));
        Inst::parse(&text, machine).map_err(|error| source.mistake(line, error.describe(&text)))
    };
    let Some((place, expression, span)) = pending.pop() else {
        return Ok(Parsed { inst: parse(&texts)?, pending: None });
    };
    for stand_in in STAND_INS {
        texts[place] = stand_in.into();
        if let Ok(inst) = parse(&texts)
            && (inst.branch_distance().is_some() || literal_place(&inst) == Some(place))
        {
            return Ok(Parsed { inst, pending: Some((expression, span)) });
        }
    }
    // A plain word is more likely a slip in a register's name than a label.
    let word = source.code_in(&span);
    if !word.contains(['@', '.']) {
        return Err(located(source, line, &error));
    }
    parse(&texts)?;
    let message = format!(
        "`{}` cannot stand here: a label or symbol goes in a branch, or in the literal of a scalar instruction",
        Text::new(word.as_bytes())
    );
    Err(source.mistake(&span, message))
}

/// `None` if the operand is one that the parser of instructions knows, or should judge.
fn expression_in(
    source: &Source,
    span: &Span,
    definitions: &Definitions,
) -> Result<Option<Expression>> {
    let text = source.code_in(span);
    if is_known_operand(text) {
        return Ok(None);
    }
    match Expression::parse(source, span, definitions) {
        Ok(expression) => Ok(Some(expression)),
        Err(error) if text.contains(['@', '"']) || text.contains(".L") => Err(error),
        Err(_) => Ok(None),
    }
}

fn located(source: &Source, line: &Span, error: &SyntaxError) -> Error {
    let span = line.start + error.span.start..line.start + error.span.end;
    source.mistake(&span, &error.fault)
}
