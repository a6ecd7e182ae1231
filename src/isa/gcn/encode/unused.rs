//! The arguments that no field has taken yet.

use crate::isa::gcn::argument::Argument;
use crate::isa::gcn::modifier::Modifier;

/// An argument, and its place among all of them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Given<'a> {
    pub index: usize,
    pub argument: &'a Argument,
}

#[derive(Debug)]
pub(super) struct Unused<'a>(Vec<Given<'a>>);

impl<'a> Unused<'a> {
    pub fn new(arguments: &'a [Argument]) -> Self {
        Self(
            arguments
                .iter()
                .enumerate()
                .map(|(index, argument)| Given { index, argument })
                .collect(),
        )
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<Given<'a>> {
        self.0.first().copied()
    }

    /// The first that is written `key:value`.
    pub fn with_key(&self, key: &str) -> Option<Given<'a>> {
        self.0.iter().copied().find(|given| given.argument.key() == Some(key))
    }

    pub fn with_modifier(&self, modifier: Modifier) -> Option<Given<'a>> {
        self.0.iter().copied().find(|given| given.argument.as_modifier() == Some(modifier))
    }

    pub fn remove(&mut self, taken: Given<'_>) {
        self.0.retain(|given| given.index != taken.index);
    }
}
