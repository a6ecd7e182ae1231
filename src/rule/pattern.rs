//! Patterns, and matching them against instructions.
//!
//! A line's first terms stand for an instruction's operands, in order. Each further term takes the
//! first modifier that it matches. Nothing is tried again after a later term fails, so a match
//! takes time in proportion to the terms times the modifiers.

use std::str::FromStr;

use super::bindings::Bindings;
use super::condition::{self, Condition};
use super::item::Item;
use super::line::{self, Line};
use super::mistake::{Mistake, Problem, SourceLine};
use super::term::Term;
use crate::error::{Error, Result};
use crate::isa::gcn::{self, Argument, Inst, Machine, Syntax, SyntaxOperand, tokens};
use crate::isa::{Instruction, Register, terascale};
use crate::selection::caseless_glob;

/// One or more instructions to look for, in assembly, perhaps with conditions after `where`.
/// docs/rules.md has the syntax.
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
    pub(super) conditions: Vec<Condition>,
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self::parse(text)?)
    }
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Result<Self, Mistake> {
        let (instructions, conditions) = condition::split_at_keyword(line::statements(text))?;
        let mut lines = Vec::new();
        for statement in instructions {
            lines.extend(Line::parse(statement)?);
        }
        line::check_side(&lines, text)?;
        for line in &lines {
            check_terms(line)?;
        }
        let mut pattern = Self { lines, conditions: Vec::new() };
        for statement in &conditions {
            pattern.add_conditions(statement)?;
        }
        Ok(pattern)
    }

    /// Adds the conditions of a statement, which commas separate.
    pub(super) fn add_conditions(&mut self, statement: &SourceLine) -> Result<(), Mistake> {
        let conditions = condition::parse_all(statement, &self.lines)?;
        self.conditions.extend(conditions);
        Ok(())
    }

    /// The registers that must be dead after a match with these bindings.
    pub(crate) fn dead_registers(&self, bindings: &Bindings<'_>) -> Vec<Register> {
        self.conditions.iter().filter_map(|condition| condition.dead_register(bindings)).collect()
    }

    pub(crate) fn needs_liveness(&self) -> bool {
        self.conditions.iter().any(Condition::needs_liveness)
    }

    fn meets_conditions(&self, bindings: &Bindings<'_>) -> bool {
        self.conditions.iter().all(|condition| condition.holds(bindings))
    }

    pub(super) fn on_one_line(&self) -> String {
        let lines: Vec<String> = self.lines.iter().map(Line::plain).collect();
        let conditions: Vec<String> = self.conditions.iter().map(Condition::to_string).collect();
        if conditions.is_empty() {
            return lines.join("; ");
        }
        format!("{} {} {}", lines.join("; "), condition::KEYWORD, conditions.join(", "))
    }

    pub(crate) fn exists_on(&self, machine: Machine) -> bool {
        self.lines.iter().all(|line| line.gcn.exists_on(machine))
    }

    /// Whether a match needs nothing but its opcode.
    pub(crate) fn is_one_mnemonic(&self) -> bool {
        matches!(&self.lines[..], [line] if line.is_bare())
    }

    /// `instructions` has one for each line. Whether [its registers](Self::dead_registers) are dead is
    /// left to the caller, who knows the function.
    pub(crate) fn matches(&self, instructions: &[Instruction]) -> Option<Bindings<'_>> {
        let mut pairs = self.lines.iter().zip(instructions);
        if instructions.len() != self.lines.len()
            || !pairs.all(|(line, instruction)| names(line, instruction))
        {
            return None;
        }
        let mut bindings = Bindings::default();
        for (position, (line, instruction)) in self.lines.iter().zip(instructions).enumerate() {
            let is_match = match instruction.as_gcn() {
                Some(inst) => self.match_gcn(line, inst, position, &mut bindings),
                None => match_terascale(line, instruction.as_terascale()?, &mut bindings),
            };
            if !is_match {
                return None;
            }
        }
        if self.meets_conditions(&bindings) { Some(bindings) } else { None }
    }

    /// The instruction is at this position of the match.
    fn match_gcn<'p>(
        &self,
        line: &'p Line,
        inst: &Inst,
        position: usize,
        bindings: &mut Bindings<'p>,
    ) -> bool {
        let syntax = inst.syntax();
        let Some(operands) = match_terms(self, line, inst, &syntax, bindings) else { return false };
        if self.lines.len() > 1 && !bindings.flow.step(line, operands, inst) {
            return false;
        }
        if inst.branch_distance().is_some()
            && let Some(target) = line.terms.last()
        {
            bindings.mark_branch(target, position);
        }
        true
    }
}

/// Labels and temporaries belong to a replacement.
fn check_terms(line: &Line) -> Result<(), Mistake> {
    for term in &line.terms {
        if term.is_label() {
            return Err(line.mistake(term.token.span.clone(), Problem::Label));
        }
        if !term.temporaries().is_empty() {
            return Err(line.mistake(term.token.span.clone(), Problem::TemporaryInPattern));
        }
    }
    Ok(())
}

/// Whether the line's mnemonic stands for the instruction's.
fn names(line: &Line, instruction: &Instruction) -> bool {
    match instruction.as_gcn() {
        Some(inst) => line.gcn.contains(inst),
        None => instruction.mnemonic().is_some_and(caseless_glob(&line.mnemonic.text)),
    }
}

