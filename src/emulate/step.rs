//! One instruction, ready to run, with the checks that come before and after its action.

use super::fault::{Cause, Outcome};
use super::float::Mode;
use super::in_flight::{RegisterBits, Target, User};
use super::ops::{self, Action, Processor};
use super::registers::Allowance;
use super::wave::{Context, Traffic};
use crate::isa::gcn::{Encoding, Erratum, Inst};
use crate::isa::{Class, Counter, Event, Instruction, Op, Use, Wait};
use crate::position::Address;
use crate::target::Family;

/// Whether its GPU allows an instruction and the emulator models it, with its operands and modifiers.
///
/// ```
/// let instruction = amdpatch::Instruction::parse("v_add_f32 v0, v1, v2", "gfx900".parse()?, None)?;
/// assert!(amdpatch::emulate::can_run(&instruction));
/// # Ok::<(), amdpatch::Error>(())
/// ```
pub fn can_run(instruction: &Instruction) -> bool {
    let Some(inst) = instruction.as_gcn() else { return false };
    let Some(processor) = Processor::new(inst.machine, None) else { return false };
    is_modelled(inst, processor)
}

pub(crate) fn is_modelled(inst: &Inst, processor: Processor) -> bool {
    check_encoding(inst).is_ok() && ops::plan(inst, processor).is_some()
}

/// A long loop's steps do not fit the CPU's nearest cache, so a step holds only what every run of it needs.
pub(crate) struct Step {
    action: Action,
    /// Its operation, or the two of a pair.
    pub ops: [Option<Op>; 2],
    pub size: u8,
    /// Whether it works on lanes.
    is_vector: bool,
    has_waits: bool,
    has_events: bool,
    details: Box<Details>,
}

struct Details {
    inst: Inst,
    /// The address that a listing gives it.
    address: Address,
    uses: Vec<Use>,
    /// It has the registers of `uses`.
    touched: RegisterBits,
    waits: Vec<Wait>,
    events: Vec<Event>,
    /// The counters whose earlier loads write their registers before it does.
    follows: Vec<Counter>,
}

impl Step {
    /// An instruction that cannot run gets an action that faults.
    pub fn new(inst: Inst, address: Address, processor: Processor, allowance: Allowance) -> Self {
        let mut details = Box::new(Details::without_effects(inst, address));
        let action: Action = match plan(&inst, processor, allowance) {
            Ok(action) => {
                details.add_effects();
                action
            }
            Err(cause) => Box::new(move |_| Err(cause.clone())),
        };
        let is_scalar =
            matches!(inst.class(), Some(Class::Control | Class::Scalar | Class::ScalarMemory));
        Self {
            action,
            ops: inst.pair_ops().map_or([inst.op(), None], |pair| pair.map(Some)),
            size: inst.size,
            is_vector: inst.is_valid() && !is_scalar,
            has_waits: !details.waits.is_empty(),
            has_events: !details.events.is_empty(),
            details,
        }
    }

    pub fn instruction(&self) -> Instruction {
        Instruction::gcn(self.details.address, self.details.inst)
    }

    /// Runs it in a wave whose program counter is at it.
    #[inline]
    pub fn run(&self, context: &mut Context<'_>) -> Outcome {
        let details = &*self.details;
        let wave = &mut *context.wave;
        wave.state.pc = wave.state.pc.wrapping_add(self.size.into());
        wave.clock += 1;
        if self.is_vector && wave.state.registers.mode.has(Mode::VSKIP) {
            return Ok(());
        }
        if self.is_vector && !wave.state.has_vectors {
            return Err(Cause::VectorsGivenBack.into());
        }
        if self.has_waits {
            for &wait in &details.waits {
                wave.in_flight.wait(wait, |words| context.shared.lds.release(words));
            }
        }
        let exec = wave.state.registers.exec();
        if wave.in_flight.may_hold(&details.touched) {
            wave.in_flight.check(User { uses: &details.uses, exec, follows: &details.follows })?;
        }
        (self.action)(context)?;
        if self.has_events {
            details.start_operation(context, exec);
        }
        Ok(())
    }
}

impl Details {
    fn without_effects(inst: Inst, address: Address) -> Self {
        Self {
            inst,
            address,
            uses: Vec::new(),
            touched: RegisterBits::default(),
            waits: Vec::new(),
            events: Vec::new(),
            follows: Vec::new(),
        }
    }

