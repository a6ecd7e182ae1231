//! A draft as the hazard analysis takes it.

use std::collections::BTreeMap;

use super::draft::{Draft, Field, Target};
use crate::analysis::hazards::{Arrivals, Branch, Exit, ExitKind, Routine};
use crate::isa::Flow;

/// For each position, the index of the old instruction whose heir it is.
pub(super) fn ancestors(draft: &Draft, old_length: usize) -> Vec<Option<u32>> {
    let mut ancestors = vec![None; draft.insts.len()];
    for index in 0..old_length {
        if let Some(heir) = draft.heir_of(index) {
            ancestors[heir] = Some(index as u32);
        }
    }
    ancestors
}

/// The ways through a draft of the function that `old` is. Its exits have no targets.
pub(super) fn routine<'d>(
    draft: &'d Draft,
    old: &Routine<'_>,
    ancestors: &[Option<u32>],
) -> Routine<'d> {
    let mut new = Routine::without_ways(&draft.insts);
    new.launches.extend(old.launches.iter().map(|&index| draft.start_of(index)));
    new.callees.extend(old.callees.iter().map(|&index| draft.start_of(index)));
    new.data
        .extend(old.data.iter().map(|data| draft.start_of(data.start)..draft.start_of(data.end)));

    let mut aims = BTreeMap::new();
    for link in draft.links.iter().filter(|link| link.field == Field::Branch) {
        aims.insert(link.position, link.target);
    }
    for (from, inst) in draft.insts.iter().enumerate() {
        let flow = inst.flow();
        if matches!(flow, Flow::Next | Flow::End) {
            continue;
        }
        let mut targets = Vec::new();
        let mut exit = None;
        match (aims.get(&from), ancestors[from]) {
            (Some(&Target::Old { index, bytes: 0 }), _) => targets.push(draft.start_of(index)),
            (Some(&Target::New(position)), _) => targets.push(position),
            (None, Some(index)) if old.insts[index as usize].flow() == flow => {
                targets.extend(old.targets_of(index as usize).map(|to| draft.start_of(to)));
                exit = old.exit_at(index as usize).map(|exit| exit.kind);
            }
            _ => exit = Some(ExitKind::Jump),
        }
        if flow == Flow::Call {
            new.callees.append(&mut targets);
            exit = Some(ExitKind::Call);
        }
        new.branches.extend(targets.into_iter().map(|to| Branch { from, to }));
        new.exits.extend(exit.map(|kind| Exit { position: from, kind, targets: Vec::new() }));
    }

    let last = draft.insts.len().saturating_sub(1);
    if old.exit_at(old.insts.len().saturating_sub(1)).is_some() && new.exit_at(last).is_none() {
        new.exits.push(Exit { position: last, kind: ExitKind::Jump, targets: Vec::new() });
    }
    new
}

/// The old function's arrivals, at their places in the draft.
pub(super) fn arrivals(draft: &Draft, old: &Routine<'_>, arrivals: &Arrivals) -> Arrivals {
    let mut moved = Arrivals::new();
    for (&index, shared) in arrivals {
        // A call returns to what follows it, which may be more of its replacement.
        let call = index.checked_sub(1).filter(|&call| old.insts[call].flow() == Flow::Call);
        if let Some(heir) = call.and_then(|call| draft.heir_of(call)) {
            moved.insert(heir + 1, shared.clone());
        }
        if call.is_none() || old.callees.contains(&index) {
            moved.insert(draft.start_of(index), shared.clone());
        }
    }
    moved
}
