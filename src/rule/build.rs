//! Making the GCN instructions that take the place of a match.
//!
//! It assumes that the bindings are the pattern's own for these instructions. What it returns is
//! encoded from the replacement's values and the captured ones, each of which means there what it
//! did in the match, and no modifier of the match is lost unless the pattern names it.

use super::bindings::{Bindings, keeps_value};
use super::build_error::BuildError;
use super::data_flow::DataFlow;
use super::item::Item;
use super::line::Line;
use super::pattern::Pattern;
use super::replacement::Replacement;
use super::term::Term;
use crate::isa::gcn::{
    self, Absent, Aim, Argument, EditError, Inst, Lineage, Machine, Modifier, Number, PAIR_JOIN,
    Sequence, SyntaxOperand,
};
use crate::isa::{Instruction, Register};
use crate::position::Address;

impl Replacement {
    /// What takes the place of `old`, or why nothing can. `temporaries` has the registers of each.
    pub fn build(
        &self,
        pattern: &Pattern,
        old: &[Inst],
        bindings: &Bindings<'_>,
        temporaries: &[Register],
    ) -> Result<Sequence, BuildError> {
        if self.keeps_operands {
            let renamed = rename(&pattern.lines[0], &self.lines[0], &old[0], bindings)?;
            return Ok(Sequence { insts: vec![renamed], lineages: Vec::new() });
        }
        if !self.keeps_match() {
            check_rebuildable(pattern, old)?;
        }
        let mut new = Sequence::default();
        let mut flow = DataFlow::default();
        for (line, &original) in self.lines.iter().zip(&self.originals) {
            let (inst, lineage) = match original {
                Some(position) => (old[position], Lineage::kept(position)),
                None => {
                    let machine = old[0].machine;
                    let filled = FilledLine { of: self, line, bindings, temporaries, machine };
                    let inst = self.build_line(&filled, old)?;
                    (inst, Lineage { original: None, aim: filled.aim(&inst)? })
                }
            };
            if !follow_line(&mut flow, line, &inst, lineage, bindings)? {
                let reader = Instruction::gcn(Address(0), inst);
                return Err(BuildError::ReadsOverwritten { reader });
            }
            new.insts.push(inst);
            new.lineages.push(lineage);
        }
        match flow.first_swapped(&bindings.flow) {
            Some(register) => Err(BuildError::ReordersWrites(register)),
            None => Ok(new),
        }
    }

    /// A modifier that the pattern does not name goes with the instruction, if it can mean the same.
    fn build_line(&self, filled: &FilledLine<'_>, old: &[Inst]) -> Result<Inst, BuildError> {
        let FilledLine { line, bindings, .. } = filled;
        let mut carried = bindings.other_modifiers.clone();
        carried.retain(|&modifier| !line.terms.iter().any(|term| term.is_modifier(modifier)));
        if carried.is_empty() || self.keeps_match() {
            return Ok(filled.encode(&[])?);
        }
        if old.len() > 1 || self.lines.len() > 1 {
            return Err(BuildError::DropsModifier { modifier: spelling_of(&carried[..1]) });
        }
        let inst = match filled.encode(&carried) {
            Ok(inst) => inst,
            Err(_) if filled.encode(&[]).is_ok() => {
                return Err(BuildError::DropsModifier { modifier: spelling_of(&carried) });
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(&tied) = carried.iter().find(|&&modifier| is_tied_to_operands(modifier))
            && !inst.syntax().has_operands_of(&old[0].syntax())
        {
            return Err(BuildError::TiedModifier { modifier: spelling_of(&[tied]) });
        }
        Ok(inst)
    }
}

/// Takes one line of a replacement through `flow`, and gives what [`DataFlow::step`] does.
fn follow_line<'p>(
    flow: &mut DataFlow<'p>,
    line: &'p Line,
    inst: &Inst,
    lineage: Lineage,
    bindings: &Bindings<'_>,
) -> Result<bool, BuildError> {
    let syntax = inst.syntax();
    if lineage.original.is_none() {
        check_captures(line, &syntax.operands, bindings)?;
        return Ok(flow.step(line, &syntax.operands, inst));
    }
    let operands = match syntax.join {
        Some(join) if !line.is_pair() && !bindings.halves[0] => &syntax.operands[join..],
        _ => &syntax.operands,
    };
    Ok(flow.step_of_match(line, operands, inst))
}

/// False for the modifiers that mean the same whichever operand is where.
fn is_tied_to_operands(modifier: Modifier) -> bool {
    use Modifier::*;
    let is_of_result = matches!(modifier, Clamp | OutputScale(_) | DstSel(_) | DstUnused(_));
    let is_cache_policy = matches!(
        modifier,
        Glc | Slc | Dlc | Scc | Sc0 | Sc1 | Nt | Nv | TemporalHint(_) | Scope(_)
    );
    let is_of_address =
        matches!(modifier, Offset(_) | ScalarOffset(_) | Swizzle(_) | Offen | Idxen | Addr64 | Gds);
    !(is_of_result || is_cache_policy || is_of_address)
}

fn spelling_of(modifiers: &[Modifier]) -> String {
    let words: Vec<_> = modifiers.iter().map(|&modifier| Item::from(modifier).spelling()).collect();
    words.join(" ")
}

/// Checks that the operands and modifiers that the pattern saw are all there is to the match.
fn check_rebuildable(pattern: &Pattern, old: &[Inst]) -> Result<(), BuildError> {
    for (line, inst) in pattern.lines.iter().zip(old) {
        if inst.pair_mnemonics().is_some() && !line.is_pair() {
            return Err(BuildError::HalfOfPair);
        }
    }
    if old.iter().any(Inst::is_banked) {
        return Err(BuildError::BankedRegisters);
    }
    if !old.iter().all(Inst::survives_reencoding) {
        return Err(EditError::LosesBits.into());
    }
    Ok(())
}

/// A line of a replacement, and what its captures stand for at one site.
struct FilledLine<'a> {
    of: &'a Replacement,
    line: &'a Line,
    bindings: &'a Bindings<'a>,
    temporaries: &'a [Register],
    machine: Machine,
}