    fn add_effects(&mut self) {
        let effects = self.inst.effects();
        if !self.inst.op().is_some_and(ops::is_indexed) {
            self.uses = effects.uses;
        }
        for used in &self.uses {
            self.touched.insert(used.register);
        }
        self.waits = effects.waits;
        self.events = effects.events;
        // gfx8 has only flat instructions for global memory, and gfx12 may write loaded registers in any
        // order. Source: LLVM's SIInsertWaitcnts.cpp.
        for event in &self.events {
            let is_ordered = match self.inst.encoding() {
                Some(Encoding::Flat) => {
                    self.inst.machine.family == Family::Gfx8 && event.counter == Counter::Vm
                }
                _ => event.is_in_order && event.counter != Counter::Load,
            };
            if is_ordered {
                self.follows.push(event.counter);
            }
        }
    }

    /// Counts a memory operation, and holds what it loads.
    #[inline(never)]
    fn start_operation(&self, context: &mut Context<'_>, exec: u64) {
        let mut traffic = std::mem::take(&mut context.traffic);
        let in_flight = &mut context.wave.in_flight;
        for &listed in &self.events {
            let is_holder = self.brings_results(listed.counter, &traffic);
            let is_flat = self.inst.encoding() == Some(Encoding::Flat);
            // A flat access that went to one kind of memory is in order with the others that did.
            let is_undivided =
                is_flat && is_holder && traffic.went_to_lds != traffic.went_to_memory;
            let is_idle = is_flat && exec == 0 && is_holder;
            let event =
                Event { is_in_order: listed.is_in_order || is_undivided || is_idle, ..listed };
            in_flight.count(event);
            if is_holder {
                for used in self.uses.iter().filter(|used| used.access.is_write()) {
                    let target = Target::Registers { register: used.register, lanes: exec };
                    in_flight.hold(target, event, self.address);
                }
                if !traffic.arriving.is_empty() {
                    in_flight.hold(
                        Target::Lds(std::mem::take(&mut traffic.arriving)),
                        event,
                        self.address,
                    );
                }
            }
            // A full counter holds back the next operation.
            let at_most = event.counter.capacity(self.inst.machine.family);
            if in_flight.may_be_full(event.counter, at_most) {
                let wait = Wait { counter: event.counter, at_most };
                in_flight.wait(wait, |words| context.shared.lds.release(words));
            }
        }
    }

    /// A flat instruction counts in two counters, but its results come by the way that its addresses went.
    fn brings_results(&self, counter: Counter, traffic: &Traffic) -> bool {
        if self.inst.encoding() != Some(Encoding::Flat) {
            return true;
        }
        if matches!(counter, Counter::Lgkm | Counter::Ds) {
            traffic.went_to_lds
        } else {
            traffic.went_to_memory || !traffic.went_to_lds
        }
    }
}

/// Fails unless this very GPU has the instruction, and allows its operands.
fn check_encoding(inst: &Inst) -> Outcome {
    let gpu = inst.machine.gpu;
    if !inst.is_valid() {
        return Err(Cause::Lacks(gpu).into());
    }
    if let Err(forbidden) = inst.check_allowed().and(inst.check_pair()) {
        return Err(Cause::Forbidden { gpu, reason: forbidden.to_string().into() }.into());
    }
    if let Some(erratum @ (Erratum::FlatSegmentOffset | Erratum::NegativeUnalignedScratchOffset)) =
        inst.erratum()
    {
        let reason = format!("it {} ({})", erratum.effect(), erratum.name());
        return Err(Cause::Forbidden { gpu, reason: reason.into() }.into());
    }
    let limit = inst.constant_bus_limit();
    if inst.constant_bus_values() > limit {
        return Err(Cause::ConstantBus { gpu, limit }.into());
    }
    Ok(())
}

fn plan(inst: &Inst, processor: Processor, allowance: Allowance) -> Outcome<Action> {
    check_encoding(inst)?;
    let action = ops::plan(inst, processor).ok_or(Cause::NotModelled)?;
    for operand in inst.explicit_operands() {
        if let Some(register) = operand.register() {
            allowance.check(register)?;
        }
    }
    Ok(action)
}
