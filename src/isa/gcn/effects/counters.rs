//! The counters that count an instruction, and those that it waits for.
//!
//! The rules are those of LLVM's SIInsertWaitcnts.cpp. An operation that is said to finish in order
//! lets a later wait prove that earlier ones have finished, so in doubt it is said not to.

use super::subject::Subject;
use crate::isa::gcn::{Encoding, Fact, Op, WaitCounter};
use crate::isa::{Counter, Event, RegisterFile, Use, Wait};
use crate::target::{Family, Trait};

fn in_order(counter: Counter) -> Event {
    Event { counter, is_in_order: true }
}

fn out_of_order(counter: Counter) -> Event {
    Event { counter, is_in_order: false }
}

impl Subject<'_> {
    pub fn events(&self, uses: &[Use]) -> Vec<Event> {
        use Encoding::*;
        let mut events = Vec::new();
        if let Some(event) = self.own_event() {
            events.push(event);
            return events;
        }
        match self.encoding {
            Smem if self.op.has(Fact::LgkmCnt) => {
                events.push(out_of_order(self.scalar_counter()));
                if self.counts_translations() {
                    events.push(out_of_order(Counter::Translation));
                }
            }
            // GDS is not in order with LDS, and reads its registers late.
            Ds if self.controls.has_gds => {
                events.push(out_of_order(self.lds_counter()));
                events.push(out_of_order(Counter::Export));
            }
            Ds => events.push(in_order(self.lds_counter())),
            Ldsdir => events.push(in_order(Counter::Export)),
            Exp => events.push(out_of_order(Counter::Export)),
            Mubuf | Mtbuf | Mimg | Vimage | Vsample | Flat | Global | Scratch => {
                self.add_vector_memory_events(&mut events, uses);
            }
            _ => {}
        }
        events
    }

    /// The only event of an operation that is not counted as the others of its encoding are.
    fn own_event(&self) -> Option<Event> {
        use Op::*;
        match self.op {
            SSendmsg
            | SSendmsghalt
            | SSendmsgRtnB32
            | SSendmsgRtnB64
            | SGetBarrierState
            | SBarrierSignalIsfirst
            | SBarrierLeave => Some(out_of_order(self.scalar_counter())),
            TensorLoadToLds | TensorStoreFromLds => Some(out_of_order(Counter::Tensor)),
            DsAtomicAsyncBarrierArriveB64 => Some(out_of_order(Counter::Async)),
            GlobalInv => Some(in_order(Counter::Load)),
            _ => None,
        }
    }

    fn add_vector_memory_events(&self, events: &mut Vec<Event>, uses: &[Use]) {
        if is_uncounted_invalidation(self.op) {
            return;
        }
        if is_asynchronous_copy(self.op) {
            events.push(out_of_order(Counter::Async));
        } else if self.op.has(Fact::VmCnt) {
            // A load into LDS writes no register, and an atomic is a store unless it returns a value.
            let has_result =
                uses.iter().any(|used| used.access.is_write() && used.register.is_per_lane());
            let is_load = has_result
                || (self.op.has(Fact::Loads)
                    && !self.op.has(Fact::Atomic)
                    && self.op != Op::BufferStoreLdsDword);
            events.push(if is_load { self.load_event() } else { self.store_event() });

            // A flat address may be in LDS.
            if self.encoding == Encoding::Flat {
                events
                    .push(Event { counter: self.lds_counter(), is_in_order: self.has_one_order() });
            }
            // gfx6 reads the data of a store late.
            if self.machine.family == Family::Gfx6 && (!is_load || self.op.has(Fact::Atomic)) {
                events.push(out_of_order(Counter::Export));
            }
        }
        if self.counts_translations() {
            events.push(in_order(Counter::Translation));
        }
    }

    fn load_event(&self) -> Event {
        let counter = if self.machine.family < Family::Gfx12 {
            Counter::Vm
        } else if self.op.traces_rays() {
            Counter::Bvh
        } else if self.encoding == Encoding::Vsample {
            Counter::Sample
        } else {
            Counter::Load
        };
        Event { counter, is_in_order: self.has_one_order() }
    }

    fn store_event(&self) -> Event {
        // Where stores have a counter of their own, those to scratch are not in order with the others.
        let may_be_scratch = matches!(self.encoding, Encoding::Flat | Encoding::Scratch);
        match self.machine.family {
            Family::Gfx10 | Family::Gfx11 => {
                Event { counter: Counter::Vs, is_in_order: !may_be_scratch }
            }
            Family::Gfx12 => Event { counter: Counter::Store, is_in_order: !may_be_scratch },
            _ => Event { counter: Counter::Vm, is_in_order: self.has_one_order() },
        }
    }

    /// Before gfx10, a flat instruction may leave either of its two counters early.
    fn has_one_order(&self) -> bool {
        self.encoding != Encoding::Flat || self.machine.family >= Family::Gfx10
    }

    fn scalar_counter(&self) -> Counter {
        if self.machine.family < Family::Gfx12 { Counter::Lgkm } else { Counter::Km }
    }

    fn lds_counter(&self) -> Counter {
        if self.machine.family < Family::Gfx12 { Counter::Lgkm } else { Counter::Ds }
    }

    fn counts_translations(&self) -> bool {
        self.machine.gpu.has(Trait::Vgprs1024)
    }

    pub fn waits(&self) -> Vec<Wait> {
        if self.encoding == Encoding::Vinterp {
            return self.single_wait(Counter::Export, self.controls.wait_exp.into());
        }
        match self.op {
            // AMD's manual for RDNA 4 has it ignore its operand.
            Op::SWaitcnt if self.machine.family >= Family::Gfx12 => self.waits_for_idle(),
            Op::SWaitIdle => self.waits_for_idle(),
            Op::SWaitcnt | Op::SWaitLoadcntDscnt | Op::SWaitStorecntDscnt => self.combined_waits(),
            op => match only_counter_waited_for(op) {
                Some(counter) if !self.adds_register_to_count() => {
                    self.single_wait(counter, self.inst.control_operand())
                }
                _ => Vec::new(),
            },
        }
    }

    /// A counter never passes its capacity, so a wait for that count or more waits for nothing.
    fn single_wait(&self, counter: Counter, at_most: u32) -> Vec<Wait> {
        if at_most >= counter.capacity(self.machine.family).into() {
            return Vec::new();
        }
        vec![Wait { counter, at_most: at_most as u8 }]
    }

    fn combined_waits(&self) -> Vec<Wait> {
        let mut waits = Vec::new();
        for count in self.inst.wait_counts().into_iter().flatten() {
            let counter = match count.counter {
                WaitCounter::Vm => Counter::Vm,
                WaitCounter::Export => Counter::Export,
                WaitCounter::Lgkm => Counter::Lgkm,
                WaitCounter::Load => Counter::Load,
                WaitCounter::Store => Counter::Store,
                WaitCounter::Ds => Counter::Ds,
                _ => continue,
            };
            waits.push(Wait { counter, at_most: count.at_most });
        }
        waits
    }

    /// No source says whether an idle wave has finished gfx1250's asynchronous copies.
    fn waits_for_idle(&self) -> Vec<Wait> {
        use Counter::*;
        let counters: &[Counter] = if self.machine.family < Family::Gfx12 {
            &[Vm, Vs, Lgkm, Export]
        } else if self.counts_translations() {
            &[Load, Store, Ds, Km, Translation]
        } else {
            &[Export, Load, Store, Sample, Bvh, Ds, Km]
        };
        counters.iter().map(|&counter| Wait { counter, at_most: 0 }).collect()
    }

    /// `s_waitcnt_vscnt s0, 0` and its like wait for a count that is known only as they run.
    fn adds_register_to_count(&self) -> bool {
        self.inst.register_at(0).is_some_and(|register| register.file != RegisterFile::Null)
    }
}

