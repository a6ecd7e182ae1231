//! Mending the hazards of a draft.
//!
//! The draft is checked, gets its remedies, and is checked again until nothing is left. As in LLVM's order
//! of passes, errata come first, then waits, and then the hazards that those have not ended.
//!
//! A patch mends only what it has caused. It takes over what callers and callees leave under way from the
//! old code, and lets nothing new outlast a call or a return. So the functions of an object can be patched
//! one by one, whatever becomes of the others.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::changes::Changes;
use super::draft::Draft;
use super::{remedies, ways};
use crate::analysis::hazards::{
    Arrivals, Blind, Cause, Checker, Conflict, Exits, Identity, Located, Origin, Problem, Routine,
    is_checked,
};
use crate::isa::Instruction;
use crate::isa::gcn::Erratum;
use crate::limits::MENDING_ROUNDS;
use crate::rewrite::context::Context;
use crate::rewrite::growth::Growth;
use crate::rewrite::policy::Hazards;
use crate::rewrite::refusal::{Obscurity, Refusal, Unmended};

/// For each conflict of the old code and the index of its second instruction, how far it fell short.
type Inherited = HashMap<(Identity, usize), u8>;

/// Gives what it has mended. The addresses in that are those of the old instructions, or of their sites.
pub(super) fn mend(
    context: &Context<'_>,
    changes: &Changes,
    draft: &mut Draft,
    policy: Hazards<'_>,
) -> Result<Vec<Located>, Refusal> {
    let object = context.object;
    let no_arrivals = Arrivals::new();
    let checker = match policy {
        Hazards::Allow => return Ok(Vec::new()),
        Hazards::MendNew if !may_change_hazards(context, changes) => return Ok(Vec::new()),
        Hazards::MendNew => object.checker(),
        Hazards::MendAll(wanted) => wanted.checker,
    };
    let old = Routine::of(context.function);
    let arrivals = match policy {
        Hazards::MendAll(wanted) => wanted.arrivals,
        _ if old.exits.is_empty() && old.callees.is_empty() => &no_arrivals,
        _ => object.arrivals_at(context.kernel).unwrap_or(&no_arrivals),
    };
    let mender =
        Mender { context, changes, policy, checker, old, arrivals, inherited: OnceCell::new() };
    mender.run(draft)
}

/// Most patches only put one operation in the place of another, or add a wait, and need no analysis.
fn may_change_hazards(context: &Context<'_>, changes: &Changes) -> bool {
    if !is_checked(context.target.gpu()) {
        return false;
    }
    let mut checker = context.object.checker().borrow_mut();
    for edit in &changes.edits {
        let old = &context.body().insts[edit.old.clone()];
        let new = &changes.insts[edit.new.clone()];
        if !checker.is_harmless(old, new) {
            return true;
        }
    }
    false
}

struct Mender<'m> {
    context: &'m Context<'m>,
    changes: &'m Changes,
    policy: Hazards<'m>,
    checker: &'m RefCell<Checker>,
    old: Routine<'m>,
    arrivals: &'m Arrivals,
    inherited: OnceCell<Inherited>,
}

