//! Following the control-flow program to its clauses.
//!
//! Nothing marks a word as an instruction: only a clause's address and the groups before it tell
//! code from literals and padding. This file assumes that a kernel starts with its control-flow
//! program, and that every clause is named by a word of it. It guarantees that each clause lies
//! inside the kernel, after the program and apart from every other, so that no word has two
//! meanings. Error offsets count from the kernel's start.

use std::ops::Range;

use super::alu::{Group, OpcodeSet, Skimmer, Stop};
use super::control::{Clause, Control};
use super::dialect::{Dialect, WORD_BYTES, damaged};
use super::fetch::Fetch;
use crate::error::Result;
use crate::position::sort_by_place;

/// One kernel, whose clauses are known to lie inside it and apart.
#[derive(Clone, Debug)]
pub(crate) struct Code<'a> {
    words: &'a [[u8; WORD_BYTES]],
    dialect: Dialect,
    /// The length of the control-flow program.
    pub(super) control_words: usize,
    /// In address order, each once however often it is run.
    clauses: Vec<Clause>,
}

/// What a search learns of a kernel as a whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Searched {
    /// Whether an ALU or control-flow word is no instruction. The first may have literals that were
    /// taken for code, and the second may start a clause that was not followed.
    pub has_unknown_word: bool,
}

impl<'a> Code<'a> {
    pub fn new(bytes: &'a [u8], dialect: Dialect) -> Result<Self> {
        let (words, _) = bytes.as_chunks();
        let mut code = Self { words, dialect, control_words: 0, clauses: Vec::new() };
        code.read_control_flow()?;
        sort_by_place(&mut code.clauses, |clause| clause.words().start);
        code.clauses.dedup();
        code.check_clauses_are_apart()?;
        Ok(code)
    }

    fn read_control_flow(&mut self) -> Result<()> {
        // Subroutines follow the end of the main program.
        let mut furthest_target = 0;
        let mut main_has_ended = false;
        for index in 0..self.words.len() {
            let control = self.control(index);
            if let Some(clause) = control.clause() {
                if clause.words().end > self.words.len() {
                    return Err(damaged(index, "a clause lies outside its kernel"));
                }
                self.clauses.push(clause);
            }
            if let Some(target) = control.branch_target() {
                furthest_target = furthest_target.max(target);
            }
            let stops = control.ends_program() || (main_has_ended && control.returns());
            main_has_ended |= stops;
            if stops && furthest_target <= index {
                self.control_words = index + 1;
                return Ok(());
            }
        }
        Err(damaged(0, "the control-flow program has no end"))
    }

    /// Were two clauses to overlap, one word could be both an instruction and a literal.
    fn check_clauses_are_apart(&self) -> Result<()> {
        let mut end = self.control_words;
        for clause in &self.clauses {
            let words = clause.words();
            if words.start < end {
                return Err(damaged(words.start, "a clause overlaps the code before it"));
            }
            end = words.end;
        }
        Ok(())
    }

    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.words[index])
    }

    pub(super) fn control(&self, index: usize) -> Control {
        Control { word: self.word(index), dialect: self.dialect }
    }

    pub(super) fn fetch(&self, index: usize) -> Fetch {
        Fetch { words: [self.word(index), self.word(index + 1)], dialect: self.dialect }
    }

    /// The first group of what is left of an ALU clause.
    pub(super) fn group(&self, rest_of_clause: Range<usize>) -> Result<Group> {
        Group::read(&self.words[..rest_of_clause.end], rest_of_clause.start, self.dialect)
    }

    /// Checks every ALU group, and visits in address order at least those that have a wanted opcode.
    pub fn search(
        &self,
        wanted: &OpcodeSet,
        mut visit: impl FnMut(&Group) -> Result<()>,
    ) -> Result<Searched> {
        let skimmer = Skimmer::new(self.dialect, wanted);
        let mut has_unknown_word =
            (0..self.control_words).any(|index| self.control(index).mnemonic().is_none());
        for clause in &self.clauses {
            let Clause::Alu(words) = clause else { continue };
            let mut next = words.start;
            loop {
                let group = match skimmer.skip(&self.words[..words.end], next) {
                    Stop::Wanted(group) => group,
                    Stop::At(start) if start == words.end => break,
                    Stop::At(start) => {
                        let group = self.group(start..words.end)?;
                        has_unknown_word |= group.has_unknown();
                        group
                    }
                };
                visit(&group)?;
                next = group.end();
            }
        }
        Ok(Searched { has_unknown_word })
    }
}
