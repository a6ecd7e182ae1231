//! Counting the members of each `s_clause` again.
//!
//! A clause has one kind of instruction, with perhaps an `s_nop` between two. Where another kind has
//! come in, each run of two or more on either side of it becomes a clause of its own.

use std::collections::BTreeSet;
use std::ops::Range;

use super::draft::{Draft, Splice, Target};
use crate::analysis::ClauseKind;
use crate::isa::Op;
use crate::isa::gcn::Inst;
use crate::rewrite::context::Context;
use crate::target::GpuSet;

/// LLVM makes none longer than this from gfx11 on.
const LONGEST_CLAUSE: usize = 32;

pub(super) fn recount(context: &Context<'_>, draft: &mut Draft) {
    let body = context.body();
    let mut labels = BTreeSet::new();
    for link in &draft.links {
        if let Target::New(position) = link.target {
            labels.insert(position);
        }
    }
    let mut splices = Vec::new();
    for (index, inst) in body.insts.iter().enumerate() {
        let Some(length) = inst.clause_length() else { continue };
        let Some(position) = draft.survivor_of(body, index) else { continue };
        if context.is_data(index) {
            continue;
        }
        let end = (index + 1 + length).min(body.len());
        let old = &body.insts[index + 1..end];
        let members = position + 1..draft.start_of(end).max(position + 1);
        if !old.is_empty() && !is_intact(old, draft, members.clone()) {
            let runs = find_runs(old, &draft.insts, members, &labels);
            cover(draft, position, &runs, &mut splices);
        }
    }
    draft.splice(&splices);
}

/// Whether the clause takes in the same kinds of instruction as `old`, its old members.
fn is_intact(old: &[Inst], draft: &Draft, members: Range<usize>) -> bool {
    let taken_in = draft.insts[members.start..].iter().take(old.len());
    (members.len() == old.len() || !draft.may_move)
        && old.iter().map(ClauseKind::of).eq(taken_in.map(ClauseKind::of))
}

/// The runs among `members` that can be clauses, as the first of the old ones was.
fn find_runs(
    old: &[Inst],
    insts: &[Inst],
    members: Range<usize>,
    labels: &BTreeSet<usize>,
) -> Vec<Range<usize>> {
    let kind = ClauseKind::of(&old[0]);
    let longest = LONGEST_CLAUSE.max(old.len());
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    for position in members {
        is_open &= !labels.contains(&position);
        if insts[position].op() == Some(Op::SNop) {
            continue;
        }
        let belongs = kind.has_clauses() && ClauseKind::of(&insts[position]) == kind;
        match runs.last_mut() {
            _ if !belongs => {}
            Some(run) if is_open && position - run.start < longest => run.end = position + 1,
            _ => runs.push(position..position + 1),
        }
        is_open = belongs;
    }
    runs.retain(|run| run.len() > 1);
    runs
}

/// Gives each run an `s_clause`. The old one, at `position`, serves a run that follows it at once.
fn cover(draft: &mut Draft, position: usize, runs: &[Range<usize>], splices: &mut Vec<Splice>) {
    let clause = draft.insts[position];
    match runs.first() {
        Some(run) if run.start == position + 1 => {
            draft.insts[position] = clause.with_clause_length(run.len());
        }
        // On gfx10.1 it may be the wait state between two memory instructions.
        _ if draft.may_move && !GpuSet::Gfx10_1.contains(clause.machine.gpu) => {
            splices.push(Splice::removing(position..position + 1))
        }
        _ => draft.insts[position] = Inst::no_operation(clause.machine),
    }
    for run in runs {
        if draft.may_move && draft.insts[run.start - 1].op() != Some(Op::SClause) {
            splices.push(Splice::before(run.start, clause.with_clause_length(run.len())));
        }
    }
}
