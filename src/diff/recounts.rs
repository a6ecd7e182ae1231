//! An `s_clause` or an `s_delay_alu` that counts otherwise only because code was inserted or removed.

use super::aligned::{Aligned, Version};
use crate::analysis::Producers;
use crate::isa::gcn::{Delay, Dependency};

/// One of the two things that a delay waits for. Instructions are given by their index.
#[derive(Clone, Copy, Debug)]
struct Wait {
    consumer: usize,
    dependency: Dependency,
    /// There is none if it comes before the function, or the wait is for some cycles.
    producer: Option<usize>,
}

pub(super) struct Recounts<'f, 'a> {
    aligned: &'f Aligned<'a>,
    old_producers: Producers,
    new_producers: Producers,
}

impl<'f, 'a> Recounts<'f, 'a> {
    pub fn new(aligned: &'f Aligned<'a>) -> Self {
        let old_producers = producers_of(&aligned.old);
        Self { aligned, old_producers, new_producers: producers_of(&aligned.new) }
    }

    /// Whether the two clauses or delays at these indexes mean the same instructions.
    pub fn mean_the_same(&self, old: usize, new: usize) -> bool {
        let Aligned { old: old_version, new: new_version, alignment } = self.aligned;
        let (Some(old_inst), Some(new_inst)) = (
            old_version.listing.instructions[old].as_gcn(),
            new_version.listing.instructions[new].as_gcn(),
        ) else {
            return false;
        };
        if !alignment.has_edits() {
            return false;
        }
        if let Some(old_length) = old_inst.clause_length()
            && let Some(new_length) = new_inst.clause_length()
        {
            return alignment.is_heir(self.aligned.items_at(old + old_length, new + new_length))
                || alignment.lands_alike(
                    self.aligned.items_at(old + old_length + 1, new + new_length + 1),
                );
        }
        match (old_inst.delay(), new_inst.delay()) {
            (Some(old_delay), Some(new_delay)) => {
                let old_waits = waits_of(old_delay, old, &self.old_producers);
                self.wait_alike(old_waits, waits_of(new_delay, new, &self.new_producers))
            }
            _ => false,
        }
    }

    /// A wait may be missing from the version in which its producer is too far back to be named.
    fn wait_alike(&self, mut old_waits: Vec<Wait>, mut new_waits: Vec<Wait>) -> bool {
        let Aligned { old, new, alignment } = self.aligned;
        let to_new = |index| Some(new.index_of(alignment.new_of(old.item_at(index))?));
        let to_old = |index| Some(old.index_of(alignment.old_of(new.item_at(index))?));
        old_waits.retain(|wait| !is_out_of_reach(wait, to_new, &self.new_producers));
        new_waits.retain(|wait| !is_out_of_reach(wait, to_old, &self.old_producers));
        old_waits.len() == new_waits.len()
            && old_waits.iter().zip(&new_waits).all(|(old, new)| self.is_same_wait(old, new))
    }

    fn is_same_wait(&self, old: &Wait, new: &Wait) -> bool {
        let is_heir = |old, new| self.aligned.alignment.is_heir(self.aligned.items_at(old, new));
        let has_same_cause = match (old.producer, new.producer) {
            (Some(old), Some(new)) => is_heir(old, new),
            _ => old.dependency == new.dependency,
        };
        has_same_cause && is_heir(old.consumer, new.consumer)
    }
}

fn producers_of(version: &Version<'_>) -> Producers {
    match &version.listing.function {
        Some(function) => Producers::of(&function.body.insts),
        None => Producers::of(&[]),
    }
}

/// `index` is that of the delay.
fn waits_of(delay: Delay, index: usize, producers: &Producers) -> Vec<Wait> {
    let first = index + 1;
    let second = first + usize::from(delay.skip);
    let mut waits = Vec::new();
    for (dependency, consumer) in [(delay.first, first), (delay.second, second)] {
        if dependency != Dependency::None {
            waits.push(Wait {
                consumer,
                dependency,
                producer: producers.find(dependency, consumer),
            });
        }
    }
    waits
}

/// `to_other` gives an instruction's index in the other version, whose producers are `other`.
fn is_out_of_reach(
    wait: &Wait,
    to_other: impl Fn(usize) -> Option<usize>,
    other: &Producers,
) -> bool {
    match (wait.producer.and_then(&to_other), to_other(wait.consumer)) {
        (Some(producer), Some(consumer)) => {
            other.dependency_on(producer, consumer) == Dependency::None
        }
        _ => false,
    }
}
