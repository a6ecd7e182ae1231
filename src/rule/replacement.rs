//! Replacements: checking them against their pattern, and making the new instructions.

use super::build_error::BuildError;
use super::data_flow::DataFlow;
use super::line::{self, Line, Mistake, Term};
use super::pattern::{Bindings, Pattern};
use crate::isa::gcn::tokens::key;
use crate::isa::gcn::{self, Constant, EditError, Inst, Machine};
use crate::isa::terascale::{self, AluOpcode, Order, SAME_ORDER, check_same_operands};
use crate::isa::{Field, Instruction};
use crate::selection::caseless_glob;

/// Modifiers that mean the same whichever operand is where.
#[rustfmt::skip]
const FREE_MODIFIERS: [&str; 20] = [
    "clamp", "mul", "div", "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th", "scope", "offset", "offen", "idxen",
    "addr64", "gds", "dst_sel", "dst_unused",
];

#[derive(Clone, Debug)]
pub(crate) struct Replacement {
    pub(super) lines: Vec<Line>,
    /// Whether it is a mnemonic alone, for a pattern of one instruction.
    keeps_operands: bool,
}

/// What a rule does to TeraScale's ALU instructions.
#[derive(Clone, Debug)]
pub(crate) struct Swap {
    pub old: terascale::OpcodeSet,
    pub new: AluOpcode,
    pub order: Order,
}

impl Replacement {
    pub(super) fn parse(text: &str, pattern: &Pattern) -> Result<Self, Mistake> {
        let lines = line::parse_all(text)?;
        let takes_operands = |line: &Line| line.is_terascale || line.gcn.needs_operands();
        let keeps_operands = matches!((&lines[..], &pattern.lines[..]), ([line], [_]) if line.is_bare() && takes_operands(line));
        for line in &lines {
            let fail = |span, message: &str| Err(line.mistake(span, message));
            let is_bound = |term: &&Term| {
                pattern
                    .lines
                    .iter()
                    .flat_map(|line| &line.terms)
                    .any(|bound| bound.capture().is_some() && bound.capture() == term.capture())
            };
            let is_for_other_set = if line.is_terascale {
                !pattern.lines[0].is_terascale
            } else {
                pattern.lines[0].gcn.is_empty()
            };
            if line.mnemonic.text.contains(['*', '?']) {
                return fail(&line.mnemonic.span, "a replacement must name one instruction");
            } else if is_for_other_set {
                return fail(
                    &line.mnemonic.span,
                    "the two sides are for different instruction sets",
                );
            } else if let Some(term) =
                line.terms.iter().filter(|term| term.hole.is_some()).find(|term| !is_bound(term))
            {
                return fail(
                    &term.token.span,
                    if term.capture().is_some() {
                        "the pattern does not capture this"
                    } else {
                        "a replacement cannot have `_`; capture the operand with `$name`"
                    },
                );
            } else if line.is_bare() && takes_operands(line) && !keeps_operands {
                return fail(
                    &line.mnemonic.span,
                    "this needs its operands; a mnemonic alone can only replace one instruction",
                );
            } else if !line.is_terascale
                && !line.is_bare()
                && line.terms.iter().all(|term| term.hole.is_none())
            {
                check_assembles(line)?;
            }
        }
        Ok(Self { lines, keeps_operands })
    }

    /// `None` if it is for GCN.
    pub(super) fn swap(&self, pattern: &Pattern) -> Result<Option<Swap>, Mistake> {
        let [from] = &pattern.lines[..] else { return Ok(None) };
        let [to] = &self.lines[..] else { return Ok(None) };
        if !to.is_terascale {
            return Ok(None);
        }
        let not_alu = |line: &Line| {
            line.mistake(
                &line.mnemonic.span,
                "of TeraScale's instructions, only the ALU ones can be rewritten",
            )
        };
        let new = AluOpcode::named(&to.mnemonic.text).ok_or_else(|| not_alu(to))?;
        let is_named = caseless_glob(&from.mnemonic.text);
        let old: Vec<_> = AluOpcode::all().filter(|opcode| is_named(opcode.name())).collect();
        old.first().ok_or_else(|| not_alu(from))?;
        for &opcode in &old {
            if let Err(how) = check_same_operands(opcode, new) {
                let message = format!("the two sides need the same operands: {how}");
                return Err(to.mistake(&to.mnemonic.span, message));
            }
        }
        let order = if to.is_bare() { Some(SAME_ORDER) } else { source_order(from, to, new) };
        let why = if new.has_destination() {
            "on TeraScale a replacement keeps the destination and modifiers, and can only reorder the sources"
        } else {
            "a replacement for an LDS instruction keeps its sources and modifiers"
        };
        Ok(Some(Swap {
            old: old.into_iter().collect(),
            new,
            order: order.ok_or_else(|| to.mistake(&(0..to.source.len()), why))?,
        }))
    }

