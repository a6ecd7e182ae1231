//! A kernel descriptor: the 64 bytes at `<name>.kd` in a code object of version 3 or later.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::kernel_header;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::{Record, Region};
use crate::container::layout::Resources;
use crate::target::{Family, Feature, Gpu, Target, Trait};

pub(crate) const SIZE: usize = 64;
const GROUP_SEGMENT_FIXED_SIZE: usize = 0;
const PRIVATE_SEGMENT_FIXED_SIZE: usize = 4;
const KERNARG_SIZE: usize = 8;
pub(crate) const KERNEL_CODE_ENTRY_BYTE_OFFSET: usize = 16;
const COMPUTE_PGM_RSRC3: usize = 44;
const COMPUTE_PGM_RSRC1: usize = 48;
const COMPUTE_PGM_RSRC2: usize = 52;
const KERNEL_CODE_PROPERTIES: usize = 56;
const KERNARG_PRELOAD: usize = 58;
const ENABLE_WAVEFRONT_SIZE32: u16 = 1 << 10;

/// Registers are given in blocks, so their counts are rounded up.
pub(crate) fn resources(descriptor: &Record<SIZE>, gpu: Option<Gpu>) -> Resources {
    let is_wave32 = descriptor.u16(KERNEL_CODE_PROPERTIES) & ENABLE_WAVEFRONT_SIZE32 != 0;
    let blocks = descriptor.u32(COMPUTE_PGM_RSRC1);
    let family = gpu.and_then(Gpu::family);
    let has = |wanted| gpu.is_some_and(|gpu| gpu.has(wanted));
    let vgpr_block =
        4 << (u32::from(is_wave32) + u32::from(has(Trait::UnifiedVgprs) || has(Trait::Vgprs1024)));
    let registers = ((blocks & 0x3f) + 1) * vgpr_block;
    let first_accumulator = (4 * ((descriptor.u32(COMPUTE_PGM_RSRC3) & 0x3f) + 1)).min(registers);
    let (vgprs, agprs) = if has(Trait::UnifiedVgprs) {
        (first_accumulator, Some(registers - first_accumulator))
    } else if gpu.and_then(Gpu::name) == Some("gfx908") {
        (registers, Some(registers))
    } else {
        (registers, None)
    };
    Resources {
        vgprs: family.map(|_| vgprs),
        agprs,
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

/// A 32-bit word of a descriptor, or of the older header, by its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DescriptorWord(usize);

impl Display for DescriptorWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            KERNARG_SIZE => f.write_str("kernarg_size"),
            COMPUTE_PGM_RSRC1 => f.write_str("compute_pgm_rsrc1"),
            COMPUTE_PGM_RSRC2 => f.write_str("compute_pgm_rsrc2"),
            COMPUTE_PGM_RSRC3 => f.write_str("compute_pgm_rsrc3"),
            KERNEL_CODE_PROPERTIES => f.write_str("kernel_code_properties"),
            offset => write!(f, "descriptor_at_{offset}"),
        }
    }
}

/// The words that say how a kernel starts. `start` is that of a descriptor, or of the older header. Left
/// out are the sizes that `Resources` has, the versions, and the distance to the code.
pub(crate) fn descriptor_words(
    buffer: &[u8],
    start: usize,
    version: Option<u8>,
) -> BTreeMap<DescriptorWord, u32> {
    let size = if version >= Some(3) { SIZE } else { kernel_header::SIZE };
    let mut words = BTreeMap::new();
    for (offset, word) in Region::whole(&buffer[start..start + size]).records::<4>() {
        let is_kernarg_size = offset == KERNARG_SIZE && size == SIZE;
        if is_kernarg_size || offset >= KERNEL_CODE_ENTRY_BYTE_OFFSET + 8 {
            words.insert(DescriptorWord(offset), word.u32(0));
        }
    }
    words
}

/// The fields that matter in a move to another GPU. `amd_kernel_code_t` has them at the same places.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    start: usize,
    record: Record<SIZE>,
}

impl Descriptor {
    /// How far into its code a kernel starts once its arguments have been preloaded.
    pub const PRELOADED_ENTRY: usize = 256;

    /// `start` is one that a reader has checked.
    pub fn at(buffer: &[u8], start: usize) -> Self {
        Self { start, record: Record(std::array::from_fn(|index| buffer[start + index])) }
    }

    /// Whether a work-group may use all four SIMDs of a pair of compute units, from gfx10 on.
    pub fn is_in_wgp_mode(&self) -> bool {
        self.record.u32(COMPUTE_PGM_RSRC1) >> 29 & 1 != 0
    }

    /// Whether it uses scratch memory, or asks for registers to set that up by hand.
    pub fn sets_up_scratch(&self, has_such_registers: bool) -> bool {
        const SCRATCH_REGISTERS: u16 = 1 | 1 << 5;
        self.record.u32(COMPUTE_PGM_RSRC2) & 1 != 0
            || (!has_such_registers
                && self.record.u16(KERNEL_CODE_PROPERTIES) & SCRATCH_REGISTERS != 0)
    }

    /// From gfx90a on, the Y and Z ids share a register with X, and arguments can be preloaded.
    pub fn needs_unified_start(&self) -> bool {
        self.record.u32(COMPUTE_PGM_RSRC2) >> 11 & 3 != 0 || self.preloads_arguments()
    }

    pub fn preloads_arguments(&self) -> bool {
        self.record.u16(KERNARG_PRELOAD) != 0
    }

    /// Says the same of the registers in the terms of `to`. A version 2 kernel's header has
    /// `COMPUTE_PGM_RSRC1` in the same place, and never a unified register file.
    pub fn mend(&self, from: Target, to: Target, edits: &mut Edits) {
        let old = self.record.u32(COMPUTE_PGM_RSRC1);
        let given = resources(&self.record, Some(from.gpu));
        let mut new = old;
        if let Some(sgprs) = given.sgprs.and_then(|sgprs| sgprs_on(sgprs, from, to)) {
            new = new & !(0xf << 6) | (sgprs / 8 - 1) << 6;
        }
        if from.gpu.has(Trait::UnifiedVgprs) != to.gpu.has(Trait::UnifiedVgprs) {
            let vgprs = given.vgprs.unwrap_or(4);
            let agprs = given.agprs.unwrap_or(0);
            let (blocks, first_accumulator) = if to.gpu.has(Trait::UnifiedVgprs) {
                ((vgprs + agprs).div_ceil(8), vgprs / 4 - 1)
            } else {
                (vgprs.max(agprs).div_ceil(4).min(64), 0)
            };
            new = new & !0x3f | (blocks - 1);
            edits.overwrite(self.start + COMPUTE_PGM_RSRC3, &first_accumulator.to_le_bytes());
        }
        if new != old {
            edits.overwrite(self.start + COMPUTE_PGM_RSRC1, &new.to_le_bytes());
        }
    }
}

/// The scalar registers that a kernel needs on `to`, if that may differ. Its last few hold
/// `xnack_mask` and `flat_scratch` where the GPU has a use for them, so it then gets one more block.
fn sgprs_on(sgprs: u32, from: Target, to: Target) -> Option<u32> {
    const MOST: u32 = 112;
    let reserved = |target: Target| {
        (
            target.gpu.has(Trait::ArchitectedScratch),
            target.gpu.has(Trait::Xnack) && target.xnack != Feature::Off,
        )
    };
    let needs_more = reserved(to) > reserved(from) && !reserved(from).0 && sgprs < MOST;
    to.gpu.fixed_sgprs().or(needs_more.then_some(sgprs + 8))
}
