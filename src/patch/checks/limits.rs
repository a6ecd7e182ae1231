//! Checks on what the GPU and the kernel allow an instruction to use.

use super::Site;
use super::refusal::{Refusal, RegisterKind};
use crate::isa::gcn::{Erratum, Inst};
use crate::isa::{Class, Instruction, RegisterFile, Value};
use crate::patch::body::Usage;
use crate::target::{Family, Feature, Trait};

/// As LLVM's assembler counts: each scalar register that is read, and the literal.
pub(super) fn fits_the_constant_bus(site: &Site<'_>) -> Result<(), Refusal> {
    for word in site.new.iter().filter_map(|instruction| instruction.as_gcn()) {
        let name = word.mnemonic().unwrap_or_default();
        let is_on_bus = |is_implicit: bool, value: Value| match value {
            Value::Register(register)
                if register.file == RegisterFile::M0 && name.starts_with("v_writelane") =>
            {
                false
            }
            Value::Register(register) if is_implicit => {
                matches!(register.file, RegisterFile::Vcc | RegisterFile::M0)
            }
            // 254 is `src_lds_direct`, which has a path of its own.
            Value::Register(register) => !matches!(
                (register.file, register.first),
                (RegisterFile::Vector | RegisterFile::Accumulator | RegisterFile::Null, _)
                    | (RegisterFile::Other, 254)
            ),
            other => matches!(other, Value::Literal(_)),
        };
        let mut values: Vec<Value> = Vec::new();
        for operand in word.operands() {
            if operand.is_read
                && is_on_bus(operand.is_implicit, operand.value)
                && !values.contains(&operand.value)
            {
                values.push(operand.value);
            }
        }
        let is_wide_shift = ["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"]
            .iter()
            .any(|shift| name.starts_with(shift));
        let limit = if word.machine.family < Family::Gfx10 || is_wide_shift { 1 } else { 2 };
        if values.len() > limit
            && matches!(word.class(), Some(Class::Vector | Class::Transcendental | Class::Matrix))
        {
            return Err(Refusal::ConstantBus { word: *word, values: values.len(), limit });
        }
    }
    Ok(())
}

pub(super) fn has_its_registers(site: &Site<'_>) -> Result<(), Refusal> {
    let around = site.around;
    let gpu = site.around.target.gpu();
    let words = |side: &[Instruction]| {
        side.iter().filter_map(|instruction| instruction.as_gcn().copied()).collect::<Vec<Inst>>()
    };
    // Most rewrites use only what they replace.
    let here = Usage::default().and(&words(site.old));
    if here.and(&words(site.new)) == here {
        return Ok(());
    }
    let before = *around.usage.get_or_init(|| Usage::default().and(&around.body.words));
    let after = before.and(&words(site.new));

    // Before gfx10, VCC and its like are the last of the scalar registers that a kernel is given.
    let family = gpu.family();
    let scalars = |usage: Usage| {
        let has_flat_scratch =
            usage.has_flat_scratch || around.shares_registers || gpu.has(Trait::ArchitectedScratch);
        usage.scalars
            + match family {
                Some(Family::Gfx8 | Family::Gfx9) if has_flat_scratch => 6,
                Some(Family::Gfx8 | Family::Gfx9)
                    if gpu.has(Trait::Xnack) && around.target.xnack() != Feature::Off =>
                {
                    4
                }
                Some(Family::Gfx7) if has_flat_scratch => 4,
                _ => 2 * u16::from(usage.has_vcc || around.shares_registers),
            }
    };
    let given_scalars =
        if family >= Some(Family::Gfx10) { Some(u32::MAX) } else { around.given.sgprs };
    let files = [
        (RegisterKind::Vector, before.vectors, after.vectors, around.given.vgprs),
        (RegisterKind::Accumulation, before.accumulators, after.accumulators, around.given.agprs),
        (RegisterKind::Scalar, scalars(before), scalars(after), given_scalars),
    ];
    for (kind, before, after, given) in files {
        let given = given.unwrap_or(0).max(before.into());
        if u32::from(after) > given {
            return Err(Refusal::TooFewRegisters { kind, needed: after, given });
        }
    }
    Ok(())
}

pub(super) fn meets_no_new_erratum(site: &Site<'_>) -> Result<(), Refusal> {
    let errata = |side: &[Instruction]| -> Vec<(Inst, Erratum)> {
        let words = side.iter().filter_map(Instruction::as_gcn);
        words.filter_map(|&word| Some((word, word.erratum()?))).collect()
    };
    let old = errata(site.old);
    for (word, erratum) in errata(site.new) {
        // Where the match met it in the same way, its author may have known that it does no harm.
        if !old.iter().any(|(before, met)| *met == erratum && before.offset() == word.offset()) {
            return Err(Refusal::MeetsErratum { word, erratum });
        }
    }
    Ok(())
}
