//! Going through a kernel in the order of a listing: each control-flow word, then its clause.

use std::ops::Range;

use super::alu::{Group, OpcodeSet};
use super::code::Code;
use super::control::Clause;
use super::dialect::{Dialect, WORD_BYTES};
use super::fetch::Fetch;
use super::inst::Inst;
use crate::error::Result;

/// Yields each instruction with its byte offset in the kernel.
#[derive(Clone, Debug)]
pub(crate) struct Walk<'a> {
    code: Code<'a>,
    /// The indexes of the control-flow words that are still to come.
    controls: Range<usize>,
    /// What is left of the clause that the last control-flow word started.
    clause: Option<Clause>,
    /// The ALU group that was read last.
    group: Option<Group>,
    /// The indexes of that group's instructions that are still to come.
    rest_of_group: Range<usize>,
}

impl<'a> Walk<'a> {
    /// Checks the whole kernel first, so that no step of the walk can fail.
    pub fn new(bytes: &'a [u8], dialect: Dialect) -> Result<Self> {
        let code = Code::new(bytes, dialect)?;
        code.search(&OpcodeSet::default(), |_| Ok(()))?;
        let controls = 0..code.control_words;
        Ok(Self { code, controls, clause: None, group: None, rest_of_group: 0..0 })
    }

    fn next_in_group(&mut self) -> Option<(usize, Inst)> {
        let index = self.rest_of_group.next()?;
        let group = self.group.as_ref()?;
        Some((group.offset(index), Inst::Alu(group.instruction(index))))
    }

    fn next_in_clause(&mut self) -> Option<(usize, Inst)> {
        let clause = self.clause.as_mut()?;
        if clause.words().is_empty() {
            return None;
        }
        match clause {
            Clause::Alu(rest) => {
                let group = self.code.group(rest.clone()).ok()?;
                rest.start = group.end();
                self.rest_of_group = 0..group.len();
                self.group = Some(group);
                self.next_in_group()
            }
            Clause::Fetch(rest) => {
                let index = rest.start;
                rest.start += Fetch::WORDS;
                Some((index * WORD_BYTES, Inst::Fetch(self.code.fetch(index))))
            }
        }
    }

    fn next_control(&mut self) -> Option<(usize, Inst)> {
        let index = self.controls.next()?;
        let control = self.code.control(index);
        self.clause = control.clause();
        Some((index * WORD_BYTES, Inst::Control(control)))
    }
}

impl Iterator for Walk<'_> {
    type Item = (usize, Inst);

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(item) = self.next_in_group() {
            return Some(item);
        }
        if let Some(item) = self.next_in_clause() {
            return Some(item);
        }
        self.next_control()
    }
}
