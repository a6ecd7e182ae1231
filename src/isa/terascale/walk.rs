//! Following the control-flow program to its clauses. Error offsets count from the kernel's start.

use std::fmt::{self, Display};
use std::ops::Range;

use super::control::Clause;
use super::skim::{Skimmer, Stop};
use super::{Alu, Control, Dialect, Fetch, Group, OpcodeSet, WORD_BYTES};
use crate::error::{Error, Result};
use crate::position::sort_by_place;

/// One kernel, whose clauses are known to lie inside it and apart.
#[derive(Clone, Debug)]
pub(crate) struct Code<'a> {
    words: &'a [[u8; WORD_BYTES]],
    dialect: Dialect,
    control_words: usize,
    /// In address order, each once however often it is run.
    clauses: Vec<Clause>,
}

impl<'a> Code<'a> {
    pub fn new(bytes: &'a [u8], dialect: Dialect) -> Result<Self> {
        let mut code =
            Self { words: bytes.as_chunks().0, dialect, control_words: 0, clauses: Vec::new() };
        code.read_control_flow()?;
        sort_by_place(&mut code.clauses, |clause| clause.words().start);
        code.clauses.dedup();
        // Were two to overlap, one word could be both an instruction and a literal.
        let mut end = code.control_words;
        for words in code.clauses.iter().map(Clause::words) {
            if words.start < end {
                return Err(damaged(words.start, "a clause overlaps the code before it"));
            }
            end = words.end;
        }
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
            furthest_target = furthest_target.max(control.branch_target().unwrap_or(0));
            let stops = control.ends_program() || (main_has_ended && control.returns());
            main_has_ended |= stops;
            if stops && furthest_target <= index {
                self.control_words = index + 1;
                return Ok(());
            }
        }
        Err(damaged(0, "the control-flow program has no end"))
    }

    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.words[index])
    }

    fn control(&self, index: usize) -> Control {
        Control { word: self.word(index), dialect: self.dialect }
    }

    fn fetch(&self, index: usize) -> Fetch {
        Fetch { words: [self.word(index), self.word(index + 1)], dialect: self.dialect }
    }

    fn group(&self, rest_of_clause: &Range<usize>) -> Result<Group> {
        Group::read(&self.words[..rest_of_clause.end], rest_of_clause.start, self.dialect)
    }

    /// Checks every ALU group, and visits in address order at least those that have a wanted opcode.
    /// Returns whether a word of theirs is no instruction, or one of the control flow, which could
    /// start a clause that was not followed.
    pub fn search(
        &self,
        wanted: &OpcodeSet,
        mut visit: impl FnMut(&Group) -> Result<()>,
    ) -> Result<bool> {
        let skimmer = Skimmer::new(self.dialect, wanted);
        let mut has_unknown =
            (0..self.control_words).any(|index| self.control(index).mnemonic().is_none());
        for clause in &self.clauses {
            let Clause::Alu(mut rest) = clause.clone() else { continue };
            loop {
                let group = match skimmer.skip(&self.words[..rest.end], rest.start) {
                    Stop::Wanted(group) => group,
                    Stop::At(start) if start == rest.end => break,
                    Stop::At(start) => self
                        .group(&(start..rest.end))
                        .inspect(|group| has_unknown |= group.has_unknown())?,
                };
                visit(&group)?;
                rest.start = group.end();
            }
        }
        Ok(has_unknown)
    }

    /// Every instruction as a listing has them: each control-flow word, then its clause.
    pub fn into_words(self) -> Result<Words<'a>> {
        self.search(&OpcodeSet::default(), |_| Ok(()))?;
        Ok(Words { code: self, next_control: 0, clause: Clause::Alu(0..0), group: None })
    }
}

fn damaged(word: usize, what: &str) -> Error {
    Error::malformed(word * WORD_BYTES, format!("{what}; the code is damaged, or for another GPU"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Control(Control),
    Alu(Alu),
    Fetch(Fetch),
}

impl Word {
    pub fn mnemonic(self) -> Option<&'static str> {
        match self {
            Self::Control(control) => control.mnemonic(),
            Self::Alu(alu) => alu.mnemonic(),
            Self::Fetch(fetch) => fetch.mnemonic(),
        }
    }

    pub fn encoding(&self) -> &[u64] {
        match self {
            Self::Control(Control { word, .. }) | Self::Alu(Alu { word, .. }) => {
                std::slice::from_ref(word)
            }
            Self::Fetch(fetch) => &fetch.words,
        }
    }
}

impl Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Control(control) => control.fmt(f),
            Self::Alu(alu) => alu.fmt(f),
            Self::Fetch(fetch) => fetch.fmt(f),
        }
    }
}

/// Yields each instruction with its byte offset in the kernel.
#[derive(Clone, Debug)]
pub(crate) struct Words<'a> {
    code: Code<'a>,
    next_control: usize,
    /// What is left of the clause that the last control-flow word started.
    clause: Clause,
    group: Option<(Group, usize)>,
}

impl Iterator for Words<'_> {
    type Item = (usize, Word);

    fn next(&mut self) -> Option<Self::Item> {
        if let Some((group, next)) = &mut self.group
            && *next < group.len()
        {
            *next += 1;
            return Some((group.offset(*next - 1), Word::Alu(group.instruction(*next - 1))));
        }
        match &mut self.clause {
            Clause::Alu(rest) if rest.start < rest.end => {
                // `into_words` has read every group once, so this cannot fail.
                let group = self.code.group(rest).ok()?;
                rest.start = group.end();
                self.group = Some((group, 0));
                self.next()
            }
            Clause::Fetch(rest) if rest.start < rest.end => {
                let index = rest.start;
                rest.start += 2;
                Some((index * WORD_BYTES, Word::Fetch(self.code.fetch(index))))
            }
            _ if self.next_control < self.code.control_words => {
                let index = self.next_control;
                self.next_control += 1;
                let control = self.code.control(index);
                self.clause = control.clause().unwrap_or(Clause::Alu(0..0));
                Some((index * WORD_BYTES, Word::Control(control)))
            }
            _ => None,
        }
    }
}
