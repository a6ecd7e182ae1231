//! Finding the sites of rules in a GCN object, and handing them to the rewriter.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::claim::both_claim;
use super::report::KernelSites;
use super::warning;
use crate::container::Edits;
use crate::error::Result;
use crate::graph::{Body, Function};
use crate::isa::gcn::{Finder, Inst, Machine};
use crate::isa::{Instruction, Register};
use crate::position::{Address, sort_by_place};
use crate::program::{Kernel, Object};
use crate::rewrite::{ObjectFacts, Replacement, Rewriter};
use crate::rule::{Bindings, BuildError, Rule};

/// What the functions of one object share.
pub(super) struct Searcher<'a> {
    facts: ObjectFacts<'a>,
    /// By rule, then by wave size.
    matchers: Vec<[Option<Matcher>; 2]>,
}

/// Where a rule matches, by the indexes of the instructions.
struct Match<'r> {
    range: Range<usize>,
    rule_index: usize,
    rule: &'r Rule,
    outcome: Rc<Outcome>,
}

impl<'a> Searcher<'a> {
    pub fn new(object: &'a Object<'a>, rules: usize) -> Self {
        let matchers = (0..rules).map(|_| [None, None]).collect();
        Self { facts: ObjectFacts::new(object), matchers }
    }

    /// Adds the sites of `rules`, each given with its index, and the bytes that they change. Error
    /// offsets count from the code's start.
    pub fn patch(
        &mut self,
        kernel: Kernel<'a>,
        machine: Machine,
        rules: &[(usize, &Rule)],
        sites: &mut KernelSites,
        edits: &mut Edits,
    ) -> Result<()> {
        // Most functions have no candidate, and are never decoded.
        let mut body = None;
        let mut matches = Vec::new();
        for &(rule_index, rule) in rules {
            let matcher = self.matchers[rule_index][machine.wave as usize]
                .get_or_insert_with(|| Matcher::new(rule, machine));
            let candidates = matcher.finder.find(kernel.code());
            if candidates.is_empty() {
                continue;
            }
            let body = match &mut body {
                Some(body) => body,
                None => body.insert(Function::decode(kernel, machine)?),
            };
            matcher.add_matches(body, &candidates, rule_index, rule, &mut matches);
        }
        let Some(body) = body else { return Ok(()) };
        if matches.is_empty() {
            return Ok(());
        }
        sort_by_place(&mut matches, |found| found.range.start);
        check_overlaps(&body, &matches)?;

        let function = Function::of(kernel, body);
        let ranges = matches.iter().map(|found| found.range.clone()).collect();
        let mut rewriter =
            Rewriter::new(&self.facts, kernel, &function, ranges, sites.target, machine);
        for found in matches {
            rewrite(&mut rewriter, &function, found, sites);
        }
        rewriter.finish(edits)
    }
}

/// `matches` are in order.
fn check_overlaps(body: &Body, matches: &[Match<'_>]) -> Result<()> {
    for [first, second] in matches.array_windows() {
        let shared = second.range.start;
        if shared < first.range.end {
            let error = both_claim(first.rule, second.rule, &body.instruction(shared));
            return Err(error.at(body.offset_of(shared)));
        }
    }
    Ok(())
}

/// Makes one replacement if it is safe, and reports the site either way.
fn rewrite(
    rewriter: &mut Rewriter<'_>,
    function: &Function,
    found: Match<'_>,
    sites: &mut KernelSites,
) {
    let old = function.body.instructions(found.range.clone());
    let built = match (&*found.outcome, rewriter.check_function()) {
        // Where the instructions themselves are in doubt, that says more than any other reason.
        (_, Err(refusal)) => {
            return sites.push(found.rule_index, &old, Err(&refusal.to_string()), None);
        }
        (Outcome::Refused(reason), _) => {
            return sites.push(found.rule_index, &old, Err(reason), None);
        }
        (Outcome::Built(built), _) => built,
    };
    let replacement = Replacement { insts: &built.insts, reordered: &built.reordered };
    match rewriter.replace(found.range, replacement) {
        Ok(new) => {
            let new: Vec<Instruction> = new.collect();
            sites.push(found.rule_index, &old, Ok(&new), built.warning.clone());
        }
        Err(refusal) => sites.push(found.rule_index, &old, Err(&refusal.to_string()), None),
    }
}

/// Finds the matches of one rule, in one wave size.
struct Matcher {
    finder: Finder,
    /// Compiled code repeats itself, so what the rule makes of some instructions is kept. `None` says
    /// that it does not match them.
    cache: HashMap<Vec<Inst>, Option<Rc<Outcome>>>,
}

impl Matcher {
    const CACHE_ENTRIES: usize = 1 << 12;

    fn new(rule: &Rule, machine: Machine) -> Self {
        Self { finder: Finder::new(&rule.pattern.lines[0].gcn, machine), cache: HashMap::new() }
    }

    /// `candidates` are the offsets, in order, where the first opcode of the pattern may be.
    fn add_matches<'r>(
        &mut self,
        body: &Body,
        candidates: &[usize],
        rule_index: usize,
        rule: &'r Rule,
        matches: &mut Vec<Match<'r>>,
    ) {
        let mut first_free = 0;
        for &offset in candidates {
            let Some(start) = body.index_at(body.address().plus(offset)) else { continue };
            if start < first_free {
                continue;
            }
            let range = start..body.len().min(start + rule.pattern.lines.len());
            if let Some(outcome) = self.outcome(rule, &body.insts[range.clone()]) {
                first_free = range.end;
                matches.push(Match { range, rule_index, rule, outcome });
            }
        }
    }

    fn outcome(&mut self, rule: &Rule, old: &[Inst]) -> Option<Rc<Outcome>> {
        if let Some(known) = self.cache.get(old) {
            return known.clone();
        }
        if self.cache.len() == Self::CACHE_ENTRIES {
            self.cache.clear();
        }
        let outcome = Outcome::of(rule, old).map(Rc::new);
        self.cache.insert(old.into(), outcome.clone());
        outcome
    }
}

/// What a rule makes of some instructions, wherever they are.
enum Outcome {
    Built(Built),
    /// The reason is worded once, since many sites may share it.
    Refused(String),
}

struct Built {
    insts: Vec<Inst>,
    reordered: Vec<Register>,
    warning: Option<String>,
}

impl Outcome {
    /// `None` if the rule does not match them.
    fn of(rule: &Rule, old: &[Inst]) -> Option<Self> {
        let unplaced: Vec<Instruction> =
            old.iter().map(|&inst| Instruction::gcn(Address::default(), inst)).collect();
        let bindings = rule.pattern.matches(&unplaced)?;
        Some(match Built::new(rule, old, &bindings) {
            Ok(built) => Self::Built(built),
            Err(error) => Self::Refused(error.to_string()),
        })
    }
}

impl Built {
    fn new(rule: &Rule, old: &[Inst], bindings: &Bindings<'_>) -> Result<Self, BuildError> {
        let insts = rule.replacement.build(&rule.pattern, old, bindings)?;
        let reordered = rule.check_dependencies(old, &insts)?;
        let warning = warning::describe_change(old, &insts);
        Ok(Self { insts, reordered, warning })
    }
}
