//! Finding the matches of one rule in GCN code, and what it makes of each.

use std::collections::HashMap;
use std::rc::Rc;

use super::sites::{Built, Outcome, Proposal};
use crate::graph::Body;
use crate::isa::gcn::{Finder, Inst, Machine, registers_of};
use crate::isa::{Instruction, Register};
use crate::position::Address;
use crate::rule::{Bindings, BuildError, Rule};

const CACHE_ENTRIES: usize = 1 << 12;

/// A match, as far as its own instructions show.
pub(super) struct Found {
    /// Its temporaries only stand in for those that it will get.
    pub proposal: Proposal,
    /// The registers that must be dead after it.
    pub dead: Vec<Register>,
}

/// What a rule makes of some instructions that it matches.
#[derive(Clone)]
struct Known {
    outcome: Rc<Outcome>,
    dead: Vec<Register>,
}

/// Finds the matches of one rule, in one wave size.
pub(super) struct Matcher<'r> {
    rule_index: usize,
    rule: &'r Rule,
    finder: Finder,
    /// Compiled code repeats itself, so what the rule makes of some instructions is kept. `None` says
    /// that it does not match them.
    cache: HashMap<Vec<Inst>, Option<Known>>,
    /// The same, with the temporaries of a site.
    completed: HashMap<(Vec<Inst>, Vec<Register>), Rc<Outcome>>,
}

impl<'r> Matcher<'r> {
    pub fn new(rule_index: usize, rule: &'r Rule, machine: Machine) -> Self {
        let finder = Finder::new(&rule.pattern.lines[0].gcn, machine);
        Self { rule_index, rule, finder, cache: HashMap::new(), completed: HashMap::new() }
    }

    /// The offsets, in order, where the first opcode of the pattern may be.
    pub fn candidates(&self, code: &[u8]) -> Vec<usize> {
        self.finder.find(code)
    }

    /// Adds the matches at some candidates. They may overlap.
    pub fn add_matches(&mut self, body: &Body, candidates: &[usize], found: &mut Vec<Found>) {
        let mut start = 0;
        for &offset in candidates {
            while body.offset_of(start) < offset {
                start += 1;
            }
            if body.offset_of(start) != offset {
                continue;
            }
            let range = start..body.len().min(start + self.rule.pattern.lines.len());
            if let Some(Known { outcome, dead }) = self.known(&body.insts[range.clone()]) {
                found.push(Found {
                    proposal: Proposal { range, rule: self.rule_index, outcome },
                    dead,
                });
            }
        }
    }

    fn known(&mut self, old: &[Inst]) -> Option<Known> {
        if let Some(known) = self.cache.get(old) {
            return known.clone();
        }
        if self.cache.len() == CACHE_ENTRIES {
            self.cache.clear();
        }
        let known = self.bindings(old).map(|bindings| {
            let built =
                self.stand_ins(old).and_then(|temporaries| self.build(old, &bindings, temporaries));
            Known { outcome: outcome_of(built), dead: self.rule.pattern.dead_registers(&bindings) }
        });
        self.cache.insert(old.into(), known.clone());
        known
    }

    /// What the rule makes of a match with these registers for its temporaries.
    pub fn outcome_with(&mut self, old: &[Inst], temporaries: Vec<Register>) -> Rc<Outcome> {
        let key = (old.to_vec(), temporaries);
        if let Some(outcome) = self.completed.get(&key) {
            return Rc::clone(outcome);
        }
        if self.completed.len() == CACHE_ENTRIES {
            self.completed.clear();
        }
        let bindings = self.bindings(old).unwrap_or_default();
        let outcome = outcome_of(self.build(old, &bindings, key.1.clone()));
        self.completed.insert(key, Rc::clone(&outcome));
        outcome
    }

    fn bindings(&self, old: &[Inst]) -> Option<Bindings<'r>> {
        let unplaced: Vec<Instruction> =
            old.iter().map(|&inst| Instruction::gcn(Address::default(), inst)).collect();
        self.rule.pattern.matches(&unplaced)
    }

    /// Registers for the temporaries that neither side names otherwise.
    fn stand_ins(&self, old: &[Inst]) -> Result<Vec<Register>, BuildError> {
        let mut chosen = Vec::new();
        for need in self.rule.replacement.temporaries.needs(old[0].machine) {
            let is_taken = |candidate: Register| {
                let mut taken = registers_of(old).chain(self.rule.replacement.spelled_registers());
                taken.any(|other| other.overlaps(candidate))
                    || chosen.iter().any(|&other| candidate.overlaps(other))
            };
            let found = need.candidates(old[0].machine).find(|&candidate| !is_taken(candidate));
            chosen.push(found.ok_or(BuildError::NoTemporaries)?);
        }
        Ok(chosen)
    }

    fn build(
        &self,
        old: &[Inst],
        bindings: &Bindings<'_>,
        temporaries: Vec<Register>,
    ) -> Result<Built, BuildError> {
        let rule = self.rule;
        let sequence = rule.replacement.build(&rule.pattern, old, bindings, &temporaries)?;
        let reordered = rule.check_dependencies(old, &sequence)?;
        let mut built = Built::new(old, sequence, reordered, temporaries);
        built.dead = rule.pattern.dead_registers(bindings);
        Ok(built)
    }
}

fn outcome_of(built: Result<Built, BuildError>) -> Rc<Outcome> {
    Rc::new(match built {
        Ok(built) => Outcome::Built(built),
        Err(error) => Outcome::Refused(error.to_string()),
    })
}
