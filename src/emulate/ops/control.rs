//! Branches, calls, barriers, messages and the end of a wave.

use super::decoded::Decoded;
use super::place::Place;
use super::{Action, action, nothing};
use crate::emulate::fault::Cause;
use crate::emulate::registers::Registers;
use crate::emulate::wave::{Context, Status};
use crate::isa::Op::{self, *};
use crate::isa::gcn::MSG_DEALLOC_VGPRS;
use crate::target::Family;

/// The number of the barrier that all the waves of a work-group share, on gfx12.
const GROUP_BARRIER: i16 = -1;

const MSG_INTERRUPT: u32 = 1;
const MSG_RTN_GET_DOORBELL: u64 = 128;
const MSG_RTN_GET_REALTIME: u64 = 131;

/// Whether it only changes when things happen. The waits among these are made before any action runs.
#[rustfmt::skip]
fn is_hint(op: Op) -> bool {
    matches!(
        op,
        SNop | SSleep | SSleepVar | SWakeup | SSetprio | SClause | SDelayAlu | SInstPrefetch | SIcacheInv
        | SVersion | SIncperflevel | SDecperflevel | STtracedata | STtracedataImm
        | SWaitcnt | SWaitcntDepctr | SWaitcntVmcnt | SWaitcntVscnt | SWaitcntLgkmcnt | SWaitcntExpcnt
        | SWaitLoadcnt | SWaitStorecnt | SWaitSamplecnt | SWaitBvhcnt | SWaitExpcnt | SWaitDscnt | SWaitKmcnt
        | SWaitLoadcntDscnt | SWaitStorecntDscnt | SWaitIdle
    )
}

fn branch_condition(op: Op) -> Option<fn(&Registers) -> bool> {
    Some(match op {
        SBranch => |_| true,
        SCbranchScc0 => |registers| !registers.scc(),
        SCbranchScc1 => |registers| registers.scc(),
        SCbranchVccz => |registers| registers.vcc() == 0,
        SCbranchVccnz => |registers| registers.vcc() != 0,
        SCbranchExecz => |registers| registers.exec() == 0,
        SCbranchExecnz => |registers| registers.exec() != 0,
        // No debugger is attached.
        SCbranchCdbgsys | SCbranchCdbguser | SCbranchCdbgsysOrUser | SCbranchCdbgsysAndUser => {
            |_| false
        }
        _ => return None,
    })
}

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    if is_hint(decoded.op) {
        return nothing();
    }
    let distance = 4 * i64::from(decoded.inst.control_operand() as i16);
    if let Some(is_taken) = branch_condition(decoded.op) {
        return action(move |context| {
            let state = &mut context.wave.state;
            if is_taken(&state.registers) {
                state.pc = state.pc.wrapping_add_signed(distance);
            }
            Ok(())
        });
    }
    match decoded.op {
        SGetpcB64 => jump(decoded.place(0)?, |_, next| next),
        SCallB64 => jump(decoded.place(0)?, move |_, next| next.wrapping_add_signed(distance)),
        SSetpcB64 => {
            let target = decoded.place(0)?;
            jump(Place::Constant(0), move |registers, _| target.get(registers))
        }
        SSwappcB64 => {
            let target = decoded.place(1)?;
            jump(decoded.place(0)?, move |registers, _| target.get(registers))
        }
        SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone => action(|context| {
            context.wave.state.status = Status::Ended;
            Ok(())
        }),
        STrap | SCodeEnd => action(|_| Err(Cause::Trap.into())),
        SSethalt if decoded.inst.control_operand() & 1 == 0 => nothing(),
        SSethalt => action(|_| Err(Cause::Trap.into())),
        SBarrier | SBarrierSignal | SBarrierSignalIsfirst | SBarrierWait => plan_barrier(decoded),
        SSendmsg | SSendmsgRtnB32 | SSendmsgRtnB64 => plan_message(decoded),
        _ => None,
    }
}

/// Saves the address of the next instruction, and goes to where `target` says, given that address.
fn jump(
    link: Place,
    target: impl Fn(&Registers, u64) -> u64 + Send + Sync + 'static,
) -> Option<Action> {
    action(move |context| {
        let state = &mut context.wave.state;
        let next = state.pc;
        state.pc = target(&state.registers, next) & !3;
        link.set(&mut state.registers, next);
        Ok(())
    })
}

fn plan_barrier(decoded: &Decoded) -> Option<Action> {
    if decoded.op == SBarrier {
        return action(|context| {
            signal(context);
            context.wave.state.status = Status::AtBarrier;
            Ok(())
        });
    }
    if !matches!(decoded.place(0)?, Place::Constant(number) if number as i16 == GROUP_BARRIER) {
        return None;
    }
    let op = decoded.op;
    action(move |context| {
        if op == SBarrierSignalIsfirst {
            let is_first = !context.shared.is_barrier_signalled;
            context.registers().set_scc(is_first);
        }
        if op == SBarrierWait {
            context.wave.state.status = Status::AtBarrier;
        } else {
            signal(context);
        }
        Ok(())
    })
}

fn signal(context: &mut Context<'_>) {
    context.wave.state.has_signalled = true;
    context.shared.is_barrier_signalled = true;
}

fn plan_message(decoded: &Decoded) -> Option<Action> {
    if decoded.op == SSendmsg {
        return match decoded.inst.control_operand() {
            MSG_INTERRUPT => action(|_| Err(Cause::Interrupt.into())),
            MSG_DEALLOC_VGPRS if decoded.family >= Family::Gfx11 => action(|context| {
                context.wave.state.has_vectors = false;
                Ok(())
            }),
            _ => None,
        };
    }
    let destination = decoded.place(0)?;
    let answer: fn(&Context<'_>) -> u64 = match decoded.place(1)? {
        Place::Constant(MSG_RTN_GET_DOORBELL) => |_| 0,
        Place::Constant(MSG_RTN_GET_REALTIME) => |context| context.wave.clock,
        _ => return None,
    };
    action(move |context| {
        let value = answer(context);
        destination.set(context.registers(), value);
        Ok(())
    })
}
