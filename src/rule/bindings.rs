//! What a match found.

use super::data_flow::DataFlow;
use super::item::Item;
use super::term::Term;
use crate::isa::gcn::{Constant, Modifier};

#[derive(Debug, Default)]
pub(crate) struct Bindings<'p> {
    pub(super) captures: Vec<Capture<'p>>,
    /// Which halves of a VOPD pair matched, if the pattern has only one.
    pub(super) halves: [bool; 2],
    pub(super) flow: DataFlow<'p>,
    /// The modifiers that the pattern did not name.
    pub(super) other_modifiers: Vec<Modifier>,
}

#[derive(Debug)]
pub(super) struct Capture<'p> {
    name: &'p str,
    pub item: Item,
    /// The value of the operand that it was in, if that is a number.
    pub constant: Option<Constant>,
    /// For a branch's offset, the position of that branch in the match.
    pub branch_at: Option<usize>,
}

impl<'p> Bindings<'p> {
    /// What the term's capture stands for, if it has one that is bound.
    pub(super) fn capture_of(&self, term: &Term) -> Option<&Capture<'p>> {
        let name = term.capture()?;
        self.captures.iter().find(|capture| capture.name == name)
    }

    /// Whether the term matches the item. If so, and only then, its capture is bound.
    pub(super) fn bind(&mut self, term: &'p Term, item: &Item, constant: Option<Constant>) -> bool {
        if term.hole.is_none() {
            return term.is_value_of(item, constant);
        }
        let Some(inner) = term.extract(item) else { return false };
        if let Some(bound) = self.capture_of(term) {
            return inner.is_same_as(&bound.item) && keeps_value(bound.constant, constant);
        }
        if let Some(name) = term.capture() {
            self.captures.push(Capture { name, item: inner, constant, branch_at: None });
        }
        true
    }

    /// Notes that the term's capture is the offset of the branch at this position of the match.
    pub(super) fn mark_branch(&mut self, term: &Term, position: usize) {
        for capture in &mut self.captures {
            if Some(capture.name) == term.capture() {
                capture.branch_at.get_or_insert(position);
            }
        }
    }
}

/// Whether one number has the same value in two operands, which may differ in width or sign.
pub(super) fn keeps_value(old: Option<Constant>, new: Option<Constant>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => old.survives_as(new),
        _ => true,
    }
}