    /// What takes the place of `old`, or why nothing can.
    pub fn build(
        &self,
        pattern: &Pattern,
        old: &[Inst],
        bindings: &Bindings<'_>,
    ) -> Result<Vec<Inst>, BuildError> {
        let is_half = |(line, word): (&Line, &Inst)| {
            word.mnemonic().is_some_and(|name| name.contains("::"))
                && !line.mnemonic.text.contains("::")
        };
        if self.keeps_operands {
            return self.rename(&pattern.lines[0], &old[0], bindings.halves).map(|word| vec![word]);
        } else if pattern.lines.iter().zip(old).any(is_half) {
            return Err(BuildError::HalfOfPair);
        } else if old.iter().any(Inst::is_banked) {
            return Err(BuildError::BankedRegisters);
        } else if !old.iter().all(Inst::survives_text) {
            return Err(EditError::LosesBits.into());
        }
        let mut new = Vec::new();
        let mut flow = DataFlow::default();
        for line in &self.lines {
            let word = self.assemble(line, old, bindings)?;
            let instruction = Instruction::gcn(Default::default(), word);
            let operands = instruction.fields().operands;
            let offset = new.iter().map(Inst::size).sum();
            check_captures(line, &operands, bindings, word.branch_distance().map(|_| offset))?;
            if !flow.step(line, &operands, &instruction) {
                return Err(BuildError::ReadsOverwritten { reader: instruction });
            }
            new.push(word);
        }
        match flow.first_swapped(&bindings.flow) {
            Some(register) => Err(BuildError::ReordersWrites(register)),
            None => Ok(new),
        }
    }

    fn rename(&self, from: &Line, old: &Inst, matched: [bool; 2]) -> Result<Inst, BuildError> {
        let to = self.lines[0].mnemonic.text.as_str();
        let name = old.mnemonic().unwrap_or_default();
        let halves = name.split(" :: ").zip(matched).map(|(half, is_match)| {
            if is_match && gcn::names(&from.mnemonic.text, half) { to } else { half }
        });
        let new = old.renamed(&if name.contains("::") && !to.contains("::") {
            halves.collect::<Vec<_>>().join(" :: ")
        } else {
            to.into()
        })?;
        for (before, after) in old.fields().operands.iter().zip(new.fields().operands) {
            check_value(&before.text, before.constant, after.constant)?;
        }
        let registers = |word: &Inst| {
            word.operands()
                .filter(|operand| !operand.is_implicit)
                .map(|operand| operand.register().map(|register| register.first))
                .collect::<Vec<_>>()
        };
        if old.is_banked() && registers(old) != registers(&new) {
            return Err(BuildError::ChangesBank);
        }
        Ok(new)
    }

