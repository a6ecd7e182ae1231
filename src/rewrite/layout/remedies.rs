//! Putting the remedies of some problems into a draft.

use std::collections::BTreeMap;

use super::draft::{Draft, Splice};
use crate::analysis::hazards::Problem;
use crate::isa::gcn::Inst;

/// What goes on either side of one instruction.
#[derive(Default)]
struct Around {
    before: Vec<Inst>,
    after: Vec<Inst>,
}

/// `labels` are the positions that control may jump to, in order.
pub(super) fn apply(draft: &mut Draft, problems: &[Problem], labels: &[usize]) {
    let mut additions: BTreeMap<usize, Around> = BTreeMap::new();
    let mut at_entry = None;
    for problem in problems {
        let Some(fix) = &problem.fix else { continue };
        let position = problem.conflict.second;
        let around = additions.entry(position).or_default();
        for &inst in &fix.before {
            push_or_join(&mut around.before, inst);
        }
        around.after.extend(&fix.after);
        if let Some(inst) = fix.instead {
            draft.insts[position] = inst;
        }
        at_entry = at_entry.or(fix.at_entry);
        draft.may_move |= fix.is_left_to_layout;
    }
    if let Some(inst) = at_entry {
        additions.entry(0).or_default().before.insert(0, inst);
    }

    let mut splices: Vec<Splice> = Vec::new();
    for (position, Around { mut before, after }) in additions {
        let follows_directly = labels.binary_search(&position).is_err()
            && splices
                .last()
                .is_none_or(|splice| splice.range.end < position || splice.range.is_empty());
        if follows_directly && position > 0 {
            tighten(&mut draft.insts[position - 1], &mut before);
        }
        if !before.is_empty() {
            splices.push(Splice { range: position..position, insts: before });
        }
        if !after.is_empty() {
            let insts = [&[draft.insts[position]], &after[..]].concat();
            splices.push(Splice { range: position..position + 1, insts });
        }
    }
    draft.may_move |= !splices.is_empty();
    draft.splice(&splices);
}

fn push_or_join(insts: &mut Vec<Inst>, new: Inst) {
    if let Some(last) = insts.last_mut()
        && let Some(joined) = last.joined_with_wait(&new)
    {
        *last = joined;
    } else {
        insts.push(new);
    }
}

/// As LLVM does, a wait that is there already takes over a new one that would come right behind it.
fn tighten(existing: &mut Inst, new: &mut Vec<Inst>) {
    if let Some(joined) = new.first().and_then(|first| existing.joined_with_wait(first)) {
        *existing = joined;
        new.remove(0);
    }
}
