//! Which instructions an `s_clause` or an `s_delay_alu` counts.
//!
//! Both count in address order. A clause takes in the instructions after it. A delay holds back a later
//! instruction, its *consumer*, until an earlier one, its *producer*, has finished. It names the consumer
//! by how many instructions to skip, and the producer by how many of its kind to count back.

use crate::graph::Body;
use crate::isa::Class;
use crate::isa::gcn::{Dependency, Inst};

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
    let producers = Producers::of(body);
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
            earliest[consumer] = earliest[consumer].min(producers.find(dependency, consumer));
        }
    }
    for index in (0..body.len()).rev() {
        earliest[index] = earliest[index].min(earliest[index + 1]);
        counted[index].is_counted_backwards = earliest[index + 1] <= index;
    }
    counted
}

/// The indexes of the instructions of each kind that a delay counts back through.
struct Producers {
    vector: Vec<usize>,
    transcendental: Vec<usize>,
}

impl Producers {
    fn of(body: &Body) -> Self {
        let mut producers = Self { vector: Vec::new(), transcendental: Vec::new() };
        for (index, inst) in body.insts.iter().enumerate() {
            if is_vector(inst) {
                producers.vector.push(index);
            }
            if inst.class() == Some(Class::Transcendental) {
                producers.transcendental.push(index);
            }
        }
        producers
    }

    /// The producer that `consumer` waits for. A wait of some cycles has none, and gives the consumer.
    fn find(&self, dependency: Dependency, consumer: usize) -> usize {
        match dependency {
            Dependency::Valu(steps) => count_back(&self.vector, consumer, steps),
            Dependency::Transcendental(steps) => count_back(&self.transcendental, consumer, steps),
            _ => consumer,
        }
    }
}

/// The start of the function stands for a producer that comes before it.
fn count_back(candidates: &[usize], consumer: usize, steps: u8) -> usize {
    let earlier = candidates.partition_point(|&candidate| candidate < consumer);
    earlier.checked_sub(steps.into()).map_or(0, |position| candidates[position])
}
