//! Instructions that the new GPU has, but gets wrong or does not take with these operands.

use super::code::Code;
use super::line::{Attempt, Unfit};
use super::term::Term;
use crate::isa::gcn::Inst;
use crate::isa::{Half, Modifier, Op, Operand, Register, RegisterFile};

/// MADIntraFwdBug: no source of a 64-bit multiply-add may overlap its result.
pub(super) fn separate_result(code: &mut Code<'_>, inst: &Inst) -> Attempt {
    let result = Term::from(inst.register_at(0).ok_or(Unfit)?);
    let mut operands: Vec<Operand> = inst.explicit_operands().collect();
    let apart = code.vectors(result.words());
    operands[0] = apart.operand();
    add_with_operands(code, inst, &operands)?;
    code.copy(result, apart)
}

/// Before gfx11.5, the second source of an instruction with DPP must be a vector register.
pub(super) fn copy_second_source(code: &mut Code<'_>, inst: &Inst) -> Attempt {
    let mut operands: Vec<Operand> = inst.explicit_operands().collect();
    let second = operands.iter().take_while(|operand| operand.is_written).count() + 1;
    let source = code.term(*operands.get(second).ok_or(Unfit)?)?;
    if inst.extension().is_none() || source.is_in(RegisterFile::Vector) {
        return Err(Unfit);
    }
    let copy = code.copied(source)?.register().ok_or(Unfit)?;
    let modifiers = operands[second].modifiers;
    operands[second] = Operand { modifiers, ..copy.into() };
    add_with_operands(code, inst, &operands).or_else(|Unfit| {
        operands[second] =
            Operand { modifiers, ..Register { half: Some(Half::Low), ..copy }.into() };
        add_with_operands(code, inst, &operands)
    })
}

fn add_with_operands(code: &mut Code<'_>, inst: &Inst, operands: &[Operand]) -> Attempt {
    let modifiers: Vec<Modifier> = inst.modifiers().collect();
    code.add(inst.op().ok_or(Unfit)?, operands, &modifiers)
}

/// PrivEnabledTrap2NopBug: in case the trap is skipped, the wave asks for the abort by a message, and halts.
/// The steps are those of LLVM's `insertSimulatedTrap`. Nothing runs after them, so M0 is not saved.
pub(super) fn abort_by_message(code: &mut Code<'_>) -> Attempt {
    const DOORBELL_BITS: u32 = 10;
    const QUEUE_WAVE_ABORT_BIT: u32 = 10;
    let message = code.scalar();
    code.assemble(&format!(
        "s_trap 2
         s_sendmsg_rtn_b32 {message}, sendmsg(MSG_RTN_GET_DOORBELL)"
    ))?;
    code.wait()?;
    code.copy_low_bits(message, message, DOORBELL_BITS)?;
    code.assemble(&format!(
        "s_bitset1_b32 {message}, {QUEUE_WAVE_ABORT_BIT}
         s_mov_b32 m0, {message}
         s_sendmsg sendmsg(MSG_INTERRUPT)"
    ))?;
    let halt = code.label();
    code.assemble("s_sethalt 5")?;
    code.branch(Op::SBranch, halt)
}