impl FilledLine<'_> {
    fn encode(&self, carried: &[Modifier]) -> Result<Inst, EditError> {
        let mnemonic = &self.line.mnemonic.text;
        let rows = gcn::rows_named(mnemonic, self.machine);
        if rows.is_empty() {
            let absent = Absent { mnemonic: mnemonic.clone(), machine: self.machine };
            return Err(EditError::NoSuchMnemonic(absent));
        }
        let mut arguments = self.arguments();
        arguments.extend(carried.iter().copied().map(Argument::Modifier));
        gcn::encode(&rows, self.machine, &arguments)
            .map_err(|rejection| EditError::of_line(self.text(carried), rejection))
    }

    fn captured(&self, term: &Term) -> Option<&Item> {
        self.bindings.capture_of(term).map(|capture| &capture.item)
    }

    /// Where `inst`, which this line made, goes if it is a branch.
    fn aim(&self, inst: &Inst) -> Result<Aim, BuildError> {
        let Some(last) = self.line.terms.last() else { return Ok(Aim::AsWritten) };
        if let Some(position) = self.of.position_of_label(&last.token.text) {
            if inst.branch_distance().is_none() {
                return Err(BuildError::MisplacedLabel(Instruction::gcn(Address(0), *inst)));
            }
            return Ok(Aim::Label(position));
        }
        match self.bindings.capture_of(last).and_then(|capture| capture.branch_at) {
            Some(position) => Ok(Aim::TargetOf(position)),
            None => Ok(Aim::AsWritten),
        }
    }

    fn argument(&self, term: &Term) -> Argument {
        if term.is_label() {
            // The layout fills in the offset.
            Number::Decimal(0).into()
        } else if term.temporaries().is_empty() {
            term.fill(self.captured(term))
        } else {
            Argument::read(&self.with_temporaries(term))
        }
    }

    fn with_temporaries(&self, term: &Term) -> String {
        self.of.temporaries.spell(&term.token.text, term.temporaries(), self.temporaries)
    }

    fn arguments(&self) -> Vec<Argument> {
        let terms = &self.line.terms;
        if terms.len() > 1 && self.line.gcn.takes_phrase() {
            return vec![self.phrase()];
        }
        let mut arguments: Vec<_> = terms.iter().map(|term| self.argument(term)).collect();
        if let Some(join) = self.line.join {
            arguments.insert(join, Argument::Join);
        }
        arguments
    }

    /// The one operand that all the terms make together, as those of a wait do.
    fn phrase(&self) -> Argument {
        let terms = &self.line.terms;
        let fields = terms.iter().filter(|term| !term.is_separator());
        if let Some(phrase) =
            Argument::from_fields(fields.map(|term| term.fill(self.captured(term))))
        {
            return phrase;
        }
        // `s_version` joins names and numbers, which mean nothing apart.
        let text: String = terms.iter().map(|term| term.filled_text(self.captured(term))).collect();
        Argument::read(&text)
    }

    /// The line that a message quotes.
    fn text(&self, carried: &[Modifier]) -> String {
        let mut text = self.line.source.text.clone();
        for term in self.line.terms.iter().rev() {
            if let Some(item) = self.captured(term) {
                text.replace_range(term.token.span.clone(), &term.filled_text(Some(item)));
            } else if !term.temporaries().is_empty() {
                text.replace_range(term.token.span.clone(), &self.with_temporaries(term));
            }
        }
        text.truncate(text.find(';').unwrap_or(text.len()));
        if !carried.is_empty() {
            text.extend([" ", &spelling_of(carried)]);
        }
        text
    }
}

/// `old` under the mnemonic of `to`.
fn rename(from: &Line, to: &Line, old: &Inst, bindings: &Bindings<'_>) -> Result<Inst, BuildError> {
    let new = match old.pair_mnemonics() {
        Some(mut halves) if !to.is_pair() => {
            for (half, is_match) in halves.iter_mut().zip(bindings.halves) {
                if is_match && gcn::names(&from.mnemonic.text, half) {
                    *half = &to.mnemonic.text;
                }
            }
            old.renamed(&halves.join(PAIR_JOIN))?
        }
        _ => old.renamed(&to.mnemonic.text)?,
    };
    for (before, after) in old.syntax().operands.iter().zip(new.syntax().operands) {
        if !keeps_value(before.constant, after.constant) {
            return Err(BuildError::ChangesValue { operand: before.argument.spelling() });
        }
    }
    if old.is_banked() && !register_numbers(old).eq(register_numbers(&new)) {
        return Err(BuildError::ChangesBank);
    }
    Ok(new)
}

/// The number of each operand's first register, with its bank.
fn register_numbers(inst: &Inst) -> impl Iterator<Item = Option<u16>> {
    inst.explicit_operands().map(|operand| operand.register().map(|register| register.first))
}

/// Checks that each captured operand means in a new instruction what it did.
fn check_captures(
    line: &Line,
    operands: &[SyntaxOperand],
    bindings: &Bindings<'_>,
) -> Result<(), BuildError> {
    for (term, operand) in line.terms.iter().zip(operands) {
        let Some(capture) = bindings.capture_of(term) else { continue };
        if !keeps_value(capture.constant, operand.constant) {
            return Err(BuildError::ChangesValue { operand: capture.item.spelling() });
        }
    }
    Ok(())
}
