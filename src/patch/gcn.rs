//! Finding, checking and verifying the sites of a GCN object.

use std::cell::OnceCell;
use std::ops::Range;

use super::body::Body;
use super::checks::{self, Surroundings};
use super::report::KernelSites;
use crate::container::Resources;
use crate::error::{Error, ErrorKind, Result};
use crate::isa::Instruction;
use crate::isa::gcn::{Finder, Machine, Walk};
use crate::position::Address;
use crate::program::{Kernel, Object};
use crate::rule::{Bindings, Rule};
use crate::selection::Selection;

/// What the functions of one object share.
pub(super) struct Searcher<'a> {
    object: &'a Object<'a>,
    /// By rule, then by wave size.
    finders: Vec<[OnceCell<Finder>; 2]>,
    targets: OnceCell<Vec<Address>>,
    /// The least that any kernel is given, and whether there is a helper.
    shared: OnceCell<(Resources, bool)>,
}

struct Match<'r> {
    range: Range<usize>,
    index: usize,
    rule: &'r Rule,
    bindings: Bindings<'r>,
}

impl<'a> Searcher<'a> {
    pub fn new(object: &'a Object<'a>, rules: usize) -> Self {
        Self {
            object,
            finders: (0..rules).map(|_| Default::default()).collect(),
            targets: OnceCell::new(),
            shared: OnceCell::new(),
        }
    }

    /// Adds the sites of `rules`, each given with its index. Error offsets count from the code's start.
    pub fn find_sites(
        &self,
        kernel: Kernel<'_>,
        machine: Machine,
        rules: &[(usize, &Rule)],
        sites: &mut KernelSites,
    ) -> Result<()> {
        let (body, mut matches) = (OnceCell::new(), Vec::new());
        for &(index, rule) in rules {
            let finder = self.finders[index][machine.wave as usize]
                .get_or_init(|| rule.pattern.lines[0].gcn.finder(machine));
            let mut free = 0;
            for offset in finder.find(kernel.code()) {
                let body =
                    body.get_or_init(|| Body::decode(kernel.code(), kernel.address(), machine));
                let Some(start) =
                    body.index_at(kernel.address().plus(offset)).filter(|&start| start >= free)
                else {
                    continue;
                };
                let range = start..body.words.len().min(start + rule.pattern.lines.len());
                if let Some(bindings) = rule.pattern.matches(&body.instructions(range.clone())) {
                    free = range.end;
                    matches.push(Match { range, index, rule, bindings });
                }
            }
        }
        let Some(body) = body.get().filter(|_| !matches.is_empty()) else { return Ok(()) };
        matches.sort_by_key(|found| found.range.start);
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
        let around = Surroundings {
            body,
            target: sites.target,
            given: if kernel.is_helper() { least } else { given_to(kernel) },
            shares_registers: has_helpers,
            relocated: kernel.relocated()?,
            all_targets: &self.targets,
            find_targets: &|| self.survey_targets(machine),
            usage: OnceCell::new(),
            counted: OnceCell::new(),
        };
        let doubt = around.doubt();
        for Match { range, index, rule, bindings } in matches {
            let old = body.instructions(range.clone());
            let build = || {
                around.approve(
                    range.clone(),
                    &old,
                    rule.replacement.build(&rule.pattern, &body.words[range.clone()], &bindings)?,
                )
            };
            match doubt.clone().map_or_else(build, Err) {
                Ok(new) => sites.push(index, &old, Ok(&new), checks::warning(&old, &new)),
                Err(reason) => sites.push(index, &old, Err(&reason), None),
            }
        }
        verify(kernel, machine, body, sites)
    }

    fn survey_kernels(&self) -> (Resources, bool) {
        let least = |mut one: Resources, other: Resources| {
            (one.vgprs, one.agprs, one.sgprs) = (
                one.vgprs.min(other.vgprs),
                one.agprs.min(other.agprs),
                one.sgprs.min(other.sgprs),
            );
            one
        };
        let given = self.object.kernels().into_iter().flatten().map(given_to).reduce(least);
        (given.unwrap_or_default(), self.object.helpers().into_iter().flatten().next().is_some())
    }

    fn survey_targets(&self, machine: Machine) -> Vec<Address> {
        let all = Selection::all();
        let bodies = self
            .object
            .select(&all)
            .into_iter()
            .flatten()
            .map(|function| Body::decode(function.code(), function.address(), machine));
        let mut targets: Vec<_> =
            bodies.flat_map(|body| body.targets().collect::<Vec<_>>()).collect();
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
        code[offset_of(instruction)..]
            .chunks_mut(4)
            .zip(instruction.words())
            .for_each(|(bytes, word)| bytes.copy_from_slice(&word.to_le_bytes()));
    }
    let (mut planned, mut old) =
        (sites.replacements().peekable(), body.offsets.iter().zip(&body.words));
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
