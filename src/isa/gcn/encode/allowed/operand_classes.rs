//! Registers that a field can name but its instruction cannot use. LLVM's disassembler prints them, so
//! the tables take them, and its assembler refuses them.

use super::forbidden::Forbidden;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::decode::register::Place;
use crate::isa::gcn::tables::form::{Access, Class, Slot, takes};
use crate::isa::gcn::tables::{Encoding, Extension, Op};
use crate::isa::operand::RegisterFile;

/// The fewest registers that a resource's or a sampler's descriptor has.
const DESCRIPTOR_WIDTH: u8 = 4;

pub(super) fn check(inst: &Inst, op: Op) -> Result<(), Forbidden> {
    let mut earlier_sources = 0;
    for (index, slot) in inst.slots().enumerate() {
        // The tables do not mark an indexed destination as written.
        let is_source = slot.access == Access::Read && !(index == 0 && indexes_destination(op));
        match inst.held(slot) {
            Some(Held::Registers(place)) if place.kind() == takes::LDS_DIRECT => {
                if !can_read_lds_direct(inst, op) {
                    return Err(Forbidden::LdsDirectInOperation);
                }
                if !is_source || earlier_sources > 0 {
                    return Err(Forbidden::LdsDirectAfterFirst);
                }
            }
            Some(Held::Registers(place)) if is_source => check_source(inst, op, slot, place)?,
            Some(Held::Registers(place)) => check_destination(slot, place)?,
            _ => {}
        }
        earlier_sources += usize::from(is_source);
    }
    Ok(())
}

fn indexes_destination(op: Op) -> bool {
    matches!(op, Op::SMovreldB32 | Op::SMovreldB64 | Op::SMovrelsd2B32)
        || matches!(op, Op::VMovreldB32 | Op::VMovrelsdB32 | Op::VMovrelsd2B32)
}

/// Whether it takes its first two sources in the other order, as `v_subrev_f32` does.
fn is_reversed(op: Op) -> bool {
    use Op::*;
    matches!(op, VSubrevF16 | VSubrevF32 | VSubrevU16 | VSubrevU32 | VSubrevCoU32 | VSubbrevU32)
        || matches!(op, VLshlrevB16 | VLshlrevB32 | VLshlrevB64 | VPkLshlrevB16)
        || matches!(op, VLshrrevB16 | VLshrrevB32 | VLshrrevB64 | VPkLshrrevB16)
        || matches!(op, VAshrrevI16 | VAshrrevI32 | VAshrrevI64 | VPkAshrrevI16)
}

/// Only GPUs up to gfx10 have it.
fn can_read_lds_direct(inst: &Inst, op: Op) -> bool {
    use Op::*;
    let needs_register = matches!(op, VMovrelsB32 | VMovrelsdB32 | VMovrelsd2B32)
        || matches!(op, VSwapB32 | VSwaprelB32 | VPermlane16B32 | VPermlanex16B32)
        || matches!(op, VAccvgprReadB32 | VAccvgprWriteB32)
        || matches!(inst.class(), Some(Class::Matrix | Class::Interpolation));
    !(needs_register || is_reversed(op) || inst.extension() == Some(Extension::Sdwa))
}

fn check_destination(slot: &Slot, place: Place) -> Result<(), Forbidden> {
    if place.kind() == takes::SPECIAL {
        return Err(Forbidden::WritesReadOnly);
    }
    check_is_vector(slot, place)
}

/// A field that takes vector registers and no scalar ones takes no special register either.
fn check_is_vector(slot: &Slot, place: Place) -> Result<(), Forbidden> {
    let needs_vector = slot.takes & takes::VECTOR != 0 && slot.takes & takes::SGPR == 0;
    // Where a constant may stand, `null` is one.
    let is_zero = place.kind() == takes::NULL && slot.takes & takes::INLINE != 0;
    if needs_vector && !place.register().is_per_lane() && !is_zero {
        return Err(Forbidden::NotVector);
    }
    Ok(())
}

fn check_source(inst: &Inst, op: Op, slot: &Slot, place: Place) -> Result<(), Forbidden> {
    check_is_vector(slot, place)?;
    let register = place.register();
    let takes_constants = slot.takes & takes::INLINE != 0;
    let is_exec_hi = register.file == RegisterFile::Exec && register.first == 1;
    if place.kind() == takes::SPECIAL && !takes_constants && inst.class() == Some(Class::Scalar) {
        Err(Forbidden::ReadOnlySource)
    } else if register.file == RegisterFile::Null && is_descriptor(inst, op, slot) {
        Err(Forbidden::NullDescriptor)
    } else if is_exec_hi && inst.encoding() == Some(Encoding::Scratch) {
        Err(Forbidden::ExecHiAsAddress)
    } else if names_barrier(op) && register.file != RegisterFile::M0 {
        Err(Forbidden::BarrierInRegister)
    } else {
        Ok(())
    }
}

fn names_barrier(op: Op) -> bool {
    matches!(op, Op::SBarrierInit | Op::SBarrierJoin | Op::SGetBarrierState | Op::SWakeupBarrier)
        || matches!(op, Op::SBarrierSignal | Op::SBarrierSignalIsfirst)
}

fn is_descriptor(inst: &Inst, op: Op, source: &Slot) -> bool {
    if source.width_in(&inst.words, inst.machine) < DESCRIPTOR_WIDTH {
        return false;
    }
    match inst.class() {
        // What a scalar store writes to memory can be as wide.
        Some(Class::ScalarMemory) => {
            scalar_base(inst).is_some_and(|base| std::ptr::eq(base, source))
        }
        Some(Class::Scalar | Class::Vector | Class::Transcendental | Class::Matrix) => {
            matches!(op, Op::TensorLoadToLds | Op::TensorStoreFromLds)
        }
        _ => true,
    }
}

/// The field of a scalar memory instruction's address or descriptor. Only an offset, which is one
/// register, comes after it.
pub(super) fn scalar_base(inst: &Inst) -> Option<&'static Slot> {
    if inst.class() != Some(Class::ScalarMemory) {
        return None;
    }
    inst.slots().filter(|slot| slot.width_in(&inst.words, inst.machine) > 1).last()
}
