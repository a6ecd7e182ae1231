//! Atomics that the new GPU lacks, as loops of compare-and-swap.

use super::access::{Access, Space};
use crate::isa::Op::{self, *};
use crate::isa::{Half, Modifier};
use crate::lower::code::Code;
use crate::lower::families::floats::unpack_brain_float;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::mode::Setting;
use crate::lower::term::Term;
use crate::target::{Gpu, GpuSet};

/// What an atomic makes of the word in memory and its own data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Update {
    AddSingle,
    AddHalves,
    AddBrainFloats,
    SubtractDownToZero,
}

#[rustfmt::skip]
fn update_of(op: Op) -> Option<Update> {
    Some(match op {
        FlatAtomicAddF32 | GlobalAtomicAddF32 | BufferAtomicAddF32 => Update::AddSingle,
        FlatAtomicPkAddF16 | GlobalAtomicPkAddF16 | BufferAtomicPkAddF16 | DsPkAddF16 | DsPkAddRtnF16 => Update::AddHalves,
        FlatAtomicPkAddBf16 | GlobalAtomicPkAddBf16 | BufferAtomicPkAddBf16 | DsPkAddBf16 | DsPkAddRtnBf16 => Update::AddBrainFloats,
        GlobalAtomicCsub | BufferAtomicCsub => Update::SubtractDownToZero,
        _ => return None,
    })
}

pub(super) fn compare_and_swap(code: &mut Code<'_>, access: &Access) -> Attempt {
    let update = update_of(access.op).ok_or(Unfit)?;
    let repeat = |code: &mut Code<'_>| repeat_until_swapped(code, access, update);
    // Memory rounds to the nearest, whatever the wave's mode is.
    match update {
        Update::SubtractDownToZero => repeat(code),
        Update::AddSingle | Update::AddBrainFloats => {
            code.in_mode(Setting::NEAREST_WITH_DENORMALS, repeat)
        }
        Update::AddHalves => code.in_mode(Setting::NEAREST_WITH_DENORMALS, |code| {
            code.in_mode(Setting::NO_SATURATION, repeat)
        }),
    }
}

/// Each lane goes round until memory still held what it had computed from. `s_setvskip` may have turned
/// off every vector instruction, so the mask of those lanes starts empty.
fn repeat_until_swapped(code: &mut Code<'_>, access: &Access, update: Update) -> Attempt {
    let data = code.in_vectors(*access.data.first().ok_or(Unfit)?)?;
    let pair = code.vectors(2);
    let [new, old] = [pair.low(), pair.high()];
    let (load, swap) = load_and_swap(access, pair, code.machine.gpu)?;
    let exec = code.exec();
    let [all_lanes, failed] = [code.mask(), code.mask()];
    code.copy(all_lanes, exec)?;
    code.copy(failed, Term::constant(0))?;
    load.emit(code)?;
    code.wait()?;

    let again = code.label();
    code.step(|code| apply(code, update, new, old, data))?;
    swap.emit(code)?;
    code.wait()?;
    code.assemble(&format!(
        "v_cmp_ne_u32 {failed}, {new}, {old}
         v_mov_b32 {old}, {new}"
    ))?;
    code.copy(exec, failed)?;
    code.branch(SCbranchExecnz, again)?;

    code.copy(exec, all_lanes)?;
    match access.result {
        Some(result) => code.copy(result, old),
        None => Ok(()),
    }
}

/// The load gives the second register of `pair`. The swap stores the first if memory has the second, and
/// gives what memory had in the first. A stale load only costs a round.
fn load_and_swap(access: &Access, pair: Term, gpu: Gpu) -> Attempt<(Access, Access)> {
    let [new, old] = [pair.low(), pair.high()];
    let (load, swap) = match access.space {
        Space::Flat => (FlatLoadDword, FlatAtomicCmpswap),
        Space::Global => (GlobalLoadDword, GlobalAtomicCmpswap),
        Space::Buffer => (BufferLoadDword, BufferAtomicCmpswap),
        Space::Lds => (DsReadB32, DsCmpstRtnB32),
        Space::Scratch => return Err(Unfit),
    };
    let data = if access.space == Space::Lds { vec![old, new] } else { vec![pair] };
    let mut swap = access.with(swap, Some(new), &data);
    let returns = if GpuSet::Cdna3On.contains(gpu) { Modifier::Sc0 } else { Modifier::Glc };
    if access.space != Space::Lds && !swap.modifiers.contains(&returns) {
        swap.modifiers.push(returns);
    }
    Ok((access.with(load, Some(old), &[]), swap))
}

fn apply(code: &mut Code<'_>, update: Update, new: Term, old: Term, data: Term) -> Attempt {
    match update {
        Update::AddSingle => code.assemble(&format!("v_add_f32 {new}, {old}, {data}")),
        Update::AddHalves => code.assemble(&format!("v_pk_add_f16 {new}, {old}, {data}")),
        Update::SubtractDownToZero => {
            code.assemble(&format!("v_sub_u32 {new}, {old}, {data} clamp"))
        }
        Update::AddBrainFloats => {
            let low = code.vector();
            add_brain_floats(code, low, [old, data], Half::Low)?;
            add_brain_floats(code, new, [old, data], Half::High)?;
            code.assemble(&format!(
                "v_mov_b32 {new}, {low} dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1"
            ))
        }
    }
}

/// Adds the bf16 in one half of each pair, and leaves the sum in the high half of `sum`. Rounding the 32-bit
/// sum again is exact, and a NaN from such sources has no low bits to carry.
fn add_brain_floats(code: &mut Code<'_>, sum: Term, [old, data]: [Term; 2], half: Half) -> Attempt {
    code.step(|code| {
        let other = code.vector();
        unpack_brain_float(code, sum, old, half)?;
        unpack_brain_float(code, other, data, half)?;
        code.assemble(&format!(
            "v_add_f32 {sum}, {sum}, {other}
             v_bfe_u32 {other}, {sum}, 16, 1
             v_add_u32 {sum}, 0x7fff, {sum}
             v_add_u32 {sum}, {sum}, {other}"
        ))
    })
}
