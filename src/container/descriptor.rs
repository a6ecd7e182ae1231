//! A kernel descriptor: the 64 bytes at `<name>.kd` in a code object of version 3 or later.

use super::layout::Resources;
use super::region::Record;
use crate::target::{Family, Gpu, Trait};

pub(super) const SIZE: usize = 64;
const GROUP_SEGMENT_FIXED_SIZE: usize = 0;
const PRIVATE_SEGMENT_FIXED_SIZE: usize = 4;
pub(super) const KERNEL_CODE_ENTRY_BYTE_OFFSET: usize = 16;
const COMPUTE_PGM_RSRC1: usize = 48;
const KERNEL_CODE_PROPERTIES: usize = 56;
const ENABLE_WAVEFRONT_SIZE32: u16 = 1 << 10;

/// Registers are given in blocks, so their counts are rounded up.
pub(super) fn resources(descriptor: &Record<SIZE>, gpu: Option<Gpu>) -> Resources {
    let is_wave32 = descriptor.u16(KERNEL_CODE_PROPERTIES) & ENABLE_WAVEFRONT_SIZE32 != 0;
    let blocks = descriptor.u32(COMPUTE_PGM_RSRC1);
    let family = gpu.and_then(Gpu::family);
    let has = |wanted| gpu.is_some_and(|gpu| gpu.has(wanted));
    let vgpr_block =
        4 << (u32::from(is_wave32) + u32::from(has(Trait::UnifiedVgprs) || has(Trait::Vgprs1024)));
    Resources {
        vgprs: family.map(|_| ((blocks & 0x3f) + 1) * vgpr_block),
        // From gfx10 on every wave has them all, and the field is reserved.
        sgprs: family
            .filter(|&family| family < Family::Gfx10)
            .map(|_| ((blocks >> 6 & 0xf) + 1) * 8),
        lds_bytes: Some(descriptor.u32(GROUP_SEGMENT_FIXED_SIZE)),
        scratch_bytes: Some(descriptor.u32(PRIVATE_SEGMENT_FIXED_SIZE)),
        // gfx1250 has no other size, and leaves the bit reserved.
        wave_size: Some(if is_wave32 || has(Trait::Vgprs1024) { 32 } else { 64 }),
        ..Resources::default()
    }
}
