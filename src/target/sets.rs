//! The groups of GPUs that share a hazard, an erratum or a memory model. They are those to which
//! LLVM 22's AMDGPU.td and GCNSubtarget.h give the feature.

use super::family::Family;
use super::gpu::Gpu;
use super::table::Trait;

/// A generic target is in the sets that LLVM puts it in, which need not be those of all its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GpuSet {
    /// gfx702, gfx703, gfx705 and gfx810.
    SixteenLdsBanks,
    Gfx810,
    Gfx8And9,
    /// gfx810, and gfx9 before gfx90a.
    UnpackedGather,
    Gfx9,
    Sramecc,
    Gfx908,
    Gfx90a,
    /// gfx908, gfx90a, gfx942 and gfx950.
    Cdna,
    /// gfx90a, gfx942 and gfx950.
    Cdna2On,
    /// gfx942 and gfx950.
    Cdna3On,
    /// gfx940 and gfx941, the steppings before gfx942.
    EarlyCdna3,
    /// Those and gfx942.
    Cdna3,
    Gfx950,
    Gfx10,
    Gfx10_1,
    /// gfx10.1, gfx11 and gfx12.
    CompareBeforePermlane,
    Gfx11,
    Gfx11_0,
    /// gfx1100 and gfx1102.
    UserSgprInit16,
    /// gfx115x.
    ExportPriority,
    /// gfx1150 to gfx1152.
    PointSampleAccel,
    Gfx11On,
    /// gfx942, gfx950, gfx11 and gfx12.
    DotWithoutOpSel,
    Gfx12_0,
    Gfx1250,
}

impl GpuSet {
    /// Those whose members have a hazard or an erratum that others of their generation lack.
    #[rustfmt::skip]
    pub(super) const WITH_FAULTS: [Self; 14] = [
        Self::SixteenLdsBanks, Self::Gfx810, Self::UnpackedGather, Self::Gfx908, Self::Gfx90a, Self::Cdna3On,
        Self::Cdna3, Self::Gfx950, Self::Gfx10_1, Self::Gfx11_0, Self::UserSgprInit16, Self::ExportPriority,
        Self::PointSampleAccel, Self::Gfx1250,
    ];

    pub fn contains(self, gpu: Gpu) -> bool {
        let Some(family) = gpu.family() else { return false };
        let is_in = |set: Self| set.contains(gpu);
        match self {
            Self::SixteenLdsBanks => gpu.is_in(&["gfx702", "gfx703", "gfx705", "gfx810"]),
            Self::Gfx810 => gpu.is_in(&["gfx810"]),
            Self::Gfx8And9 => matches!(family, Family::Gfx8 | Family::Gfx9),
            Self::UnpackedGather => {
                is_in(Self::Gfx810) || (is_in(Self::Gfx9) && !is_in(Self::Cdna2On))
            }
            Self::Gfx9 => family == Family::Gfx9,
            Self::Sramecc => gpu.has(Trait::Sramecc),
            Self::Gfx908 => gpu.has(Trait::SeparateAgprs),
            Self::Gfx90a => is_in(Self::Cdna2On) && !is_in(Self::Cdna3On),
            Self::Cdna => is_in(Self::Gfx908) || is_in(Self::Cdna2On),
            Self::Cdna2On => gpu.has(Trait::UnifiedVgprs),
            Self::Cdna3On => is_in(Self::Cdna2On) && gpu.has(Trait::ArchitectedScratch),
            Self::EarlyCdna3 => gpu.is_in(&["gfx940", "gfx941"]),
            Self::Cdna3 => gpu.is_in(&["gfx940", "gfx941", "gfx942"]),
            Self::Gfx950 => gpu.is_in(&["gfx950"]),
            Self::Gfx10 => family == Family::Gfx10,
            Self::Gfx10_1 => family == Family::Gfx10 && gpu.has(Trait::Xnack),
            Self::CompareBeforePermlane => is_in(Self::Gfx10_1) || is_in(Self::Gfx11On),
            Self::Gfx11 => family == Family::Gfx11,
            Self::Gfx11_0 => {
                gpu.is_in(&["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx11-generic"])
            }
            Self::UserSgprInit16 => gpu.is_in(&["gfx1100", "gfx1102", "gfx11-generic"]),
            Self::ExportPriority => {
                gpu.is_in(&["gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx11-generic"])
            }
            Self::PointSampleAccel => gpu.is_in(&["gfx1150", "gfx1151", "gfx1152"]),
            Self::Gfx11On => family >= Family::Gfx11,
            Self::DotWithoutOpSel => is_in(Self::Cdna3On) || is_in(Self::Gfx11On),
            Self::Gfx1250 => gpu.is_in(&["gfx1250"]),
            Self::Gfx12_0 => family == Family::Gfx12 && !gpu.has(Trait::Vgprs1024),
        }
    }
}
