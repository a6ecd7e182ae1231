//! How much of a destination is written, and whether it is read as well.

use super::controls::half_with;
use super::corrections::{self, Destination};
use super::subject::{Subject, Uses, part_of};
use crate::isa::gcn::modifier::{Modifier, SdwaSelect};
use crate::isa::gcn::{Class, Fact, Inst};
use crate::isa::{Access, Half, Operand, Register};
use crate::target::{Family, Trait};

impl Subject<'_> {
    /// Whether the operand at this place in the text is a destination.
    pub fn is_destination(&self, operand: &Operand, place: usize) -> bool {
        if place > 0 {
            return operand.is_written;
        }
        let kind = corrections::destination(self.op);
        operand.is_written
            || matches!(kind, Destination::Indexed | Destination::PartialFirstOperand)
    }

    /// Adds the uses of a destination.
    pub fn add_destination(
        &self,
        uses: &mut Uses,
        operand: &Operand,
        register: Register,
        place: usize,
    ) {
        let kind = corrections::destination(self.op);
        if self.reads_destination(kind, operand) {
            let read = match kind {
                Destination::Half if register.half.is_none() && !self.controls.is_sdwa() => {
                    part_of(register, self.result_half())
                }
                Destination::BothIndexed => self.machine.reach_from(register),
                _ => register,
            };
            uses.add(read, self.read_access(register, place));
        }

        match kind {
            _ if self.is_image_atomic_without_result() => {}
            Destination::Indexed | Destination::BothIndexed => {
                uses.add(self.machine.reach_from(register), Access::MayWrite);
            }
            Destination::Partial | Destination::PartialFirstOperand => {
                uses.add(register, Access::MayWrite);
            }
            _ if self.controls.has_tfe || self.controls.has_lwe => {
                self.add_result_with_status(uses, register);
            }
            Destination::OldValueOfSwap => {
                let old_value = Register { count: register.count.div_ceil(2), ..register };
                uses.add(old_value, Access::Overwrite);
            }
            _ if !register.is_per_lane() => uses.add(register, Access::Overwrite),
            Destination::Loaded(half) => self.add_loaded_half(uses, register, half),
            _ if self.controls.has_d16 => self.add_image_halves(uses, register),
            _ => self.add_vector_result(uses, register, kind),
        }
    }

    /// LLVM ties a destination to a source to say that it is read, or else that a part of it is kept.
    fn reads_destination(&self, kind: Destination, operand: &Operand) -> bool {
        let tie_means_read = match kind {
            Destination::Whole => !self.controls.is_dpp,
            Destination::OldValueOfSwap | Destination::HalfOfEachOnGfx11 => true,
            _ => false,
        };
        (operand.is_read && tie_means_read)
            || corrections::reads_destination(self.op, self.encoding)
    }

    /// LLVM's disassembler gives every image atomic a result. A status is written all the same.
    fn is_image_atomic_without_result(&self) -> bool {
        let has_result =
            self.controls.asks_for_result || self.controls.has_tfe || self.controls.has_lwe;
        self.class == Class::Image && self.op.has(Fact::Atomic) && !has_result
    }

    /// A fetch that fails may write only its status, so compilers set the registers beforehand. LLVM's
    /// text counts the status register with `tfe`, but not with `lwe` alone.
    fn add_result_with_status(&self, uses: &mut Uses, register: Register) {
        let count = register.count + u16::from(!self.controls.has_tfe);
        let count = count.min(self.machine.reach_from(register).count);
        uses.add(Register { count, ..register }, Access::MayWrite);
    }

    /// An image load with `d16` has a half for each channel. A gather has four, whatever its `dmask`.
    fn add_image_halves(&self, uses: &mut Uses, register: Register) {
        let channels = self.controls.dmask.count_ones() as u16;
        if channels == 2 * register.count || (channels == 1 && register.count > 1) {
            uses.add(register, Access::Overwrite);
        } else {
            self.add_loaded_half(uses, register, Half::Low);
        }
    }

    /// Adds a load that fills all but one half of its last register.
    fn add_loaded_half(&self, uses: &mut Uses, register: Register, half: Half) {
        // Most of gfx8 gives each channel a register, and no source says what the high halves get.
        if self.machine.family < Family::Gfx9 {
            uses.add(register, Access::MayWrite);
            return;
        }
        if register.count > 1 {
            uses.add(Register { count: register.count - 1, ..register }, Access::Overwrite);
        }
        let last = Register::new(register.file, register.end() - 1, 1);
        uses.add(part_of(last, Some(half)), Access::Overwrite);
        // With ECC the other half is zeroed. Source: LLVM's `d16PreservesUnusedBits`.
        let gpu = self.machine.gpu;
        if gpu.has(Trait::Sramecc) || gpu.has(Trait::Vgprs1024) {
            uses.add(part_of(last, Some(other_half(half))), Access::MayWrite);
        }
    }

    fn add_vector_result(&self, uses: &mut Uses, register: Register, kind: Destination) {
        let access =
            if self.controls.may_skip_lanes() { Access::MayWrite } else { Access::Overwrite };
        if register.half.is_some() {
            uses.add(register, access);
            return;
        }
        if let Some(part) = self.controls.dst_sel {
            self.add_sdwa_result(uses, register, part, kind);
            return;
        }
        match kind {
            Destination::Half | Destination::HalfFromGfx10 if !self.zeroes_high_half(kind) => {
                match self.result_half() {
                    Some(half) => uses.add(part_of(register, Some(half)), access),
                    None => uses.add(register, Access::MayWrite),
                }
            }
            Destination::FixedHalf(half) => uses.add(part_of(register, Some(half)), access),
            Destination::HalfOfEachOnGfx11 if self.machine.family == Family::Gfx11 => {
                for number in register.first..register.end() {
                    let single = Register::new(register.file, number, 1);
                    add_half_in_doubt(uses, single, self.controls.destination_half());
                }
            }
            Destination::LanesWithSource if self.controls.op_sel.is_none() => {
                uses.add(register, Access::MayWrite);
            }
            _ => uses.add(register, access),
        }
    }

    fn add_sdwa_result(
        &self,
        uses: &mut Uses,
        register: Register,
        part: SdwaSelect,
        kind: Destination,
    ) {
        let is_half_result = matches!(kind, Destination::Half | Destination::HalfFromGfx10);
        match part {
            SdwaSelect::Dword if is_half_result && !self.zeroes_high_half(kind) => {
                add_half_in_doubt(uses, register, Half::Low);
            }
            SdwaSelect::Dword => uses.add(register, Access::Overwrite),
            _ if !self.controls.preserves_unused => uses.add(register, Access::Overwrite),
            SdwaSelect::Word0 | SdwaSelect::Word1 => {
                uses.add(part_of(register, half_with(part)), Access::Overwrite);
            }
            _ => uses.add(part_of(register, half_with(part)), Access::MayWrite),
        }
    }

    /// Whether a 16-bit result fills its register, with zeros above it.
    fn zeroes_high_half(&self, kind: Destination) -> bool {
        self.machine.family < first_to_keep_high_half(kind) && self.result_half() == Some(Half::Low)
    }

    /// The half that gets a 16-bit result, unless that is in doubt.
    fn result_half(&self) -> Option<Half> {
        if self.hides_op_sel(Inst::DESTINATION_OP_SEL) {
            return None;
        }
        Some(self.controls.destination_half())
    }
}

