//! Checks on the instructions that an `s_delay_alu` counts.

use crate::analysis::{Counted, is_vector};
use crate::isa::gcn::Inst;
use crate::isa::{Op, Value};
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Site, has};

pub(super) fn keeps_delays(site: &Site<'_>) -> Result<(), Refusal> {
    let counted = &site.context.counted()[site.range.clone()];
    if moves_delay(site) || moves_consumer(site, counted) || moves_producer(site, counted) {
        return Err(Refusal::ChangesDelay);
    }
    Ok(())
}

fn moves_delay(site: &Site<'_>) -> bool {
    site.changed().any(|new| new.inst.op() == Some(Op::SDelayAlu) && has(site.old, new.inst))
}

/// Whether a delay would skip to another instruction, or to one of another class.
fn moves_consumer(site: &Site<'_>, counted: &[Counted]) -> bool {
    for (position, old) in site.old.iter().enumerate() {
        let keeps_class = site.new.get(position).is_some_and(|new| new.class() == old.class());
        if counted[position].is_counted_forwards && !keeps_class {
            return true;
        }
    }
    let is_consumer_later = counted.last().is_some_and(|last| last.is_skipped);
    is_consumer_later && site.new.len() != site.old.len()
}

/// Whether a delay would count back to another instruction.
fn moves_producer(site: &Site<'_>, counted: &[Counted]) -> bool {
    if !counted.iter().any(|counted| counted.is_counted_backwards) {
        return false;
    }
    if !vectors(site.old).map(Inst::class).eq(vectors(site.new).map(Inst::class)) {
        return true;
    }
    // Among several, each result must keep its place.
    vectors(site.old).count() > 1
        && !vectors(site.old).map(result).eq(vectors(site.new).map(result))
}

fn vectors(side: &[Inst]) -> impl Iterator<Item = &Inst> {
    side.iter().filter(|inst| is_vector(inst))
}

fn result(inst: &Inst) -> Option<Value> {
    Some(inst.operands().next()?.value)
}
