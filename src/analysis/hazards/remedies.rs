//! The instructions that mend a hazard of the table.

use super::conflict::Fix;
use super::hazard::Remedy;
use super::kinds::Kinds;
use super::pending::Clash;
use super::profile::{Profile, Profiles, valu_wait};
use super::span::Files;
use super::touch::{Operands, Roles};
use crate::isa::gcn::{Inst, Machine, Modifier, Op, Operation, WaitCounter};
use crate::isa::{Flow, Operand, Register, RegisterFile, Value};
use crate::target::Family;

const NULL: Register = Register::new(RegisterFile::Null, 0, 1);
const READ_SCALARS: Operands = Operands { files: Files::GENERAL, roles: Roles::READ };
const WRITTEN_VCC: Operands = Operands { files: Files::VCC, roles: Roles::WRITTEN };
/// How far a wait is looked for behind the write that needs it.
const FURTHEST_WAIT: usize = 256;

pub(super) fn assemble(op: Op, operands: &[Operand], machine: Machine) -> Option<Inst> {
    Inst::new(Operation::Single(op), operands, &[], machine).ok()
}

/// The wait `op null, 0`.
pub(super) fn wait_for_zero(op: Op, machine: Machine) -> Option<Inst> {
    assemble(op, &[NULL.into(), Value::Immediate(0).into()], machine)
}

/// What mends a clash whose second instruction is `inst`.
pub(super) fn fix_for(
    clash: &Clash,
    inst: &Inst,
    profile: &Profile,
    machine: Machine,
) -> Option<Fix> {
    let before = match clash.remedy {
        Remedy::Nops => {
            return Some(Fix::before(Inst::no_operations(clash.conflict.gap.shortfall(), machine)));
        }
        Remedy::Wait(counter) => Inst::dependency_wait(&[counter], machine)?,
        Remedy::WaitForStores => wait_for_zero(Op::SWaitcntVscnt, machine)?,
        Remedy::ScalarMove => {
            assemble(Op::SMovB32, &[NULL.into(), Value::Immediate(0).into()], machine)?
        }
        Remedy::VectorMove => {
            let source = inst.register_at(1).filter(|register| register.is_per_lane());
            let register = source.unwrap_or(Register::new(RegisterFile::Vector, 0, 1));
            assemble(Op::VMovB32, &[register.into(), register.into()], machine)?
        }
        Remedy::VectorNop => assemble(Op::VNop, &[], machine)?,
        Remedy::WaitAfter => {
            let wait = Inst::dependency_wait(&[counter_of_result(profile)], machine)?;
            return Some(Fix::after(vec![wait]));
        }
        Remedy::OwnValuWait => return with_valu_wait(inst, clash.later_valus).map(Fix::instead),
        Remedy::OwnMemoryWait if machine.family >= Family::Gfx12 => {
            return with_memory_wait(inst).map(Fix::instead);
        }
        Remedy::OwnMemoryWait => Inst::dependency_wait(&[WaitCounter::VmVsrc], machine)?,
    };
    Some(Fix::before(vec![before]))
}

/// The counter of `s_waitcnt_depctr` that counts an instruction's write of a scalar register.
fn counter_of_result(profile: &Profile) -> WaitCounter {
    if profile.is(Kinds::SALU) {
        WaitCounter::SaSdst
    } else if profile.touches.picked(WRITTEN_VCC).next().is_some() {
        WaitCounter::VaVcc
    } else {
        WaitCounter::VaSdst
    }
}

/// The instructions after `position` that come before any scalar register is read, or control may leave.
pub(super) fn before_any_read(
    insts: &[Inst],
    profiles: Profiles<'_>,
    position: usize,
) -> impl Iterator<Item = usize> {
    let later = (position + 1..insts.len()).take(FURTHEST_WAIT);
    later.take_while(move |&next| {
        insts[next].flow() == Flow::Next
            && profiles.at(next).touches.picked(READ_SCALARS).next().is_none()
    })
}

/// Whether the wait that must follow the instruction at `position` is there. LLVM lets one wait serve
/// several writes, so it need not follow directly.
pub(super) fn has_wait_after(insts: &[Inst], profiles: Profiles<'_>, position: usize) -> bool {
    let wanted = Kinds::waiting_for(counter_of_result(profiles.at(position)));
    before_any_read(insts, profiles, position).any(|next| profiles.at(next).is(wanted))
}

fn with_valu_wait(inst: &Inst, count: u8) -> Option<Inst> {
    let mut modifiers: Vec<Modifier> = inst.modifiers().collect();
    let field = modifiers.iter_mut().find(|modifier| valu_wait(**modifier).is_some())?;
    if let Modifier::WaitVdst(old) | Modifier::WaitVaVdst(old) = field {
        *old = count;
    }
    inst.with_modifiers(&modifiers).ok()
}

fn with_memory_wait(inst: &Inst) -> Option<Inst> {
    let mut modifiers: Vec<Modifier> = inst.modifiers().collect();
    for modifier in &mut modifiers {
        if let Modifier::WaitVmVsrc(count) = modifier {
            *count = 0;
        }
    }
    inst.with_modifiers(&modifiers).ok()
}
