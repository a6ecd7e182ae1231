//! Replacements, and what is checked of them before any code is seen.

use super::line::{self, Line};
use super::mistake::{Mistake, Problem};
use super::pattern::Pattern;
use crate::isa::gcn::{Inst, Machine, SyntaxError};

#[derive(Clone, Debug)]
pub(crate) struct Replacement {
    pub(super) lines: Vec<Line>,
    /// Whether it is a mnemonic alone, for a pattern of one instruction.
    pub(super) keeps_operands: bool,
}

impl Replacement {
    pub(super) fn parse(text: &str, pattern: &Pattern) -> Result<Self, Mistake> {
        let lines = line::parse_all(text)?;
        let keeps_operands =
            pattern.lines.len() == 1 && matches!(&lines[..], [line] if lacks_operands(line));
        for line in &lines {
            check_mnemonic(line, pattern)?;
            check_holes(line, pattern)?;
            if lacks_operands(line) && !keeps_operands {
                return Err(line.mistake_in_mnemonic(Problem::NeedsOperands));
            }
            let is_fixed = !line.is_bare() && line.terms.iter().all(|term| term.hole.is_none());
            if is_fixed && !line.is_terascale {
                check_assembles(line)?;
            }
        }
        Ok(Self { lines, keeps_operands })
    }
}

/// Whether it is a mnemonic alone, which is no instruction.
fn lacks_operands(line: &Line) -> bool {
    line.is_bare() && (line.is_terascale || line.gcn.needs_operands())
}

fn check_mnemonic(line: &Line, pattern: &Pattern) -> Result<(), Mistake> {
    if line.has_wildcard() {
        return Err(line.mistake_in_mnemonic(Problem::WildcardInReplacement));
    }
    let sought = &pattern.lines[0];
    let is_same_set = if line.is_terascale { sought.is_terascale } else { !sought.gcn.is_empty() };
    if is_same_set { Ok(()) } else { Err(line.mistake_in_mnemonic(Problem::MixedInstructionSets)) }
}

/// Each hole must be one of the pattern's captures.
fn check_holes(line: &Line, pattern: &Pattern) -> Result<(), Mistake> {
    for term in line.terms.iter().filter(|term| term.hole.is_some()) {
        let problem = match term.capture() {
            Some(name) if pattern.captures(name) => continue,
            Some(_) => Problem::NotCaptured,
            None => Problem::BlankInReplacement,
        };
        return Err(line.mistake(term.token.span.clone(), problem));
    }
    Ok(())
}

/// A line with no capture is the same at every site, so some GPU must take it.
fn check_assembles(line: &Line) -> Result<(), Mistake> {
    let mut furthest: Option<SyntaxError> = None;
    for machine in Machine::all().flat_map(Machine::in_each_wave) {
        if !line.gcn.exists_on(machine) {
            continue;
        }
        let Err(error) = Inst::parse(&line.source.text, machine) else { return Ok(()) };
        if furthest.as_ref().is_none_or(|best| error.span.start > best.span.start) {
            furthest = Some(error);
        }
    }
    match furthest {
        Some(error) => Err(line.mistake(error.span, Problem::DoesNotAssemble(error.fault))),
        None => Ok(()),
    }
}
