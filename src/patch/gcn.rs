//! Finding, checking and verifying the sites of a GCN object.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::body::Body;
use super::checks::{self, Replacement, Surroundings};
use super::jumps::{Jumps, Linkage};
use super::report::KernelSites;
use crate::container::Resources;
use crate::error::{Error, ErrorKind, Result};
use crate::isa::Instruction;
use crate::isa::gcn::{Finder, Inst, Machine, Walk};
use crate::position::{Address, sort_by_place};
use crate::program::{Kernel, Object};
use crate::rule::{Bindings, BuildError, Rule};
use crate::selection::Selection;

/// What the functions of one object share.
pub(super) struct Searcher<'a> {
    object: &'a Object<'a>,
    /// By rule, then by wave size.
    memories: Vec<[Option<Memory>; 2]>,
    targets: OnceCell<Vec<Address>>,
    entries: OnceCell<Vec<Address>>,
    /// The least that any kernel is given, and whether there is a helper.
    shared: OnceCell<(Resources, bool)>,
}

struct Match<'r> {
    range: Range<usize>,
    index: usize,
    rule: &'r Rule,
    rewrite: Rc<Rewrite>,
}

/// What a rule makes of some instructions, wherever they are.
enum Rewrite {
    Built {
        replacement: Replacement,
        warning: Option<String>,
    },
    /// The reason is worded once, since many sites may share it.
    Refused {
        reason: String,
    },
}

impl Rewrite {
    /// `None` if the rule does not match them.
    fn of(rule: &Rule, old: &[Inst]) -> Option<Rc<Self>> {
        let before = unplaced(old);
        let bindings = rule.pattern.matches(&before)?;
        let rewrite = match build(rule, old, &bindings) {
            Ok(replacement) => {
                let warning = checks::warning(&before, &unplaced(&replacement.words));
                Self::Built { replacement, warning }
            }
            Err(error) => Self::Refused { reason: error.to_string() },
        };
        Some(Rc::new(rewrite))
    }
}

fn build(rule: &Rule, old: &[Inst], bindings: &Bindings<'_>) -> Result<Replacement, BuildError> {
    let words = rule.replacement.build(&rule.pattern, old, bindings)?;
    let reordered = rule.check_dependencies(old, &words)?;
    Ok(Replacement { words, reordered })
}

fn unplaced(words: &[Inst]) -> Vec<Instruction> {
    words.iter().map(|&word| Instruction::gcn(Address::default(), word)).collect()
}

/// What one rule has learnt of an object, in one wave size.
struct Memory {
    finder: Finder,
    /// Compiled code repeats itself, and assembling is slow.
    rewrites: HashMap<Vec<Inst>, Option<Rc<Rewrite>>>,
}

impl Memory {
    fn rewrite(&mut self, rule: &Rule, old: &[Inst]) -> Option<Rc<Rewrite>> {
        const MOST_REMEMBERED: usize = 1 << 12;
        if let Some(known) = self.rewrites.get(old) {
            return known.clone();
        } else if self.rewrites.len() == MOST_REMEMBERED {
            self.rewrites.clear();
        }
        self.rewrites.entry(old.into()).or_insert(Rewrite::of(rule, old)).clone()
    }
}

impl<'a> Searcher<'a> {
    pub fn new(object: &'a Object<'a>, rules: usize) -> Self {
        Self {
            object,
            memories: (0..rules).map(|_| Default::default()).collect(),
            targets: OnceCell::new(),
            entries: OnceCell::new(),
            shared: OnceCell::new(),
        }
    }

