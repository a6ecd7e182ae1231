//! How GPUs of one generation differ, other than in their opcodes and hazards. The facts are those of
//! LLVM 22's AMDGPU.td, and the memory models those of its AMDGPUUsage.

use super::family::Family;
use super::gpu::Gpu;
use super::sets::GpuSet;
use super::table::Trait;
use super::wave::WaveSize;

const KIBIBYTE: u32 = 1 << 10;
/// With SGPRInitBug, every kernel must ask for just this many scalar registers.
const SGPRS_WITH_INIT_BUG: u32 = 96;

const SGPR_INIT_BUG: &[&str] = &["gfx802", "gfx805"];
const LARGE_REGISTER_FILE: &[&str] =
    &["gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201", "gfx12-generic"];

/// Each has a way of keeping caches coherent that the GPUs of its generation outside it lack.
const MEMORY_MODELS: [GpuSet; 3] = [GpuSet::Gfx90a, GpuSet::Cdna3On, GpuSet::EarlyCdna3];

/// The vector registers of one SIMD, which its waves share.
struct VgprFile {
    registers: u32,
    /// A wave is given registers in blocks of this many.
    block: u32,
}

impl Gpu {
    /// Whether code for it synchronises with other waves as code for `other` does.
    pub(crate) fn has_memory_model_of(self, other: Self) -> bool {
        MEMORY_MODELS.iter().all(|set| set.contains(self) == set.contains(other))
    }

    /// A measure of how much code for it was not built to cope with on `other`.
    pub(crate) fn surprises_on(self, other: Self) -> usize {
        let is_new = |set: &&GpuSet| set.contains(other) && !set.contains(self);
        GpuSet::WITH_FAULTS.iter().filter(is_new).count()
            + usize::from(!self.has_memory_model_of(other))
    }

    /// Whether its waves start with FLAT_SCRATCH pointing at their scratch memory.
    pub(crate) fn sets_flat_scratch(self) -> bool {
        self.has(Trait::ArchitectedScratch) || GpuSet::Gfx11On.contains(self)
    }

    /// Whether it replays loads whatever the code's label says.
    pub(crate) fn always_has_xnack(self) -> bool {
        self.has(Trait::Vgprs1024)
    }

    /// The number of scalar registers that every kernel must ask for, if there is one.
    pub(crate) fn fixed_sgprs(self) -> Option<u32> {
        if self.is_in(SGPR_INIT_BUG) { Some(SGPRS_WITH_INIT_BUG) } else { None }
    }

    /// Bytes of LDS that one work-group can have.
    pub(crate) fn lds_bytes(self) -> u32 {
        if self.is_in(&["gfx950"]) {
            160 * KIBIBYTE
        } else if self.has(Trait::Vgprs1024) {
            320 * KIBIBYTE
        } else if self.family() == Some(Family::Gfx6) {
            32 * KIBIBYTE
        } else {
            64 * KIBIBYTE
        }
    }

    /// How many waves of `vgprs` registers one SIMD can hold.
    pub(crate) fn waves_per_simd(self, vgprs: u32, wave: WaveSize) -> u32 {
        let mut file = self.vgpr_file();
        // From gfx10 on a register has 32 lanes, so a wave of 64 takes two for each of its own.
        if self.family() >= Some(Family::Gfx10) && wave == WaveSize::Wave64 {
            file.registers /= 2;
            file.block /= 2;
        }
        file.registers / vgprs.max(1).next_multiple_of(file.block)
    }

    /// Whether a SIMD of `other` has as many vector registers.
    pub(crate) fn has_register_file_of(self, other: Self) -> bool {
        self.vgpr_file().registers == other.vgpr_file().registers
    }

    fn vgpr_file(self) -> VgprFile {
        if self.has(Trait::UnifiedVgprs) {
            VgprFile { registers: 512, block: 8 }
        } else if self.is_in(LARGE_REGISTER_FILE) {
            VgprFile { registers: 1536, block: 24 }
        } else if GpuSet::Gfx10_1.contains(self) {
            VgprFile { registers: 1024, block: 8 }
        } else if self.family() >= Some(Family::Gfx10) {
            VgprFile { registers: 1024, block: 16 }
        } else {
            VgprFile { registers: 256, block: 4 }
        }
    }
}
