//! Making the instructions that wait, and joining two of them.

use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::immediate::wait::{WaitCount, WaitCounter, WaitLayout};
use crate::isa::gcn::tables::Op;
use crate::isa::gcn::{Machine, Operation};
use crate::isa::{Counter, Value, Wait};
use crate::target::{Family, GpuSet};

/// The most wait states that one `s_nop` gives, from gfx8 to gfx11. gfx12's can give more.
const LONGEST_NOP: u8 = 16;

impl Inst {
    /// An instruction whose only operand is a number, such as `s_setprio 2`.
    pub fn with_only_number(op: Op, number: u32, machine: Machine) -> Option<Self> {
        let operand = Value::Immediate(number.into()).into();
        Self::new(Operation::Single(op), &[operand], &[], machine).ok()
    }

    /// The low 16 bits of its first word, where SOPP and SOPK keep their number and DS its offset.
    #[inline]
    pub fn control_operand(&self) -> u32 {
        self.words[0] & 0xffff
    }

    /// How many wait states it is worth, from gfx8 on.
    #[inline]
    pub fn wait_states(&self) -> u8 {
        if self.op() != Some(Op::SNop) {
            return 1;
        }
        let mask = if self.machine.family >= Family::Gfx12 { 127 } else { LONGEST_NOP - 1 };
        (self.control_operand() as u8 & mask) + 1
    }

    /// The fewest `s_nop` that give so many wait states.
    pub fn no_operations(mut wait_states: u8, machine: Machine) -> Vec<Self> {
        let mut nops = Vec::new();
        while wait_states > 0 {
            let own = wait_states.min(LONGEST_NOP);
            let mut nop = Self::no_operation(machine);
            nop.words[0] |= u32::from(own - 1);
            nops.push(nop);
            wait_states -= own;
        }
        nops
    }

    /// The `s_waitcnt_depctr`, or gfx12's `s_wait_alu`, that waits until these counters are 0.
    pub fn dependency_wait(counters: &[WaitCounter], machine: Machine) -> Option<Self> {
        let layout = dependency_layout(machine);
        let mut immediate = layout.idle();
        for &counter in counters {
            immediate = layout.with(immediate, WaitCount { counter, at_most: 0 })?;
        }
        Self::with_only_number(Op::SWaitcntDepctr, immediate, machine)
    }

    /// The fewest instructions that make these waits for loads and exports.
    pub fn waits_for(waits: &[Wait], machine: Machine) -> Option<Vec<Self>> {
        if machine.family < Family::Gfx12 {
            let immediate = immediate_for(waits, WaitLayout::waitcnt(machine.family))?;
            return Some(vec![Self::with_only_number(Op::SWaitcnt, immediate, machine)?]);
        }
        let mut insts = Vec::new();
        let (mut pair, mut singles): (Vec<Wait>, Vec<Wait>) =
            waits.iter().partition(|wait| matches!(wait.counter, Counter::Load | Counter::Ds));
        if pair.len() == 2 {
            let immediate = immediate_for(&pair, WaitLayout::LOAD_AND_DS)?;
            insts.push(Self::with_only_number(Op::SWaitLoadcntDscnt, immediate, machine)?);
        } else {
            singles.append(&mut pair);
        }
        for wait in singles {
            let op = single_wait_for(wait.counter)?;
            insts.push(Self::with_only_number(op, wait.at_most.into(), machine)?);
        }
        Some(insts)
    }

    /// One instruction that waits for all that it and `other` do, if they are the same kind of wait.
    pub fn joined_with_wait(&self, other: &Self) -> Option<Self> {
        let op = self.op()?;
        if other.op() != Some(op) {
            return None;
        }
        let layout = match op {
            Op::SWaitcnt => WaitLayout::waitcnt(self.machine.family),
            Op::SWaitcntDepctr => dependency_layout(self.machine),
            Op::SWaitLoadcntDscnt => WaitLayout::LOAD_AND_DS,
            Op::SWaitLoadcnt | Op::SWaitDscnt | Op::SWaitKmcnt | Op::SWaitExpcnt => {
                let is_stricter = self.control_operand() <= other.control_operand();
                return Some(if is_stricter { *self } else { *other });
            }
            _ => return None,
        };
        let immediate = layout.stricter(self.control_operand(), other.control_operand());
        let mut joined = *self;
        joined.words[0] ^= self.control_operand() ^ immediate;
        Some(joined)
    }
}

fn dependency_layout(machine: Machine) -> WaitLayout {
    if GpuSet::Gfx10_1.contains(machine.gpu) {
        WaitLayout::DEPCTR_WITHOUT_HOLD
    } else {
        WaitLayout::DEPCTR
    }
}

fn immediate_for(waits: &[Wait], layout: WaitLayout) -> Option<u32> {
    let mut immediate = layout.idle();
    for wait in waits {
        let counter = match wait.counter {
            Counter::Vm => WaitCounter::Vm,
            Counter::Lgkm => WaitCounter::Lgkm,
            Counter::Export => WaitCounter::Export,
            Counter::Load => WaitCounter::Load,
            Counter::Ds => WaitCounter::Ds,
            _ => return None,
        };
        immediate = layout.with(immediate, WaitCount { counter, at_most: wait.at_most })?;
    }
    Some(immediate)
}

fn single_wait_for(counter: Counter) -> Option<Op> {
    match counter {
        Counter::Load => Some(Op::SWaitLoadcnt),
        Counter::Sample => Some(Op::SWaitSamplecnt),
        Counter::Bvh => Some(Op::SWaitBvhcnt),
        Counter::Ds => Some(Op::SWaitDscnt),
        Counter::Km => Some(Op::SWaitKmcnt),
        Counter::Export => Some(Op::SWaitExpcnt),
        _ => None,
    }
}
