//! The mode, the clocks, and the other registers that `s_getreg_b32` reads.

use super::decoded::{Decoded, Processor};
use super::place::Place;
use super::{Action, action};
use crate::emulate::float::Mode;
use crate::emulate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::emulate::registers::{FLAT_SCRATCH, M0, Registers};
use crate::emulate::wave::Wave;
use crate::isa::Op::*;
use crate::isa::gcn::HardwareRegister;
use crate::target::Family::{Gfx8, Gfx9, Gfx10, Gfx11, Gfx12};
use crate::target::GpuSet;

#[derive(Clone, Copy, Debug)]
enum Named {
    Mode,
    /// A half of `flat_scratch`.
    FlatScratch(usize),
    /// The top 16 bits of the two apertures.
    MemoryBases,
    /// A half of the clock.
    Cycles(u32),
    /// The exceptions that the wave has had. Here it is 0.
    Exceptions,
    /// Where the wave runs. Here it is 0.
    Identity,
}

/// Source of the numbers: LLVM's SIDefines.h.
fn named(id: u8, processor: Processor) -> Option<Named> {
    const TRAPSTS: u8 = 3;
    const HW_ID: u8 = 4;
    const SH_MEM_BASES: u8 = 15;
    const FLAT_SCR_LO: u8 = 20;
    const FLAT_SCR_HI: u8 = 21;
    const XCC_ID: u8 = 20;
    const HW_ID1: u8 = 23;
    const HW_ID2: u8 = 24;
    const SHADER_CYCLES_LO: u8 = 29;
    const SHADER_CYCLES_HI: u8 = 30;
    Some(match (id, processor.machine.family) {
        (HardwareRegister::MODE, _) => Named::Mode,
        (FLAT_SCR_LO, Gfx10 | Gfx11 | Gfx12) => Named::FlatScratch(0),
        (FLAT_SCR_HI, Gfx10 | Gfx11 | Gfx12) => Named::FlatScratch(1),
        (SH_MEM_BASES, Gfx9 | Gfx10 | Gfx11) => Named::MemoryBases,
        (SHADER_CYCLES_LO, _) if processor.is_in(GpuSet::Gfx10_1) => return None,
        (SHADER_CYCLES_LO, Gfx10 | Gfx11 | Gfx12) => Named::Cycles(0),
        (SHADER_CYCLES_HI, Gfx12) => Named::Cycles(1),
        (TRAPSTS, Gfx8 | Gfx9 | Gfx10 | Gfx11) => Named::Exceptions,
        (HW_ID, Gfx8 | Gfx9) | (XCC_ID, Gfx9) | (HW_ID1 | HW_ID2, Gfx10 | Gfx11 | Gfx12) => {
            Named::Identity
        }
        _ => return None,
    })
}

impl Named {
    fn get(self, wave: &Wave) -> u32 {
        match self {
            Self::Mode => wave.state.registers.mode.0,
            Self::FlatScratch(half) => wave.state.registers.scalars[FLAT_SCRATCH + half],
            Self::MemoryBases => (SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32,
            Self::Cycles(half) => (wave.clock >> (32 * half)) as u32,
            Self::Exceptions | Self::Identity => 0,
        }
    }
}

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    let immediate = decoded.inst.control_operand();
    match decoded.op {
        SGetregB32 => plan_read(decoded),
        SSetregB32 | SSetregImm32B32 => plan_write(decoded),
        SMemtime | SMemrealtime => {
            let destination = decoded.place(0)?;
            action(move |context| {
                destination.set(&mut context.wave.state.registers, context.wave.clock);
                Ok(())
            })
        }
        SRoundMode => change(move |r| insert(&mut r.mode.0, Mode::ROUND_SHIFT, 4, immediate)),
        SDenormMode => change(move |r| insert(&mut r.mode.0, Mode::DENORM_SHIFT, 4, immediate)),
        SSetvskip => {
            let mask = decoded.place(0)?;
            let bit = decoded.place(1)?;
            change(move |r| r.mode.set(Mode::VSKIP, mask.get(r) >> (bit.get(r) % 32) & 1 != 0))
        }
        SSetGprIdxOn => {
            let index = decoded.place(0)?;
            let operands = decoded.place(1)?;
            change(move |r| {
                r.mode.set(Mode::GPR_IDX_EN, true);
                set_index(r, index);
                set_indexed_operands(r, operands.get(r) as u32);
            })
        }
        SSetGprIdxIdx => {
            let index = decoded.place(0)?;
            change(move |r| set_index(r, index))
        }
        SSetGprIdxMode => change(move |r| set_indexed_operands(r, immediate)),
        SSetGprIdxOff => change(|r| r.mode.set(Mode::GPR_IDX_EN, false)),
        _ => None,
    }
}

fn change(apply: impl Fn(&mut Registers) + Send + Sync + 'static) -> Option<Action> {
    action(move |context| {
        apply(context.registers());
        Ok(())
    })
}

fn set_index(registers: &mut Registers, index: Place) {
    let index = index.get(registers) as u32;
    insert(&mut registers.scalars[M0], 0, 8, index);
}

fn set_indexed_operands(registers: &mut Registers, operands: u32) {
    insert(&mut registers.scalars[M0], 12, 4, operands);
}

fn insert(word: &mut u32, offset: u32, width: u32, value: u32) {
    let mask = u32::MAX >> (32 - width) << offset;
    *word = *word & !mask | value << offset & mask;
}

fn plan_read(decoded: &Decoded) -> Option<Action> {
    let HardwareRegister { id, offset, width } = decoded.inst.hardware_register()?;
    let named = named(id, decoded.processor)?;
    let destination = decoded.place(0)?;
    action(move |context| {
        let value = named.get(context.wave) >> offset & u32::MAX >> (32 - width);
        destination.set(context.registers(), value.into());
        Ok(())
    })
}

fn plan_write(decoded: &Decoded) -> Option<Action> {
    let HardwareRegister { id, offset, width } = decoded.inst.hardware_register()?;
    let source = decoded.place(1)?;
    let word: fn(&mut Registers) -> &mut u32 = match named(id, decoded.processor)? {
        Named::Mode => |registers| &mut registers.mode.0,
        Named::FlatScratch(0) => |registers| &mut registers.scalars[FLAT_SCRATCH],
        Named::FlatScratch(_) => |registers| &mut registers.scalars[FLAT_SCRATCH + 1],
        // LLVM clears an exception before each `ds_gws_*`, and none is ever recorded here.
        Named::Exceptions if matches!(source, Place::Constant(0)) => return change(|_| {}),
        _ => return None,
    };
    change(move |registers| {
        let value = source.get(registers) as u32;
        insert(word(registers), offset.into(), width.into(), value);
    })
}
