//! Checks on what the GPU allows an instruction to use.

use crate::isa::gcn::Inst;
use crate::isa::{Class, Op, Operand, RegisterFile, Value};
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Placed, Site};
use crate::target::Family;

/// The code of `src_lds_direct`, which has a path of its own.
const LDS_DIRECT: u16 = 254;

/// As LLVM's assembler counts: each scalar register that is read, and the literal.
pub(super) fn fits_the_constant_bus(site: &Site<'_>) -> Result<(), Refusal> {
    // The old instructions fitted, so the same operands do.
    if site.keeps_operands && !site.old.iter().chain(site.new).any(has_own_bus_rules) {
        return Ok(());
    }
    for Placed { inst, .. } in site.made() {
        if !matches!(inst.class(), Some(Class::Vector | Class::Transcendental | Class::Matrix)) {
            continue;
        }
        let mut values: Vec<Value> = Vec::new();
        for operand in inst.operands() {
            if is_on_constant_bus(inst, operand) && !values.contains(&operand.value) {
                values.push(operand.value);
            }
        }
        let limit = constant_bus_limit(inst);
        if values.len() > limit {
            return Err(Refusal::ConstantBus { inst: *inst, values: values.len(), limit });
        }
    }
    Ok(())
}

fn is_on_constant_bus(inst: &Inst, operand: Operand) -> bool {
    if !operand.is_read {
        return false;
    }
    let Some(register) = operand.register() else {
        return matches!(operand.value, Value::Literal(_));
    };
    match register.file {
        RegisterFile::M0 => inst.op() != Some(Op::VWritelaneB32),
        RegisterFile::Vcc => true,
        RegisterFile::Vector | RegisterFile::Accumulator | RegisterFile::Null => false,
        RegisterFile::Other if register.first == LDS_DIRECT => false,
        _ => !operand.is_implicit,
    }
}

fn constant_bus_limit(inst: &Inst) -> usize {
    if inst.machine.family < Family::Gfx10 || is_wide_shift(inst) { 1 } else { 2 }
}

fn has_own_bus_rules(inst: &Inst) -> bool {
    is_wide_shift(inst) || inst.op() == Some(Op::VWritelaneB32)
}

fn is_wide_shift(inst: &Inst) -> bool {
    matches!(inst.op(), Some(Op::VLshlrevB64 | Op::VLshrrevB64 | Op::VAshrrevI64))
}

pub(super) fn meets_no_new_erratum(site: &Site<'_>) -> Result<(), Refusal> {
    for Placed { inst: &inst, .. } in site.made() {
        let Some(erratum) = inst.erratum() else { continue };
        // Where the match met it in the same way, its author may have known that it does no harm.
        let was_met = site
            .old
            .iter()
            .any(|old| old.erratum() == Some(erratum) && old.offset() == inst.offset());
        if !was_met {
            return Err(Refusal::MeetsErratum { inst, erratum });
        }
    }
    Ok(())
}
