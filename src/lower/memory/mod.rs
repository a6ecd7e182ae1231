//! The lowerings of instructions that access memory. One can need several: other cache bits, another way
//! to give its address, and other instructions for the access itself.

mod access;
mod address;
mod atomics;
mod caches;
mod halves;
mod pieces;

use super::code::Code;
use super::line::{Attempt, Unfit};
use super::needs::{Circumstances, Needs, is_wide_access, loaded_half};
use crate::isa::gcn::Inst;
use crate::isa::{Modifier, Operand};
use access::Access;

pub(super) fn lower(
    code: &mut Code<'_>,
    inst: &Inst,
    needs: &Needs,
    circumstances: Circumstances,
) -> Attempt {
    let op = inst.op().ok_or(Unfit)?;
    let mut modifiers: Vec<Modifier> = inst.modifiers().collect();
    if needs.translates_caches {
        if caches::is_cache_operation(op) {
            return caches::lower_operation(code, op, &modifiers);
        }
        modifiers = caches::translated_bits(op, &modifiers);
    }
    let operands: Vec<Operand> = inst.explicit_operands().collect();
    let mut access = Access::new(inst, &operands, modifiers)?;

    if circumstances.splits_wide_accesses && is_wide_access(inst) {
        return pieces::split(code, access);
    }
    address::make_usable(code, &mut access, needs)?;
    if let Some(other_half) = needs.other_half
        && let Some(half) = loaded_half(inst)
    {
        return halves::load(code, access, half, other_half, circumstances.is_result_in_flight);
    }
    access.emit(code).or_else(|Unfit| atomics::compare_and_swap(code, &access))
}
