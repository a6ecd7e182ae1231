//! How many waves a kernel's registers leave room for. The figures are those of LLVM's
//! `AMDGPUBaseInfo.cpp`.

use crate::container::{Descriptor, Resources};
use crate::target::{Family, Gpu, GpuSet, Trait, WaveSize};

const LARGEST_WORK_GROUP: u32 = 1024;
/// A work-group's waves are spread over the SIMDs of a GCN compute unit, or of an RDNA WGP.
const SIMDS_PER_WORK_GROUP: u32 = 4;
/// Out of WGP mode, an RDNA work-group has one compute unit, which is half of a WGP.
const SIMDS_IN_CU_MODE: u32 = 2;

/// The most scalar registers with which a SIMD holds ten waves, then nine, and so on.
const SGPR_STEPS_OF_GFX6: &[u32] = &[48, 56, 64, 72, 80];
const SGPR_STEPS_OF_GFX8: &[u32] = &[80, 88, 100];
const WAVE_SLOTS_OF_GCN: u32 = 10;

/// The most work-items whose registers one work-group can hold on `gpu`.
pub(crate) fn largest_work_group(
    descriptor: Descriptor,
    resources: Resources,
    gpu: Gpu,
    wave: WaveSize,
) -> u32 {
    let is_in_cu_mode = gpu.family() >= Some(Family::Gfx10) && !descriptor.is_in_wgp_mode();
    let simds = if is_in_cu_mode { SIMDS_IN_CU_MODE } else { SIMDS_PER_WORK_GROUP };
    let waves = waves_by_vectors(resources, gpu, wave) * simds;
    (waves * wave.lanes()).min(LARGEST_WORK_GROUP)
}

/// How many waves with these registers one SIMD can run at once.
pub(crate) fn waves_per_simd(resources: Resources, gpu: Gpu, wave: WaveSize) -> u32 {
    let by_vectors = waves_by_vectors(resources, gpu, wave);
    wave_slots(gpu).min(by_vectors).min(waves_by_scalars(resources, gpu))
}

fn wave_slots(gpu: Gpu) -> u32 {
    if gpu.has(Trait::UnifiedVgprs) {
        8
    } else if gpu.family() < Some(Family::Gfx10) {
        WAVE_SLOTS_OF_GCN
    } else if GpuSet::Gfx10_1.contains(gpu) {
        20
    } else {
        16
    }
}

fn waves_by_vectors(resources: Resources, gpu: Gpu, wave: WaveSize) -> u32 {
    let vgprs = resources.vgprs.unwrap_or(0);
    let agprs = resources.agprs.unwrap_or(0);
    let registers = if gpu.has(Trait::UnifiedVgprs) { vgprs + agprs } else { vgprs.max(agprs) };
    gpu.waves_per_simd(registers, wave)
}

/// From gfx10 on, every wave has all the scalar registers.
fn waves_by_scalars(resources: Resources, gpu: Gpu) -> u32 {
    let steps = match gpu.family() {
        Some(Family::Gfx6 | Family::Gfx7) => SGPR_STEPS_OF_GFX6,
        Some(Family::Gfx8 | Family::Gfx9) => SGPR_STEPS_OF_GFX8,
        _ => return u32::MAX,
    };
    let sgprs = resources.sgprs.unwrap_or(0);
    WAVE_SLOTS_OF_GCN - steps.partition_point(|&most| most < sgprs) as u32
}