/// If the line's terms match, the operands that they stand for, in their order.
fn match_terms<'p, 's>(
    pattern: &Pattern,
    line: &'p Line,
    inst: &Inst,
    syntax: &'s Syntax,
    bindings: &mut Bindings<'p>,
) -> Option<&'s [SyntaxOperand]> {
    if line.is_bare() {
        bindings.other_modifiers.extend(&syntax.modifiers);
        bindings.halves = [true; 2];
        return Some(&[]);
    }
    let names_fields = line.terms.len() > 1 || line.terms[0].token.text.contains('(');
    if syntax.is_phrase
        && names_fields
        && let [phrase] = &syntax.operands[..]
    {
        return if match_phrase(line, &phrase.argument, bindings) { Some(&[]) } else { None };
    }
    let operands = match syntax.join {
        Some(join) if !line.is_pair() => choose_half(pattern, line, inst, syntax, join, bindings)?,
        _ => &syntax.operands,
    };
    if match_operands(line, syntax, operands, bindings) { Some(operands) } else { None }
}

/// Each term takes one field of a wait or a delay, such as `vmcnt(0)`, and none may be left.
fn match_phrase<'p>(line: &'p Line, phrase: &Argument, bindings: &mut Bindings<'p>) -> bool {
    let mut fields: Vec<_> = phrase.fields().into_iter().map(Item::Gcn).collect();
    for term in line.terms.iter().filter(|term| !term.is_separator()) {
        if !take_one(term, &mut fields, bindings) {
            return false;
        }
    }
    fields.is_empty()
}

/// Notes which halves of a pair the line matches, binds nothing, and gives the first one's operands.
fn choose_half<'p, 's>(
    pattern: &Pattern,
    line: &'p Line,
    inst: &Inst,
    syntax: &'s Syntax,
    join: usize,
    bindings: &mut Bindings<'p>,
) -> Option<&'s [SyntaxOperand]> {
    let (first, second) = syntax.operands.split_at(join);
    let halves = [first, second];
    let bound = bindings.captures.len();
    for (index, mnemonic) in inst.pair_mnemonics()?.into_iter().enumerate() {
        bindings.halves[index] = gcn::names(&line.mnemonic.text, mnemonic)
            && match_operands(line, syntax, halves[index], bindings)
            && (pattern.lines.len() > 1 || pattern.meets_conditions(bindings));
        bindings.captures.truncate(bound);
    }
    // Only the first one's registers will be looked up in the function's liveness.
    if bindings.halves[0] && pattern.needs_liveness() {
        bindings.halves[1] = false;
    }
    Some(halves[bindings.halves.iter().position(|&is_match| is_match)?])
}

fn match_operands<'p>(
    line: &'p Line,
    syntax: &Syntax,
    operands: &[SyntaxOperand],
    bindings: &mut Bindings<'p>,
) -> bool {
    let Some((operand_terms, modifier_terms)) = line.terms.split_at_checked(operands.len()) else {
        return false;
    };
    for (term, operand) in operand_terms.iter().zip(operands) {
        if !bindings.bind(term, &Item::Gcn(operand.argument.clone()), operand.constant) {
            return false;
        }
    }
    let mut unnamed = syntax.modifiers.clone();
    for term in modifier_terms {
        if let Some(index) = unnamed.iter().position(|&one| bindings.bind(term, &one.into(), None))
        {
            unnamed.remove(index);
        } else if !syntax.zeros.iter().any(|&zero| bindings.bind(term, &zero.into(), None)) {
            return false;
        }
    }
    bindings.other_modifiers.extend(unnamed);
    true
}

fn match_terascale<'p>(line: &'p Line, inst: terascale::Inst, bindings: &mut Bindings<'p>) -> bool {
    if line.is_bare() {
        return true;
    }
    let mut items = terascale_items(inst);
    let operands = match inst {
        terascale::Inst::Alu(alu) => alu.opcode().operands(),
        terascale::Inst::Control(_) | terascale::Inst::Fetch(_) => 0,
    };
    let Some((operand_terms, other_terms)) = line.terms.split_at_checked(operands) else {
        return false;
    };
    let mut others = items.split_off(operands.min(items.len()));
    operand_terms.iter().zip(&items).all(|(term, operand)| bindings.bind(term, operand, None))
        && other_terms.iter().all(|term| take_one(term, &mut others, bindings))
}

/// What follows the mnemonic. Most fields of a control or fetch instruction have no value but their text.
fn terascale_items(inst: terascale::Inst) -> Vec<Item> {
    if let terascale::Inst::Alu(alu) = inst {
        return alu.arguments().into_iter().map(Item::Alu).collect();
    }
    let words = tokens::split(&inst.to_string()).into_iter().skip(1);
    words.map(|word| Item::Text(word.text)).collect()
}

/// Removes the first of `items` that the term matches, and says whether there was one.
fn take_one<'p>(term: &'p Term, items: &mut Vec<Item>, bindings: &mut Bindings<'p>) -> bool {
    let Some(index) = items.iter().position(|item| bindings.bind(term, item, None)) else {
        return false;
    };
    items.remove(index);
    true
}