    /// Adds the sites of `rules`, each given with its index. Error offsets count from the code's start.
    pub fn find_sites(
        &mut self,
        kernel: Kernel<'_>,
        machine: Machine,
        rules: &[(usize, &Rule)],
        sites: &mut KernelSites,
    ) -> Result<()> {
        let body = OnceCell::new();
        let mut matches = Vec::new();
        for &(index, rule) in rules {
            let memory =
                self.memories[index][machine.wave as usize].get_or_insert_with(|| Memory {
                    finder: Finder::new(&rule.pattern.lines[0].gcn, machine),
                    rewrites: HashMap::new(),
                });
            let mut free = 0;
            for offset in memory.finder.find(kernel.code()) {
                let body =
                    body.get_or_init(|| Body::decode(kernel.code(), kernel.address(), machine));
                let Some(start) =
                    body.index_at(kernel.address().plus(offset)).filter(|&start| start >= free)
                else {
                    continue;
                };
                let range = start..body.words.len().min(start + rule.pattern.lines.len());
                if let Some(rewrite) = memory.rewrite(rule, &body.words[range.clone()]) {
                    free = range.end;
                    matches.push(Match { range, index, rule, rewrite });
                }
            }
        }
        if matches.is_empty() {
            return Ok(());
        }
        let Some(body) = body.get() else { return Ok(()) };
        sort_by_place(&mut matches, |found| found.range.start);
        if let Some([first, second]) =
            matches.array_windows().find(|[first, second]| second.range.start < first.range.end)
        {
            return Err(super::both_claim(
                first.rule,
                second.rule,
                &body.instruction(second.range.start),
            )
            .at(body.offsets[second.range.start]));
        }

        let &(least, has_helpers) = self.shared.get_or_init(|| self.survey_kernels());
        let relocated = kernel.relocated()?;
        let linkage = self.linkage(kernel, &relocated);
        let around = Surroundings {
            body,
            target: sites.target,
            given: if kernel.is_helper() { least } else { given_to(kernel) },
            shares_registers: has_helpers,
            linkage,
            jumps: Jumps::of(body, linkage),
            claimed: matches.iter().map(|found| found.range.clone()).collect(),
            all_targets: &self.targets,
            find_targets: &|| self.survey_targets(machine),
            usage: OnceCell::new(),
            calculations: OnceCell::new(),
            counted: OnceCell::new(),
            indexed: OnceCell::new(),
        };
        let ambiguity = around.check_boundaries().err().map(|error| error.to_string());
        for Match { range, index, rewrite, .. } in matches {
            let old = body.instructions(range.clone());
            if let Some(reason) = &ambiguity {
                sites.push(index, &old, Err(reason), None);
                continue;
            }
            match &*rewrite {
                Rewrite::Refused { reason } => sites.push(index, &old, Err(reason), None),
                Rewrite::Built { replacement, warning } => {
                    match around.approve(range, &old, replacement) {
                        Ok(new) => sites.push(index, &old, Ok(&new), warning.clone()),
                        Err(refusal) => sites.push(index, &old, Err(&refusal.to_string()), None),
                    }
                }
            }
        }
        verify(kernel, machine, body, sites)
    }

    fn survey_kernels(&self) -> (Resources, bool) {
        let least = |mut one: Resources, other: Resources| {
            one.vgprs = one.vgprs.min(other.vgprs);
            one.agprs = one.agprs.min(other.agprs);
            one.sgprs = one.sgprs.min(other.sgprs);
            one
        };
        let given = self.object.kernels().into_iter().flatten().map(given_to).reduce(least);
        (given.unwrap_or_default(), self.object.helpers().into_iter().flatten().next().is_some())
    }

    fn linkage<'s>(&'s self, function: Kernel<'_>, relocated: &'s [Address]) -> Linkage<'s> {
        Linkage {
            // Only a descriptor says for certain that the hardware starts it, and no caller does.
            returns: function.descriptor().is_none(),
            entries: self.entries.get_or_init(|| self.survey_entries()),
            relocated,
        }
    }

    fn survey_entries(&self) -> Vec<Address> {
        let functions = self.object.functions().into_iter().flatten();
        let mut entries: Vec<_> = functions.flat_map(|function| function.other_entries()).collect();
        entries.sort_unstable();
        entries
    }

    fn survey_targets(&self, machine: Machine) -> Vec<Address> {
        let mut targets = Vec::new();
        for function in self.object.select(&Selection::all()).into_iter().flatten() {
            let body = Body::decode(function.code(), function.address(), machine);
            let relocated = function.relocated().unwrap_or_default();
            let jumps = Jumps::of(&body, self.linkage(function, &relocated));
            targets.extend(body.targets());
            targets.extend(jumps.targets.iter().map(|&(_, target)| target));
        }
        targets.sort_unstable();
        targets
    }
}

/// The descriptor's counts where there is one, since those are what the GPU gives.
fn given_to(kernel: Kernel<'_>) -> Resources {
    Some(kernel.function.resources)
        .filter(|own| own.vgprs.is_some())
        .or_else(|| kernel.resources().ok())
        .unwrap_or_default()
}

/// Decodes the function as it will be: the plan at each site, and elsewhere what was there.
fn verify(kernel: Kernel<'_>, machine: Machine, body: &Body, sites: &KernelSites) -> Result<()> {
    let mut code = kernel.code().to_vec();
    let offset_of =
        |instruction: &Instruction| instruction.address().distance_from(kernel.address());
    for instruction in sites.replacements() {
        let size = instruction.size();
        code[offset_of(instruction)..][..size].copy_from_slice(&instruction.bytes()[..size]);
    }
    let mut planned = sites.replacements().peekable();
    let mut old = body.offsets.iter().zip(&body.words);
    for (offset, word) in Walk::new(&code, machine) {
        let new = planned
            .next_if(|instruction| offset_of(instruction) <= offset)
            .map(|instruction| (offset_of(instruction), instruction.as_gcn()));
        let expected = new.or_else(|| {
            old.find(|(start, _)| **start >= offset).map(|(start, word)| (*start, Some(word)))
        });
        if expected.is_none_or(|(start, expected)| {
            start != offset
                || expected.is_none_or(|expected| {
                    (expected.words(), expected.mnemonic()) != (word.words(), word.mnemonic())
                })
        }) {
            return Err(Error::new(
                ErrorKind::Refused,
                format!(
                    "the patched code reads as `{}`, which is not what was planned",
                    word.text()
                ),
            )
            .at(offset));
        }
    }
    Ok(())
}
