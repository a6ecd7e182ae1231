//! How GPUs of one generation differ, other than in their opcodes. The names are those of the
//! features in LLVM 22's AMDGPU.td, and the memory models those of its AMDGPUUsage.

use super::{Family, Gpu, Trait, WaveSize};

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

/// Things that differ between a GPU of the list and one that is not.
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

impl Gpu {
    fn is_in(self, names: &[&str]) -> bool {
        self.name().is_some_and(|name| names.contains(&name))
    }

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
            for (what, gpus) in MODELS {
                let mut members = other.members().into_iter();
                if let Some(member) = members.find(|member| member.is_in(gpus) != self.is_in(gpus))
                {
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

    pub(crate) fn is_generic(self) -> bool {
        self.name().is_some_and(|name| name.ends_with("generic"))
    }

    /// With SGPRInitBug, every kernel must ask for just this many scalar registers.
    pub(crate) fn fixed_sgprs(self) -> Option<u32> {
        self.is_in(SGPR_INIT_BUG).then_some(96)
    }

    /// Bytes of LDS that one work-group can have.
    pub(crate) fn lds_bytes(self) -> u32 {
        match self.name() {
            Some("gfx950") => 160 << 10,
            _ if self.has(Trait::Vgprs1024) => 320 << 10,
            _ if self.family() == Some(Family::Gfx6) => 32 << 10,
            _ => 64 << 10,
        }
    }

    /// How many waves of `vgprs` registers one SIMD can hold.
    pub(crate) fn waves_per_simd(self, vgprs: u32, wave: WaveSize) -> u32 {
        let (total, block) = match self.family() {
            _ if self.has(Trait::UnifiedVgprs) => (512, 8),
            _ if self.is_in(LARGE_REGISTER_FILE) => (1536, 24),
            _ if self.is_in(GFX10_1) => (1024, 8),
            family if family >= Some(Family::Gfx10) => (1024, 16),
            _ => (256, 4),
        };
        let halves = u32::from(self.family() >= Some(Family::Gfx10) && wave == WaveSize::Wave64);
        (total >> halves) / vgprs.max(1).next_multiple_of(block >> halves)
    }
}
