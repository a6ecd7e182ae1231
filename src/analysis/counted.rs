//! Which instructions an `s_clause` or an `s_delay_alu` counts.
//!
//! Both count in address order. A clause takes in the instructions after it. A delay holds back a later
//! instruction, its *consumer*, until an earlier one, its *producer*, has finished. It names the consumer
//! by how many instructions to skip, and the producer by how many of its kind to count back.

use crate::graph::Body;
use crate::isa::Class;
use crate::isa::gcn::{Dependency, Inst};
use crate::target::Trait;

/// How one instruction is counted.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counted {
    /// The index of the `s_clause` whose clause it is in.
    pub clause: Option<usize>,
    /// Whether it is a delay's consumer, or lies between the two.
    pub is_counted_forwards: bool,
    /// Whether it lies between a delay and its consumer.
    pub is_skipped: bool,
    /// Whether it is a delay's producer, or lies between that and the consumer.
    pub is_counted_backwards: bool,
}

/// Whether it runs on a vector ALU.
pub(crate) fn is_vector(inst: &Inst) -> bool {
    matches!(
        inst.class(),
        Some(Class::Vector | Class::Transcendental | Class::Matrix | Class::Interpolation)
    )
}

/// How each instruction of a function is counted.
pub(crate) fn find_counted(body: &Body) -> Vec<Counted> {
    let mut counted = vec![Counted::default(); body.len()];
    let producers = Producers::of(&body.insts);
    // For each instruction, the earliest that a delay for it counts back to.
    let mut earliest: Vec<usize> = (0..=body.len()).collect();
    for (index, inst) in body.insts.iter().enumerate() {
        if let Some(length) = inst.clause_length() {
            for member in counted.iter_mut().skip(index + 1).take(length) {
                member.clause = Some(index);
            }
        }
        let Some(delay) = inst.delay() else { continue };
        let first = index + 1;
        let second = first + usize::from(delay.skip);
        for (dependency, consumer) in [(delay.first, first), (delay.second, second)] {
            if dependency == Dependency::None || consumer >= body.len() {
                continue;
            }
            for skipped in &mut counted[first..consumer] {
                skipped.is_counted_forwards = true;
                skipped.is_skipped = true;
            }
            counted[consumer].is_counted_forwards = true;
            earliest[consumer] = earliest[consumer].min(producers.earliest(dependency, consumer));
        }
    }
    for index in (0..body.len()).rev() {
        earliest[index] = earliest[index].min(earliest[index + 1]);
        counted[index].is_counted_backwards = earliest[index + 1] <= index;
    }
    counted
}

/// The indexes of the instructions of each kind that a delay counts back through. As in LLVM's
/// `AMDGPUInsertDelayAlu`, a transcendental instruction counts only among its own kind.
pub(crate) struct Producers {
    vector: Vec<usize>,
    transcendental: Vec<usize>,
}

impl Producers {
    const MOST_VECTOR_STEPS: usize = 4;
    const MOST_TRANSCENDENTAL_STEPS: usize = 3;

    pub fn of(insts: &[Inst]) -> Self {
        let mut producers = Self { vector: Vec::new(), transcendental: Vec::new() };
        for (index, inst) in insts.iter().enumerate() {
            if counts_as_transcendental(inst) {
                producers.transcendental.push(index);
            } else if is_vector(inst) {
                producers.vector.push(index);
            }
        }
        producers
    }

    /// The producer that `consumer` waits for. `None` if it comes before the function, or the wait is
    /// for some cycles.
    pub fn find(&self, dependency: Dependency, consumer: usize) -> Option<usize> {
        let (candidates, steps) = match dependency {
            Dependency::Valu(steps) => (&self.vector, steps),
            Dependency::Transcendental(steps) => (&self.transcendental, steps),
            _ => return None,
        };
        let earlier = candidates.partition_point(|&candidate| candidate < consumer);
        Some(candidates[earlier.checked_sub(steps.into())?])
    }

    /// The earliest instruction that a wait counts.
    fn earliest(&self, dependency: Dependency, consumer: usize) -> usize {
        match dependency {
            Dependency::Valu(_) | Dependency::Transcendental(_) => {
                self.find(dependency, consumer).unwrap_or(0)
            }
            _ => consumer,
        }
    }

    /// How a delay names `producer` for `consumer`. It needs none for one that is too far back.
    pub fn dependency_on(&self, producer: usize, consumer: usize) -> Dependency {
        if let Some(steps @ 1..=Self::MOST_VECTOR_STEPS) =
            steps_back(&self.vector, producer, consumer)
        {
            return Dependency::Valu(steps as u8);
        }
        match steps_back(&self.transcendental, producer, consumer) {
            Some(steps @ 1..=Self::MOST_TRANSCENDENTAL_STEPS) => {
                Dependency::Transcendental(steps as u8)
            }
            _ => Dependency::None,
        }
    }
}

/// gfx1250 tracks its matrix instructions with the transcendental ones.
fn counts_as_transcendental(inst: &Inst) -> bool {
    match inst.class() {
        Some(Class::Transcendental) => true,
        Some(Class::Matrix) => inst.machine.gpu.has(Trait::Vgprs1024),
        _ => false,
    }
}

fn steps_back(candidates: &[usize], producer: usize, consumer: usize) -> Option<usize> {
    let earlier = candidates.partition_point(|&candidate| candidate < consumer);
    earlier.checked_sub(candidates.binary_search(&producer).ok()?)
}