    fn assemble(
        &self,
        line: &Line,
        old: &[Inst],
        bindings: &Bindings<'_>,
    ) -> Result<Inst, BuildError> {
        let mut text = line.source.clone();
        for term in line.terms.iter().rev() {
            if let Some((before, name, after)) = term.around() {
                let (before, after) =
                    if (before, after) == ("-", "") { ("neg(", ")") } else { (before, after) };
                text.replace_range(
                    term.token.span.clone(),
                    &[before, bindings.get(name).map_or("", |capture| &capture.text), after]
                        .concat(),
                );
            }
        }
        let text = text.split(';').next().unwrap_or_default();
        let machine = old[0].machine;
        let carried: Vec<&str> = bindings
            .other_modifiers
            .iter()
            .map(String::as_str)
            .filter(|modifier| line.terms.iter().all(|term| term.token.text != *modifier))
            .collect();
        let Some(&first) = carried.first() else { return assemble_text(text, machine) };

        // A modifier that the pattern does not name goes with the instruction, if it can mean the same.
        if old.len() > 1 || self.lines.len() > 1 {
            return Err(BuildError::DropsModifier { modifier: first.into() });
        }
        let modifiers = carried.join(" ");
        let word = match assemble_text(&format!("{text} {modifiers}"), machine) {
            Ok(word) => word,
            Err(_) if Inst::parse(text, machine).is_ok() => {
                return Err(BuildError::DropsModifier { modifier: modifiers });
            }
            Err(error) => return Err(error),
        };
        let texts = |word: &Inst| {
            word.fields().operands.into_iter().map(|field| field.text).collect::<Vec<_>>()
        };
        match carried.iter().find(|modifier| !FREE_MODIFIERS.contains(&key(modifier))) {
            Some(&modifier) if texts(&word) != texts(&old[0]) => {
                Err(BuildError::TiedModifier { modifier: modifier.into() })
            }
            _ => Ok(word),
        }
    }
}

fn assemble_text(line: &str, machine: Machine) -> Result<Inst, BuildError> {
    match Inst::parse(line, machine) {
        Ok(word) => Ok(word),
        Err(error) => Err(EditError::DoesNotAssemble { line: line.into(), error }.into()),
    }
}

/// Whether each captured operand means in a new instruction what it did. `branch_at` is how far into
/// the replacement that is, if it is a branch.
fn check_captures(
    line: &Line,
    operands: &[Field],
    bindings: &Bindings<'_>,
    branch_at: Option<usize>,
) -> Result<(), BuildError> {
    for (term, operand) in line.terms.iter().zip(operands) {
        let Some(capture) = term.capture().and_then(|name| bindings.get(name)) else { continue };
        if capture.branch_at.zip(branch_at).is_some_and(|(old, new)| old != new) {
            return Err(BuildError::MovesBranch);
        }
        check_value(&capture.text, capture.constant, operand.constant)?;
    }
    Ok(())
}

fn check_value(text: &str, old: Option<Constant>, new: Option<Constant>) -> Result<(), BuildError> {
    match old.zip(new) {
        Some((old, new)) if !old.survives_as(new) => {
            Err(BuildError::ChangesValue { operand: text.into() })
        }
        _ => Ok(()),
    }
}

/// A line with no capture is the same at every site, so some GPU must take it.
fn check_assembles(line: &Line) -> Result<(), Mistake> {
    let machines = Machine::all()
        .flat_map(Machine::in_each_wave)
        .filter(|&machine| line.gcn.exists_on(machine));
    let mut furthest: Option<gcn::SyntaxError> = None;
    for machine in machines {
        match Inst::parse(&line.source, machine) {
            Ok(_) => return Ok(()),
            Err(error) => {
                furthest =
                    furthest.filter(|best| best.span.start >= error.span.start).or(Some(error))
            }
        }
    }
    furthest.map_or(Ok(()), |error| Err(line.mistake(&error.span, error.message)))
}

fn source_order(from: &Line, to: &Line, opcode: AluOpcode) -> Option<Order> {
    let texts =
        |line: &Line| line.terms.iter().map(|term| term.token.text.clone()).collect::<Vec<_>>();
    let from = texts(from);
    let to = texts(to);
    let mut order = SAME_ORDER;
    if from == to {
        return Some(order);
    }
    let operands = opcode.operands();
    let first = operands - opcode.sources();
    let mut sources: Vec<_> = from.get(first..operands)?.iter().enumerate().collect();
    for (place, text) in order.iter_mut().zip(to.get(first..operands)?) {
        *place = sources.remove(sources.iter().position(|(_, source)| *source == text)?).0;
    }
    (from[..first] == to[..first] && from[operands..] == to[operands..]).then_some(order)
}
