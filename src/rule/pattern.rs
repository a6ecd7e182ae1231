//! Patterns, and matching them against instructions.

use std::str::FromStr;

use super::data_flow::DataFlow;
use super::line::{self, Line, Mistake, Term};
use crate::error::{Error, Result};
use crate::isa::gcn::tokens::{canonical, is_number};
use crate::isa::gcn::{self, Constant, Machine};
use crate::isa::{Field, Fields, Instruction};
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
    captures: Vec<Capture<'p>>,
    /// Which halves of a VOPD pair matched, if the pattern has only one.
    pub halves: [bool; 2],
    pub flow: DataFlow<'p>,
    /// The modifiers that the pattern did not name.
    pub other_modifiers: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Capture<'p> {
    name: &'p str,
    pub text: String,
    pub constant: Option<Constant>,
    /// For a branch's offset, how far into the match the branch is.
    pub branch_at: Option<usize>,
}

impl<'p> Bindings<'p> {
    pub fn get(&self, name: &str) -> Option<&Capture<'p>> {
        self.captures.iter().find(|capture| capture.name == name)
    }

    fn bind(&mut self, term: &'p Term, text: &str, constant: Option<Constant>) -> bool {
        let Some((before, name, after)) = term.around() else {
            let wanted = &term.token.text;
            return wanted == text
                || canonical(wanted) == canonical(text)
                || (is_number(text) && constant.is_some_and(|constant| constant.is(wanted)));
        };
        match (between(text, before, after), self.get(name)) {
            (None, _) => false,
            (Some(inner), Some(bound)) => {
                inner == bound.text
                    && bound
                        .constant
                        .zip(constant)
                        .is_none_or(|(one, other)| one.survives_as(other))
            }
            (Some(inner), None) => {
                self.captures.extend((name != "_").then(|| Capture {
                    name,
                    text: inner.into(),
                    constant,
                    branch_at: None,
                }));
                true
            }
        }
    }
}

/// What a capture stands for in `text`, when the pattern has `before` and `after` around it.
fn between<'t>(text: &'t str, before: &str, after: &str) -> Option<&'t str> {
    // A negated number is printed as `neg(1)`, and the minus of `-1` is no negation.
    if before == "-" {
        if after.is_empty()
            && let Some(rest) = text.strip_prefix("neg(")
            && let Some(inner) = rest.strip_suffix(')')
        {
            return Some(inner);
        }
        if is_number(text) {
            return None;
        }
    }
    text.strip_prefix(before)?.strip_suffix(after)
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
        let mut bindings = Bindings::default();
        let mut offset = 0;
        for (line, instruction) in self.lines.iter().zip(instructions) {
            let operands = match_line(line, instruction, &mut bindings)?;
            if self.lines.len() > 1 && !bindings.flow.step(line, &operands, instruction) {
                return None;
            }
            if instruction.branch_target().is_some()
                && let Some(target) = line.terms.last().and_then(Term::capture)
            {
                for capture in &mut bindings.captures {
                    if capture.name == target {
                        capture.branch_at.get_or_insert(offset);
                    }
                }
            }
            offset += instruction.size();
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
        bindings.halves = [true; 2];
        return Some(Vec::new());
    }
    let has_calls = line.terms.len() > 1 || line.terms[0].token.text.contains('(');
    if fields.is_phrase
        && has_calls
        && let [operand] = &fields.operands[..]
    {
        // Each term has its own call, such as `vmcnt($n)`, but for the bars between a delay's.
        let terms: Vec<_> = line
            .terms
            .iter()
            .filter(|term| !matches!(term.token.text.as_str(), "|" | "&"))
            .collect();
        let mut calls: Vec<_> =
            operand.text.split_inclusive(')').map(|call| call.trim_start_matches('|')).collect();
        for term in terms {
            calls.remove(calls.iter().position(|call| bindings.bind(term, call, None))?);
        }
        return calls.is_empty().then(Vec::new);
    }
    let join = match fields.join {
        Some(join) if !line.mnemonic.text.contains("::") => join,
        _ => {
            let is_match = match_operands(line, &fields, &fields.operands, bindings);
            return is_match.then_some(fields.operands);
        }
    };
    let (first, second) = fields.operands.split_at(join);
    let names = instruction.mnemonic()?.split_once(" :: ")?;
    let bound = bindings.captures.len();
    bindings.halves = [(names.0, first), (names.1, second)].map(|(name, operands)| {
        let is_match = gcn::names(&line.mnemonic.text, name)
            && match_operands(line, &fields, operands, bindings);
        bindings.captures.truncate(bound);
        is_match
    });
    let operands = [first, second][bindings.halves.iter().position(|&is_match| is_match)?];
    match_operands(line, &fields, operands, bindings).then(|| operands.to_vec())
}

fn match_operands<'p>(
    line: &'p Line,
    fields: &Fields,
    operands: &[Field],
    bindings: &mut Bindings<'p>,
) -> bool {
    let mut modifiers = fields.modifiers.clone();
    let is_match = line.terms.len() >= operands.len()
        && line
            .terms
            .iter()
            .zip(operands)
            .all(|(term, operand)| bindings.bind(term, &operand.text, operand.constant))
        && line.terms[operands.len()..].iter().all(|term| {
            let shown = modifiers.iter().position(|modifier| bindings.bind(term, modifier, None));
            shown.map(|found| modifiers.remove(found)).is_some()
                || fields.zeros.iter().any(|key| bindings.bind(term, &format!("{key}:0"), None))
        });
    if is_match {
        bindings.other_modifiers.extend(modifiers);
    }
    is_match
}
