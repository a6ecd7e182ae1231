//! How long each MFMA takes, and the wait states that follow from that.
//!
//! An MFMA runs in *passes*. Their numbers are those of LLVM's SISchedule.td, and the wait states those
//! of its `checkMAIHazards908`, `checkMAIHazards90A` and `checkMAIVALUHazards`.

use crate::isa::gcn::{Inst, Modifier, Op};
use crate::target::{Gpu, GpuSet};

/// The formats of a scaled MFMA up to this one have 8 bits, and take twice as long.
const LAST_WIDE_FORMAT: u8 = 1;

/// The matrix unit of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cdna {
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
}

impl Cdna {
    pub fn of(gpu: Gpu) -> Self {
        if GpuSet::Gfx950.contains(gpu) {
            Self::Gfx950
        } else if GpuSet::Cdna3On.contains(gpu) {
            Self::Gfx942
        } else if GpuSet::Cdna2On.contains(gpu) {
            Self::Gfx90a
        } else {
            Self::Gfx908
        }
    }
}

/// The part of the matrix unit that runs an MFMA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Pipe {
    #[default]
    Xdl,
    /// From gfx942 on, for factors that are 32-bit floats.
    Sgemm,
    Dgemm,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Timing {
    pub pipe: Pipe,
    pub passes: u8,
}

impl Timing {
    #[rustfmt::skip]
    pub fn of(mfma: &Inst, op: Op, cdna: Cdna) -> Self {
        use Op::*;
        let is_recent = cdna >= Cdna::Gfx942;
        let passes = match op {
            VMfmaF64_4x4x4f64 => return Self { pipe: Pipe::Dgemm, passes: 4 },
            VMfmaF64_16x16x4f64 => return Self { pipe: Pipe::Dgemm, passes: 8 },
            VMfmaF32_4x4x1f32 | VMfmaF32_4x4x2bf16 | VMfmaF32_4x4x4bf16_1k | VMfmaF32_4x4x4f16
            | VMfmaI32_4x4x4i8 => 2,
            VMfmaF32_16x16x1f32 | VMfmaF32_16x16x4f32 | VMfmaF32_16x16x4f16 | VMfmaF32_16x16x4bf16_1k
            | VMfmaI32_16x16x4i8 => 8,
            VMfmaF32_32x32x1f32 | VMfmaF32_32x32x2f32 | VMfmaF32_32x32x4f16 | VMfmaF32_32x32x4bf16_1k
            | VMfmaI32_32x32x4i8 | VMfmaF32_32x32x2bf16 => 16,
            VMfmaF32_16x16x128F8f6f4 | VMfmaScaleF32_16x16x128F8f6f4 => {
                if has_wide_factor(mfma) { 8 } else { 4 }
            }
            VMfmaF32_32x32x64F8f6f4 | VMfmaScaleF32_32x32x64F8f6f4 => {
                if has_wide_factor(mfma) { 16 } else { 8 }
            }
            // The others make one block, of 16 by 16 in 4 registers or of 32 by 32 in 16.
            _ => {
                let is_large = mfma.register_at(0).is_some_and(|result| result.count > 4)
                    && op != VMfmaF32_16x16x2bf16;
                let on_gfx942 = if is_large { 8 } else { 4 };
                if is_recent { on_gfx942 } else { 2 * on_gfx942 }
            }
        };
        let has_float_factors = matches!(
            op,
            VMfmaF32_4x4x1f32 | VMfmaF32_16x16x1f32 | VMfmaF32_16x16x4f32 | VMfmaF32_32x32x1f32 | VMfmaF32_32x32x2f32
        );
        Self { pipe: if is_recent && has_float_factors { Pipe::Sgemm } else { Pipe::Xdl }, passes }
    }

    fn is_small_dgemm(self) -> bool {
        self.pipe == Pipe::Dgemm && self.passes == 4
    }

    /// gfx950 needs one more wait state after all but the shortest.
    fn gfx950_extra(self, cdna: Cdna) -> u8 {
        u8::from(cdna == Cdna::Gfx950 && self.passes > 2)
    }

    /// No instruction needs more wait states than this after it.
    pub fn longest_wait(self) -> u8 {
        match self.pipe {
            Pipe::Dgemm => 19,
            _ => self.passes + 4,
        }
    }

    /// From gfx90a on: until a VALU reads the result, or another MFMA has it as a factor.
    pub fn before_read(self, cdna: Cdna) -> u8 {
        match self.pipe {
            Pipe::Xdl => self.passes + 3 + self.gfx950_extra(cdna),
            Pipe::Sgemm => self.passes + 2,
            Pipe::Dgemm if self.is_small_dgemm() => 6,
            Pipe::Dgemm if cdna == Cdna::Gfx950 => 19,
            Pipe::Dgemm => 11,
        }
    }

    /// From gfx90a on: until a memory instruction or an export reads the result.
    pub fn before_store(self, cdna: Cdna) -> u8 {
        match self.pipe {
            Pipe::Dgemm if self.is_small_dgemm() => 9,
            Pipe::Dgemm => 18,
            _ => self.before_read(cdna),
        }
    }

    /// From gfx90a on: until anything but an MFMA overwrites the result.
    pub fn before_overwrite(self, cdna: Cdna) -> u8 {
        match self.pipe {
            Pipe::Dgemm if !self.is_small_dgemm() => 11,
            _ => self.before_read(cdna),
        }
    }

    /// Until anything but an MFMA overwrites the addend.
    pub fn before_addend_is_free(self, cdna: Cdna) -> u8 {
        match self.pipe {
            Pipe::Xdl if cdna == Cdna::Gfx908 => self.passes.saturating_sub(3),
            Pipe::Xdl => self.passes - 1,
            Pipe::Sgemm | Pipe::Dgemm => 0,
        }
    }

    /// From gfx90a on: until `next` has just the registers of the result as its addend.
    pub fn before_same_addend(self, next: Self, cdna: Cdna) -> u8 {
        if self.is_small_dgemm() && next.is_small_dgemm() {
            4
        } else if cdna >= Cdna::Gfx942 && self.passes == 2 {
            2
        } else {
            0
        }
    }

    /// From gfx90a on: until `next` has an addend that overlaps the result in any other way.
    pub fn before_overlapping_addend(self, next: Self, cdna: Cdna) -> u8 {
        match (self.pipe, next.pipe) {
            (Pipe::Dgemm | Pipe::Sgemm, Pipe::Xdl) => 0,
            (Pipe::Dgemm, _) if self.is_small_dgemm() => 4,
            (Pipe::Dgemm, _) if cdna == Cdna::Gfx950 => 17,
            (Pipe::Dgemm, _) => 9,
            (Pipe::Sgemm, _) => self.passes,
            (Pipe::Xdl, Pipe::Xdl) if cdna == Cdna::Gfx90a => self.passes,
            (Pipe::Xdl, Pipe::Xdl) => self.passes + 1 + u8::from(cdna == Cdna::Gfx950),
            (Pipe::Xdl, _) => self.passes + 1 + self.gfx950_extra(cdna),
        }
    }
}

/// `cbsz` and `blgp` give the formats of the two factors, and the text leaves out a 0.
fn has_wide_factor(mfma: &Inst) -> bool {
    let is_narrow = |modifier: &Modifier| matches!(*modifier, Modifier::Cbsz(format) | Modifier::Blgp(format) if format > LAST_WIDE_FORMAT);
    mfma.modifiers().filter(is_narrow).count() < 2
}
