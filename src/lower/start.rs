//! The prologue of a kernel whose waves start in another way on the new GPU.
//!
//! It points FLAT_SCRATCH at the wave's scratch memory, as "Kernel Prolog" in LLVM's AMDGPUUsage does. Then
//! it moves each initial value to the register where the old code expects it.

use super::code::Code;
use super::line::{Assembler, Attempt, Unfit};
use super::mode::KnownMode;
use super::temporaries::{Supply, Temporaries};
use crate::container::{Descriptor, InitialSgpr, StartChange, UserSgpr};
use crate::isa::gcn::{Machine, Sequence};
use crate::target::{Family, Gpu};

/// It is empty if the old code can start as it is.
pub(super) fn prologue(
    descriptor: Descriptor,
    change: StartChange,
    from: Gpu,
    to: Machine,
) -> Attempt<Sequence> {
    let old = descriptor.initial_registers(from);
    let new = descriptor.changed(change, to.gpu).initial_registers(to.gpu);
    let assembler = Assembler::new(to);
    let mut code =
        Code::new(&assembler, KnownMode::default(), Temporaries::new(to, &[], Supply::Given(&[])));
    if change.adds_flat_scratch && !to.gpu.sets_flat_scratch() {
        set_flat_scratch(&mut code, &new)?;
    }
    // No value has a lower register than it had, so none is overwritten before it has moved.
    for (expected, &value) in old.iter().enumerate() {
        if value == InitialSgpr::Unnamed {
            continue;
        }
        let given = number_of(value, &new)?;
        if given != expected {
            code.assemble(&format!("s_mov_b32 s{expected}, s{given}"))?;
        }
    }
    Ok(code.sequence)
}

fn number_of(value: InitialSgpr, registers: &[InitialSgpr]) -> Attempt<usize> {
    registers.iter().position(|&own| own == value).ok_or(Unfit)
}

fn set_flat_scratch(code: &mut Code<'_>, registers: &[InitialSgpr]) -> Attempt {
    let base =
        number_of(InitialSgpr::User { value: UserSgpr::FlatScratchInit, word: 0 }, registers)?;
    let base_high = base + 1;
    let offset = number_of(InitialSgpr::WaveOffset, registers)?;
    if code.machine.family == Family::Gfx9 {
        return code.assemble(&format!(
            "s_add_u32 flat_scratch_lo, s{base}, s{offset}
             s_addc_u32 flat_scratch_hi, s{base_high}, 0"
        ));
    }
    // The registers after the initial ones have no value yet.
    let low = registers.len();
    let high = low + 1;
    code.assemble(&format!(
        "s_add_u32 s{low}, s{base}, s{offset}
         s_addc_u32 s{high}, s{base_high}, 0
         s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s{low}
         s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s{high}"
    ))
}
