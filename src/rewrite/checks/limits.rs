//! Checks on what the GPU and the kernel allow an instruction to use.

use crate::isa::gcn::Inst;
use crate::isa::{Class, Op, Operand, RegisterFile, Value};
use crate::rewrite::context::Context;
use crate::rewrite::refusal::{Refusal, RegisterKind};
use crate::rewrite::site::Site;
use crate::rewrite::usage::Usage;
use crate::target::{Family, Feature, Trait};

/// The code of `src_lds_direct`, which has a path of its own.
const LDS_DIRECT: u16 = 254;

/// As LLVM's assembler counts: each scalar register that is read, and the literal.
pub(super) fn fits_the_constant_bus(site: &Site<'_>) -> Result<(), Refusal> {
    // The old instructions fitted, so the same operands do.
    if site.keeps_operands && !site.old.iter().chain(site.new).any(has_own_bus_rules) {
        return Ok(());
    }
    for inst in site.new {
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

pub(super) fn has_its_registers(site: &Site<'_>) -> Result<(), Refusal> {
    if site.keeps_operands {
        return Ok(());
    }
    // Most other rewrites use only what they replace.
    let replaced = Usage::of(site.old);
    if replaced.with(site.new) == replaced {
        return Ok(());
    }
    let context = site.context;
    let given = context.object.given_to(context.kernel);
    let before = context.usage();
    let after = before.with(site.new);
    check_count(RegisterKind::Vector, before.vectors, after.vectors, given.vgprs)?;
    check_count(RegisterKind::Accumulation, before.accumulators, after.accumulators, given.agprs)?;
    // From gfx10 on, every wave has all the scalar registers.
    if context.body().machine.family < Family::Gfx10 {
        let scalars_before = before.scalars + reserved_scalars(context, before);
        let scalars_after = after.scalars + reserved_scalars(context, after);
        check_count(RegisterKind::Scalar, scalars_before, scalars_after, given.sgprs)?;
    }
    Ok(())
}

/// A function may use the registers that it is given, and those that it used already.
fn check_count(
    kind: RegisterKind,
    used: u16,
    needed: u16,
    given: Option<u32>,
) -> Result<(), Refusal> {
    let given = given.unwrap_or(0).max(used.into());
    if u32::from(needed) > given {
        return Err(Refusal::TooFewRegisters { kind, needed, given });
    }
    Ok(())
}

/// Before gfx10, VCC, XNACK_MASK and FLAT_SCRATCH are the last of a kernel's scalar registers.
fn reserved_scalars(context: &Context<'_>, usage: Usage) -> u16 {
    let gpu = context.target.gpu();
    let has_helpers = context.object.has_helpers();
    let has_flat_scratch =
        usage.has_flat_scratch || has_helpers || gpu.has(Trait::ArchitectedScratch);
    let has_xnack_mask = gpu.has(Trait::Xnack) && context.target.xnack() != Feature::Off;
    match gpu.family() {
        Some(Family::Gfx8 | Family::Gfx9) if has_flat_scratch => 6,
        Some(Family::Gfx8 | Family::Gfx9) if has_xnack_mask => 4,
        Some(Family::Gfx7) if has_flat_scratch => 4,
        _ if usage.has_vcc || has_helpers => 2,
        _ => 0,
    }
}

pub(super) fn meets_no_new_erratum(site: &Site<'_>) -> Result<(), Refusal> {
    for &inst in site.new {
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
