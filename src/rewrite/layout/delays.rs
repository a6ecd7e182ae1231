//! Counting again how far each `s_delay_alu` is from its producers and its consumers.
//!
//! A delay lets another wave run where this one would stall. The hardware keeps results right without
//! it, so a wait that no field can express, or whose producer is gone, is left out.

use std::slice;

use super::draft::{Draft, Splice};
use crate::analysis::Producers;
use crate::graph::Body;
use crate::isa::gcn::{Delay, Dependency, Inst, registers_of};
use crate::rewrite::context::Context;
use crate::rewrite::site::named_result;

/// One of the two things that a delay waits for, in the new code.
#[derive(Clone, Copy, Debug)]
struct Wait {
    dependency: Dependency,
    /// The position of the instruction that waits.
    consumer: usize,
}

struct Recount<'a> {
    body: &'a Body,
    draft: &'a Draft,
    old_producers: Producers,
    new_producers: Producers,
}

pub(super) fn recompute(context: &Context<'_>, draft: &mut Draft) {
    let body = context.body();
    if !body.insts.iter().any(|inst| inst.delay().is_some()) {
        return;
    }
    let old_producers = Producers::of(&body.insts);
    let recount =
        Recount { body, draft, old_producers, new_producers: Producers::of(&draft.insts) };
    let mut changed = Vec::new();
    let mut splices = Vec::new();
    for (index, inst) in body.insts.iter().enumerate() {
        let Some(delay) = inst.delay() else { continue };
        let Some(position) = draft.survivor_of(body, index) else { continue };
        if delay.is_reserved() || context.is_data(index) {
            continue;
        }
        let waits = recount.waits_of(index, delay, position);
        if let Some(new) = express(inst, position, &waits) {
            changed.push((position, new));
        } else if draft.may_move {
            splices.push(Splice::removing(position..position + 1));
            move_to_consumers(inst, &waits, &mut splices);
        } else {
            let first_alone = express(inst, position, &waits[..1]);
            changed.extend(first_alone.or(express(inst, position, &[])).map(|new| (position, new)));
        }
    }
    for (position, inst) in changed {
        draft.insts[position] = inst;
    }
    draft.splice(&splices);
}

impl Recount<'_> {
    /// The waits of the delay that was at `index` and is at `position`, in the order of their consumers.
    fn waits_of(&self, index: usize, delay: Delay, position: usize) -> Vec<Wait> {
        let first = self.wait(delay.first, index + 1);
        let second = self.wait(delay.second, index + 1 + usize::from(delay.skip));
        let mut waits: Vec<Wait> = first.into_iter().chain(second).collect();
        waits.retain(|wait| wait.consumer > position && wait.dependency != Dependency::None);
        if let [first, second] = &mut waits[..]
            && first.consumer > second.consumer
        {
            std::mem::swap(first, second);
        }
        waits
    }

    /// What becomes of the wait of the old instruction at `consumer`.
    fn wait(&self, dependency: Dependency, consumer: usize) -> Option<Wait> {
        if consumer >= self.body.len() {
            return None;
        }
        let heir = self.draft.heir_of(consumer)?;
        let Some(producer) = self.old_producers.find(dependency, consumer) else {
            return Some(Wait { dependency, consumer: heir });
        };
        let producer = self.draft.heir_of(producer)?;
        let consumer = match self.draft.survivor_of(self.body, consumer) {
            Some(survivor) => survivor,
            None => self.first_user(producer, self.draft.start_of(consumer), heir),
        };
        Some(Wait { dependency: self.new_producers.dependency_on(producer, consumer), consumer })
    }

    /// The first instruction of a replacement, from `start` up to `heir`, that uses a producer's result.
    fn first_user(&self, producer: usize, start: usize, heir: usize) -> usize {
        let insts = &self.draft.insts;
        let Some(result) = named_result(&insts[producer]) else { return heir };
        let uses_it = |inst| registers_of(slice::from_ref(inst)).any(|own| own.overlaps(result));
        (start..heir).find(|&position| uses_it(&insts[position])).unwrap_or(heir)
    }
}

/// The delay at `position` that has these waits, if one can.
fn express(like: &Inst, position: usize, waits: &[Wait]) -> Option<Inst> {
    let mut delay = Delay::default();
    let mut rest = waits;
    if let [first, others @ ..] = waits
        && first.consumer == position + 1
    {
        delay.first = first.dependency;
        rest = others;
    }
    match rest {
        [] => {}
        [second] => {
            delay.skip = u8::try_from(second.consumer - (position + 1)).ok()?;
            delay.second = second.dependency;
        }
        _ => return None,
    }
    // It may say the same in other bits, which must then stay.
    match like.delay() {
        Some(old) if has_same_waits(old, delay) => Some(*like),
        _ => like.with_delay(delay),
    }
}

fn has_same_waits(one: Delay, other: Delay) -> bool {
    one == other
        || (one.first == other.first
            && one.second == Dependency::None
            && one.second == other.second)
}

/// Puts a delay just before the first consumer, and another before the second if one cannot serve both.
fn move_to_consumers(like: &Inst, waits: &[Wait], splices: &mut Vec<Splice>) {
    let Some(first) = waits.first() else { return };
    if let Some(both) = express(like, first.consumer - 1, waits) {
        splices.push(Splice::before(first.consumer, both));
        return;
    }
    for wait in waits {
        let own = express(like, wait.consumer - 1, slice::from_ref(wait));
        splices.extend(own.map(|delay| Splice::before(wait.consumer, delay)));
    }
}
