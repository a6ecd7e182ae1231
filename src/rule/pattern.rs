//! Patterns, and matching them against instructions.

use std::str::FromStr;

use super::line::{self, Line, Mistake, Term};
use crate::error::{Error, Result};
use crate::isa::gcn::tokens::{canonical, is_number};
use crate::isa::gcn::{self, Machine};
use crate::isa::{Field, Instruction, Operand};
use crate::selection::caseless_glob;

/// One or more instructions to look for, in assembly. docs/rules.md has the syntax.
///
/// ```
/// use amdpatch::Pattern;
///
/// let rotations: Pattern = "v_alignbit_b32 _, $x, $x, _".parse()?;
/// assert!("v_alignbit_b33".parse::<Pattern>().unwrap_err().to_string().contains("did you mean v_alignbit_b32?"));
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(crate) lines: Vec<Line>,
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self::parse(text)?)
    }
}

/// What a match found.
#[derive(Debug, Default)]
pub(crate) struct Bindings<'p> {
    captures: Vec<(&'p str, String)>,
    /// The modifiers that the pattern did not name.
    pub other_modifiers: Vec<String>,
}

impl<'p> Bindings<'p> {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.captures.iter().find(|(known, _)| *known == name).map(|(_, text)| text.as_str())
    }

    fn bind(&mut self, term: &'p Term, text: &str) -> bool {
        let Some((before, name, after)) = term.around() else {
            return term.token.text == text || canonical(&term.token.text) == canonical(text);
        };
        // A negated number is printed as `neg(1)`, and the minus of `-1` is no negation.
        let negated = text
            .strip_prefix("neg(")
            .and_then(|rest| rest.strip_suffix(')'))
            .filter(|_| (before, after) == ("-", ""));
        let inner = negated.or_else(|| {
            text.strip_prefix(before)?
                .strip_suffix(after)
                .filter(|_| before != "-" || !is_number(text))
        });
        match (inner, self.get(name)) {
            (None, _) => false,
            (Some(inner), Some(bound)) => inner == bound,
            (Some(inner), None) => {
                self.captures.extend((name != "_").then(|| (name, inner.into())));
                true
            }
        }
    }
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Result<Self, Mistake> {
        Ok(Self { lines: line::parse_all(text)? })
    }

    pub(crate) fn exists_on(&self, machine: Machine) -> bool {
        self.lines.iter().all(|line| line.gcn.exists_on(machine))
    }

    /// Whether a match needs nothing but its opcode.
    pub(crate) fn is_one_mnemonic(&self) -> bool {
        matches!(&self.lines[..], [line] if line.is_bare())
    }

    /// `instructions` has one for each line.
    pub(crate) fn matches(&self, instructions: &[Instruction]) -> Option<Bindings<'_>> {
        let is_named = |(line, instruction): (&Line, &Instruction)| match instruction.as_gcn() {
            Some(word) => line.gcn.contains(word),
            None => instruction.mnemonic().is_some_and(caseless_glob(&line.mnemonic.text)),
        };
        if instructions.len() != self.lines.len()
            || !self.lines.iter().zip(instructions).all(is_named)
        {
            return None;
        }
        let (mut bindings, mut flow) = (Bindings::default(), DataFlow::default());
        for (line, instruction) in self.lines.iter().zip(instructions) {
            let operands = match_line(line, instruction, &mut bindings)?;
            if self.lines.len() > 1 && !flow.step(line, &operands, instruction) {
                return None;
            }
        }
        Some(bindings)
    }
}

/// The operands that the line's terms stand for, in their order.
fn match_line<'p>(
    line: &'p Line,
    instruction: &Instruction,
    bindings: &mut Bindings<'p>,
) -> Option<Vec<Field>> {
    let mut fields = instruction.fields();
    if line.is_bare() {
        bindings.other_modifiers.append(&mut fields.modifiers);
        return Some(Vec::new());
    }
    if let (true, [operand]) = (fields.is_phrase && line.terms.len() > 1, &fields.operands[..]) {
        // Each term has its own call, such as `vmcnt($n)`, but for the bars between a delay's.
        let terms: Vec<_> = line
            .terms
            .iter()
            .filter(|term| !matches!(term.token.text.as_str(), "|" | "&"))
            .collect();
        let calls: Vec<_> =
            operand.text.split_inclusive(')').map(|call| call.trim_start_matches('|')).collect();
        return (terms.len() == calls.len()
            && terms.iter().all(|term| calls.iter().any(|call| bindings.bind(term, call))))
        .then(Vec::new);
    }
    let mut choices = vec![&fields.operands[..]];
    if let (Some(join), false) = (fields.join, line.mnemonic.text.contains("::")) {
        let (first, second) = fields.operands.split_at(join);
        let halves = instruction.mnemonic()?.split(" :: ").zip([first, second]);
        choices = halves
            .filter(|(name, _)| gcn::names(&line.mnemonic.text, name))
            .map(|(_, operands)| operands)
            .collect();
    }
    choices.into_iter().find_map(|operands| {
        let (bound, mut modifiers) = (bindings.captures.len(), fields.modifiers.clone());
        let is_match = line.terms.len() >= operands.len()
            && line
                .terms
                .iter()
                .zip(operands)
                .all(|(term, operand)| bindings.bind(term, &operand.text))
            && line.terms[operands.len()..].iter().all(|term| {
                modifiers
                    .iter()
                    .position(|modifier| bindings.bind(term, modifier))
                    .map(|found| modifiers.remove(found))
                    .is_some()
            });
        if !is_match {
            bindings.captures.truncate(bound);
            return None;
        }
        bindings.other_modifiers.extend(modifiers);
        Some(operands.to_vec())
    })
}

/// The registers that the lines so far have written, each with the name that it had.
#[derive(Debug, Default)]
pub(crate) struct DataFlow<'p>(Vec<(Operand, Option<&'p Term>)>);

impl<'p> DataFlow<'p> {
    /// False if this line reads a register that an earlier one overwrote under another name.
    pub fn step(&mut self, line: &'p Line, operands: &[Field], instruction: &Instruction) -> bool {
        let named = || {
            line.terms
                .iter()
                .zip(operands)
                .flat_map(|(term, field)| field.uses.iter().map(move |operand| (*operand, term)))
        };
        let is_stale = |(read, reader): (Operand, &Term)| {
            let overlaps = |written: &Operand| {
                written
                    .register()
                    .zip(read.register())
                    .is_some_and(|(one, other)| one.overlaps(other))
            };
            let writer = self
                .0
                .iter()
                .rev()
                .find(|(written, _)| overlaps(written))
                .map(|(_, writer)| writer);
            // `_` has no name to go stale, and a register that is spelled out both times is meant.
            let is_meant = |writer: &Option<&Term>| {
                writer.map_or(reader.hole.is_none(), |writer| {
                    writer.capture() == reader.capture()
                        && writer.hole.is_some() == reader.hole.is_some()
                })
            };
            read.is_read
                && (reader.hole.is_none() || reader.capture().is_some())
                && writer.is_some_and(|writer| !is_meant(writer))
        };
        if named().any(is_stale) {
            return false;
        }
        // The latest entry wins, so a named one hides its unnamed twin.
        self.0.extend(
            instruction
                .operands()
                .filter(|operand| operand.is_written)
                .map(|operand| (operand, None)),
        );
        self.0.extend(
            named()
                .filter(|(operand, _)| operand.is_written)
                .map(|(operand, term)| (operand, Some(term))),
        );
        true
    }
}
