//! How GPUs of one generation differ, other than in their opcodes. The names are those of the
//! features in LLVM 22's AMDGPU.td, and the memory models those of its AMDGPUUsage.

use super::family::Family;
use super::gpu::Gpu;
use super::table::Trait;
use super::wave::WaveSize;

const KIBIBYTE: u32 = 1 << 10;
/// With SGPRInitBug, every kernel must ask for just this many scalar registers.
const SGPRS_WITH_INIT_BUG: u32 = 96;

const GFX10_1: &[&str] = &["gfx1010", "gfx1011", "gfx1012", "gfx1013", "gfx10-1-generic"];
const GFX11_0: &[&str] = &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx11-generic"];
const GFX94: &[&str] = &["gfx940", "gfx941", "gfx942", "gfx950", "gfx9-4-generic"];
const POINT_SAMPLE_ACCEL: &[&str] = &["gfx1150", "gfx1151", "gfx1152"];
const SGPR_INIT_BUG: &[&str] = &["gfx802", "gfx805"];
const LARGE_REGISTER_FILE: &[&str] =
    &["gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201", "gfx12-generic"];

/// Faults that a compiler works round, with the GPUs that have them.
#[rustfmt::skip]
const ERRATA: &[(&str, &[&str])] = &[
    ("LDSBankCount16", &["gfx702", "gfx703", "gfx705", "gfx810"]),
    ("SGPRInitBug", SGPR_INIT_BUG),
    ("ImageStoreD16Bug", &["gfx810"]),
    ("ImageGather4D16Bug", &["gfx810", "gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90c", "gfx9-generic"]),
    ("MFMAInlineLiteralBug", &["gfx908"]),
    ("CvtFP8VOP1Bug", &["gfx940", "gfx941", "gfx942"]),
    ("FlatSegmentOffsetBug", GFX10_1),
    ("InstFwdPrefetchBug", GFX10_1),
    ("LdsBranchVmemWARHazard", GFX10_1),
    ("LdsMisalignedBug", GFX10_1),
    ("NSAClauseBug", GFX10_1),
    ("NSAtoVMEMBug", GFX10_1),
    ("NegativeUnalignedScratchOffsetBug", GFX10_1),
    ("Offset3fBug", GFX10_1),
    ("SMEMtoVectorWriteHazard", GFX10_1),
    ("VMEMtoScalarWriteHazard", GFX10_1),
    ("VcmpxExecWARHazard", GFX10_1),
    ("VcmpxPermlaneHazard", GFX10_1),
    ("MADIntraFwdBug", GFX11_0),
    ("MSAALoadDstSelBug", GFX11_0),
    ("PrivEnabledTrap2NopBug", GFX11_0),
    ("VALUTransUseHazard", GFX11_0),
    ("UserSGPRInit16Bug", &["gfx1100", "gfx1102", "gfx11-generic"]),
    ("PointSampleAccel", POINT_SAMPLE_ACCEL),
    ("RequiredExportPriority", &["gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx11-generic"]),
    ("WaitsBeforeSystemScopeStores", &["gfx1200", "gfx1201", "gfx12-generic"]),
    ("SetregVGPRMSBFixup", &["gfx1250"]),
];

/// Ways of working that differ between a GPU of the list and one that is not.
#[rustfmt::skip]
const MODELS: &[(&str, &[&str])] = &[
    ("cache policy and memory model", &["gfx90a"]),
    ("cache policy and memory model", GFX94),
    ("cache policy and memory model", &["gfx940", "gfx941"]),
    ("cache policy and memory model", &["gfx1250", "gfx1251"]),
    ("wait states", &["gfx90a"]),
    ("wait states", GFX94),
    ("wait states", &["gfx950"]),
    ("wait states", &["gfx1250", "gfx1251"]),
];

/// The vector registers of one SIMD, which its waves share.
struct VgprFile {
    registers: u32,
    /// A wave is given registers in blocks of this many.
    block: u32,
}

impl Gpu {
    /// What code for `self` was not built to cope with on `other`, in words.
    pub(crate) fn unmodelled_on(self, other: Self) -> Vec<String> {
        let mut all = Vec::new();
        for (name, gpus) in ERRATA {
            if other.is_in(gpus) && !self.is_in(gpus) {
                all.push(format!("{other} has the erratum or hazard {name}, which {self} lacks"));
            }
        }
        // On its own members, what generic code meets depends on its instructions.
        if self != other && other.generic() != Some(self) {
            let members = other.members();
            for (what, gpus) in MODELS {
                let is_listed = self.is_in(gpus);
                let differing = members.iter().find(|member| member.is_in(gpus) != is_listed);
                if let Some(member) = differing {
                    all.push(format!("{self} and {member} differ in {what}"));
                }
            }
        }
        all.dedup();
        all
    }

    /// Whether it has gfx10.1's faults in the offsets of flat and scratch instructions and branches.
    pub(crate) fn has_offset_bugs(self) -> bool {
        self.is_in(GFX10_1)
    }

    /// Whether it is of the first RDNA generation.
    pub(crate) fn is_gfx10_1(self) -> bool {
        self.is_in(GFX10_1)
    }

    /// Whether a sample may be turned into a plain load, and so return out of order.
    pub(crate) fn accelerates_point_samples(self) -> bool {
        self.is_in(POINT_SAMPLE_ACCEL)
    }

    /// Whether an MFMA needs gfx950's wait states. LLVM 22 gives gfx9-4-generic those of gfx942.
    pub(crate) fn has_gfx950_wait_states(self) -> bool {
        self.is_in(&["gfx950"])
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

    fn vgpr_file(self) -> VgprFile {
        if self.has(Trait::UnifiedVgprs) {
            VgprFile { registers: 512, block: 8 }
        } else if self.is_in(LARGE_REGISTER_FILE) {
            VgprFile { registers: 1536, block: 24 }
        } else if self.is_in(GFX10_1) {
            VgprFile { registers: 1024, block: 8 }
        } else if self.family() >= Some(Family::Gfx10) {
            VgprFile { registers: 1024, block: 16 }
        } else {
            VgprFile { registers: 256, block: 4 }
        }
    }
}