fn only_counter_waited_for(op: Op) -> Option<Counter> {
    let counter = match op {
        Op::SWaitcntVmcnt => Counter::Vm,
        Op::SWaitcntVscnt => Counter::Vs,
        Op::SWaitcntLgkmcnt => Counter::Lgkm,
        Op::SWaitcntExpcnt | Op::SWaitExpcnt => Counter::Export,
        Op::SWaitLoadcnt => Counter::Load,
        Op::SWaitStorecnt => Counter::Store,
        Op::SWaitSamplecnt => Counter::Sample,
        Op::SWaitBvhcnt => Counter::Bvh,
        Op::SWaitDscnt => Counter::Ds,
        Op::SWaitKmcnt => Counter::Km,
        Op::SWaitAsynccnt => Counter::Async,
        Op::SWaitTensorcnt => Counter::Tensor,
        Op::SWaitXcnt => Counter::Translation,
        _ => return None,
    };
    Some(counter)
}

#[rustfmt::skip]
fn is_uncounted_invalidation(op: Op) -> bool {
    use Op::*;
    matches!(op, BufferWbinvl1 | BufferWbinvl1Sc | BufferWbinvl1Vol | BufferGl0Inv | BufferGl1Inv | BufferInv | BufferInvl2)
}

#[rustfmt::skip]
fn is_asynchronous_copy(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        GlobalLoadAsyncToLdsB8 | GlobalLoadAsyncToLdsB32 | GlobalLoadAsyncToLdsB64 | GlobalLoadAsyncToLdsB128
        | ClusterLoadAsyncToLdsB8 | ClusterLoadAsyncToLdsB32 | ClusterLoadAsyncToLdsB64 | ClusterLoadAsyncToLdsB128
        | GlobalStoreAsyncFromLdsB8 | GlobalStoreAsyncFromLdsB32 | GlobalStoreAsyncFromLdsB64
        | GlobalStoreAsyncFromLdsB128
    )
}
