//! Finding the sites of rules in a GCN object, and handing them to the rewriter.

use std::rc::Rc;

use super::claim::both_claim;
use super::matcher::{Found, Matcher};
use super::report::KernelSites;
use super::sites::{self, Outcome, Proposal, Subject};
use crate::analysis::LazyLiveness;
use crate::error::Result;
use crate::graph::{Body, Function};
use crate::isa::Register;
use crate::isa::gcn::{Machine, ValidInsts};
use crate::position::sort_by_place;
use crate::program::Kernel;
use crate::rewrite::{Hazards, ObjectRewriter, Rewriter};
use crate::rule::{Rule, Rules};

/// What the functions of one object share.
pub(super) struct Searcher<'r> {
    rules: &'r Rules,
    /// By rule, then by wave size.
    matchers: Vec<[Option<Matcher<'r>>; 2]>,
    /// The registers that some replacement names by number.
    spelled: Vec<Register>,
    /// Made when the first function has a match.
    valid_insts: Option<ValidInsts>,
    #[cfg(feature = "emulator")]
    verifier: super::verifier::Verifier,
}

impl<'r> Searcher<'r> {
    pub fn new(rules: &'r Rules) -> Self {
        let matchers = rules.list.iter().map(|_| [None, None]).collect();
        let mut spelled: Vec<Register> =
            rules.list.iter().flat_map(|rule| rule.replacement.spelled_registers()).collect();
        spelled.sort_unstable();
        spelled.dedup();
        Self {
            rules,
            matchers,
            spelled,
            valid_insts: None,
            #[cfg(feature = "emulator")]
            verifier: Default::default(),
        }
    }

    /// Rewrites the sites of the rules that are `active`, each given with its index, and adds them to
    /// `sites`. Error offsets count from the code's start.
    pub fn patch(
        &mut self,
        object: &mut ObjectRewriter<'_>,
        kernel: Kernel<'_>,
        machine: Machine,
        active: &[(usize, &Rule)],
        sites: &mut KernelSites,
    ) -> Result<()> {
        // Most functions have no candidate, and are never decoded.
        let mut body = None;
        let mut found = Vec::new();
        for &(rule, _) in active {
            let rules = self.rules;
            let matcher = self.matcher(rule, machine);
            let mut candidates = matcher.candidates(kernel.code());
            candidates.retain(|&offset| rules.allows_site_at(kernel.address().plus(offset)));
            if candidates.is_empty() {
                continue;
            }
            let body = match &mut body {
                Some(body) => body,
                None => body.insert(Function::decode(kernel, machine)?),
            };
            matcher.add_matches(body, &candidates, &mut found);
        }
        let Some(body) = body else { return Ok(()) };
        if found.is_empty() {
            return Ok(());
        }

        let function = Function::of(kernel, body);
        function.find_opacity_with(self.valid_insts.get_or_insert_with(ValidInsts::new));
        let liveness = LazyLiveness::of(&function);
        let proposals = choose(found, &liveness);
        self.check_overlaps(&function.body, &proposals)?;
        if proposals.is_empty() {
            return Ok(());
        }
        let reserved = self.spelled.clone();
        let hazards = Hazards::of_patch(self.rules.allows_hazards);
        let subject = Subject {
            kernel,
            liveness: &liveness,
            reserved: &reserved,
            target: sites.target,
            hazards,
        };
        #[cfg(feature = "emulator")]
        if self.rules.verifies {
            self.rewrite_verified(object, &subject, &proposals, sites);
            return Ok(());
        }
        let complete = |rewriter: &Rewriter<'_>, proposal: &Proposal| {
            self.complete(rewriter, &function.body, proposal)
        };
        sites::rewrite(object, &subject, &proposals, complete, sites);
        Ok(())
    }

    /// Refuses the sites whose two sides differ, rewrites the others, and reports what was run.
    #[cfg(feature = "emulator")]
    fn rewrite_verified(
        &mut self,
        object: &mut ObjectRewriter<'_>,
        subject: &Subject<'_>,
        proposals: &[Proposal],
        sites: &mut KernelSites,
    ) {
        let mut verifier = std::mem::take(&mut self.verifier);
        let mut function = verifier.function(subject);
        let complete = |rewriter: &Rewriter<'_>, proposal: &Proposal| {
            let outcome = self.complete(rewriter, &subject.liveness.function.body, proposal);
            function.verify(proposal.range.clone(), outcome)
        };
        sites::rewrite(object, subject, proposals, complete, sites);
        for (record, proposal) in sites.records.iter_mut().zip(proposals) {
            record.verification = function.verifications.remove(&proposal.range.start);
        }
        self.verifier = verifier;
    }

    fn matcher(&mut self, rule: usize, machine: Machine) -> &mut Matcher<'r> {
        self.matchers[rule][machine.wave as usize]
            .get_or_insert_with(|| Matcher::new(rule, &self.rules.list[rule], machine))
    }

    /// `proposals` are in order.
    fn check_overlaps(&self, body: &Body, proposals: &[Proposal]) -> Result<()> {
        for [first, second] in proposals.array_windows() {
            let shared = second.range.start;
            if shared < first.range.end {
                let rules = &self.rules.list;
                let error =
                    both_claim(&rules[first.rule], &rules[second.rule], &body.instruction(shared));
                return Err(error.at(body.offset_of(shared)));
            }
        }
        Ok(())
    }

    /// A site's replacement, with temporaries that are free there.
    fn complete(
        &mut self,
        rewriter: &Rewriter<'_>,
        body: &Body,
        proposal: &Proposal,
    ) -> Rc<Outcome> {
        let like = match &*proposal.outcome {
            Outcome::Built(built) if !built.temporaries.is_empty() => &built.sequence.insts,
            _ => return Rc::clone(&proposal.outcome),
        };
        let needs = self.rules.list[proposal.rule].replacement.temporaries.needs(body.machine);
        match rewriter.choose_temporaries(proposal.range.clone(), like, &needs, &[]) {
            Ok(temporaries) => {
                let old = &body.insts[proposal.range.clone()];
                self.matcher(proposal.rule, body.machine).outcome_with(old, temporaries)
            }
            Err(refusal) => Rc::new(Outcome::Refused(refusal.to_string())),
        }
    }
}

/// The matches whose registers are dead where they must be, in order. Of two matches of one rule that
/// overlap, the first is taken. `found` has each rule's together, and in order.
fn choose(found: Vec<Found>, liveness: &LazyLiveness<'_>) -> Vec<Proposal> {
    let mut proposals: Vec<Proposal> = Vec::with_capacity(found.len());
    for Found { proposal, dead } in found {
        let overlaps = proposals.last().is_some_and(|last| {
            last.rule == proposal.rule && proposal.range.start < last.range.end
        });
        let is_dead = |&register| liveness.is_dead_after(proposal.range.clone(), register);
        if !overlaps && dead.iter().all(is_dead) {
            proposals.push(proposal);
        }
    }
    sort_by_place(&mut proposals, |proposal| proposal.range.start);
    proposals
}