impl Mender<'_> {
    fn run(&self, draft: &mut Draft) -> Result<Vec<Located>, Refusal> {
        let mut mended = Vec::new();
        for _ in 0..MENDING_ROUNDS {
            let ancestors = ways::ancestors(draft, self.old.insts.len());
            let routine = ways::routine(draft, &self.old, &ancestors);
            let mut problems = self.find_problems(draft, &routine, &ancestors)?;
            if problems.is_empty() {
                return Ok(mended);
            }
            let locate = |problem: &Problem| self.locate(draft, &ancestors, problem);
            self.refuse_what_cannot_be_mended(draft, &problems, &locate)?;

            let first_pass = problems.iter().map(pass_of).min();
            problems.retain(|problem| Some(pass_of(problem)) == first_pass);
            mended.extend(problems.iter().map(locate));
            let labels = routine.labels();
            remedies::apply(draft, &problems, &labels);
        }
        Err(Refusal::HazardsUnsettled)
    }

    fn find_problems(
        &self,
        draft: &Draft,
        routine: &Routine<'_>,
        ancestors: &[Option<u32>],
    ) -> Result<Vec<Problem>, Refusal> {
        let arrivals = ways::arrivals(draft, &self.old, self.arrivals);
        let check = |exits, counts: &dyn Fn(&Conflict) -> bool| {
            // The offsets of a draft's branches are stale, and the layout sees to them if it may move code.
            let is_left_to_layout = draft.may_move || exits == Exits::Guarded;
            let mut judge = |conflict: &Conflict| match conflict.cause {
                Cause::Erratum(Erratum::Offset3f) if is_left_to_layout => false,
                _ => counts(conflict),
            };
            let outcome = self.checker.borrow_mut().check(routine, &arrivals, exits, &mut judge);
            match outcome.blind {
                Some(Blind::TooComplex) => Err(Refusal::HazardsUnsettled),
                _ => Ok(outcome.problems),
            }
        };
        if let Hazards::MendAll(wanted) = self.policy {
            let mut problems = check(Exits::Followed, wanted.counts)?;
            problems.retain(|problem| problem.fix.is_some());
            return Ok(problems);
        }
        if self.inherited.get().is_none() && check(Exits::Guarded, &|_| true)?.is_empty() {
            return Ok(Vec::new());
        }
        let inherited = self.inherited.get_or_init(|| self.find_inherited());
        check(Exits::Guarded, &|conflict| {
            let Some(index) = ancestors[conflict.second] else { return true };
            let old = inherited.get(&(conflict.identity(), index as usize));
            old.is_none_or(|&shortfall| conflict.gap.shortfall() > shortfall)
        })
    }

    fn find_inherited(&self) -> Inherited {
        let mut inherited = Inherited::new();
        self.checker.borrow_mut().check(
            &self.old,
            self.arrivals,
            Exits::Guarded,
            &mut |conflict| {
                let shortfall =
                    inherited.entry((conflict.identity(), conflict.second)).or_default();
                *shortfall = conflict.gap.shortfall().max(*shortfall);
                false
            },
        );
        inherited
    }

    fn locate(&self, draft: &Draft, ancestors: &[Option<u32>], problem: &Problem) -> Located {
        let instruction = |position: usize| {
            let index = ancestors[position]
                .map_or_else(|| draft.owner_of(position), |index| index as usize);
            Instruction::gcn(self.context.body().address_of(index), draft.insts[position])
        };
        let first = match problem.conflict.first {
            Some(Origin::Here(position)) => Some(instruction(position as usize)),
            Some(Origin::At(offset)) => self.context.object.instruction_at(offset),
            None => None,
        };
        Located { problem: problem.clone(), first, second: instruction(problem.conflict.second) }
    }

    fn refuse_what_cannot_be_mended(
        &self,
        draft: &Draft,
        problems: &[Problem],
        locate: &dyn Fn(&Problem) -> Located,
    ) -> Result<(), Refusal> {
        let growth = self.context.object.growth;
        let obstacle = match Obscurity::of(self.context.function) {
            _ if growth != Growth::Allowed => Some(growth.to_string()),
            Some(_) if self.context.function.only_returns_unseen() => None,
            Some(obscurity) => {
                Some(format!("no code of this function can move, because {obscurity}"))
            }
            None => None,
        };
        if let (Hazards::MendAll(_), Some(obstacle)) = (self.policy, &obstacle) {
            return Err(Refusal::CannotMend(obstacle.clone()));
        }
        let mut unmended = Vec::new();
        for problem in problems {
            let advice = match (&problem.fix, &obstacle) {
                (Some(_), None) => continue,
                (Some(fix), Some(obstacle)) => format!("the remedy is to {fix}, but {obstacle}"),
                (None, _) => "no instruction mends that".into(),
            };
            let name = problem.conflict.cause.name();
            let reason = format!(
                "after it, {} ({name}); {advice}; `--allow-hazards` takes the risk",
                locate(problem)
            );
            unmended.push(Unmended { site: self.site_behind(draft, &problem.conflict), reason });
        }
        if unmended.is_empty() { Ok(()) } else { Err(Refusal::Hazards(unmended)) }
    }

    /// The first index of the site that has one of the two instructions, or else is nearest before the second.
    fn site_behind(&self, draft: &Draft, conflict: &Conflict) -> usize {
        let edits = &self.changes.edits;
        let last_from = |position: usize| {
            let index = draft.owner_of(position);
            let edit = edits[..edits.partition_point(|edit| edit.old.start <= index)].last()?;
            Some((edit.old.start, edit.old.contains(&index)))
        };
        let of_first = match conflict.first {
            Some(Origin::Here(position)) => last_from(position as usize),
            _ => None,
        };
        match (last_from(conflict.second), of_first) {
            (Some((site, true)), _) | (_, Some((site, true))) | (Some((site, _)), _) => site,
            // It lies on the way round a loop.
            (None, _) => edits.last().map_or(0, |edit| edit.old.start),
        }
    }
}

/// The order in which problems are mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Pass {
    Errata,
    Waits,
    Hazards,
}

fn pass_of(problem: &Problem) -> Pass {
    match problem.conflict.cause {
        Cause::Erratum(_) => Pass::Errata,
        Cause::Wait(_) => Pass::Waits,
        Cause::Hazard(_) => Pass::Hazards,
    }
}
