//! Taking the sites of one GCN function through the rewriter, and reporting each.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use super::report::KernelSites;
use super::warning;
use crate::analysis::LazyLiveness;
use crate::isa::gcn::{Inst, Sequence};
use crate::isa::{Instruction, Register};
use crate::limits::MENDING_ROUNDS;
use crate::lint::Finding;
use crate::program::Kernel;
use crate::rewrite::{
    Claim, Hazards, NewFunction, ObjectRewriter, Refusal, Replacement, Rewriter, Unmended,
};
use crate::target::Target;

/// What a rule or a pass makes of some instructions, wherever they are.
pub(super) enum Outcome {
    Built(Built),
    /// The reason is worded once, since many sites may share it.
    Refused(String),
}

pub(super) struct Built {
    pub sequence: Sequence,
    reordered: Vec<Register>,
    pub temporaries: Vec<Register>,
    pub dead: Vec<Register>,
    warning: Option<String>,
}

impl Built {
    pub fn new(
        old: &[Inst],
        sequence: Sequence,
        reordered: Vec<Register>,
        temporaries: Vec<Register>,
    ) -> Self {
        let warning = warning::describe_change(old, &sequence, &temporaries);
        Self { sequence, reordered, temporaries, dead: Vec::new(), warning }
    }
}

impl Outcome {
    fn replacement(&self) -> Option<Replacement<'_>> {
        let Self::Built(built) = self else { return None };
        Some(Replacement {
            insts: &built.sequence.insts,
            lineages: &built.sequence.lineages,
            reordered: &built.reordered,
            temporaries: &built.temporaries,
            dead: &built.dead,
        })
    }
}

/// One site, by the indexes of its instructions.
pub(super) struct Proposal {
    pub range: Range<usize>,
    /// The index of its rule in the report.
    pub rule: usize,
    pub outcome: Rc<Outcome>,
}

impl Proposal {
    /// Those of both sides.
    fn instruction_count(&self) -> usize {
        self.range.len() + self.outcome.replacement().map_or(0, |new| new.insts.len())
    }
}

/// The function that some proposals are for.
pub(super) struct Subject<'f> {
    pub kernel: Kernel<'f>,
    pub liveness: &'f LazyLiveness<'f>,
    /// The registers that no temporary may be.
    pub reserved: &'f [Register],
    pub target: Target,
    pub hazards: Hazards<'f>,
}

/// Makes each replacement that is safe, and reports every site. `proposals` are in order, and do not
/// overlap. `complete` gives the final outcome of one, once the others are known.
pub(super) fn rewrite(
    object: &mut ObjectRewriter<'_>,
    subject: &Subject<'_>,
    proposals: &[Proposal],
    mut complete: impl FnMut(&Rewriter<'_>, &Proposal) -> Rc<Outcome>,
    sites: &mut KernelSites,
) {
    // A hazard shows only once all the sites are in place. Those behind one are refused, and the rest are
    // tried again.
    let mut refused: BTreeMap<usize, Rc<Outcome>> = BTreeMap::new();
    let mut rounds = 1;
    let (outcomes, new) = loop {
        match attempt_all(object, subject, proposals, &mut complete, &refused) {
            (_, Err(Refusal::Hazards(unmended))) if rounds < MENDING_ROUNDS => {
                for Unmended { site, reason } in unmended {
                    refused.entry(site).or_insert_with(|| Rc::new(Outcome::Refused(reason)));
                }
                rounds += 1;
            }
            (outcomes, new) => break (outcomes, new.map_err(|refusal| refusal.to_string())),
        }
    };

    let body = &subject.liveness.function.body;
    let mut before: Vec<Instruction> = Vec::new();
    let mut after: Vec<Instruction> = Vec::new();
    sites.reserve(proposals.len(), proposals.iter().map(Proposal::instruction_count).sum());
    for (Proposal { range, rule, .. }, outcome) in proposals.iter().zip(outcomes) {
        before.clear();
        before.extend(range.clone().map(|index| body.instruction(index)));
        match (&*outcome, &new) {
            (Outcome::Refused(reason), _) | (_, Err(reason)) => {
                sites.push(*rule, &before, Err(reason), None);
            }
            (Outcome::Built(built), Ok(new)) => {
                after.clear();
                after.extend(new.replacement_of(range));
                let mut warning = built.warning.clone();
                if new.outgrows_unknown_callers {
                    warning::add_unknown_callers(&mut warning);
                }
                sites.push(*rule, &before, Ok(&after), warning);
            }
        }
        if let Ok(new) = &new {
            sites.move_last_to(new.address_of(range.start));
        }
    }
    if let Ok(mut new) = new {
        sites.mended = Finding::mended(subject.kernel, sites.target, mem::take(&mut new.mended));
        object.add(subject.kernel, new);
    }
}

/// Gives the outcome of each proposal, and the function with those that were made. `refused` has the
/// outcomes that are known already, by the first index of their sites.
fn attempt_all(
    object: &ObjectRewriter<'_>,
    subject: &Subject<'_>,
    proposals: &[Proposal],
    complete: &mut impl FnMut(&Rewriter<'_>, &Proposal) -> Rc<Outcome>,
    refused: &BTreeMap<usize, Rc<Outcome>>,
) -> (Vec<Rc<Outcome>>, Result<NewFunction, Refusal>) {
    let mut claims = Vec::with_capacity(proposals.len());
    for Proposal { range, outcome, .. } in proposals {
        let replacement = refused.get(&range.start).unwrap_or(outcome).replacement();
        claims.push(Claim { range: range.clone(), replacement });
    }
    let mut rewriter = object.function(subject.kernel, subject.liveness, claims, subject.target);
    for &register in subject.reserved {
        rewriter.reserve(register);
    }
    let mut outcomes = Vec::with_capacity(proposals.len());
    for proposal in proposals {
        let outcome = match refused.get(&proposal.range.start) {
            Some(outcome) => Rc::clone(outcome),
            None => complete(&rewriter, proposal),
        };
        outcomes.push(attempt(&mut rewriter, proposal.range.clone(), outcome));
    }
    (outcomes, rewriter.finish(subject.hazards))
}

/// Gives `outcome` if its replacement was made, and otherwise the reason why not.
fn attempt(rewriter: &mut Rewriter<'_>, range: Range<usize>, outcome: Rc<Outcome>) -> Rc<Outcome> {
    // Where the instructions themselves are in doubt, that says more than any other reason.
    let mut result = rewriter.check_function();
    if result.is_ok()
        && let Some(replacement) = outcome.replacement()
    {
        result = rewriter.replace(range, replacement);
    }
    match result {
        Ok(()) => outcome,
        Err(refusal) => Rc::new(Outcome::Refused(refusal.to_string())),
    }
}
