//! What a rule does on TeraScale: it swaps an ALU opcode, and may reorder the sources.

use super::line::Line;
use super::mistake::{Mistake, Problem};
use super::pattern::Pattern;
use super::replacement::Replacement;
use crate::isa::terascale::{AluOpcode, OpcodeSet, Order, SAME_ORDER, check_same_operands};
use crate::selection::caseless_glob;

#[derive(Clone, Debug)]
pub(crate) struct Swap {
    pub old: OpcodeSet,
    pub new: AluOpcode,
    pub order: Order,
}

impl Swap {
    /// `None` if the rule is for GCN.
    pub(super) fn of(
        pattern: &Pattern,
        replacement: &Replacement,
    ) -> Result<Option<Self>, Mistake> {
        if replacement.keeps_match() {
            return Ok(None);
        }
        match (&pattern.lines[..], &replacement.lines[..]) {
            ([from], [to]) if to.is_terascale => Self::between(from, to).map(Some),
            _ => Ok(None),
        }
    }

    fn between(from: &Line, to: &Line) -> Result<Self, Mistake> {
        let Some(new) = AluOpcode::named(&to.mnemonic.text) else {
            return Err(to.mistake_in_mnemonic(Problem::ReplacementNotAlu));
        };
        let is_sought = caseless_glob(&from.mnemonic.text);
        let old: Vec<_> = AluOpcode::all().filter(|opcode| is_sought(opcode.name())).collect();
        if old.is_empty() {
            return Err(from.mistake_in_mnemonic(Problem::PatternNotAlu));
        }
        for &opcode in &old {
            if let Err(mismatch) = check_same_operands(opcode, new) {
                return Err(to.mistake_in_mnemonic(Problem::OtherOperands(mismatch)));
            }
        }
        let Some(order) = source_order(from, to, new) else {
            let problem = if new.has_destination() {
                Problem::NotAReordering
            } else {
                Problem::ChangesLdsOperands
            };
            return Err(to.mistake(0..to.source.text.len(), problem));
        };
        Ok(Self { old: old.into_iter().collect(), new, order })
    }
}

fn term_texts(line: &Line) -> Vec<&str> {
    line.terms.iter().map(|term| term.token.text.as_str()).collect()
}

/// Where each source of `to` is in `from`. `None` unless the two have the same terms but for that.
fn source_order(from: &Line, to: &Line, opcode: AluOpcode) -> Option<Order> {
    let from = term_texts(from);
    let to = term_texts(to);
    let mut order = SAME_ORDER;
    if to.is_empty() || from == to {
        return Some(order);
    }
    let operands = opcode.operands();
    let first = operands - opcode.sources();
    let mut unplaced: Vec<_> = from.get(first..operands)?.iter().map(Some).collect();
    for (place, source) in order.iter_mut().zip(to.get(first..operands)?) {
        *place = unplaced.iter().position(|&other| other == Some(source))?;
        unplaced[*place] = None;
    }
    let keeps_the_rest = from[..first] == to[..first] && from[operands..] == to[operands..];
    if keeps_the_rest { Some(order) } else { None }
}
