//! What an instruction does to the counters that guard registers.
//!
//! This is `Effects`, less the counters of stores, and with LLVM's rules for which of two loads writes a
//! register last. Those are in its SIInsertWaitcnts.cpp.

use std::collections::BTreeMap;

use super::kinds::Kinds;
use super::processor::Processor;
use super::touch::Touches;
use crate::isa::gcn::{Class, Encoding, Fact, Inst, Op};
use crate::isa::{Counter, Effects, Event, Half, Use, Wait};
use crate::target::Family;

/// The counters that count something which has a register.
pub(super) const COUNTERS: [Counter; 8] = [
    Counter::Vm,
    Counter::Lgkm,
    Counter::Export,
    Counter::Load,
    Counter::Sample,
    Counter::Bvh,
    Counter::Ds,
    Counter::Km,
];

/// Loads of one queue write their registers in the order in which they were issued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Queue {
    /// It is in order with nothing.
    #[default]
    None,
    Lds,
    Memory,
    /// It may go to LDS or to memory, so it is behind nothing.
    Flat,
    Sampler,
    Rays,
}

impl Queue {
    /// The queue of that part of an operation which `counter` counts.
    pub fn on(self, counter: Counter) -> Self {
        match self {
            Self::Flat if counter == Counter::Vm => Self::Memory,
            Self::Flat => Self::None,
            own => own,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Traffic {
    pub has_waits: bool,
    pub queue: Queue,
    /// The half of its register that it loads, if it leaves the other alone.
    pub half: Option<Half>,
    pub events: [Option<Event>; 2],
    /// For each of [`COUNTERS`], how many of its operations may be unfinished afterwards.
    pub waits: [Option<u8>; COUNTERS.len()],
}

/// Finding an instruction's effects is slow, and most have the traffic of any other with their opcode.
#[derive(Debug, Default)]
pub(super) struct KnownTraffic {
    /// By operation, and by whether it writes a register.
    by_op: BTreeMap<(Op, bool), Traffic>,
}

impl KnownTraffic {
    #[inline]
    pub fn traffic_of(
        &mut self,
        inst: &Inst,
        kinds: Kinds,
        touches: &Touches,
        processor: &Processor,
    ) -> Traffic {
        let (Some(op), Some(class)) = (inst.op(), inst.class()) else { return Traffic::default() };
        let depends_on_operands = match class {
            Class::Vector | Class::Transcendental | Class::Matrix => return Traffic::default(),
            Class::Control => inst.branch_distance().is_none(),
            Class::Scalar => kinds.meets(Kinds::WAITCNT),
            Class::Lds => kinds.meets(Kinds::SENDS_M0),
            Class::Buffer => op.has(Fact::D16Load),
            Class::ScalarMemory | Class::Flat => false,
            Class::Interpolation | Class::Image | Class::Export => true,
        };
        if depends_on_operands {
            return Traffic::of(inst, op, class, processor);
        }
        let has_result = touches.all().iter().any(|touch| touch.is_written());
        *self
            .by_op
            .entry((op, has_result))
            .or_insert_with(|| Traffic::of(inst, op, class, processor))
    }
}

impl Traffic {
    fn of(inst: &Inst, op: Op, class: Class, processor: &Processor) -> Self {
        let Effects { uses, events, waits, .. } = inst.effects();
        let mut traffic = Self { queue: queue_of(inst, op, class, processor), ..Self::default() };
        if op.has(Fact::D16Load) {
            traffic.half = only_half_written(uses);
        }
        let guarding = events.into_iter().filter_map(|event| as_guard(event, inst));
        for (place, event) in traffic.events.iter_mut().zip(guarding) {
            *place = Some(event);
        }
        for Wait { counter, at_most } in waits {
            if let Some(place) = COUNTERS.iter().position(|&known| known == counter) {
                traffic.waits[place] = Some(at_most);
                traffic.has_waits = true;
            }
        }
        traffic
    }
}

fn only_half_written(mut uses: Vec<Use>) -> Option<Half> {
    uses.retain(|used| used.access.is_write());
    match uses[..] {
        [only] => only.register.half,
        _ => None,
    }
}

/// An event as LLVM's own waits count it, if it can guard a register.
fn as_guard(event: Event, inst: &Inst) -> Option<Event> {
    if is_flat_on_gfx8(inst) {
        let is_memory = event.counter == Counter::Vm;
        return if is_memory { Some(Event { is_in_order: true, ..event }) } else { None };
    }
    match event.counter {
        Counter::Export => Some(Event { is_in_order: true, ..event }),
        counter if COUNTERS.contains(&counter) => Some(event),
        _ => None,
    }
}

/// gfx8 has no other instruction for global memory. Where LLVM knows that an address is not in LDS, it
/// waits for `vmcnt` alone and in order, and the bits do not say that it knew.
pub(super) fn is_flat_on_gfx8(inst: &Inst) -> bool {
    inst.machine.family == Family::Gfx8 && inst.encoding() == Some(Encoding::Flat)
}

fn queue_of(inst: &Inst, op: Op, class: Class, processor: &Processor) -> Queue {
    use Op::*;
    match class {
        Class::Lds if inst.encoding() == Some(Encoding::Ds) => Queue::Lds,
        // gfx12 may write the results of its loads in any order.
        _ if inst.machine.family >= Family::Gfx12 => Queue::None,
        Class::Flat if inst.encoding() == Some(Encoding::Flat) && !is_flat_on_gfx8(inst) => {
            Queue::Flat
        }
        Class::Image => match op {
            ImageBvhIntersectRay | ImageBvh64IntersectRay => Queue::Rays,
            // The GPU may turn these into plain loads.
            ImageSample | ImageSampleL | ImageSampleLz if processor.accelerates_point_samples => {
                Queue::None
            }
            _ if op.has(Fact::Samples) || matches!(op, ImageMsaaLoad | ImageMsaaLoadX) => {
                Queue::Sampler
            }
            _ => Queue::Memory,
        },
        Class::Buffer | Class::Flat => Queue::Memory,
        _ => Queue::None,
    }
}