fn first_to_keep_high_half(kind: Destination) -> Family {
    if kind == Destination::HalfFromGfx10 { Family::Gfx10 } else { Family::Gfx9 }
}

/// Adds a write of one half, where no source says whether the other half is kept.
fn add_half_in_doubt(uses: &mut Uses, register: Register, half: Half) {
    uses.add(part_of(register, Some(half)), Access::Overwrite);
    uses.add(part_of(register, Some(other_half(half))), Access::MayWrite);
}

fn other_half(half: Half) -> Half {
    match half {
        Half::Low => Half::High,
        Half::High => Half::Low,
    }
}

impl Inst {
    /// Whether a 16-bit result in the low half of a vector register leaves the high half as it was.
    pub fn keeps_high_half(&self) -> bool {
        let Some(op) = self.op() else { return false };
        self.machine.family >= first_to_keep_high_half(corrections::destination(op))
    }

    /// Whether it loads 16 bits into a register. With ECC that zeroes the other 16, and without it
    /// keeps them.
    pub fn loads_half_a_register(&self) -> bool {
        let Some(op) = self.op() else { return false };
        let is_d16 = matches!(corrections::destination(op), Destination::Loaded(_))
            || self.has(Modifier::D16);
        is_d16 && self.operands().any(|operand| operand.is_written)
    }
}
