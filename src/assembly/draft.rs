//! The new code and descriptor of one function, before they are in its object.

use std::collections::HashMap;
use std::fmt::Display;

use super::labels::Labels;
use super::settings::Settings;
use super::source::{Source, Span};
use crate::container::{Descriptor, EntryChange, Moves};
use crate::error::{Error, ErrorKind};
use crate::isa::gcn::Machine;
use crate::program::Kernel;
use crate::rewrite::Substitute;

pub(super) struct Draft<'a> {
    /// The function's place among those of its object, which no stage changes.
    pub index: usize,
    pub old: Kernel<'a>,
    pub machine: Machine,
    pub code: Substitute,
    /// `None` if the descriptor and the metadata stay as they are.
    pub descriptor: Option<(Descriptor, EntryChange)>,
    /// `None` if it comes from another build.
    pub text: Option<FromText<'a>>,
}

/// What the checks need to know of the text that a draft was made of.
pub(super) struct FromText<'a> {
    pub source: &'a Source,
    /// The offset at which each statement's bytes start, in order.
    pub statements: Vec<(usize, Span)>,
    /// The instructions whose literal was made of labels or symbols, by their offsets.
    pub symbolic: HashMap<usize, Symbolic>,
    /// The offsets of the instructions that are written as such, and not as numbers, in order.
    pub instructions: Vec<usize>,
    /// `None` unless the text changes a directive.
    pub directives: Option<EditedDirectives>,
}

/// A literal that was made of labels or symbols.
#[derive(Clone, Debug)]
pub(super) struct Symbolic {
    /// The offset of each label in it.
    pub labels: Vec<usize>,
}

pub(super) struct EditedDirectives {
    pub settings: Settings,
    /// Where the text changes the count of vector registers, if it does.
    pub vectors: Option<Span>,
    /// The same for scalar registers.
    pub scalars: Option<Span>,
    /// The line that opens the block.
    pub block: Span,
}

impl Draft<'_> {
    pub fn changes_code(&self) -> bool {
        self.code.has_moved || self.code.bytes != self.old.code()
    }

    pub fn is_change(&self) -> bool {
        self.changes_code() || self.descriptor.is_some()
    }

    /// A refusal of the instruction at this offset of the new code.
    pub fn refusal_at(&self, offset: usize, message: impl Display) -> Error {
        if let Some(text) = &self.text {
            return text.source.refusal(text.span_at(offset), message);
        }
        let message = format!("at offset {offset:#x} of the other build's code: {message}");
        self.refusal(message)
    }

    pub fn refusal(&self, message: impl Display) -> Error {
        refusal_of(self.old, message)
    }
}

pub(super) fn refusal_of(kernel: Kernel<'_>, message: impl Display) -> Error {
    Error::new(ErrorKind::Refused, message).within(format_args!("kernel `{}`", kernel.name()))
}

impl FromText<'_> {
    /// The statement that makes the byte at `offset`. There is at least one.
    pub fn span_at(&self, offset: usize) -> &Span {
        let after = self.statements.partition_point(|&(start, _)| start <= offset);
        &self.statements[after.saturating_sub(1)].1
    }
}

/// Where the old labels of a function go, so that its symbols can follow. One that the new code lacks, or
/// has out of order, goes with the one before it.
pub(super) fn moves_of(old: &Labels, new_offset: impl Fn(&str) -> Option<usize>) -> Moves {
    let mut moves = Moves::default();
    let mut last = 0;
    for (&offset, labels) in old.places.range(1..) {
        let kept = labels.iter().filter_map(|label| new_offset(&label.name));
        last = kept.filter(|&new| new >= last).min().unwrap_or(last);
        moves.push(offset, last);
    }
    moves
}
