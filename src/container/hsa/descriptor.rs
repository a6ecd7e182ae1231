//! A kernel descriptor: the 64 bytes at `<name>.kd` in a code object of version 3 or later.

use super::program_resources::{SGPR_BLOCK, VGPR_BLOCK, rsrc1, rsrc2, rsrc3};
use crate::container::bytes::record::{Record, record};
use crate::container::layout::Resources;
use crate::error::{Error, ErrorKind, Result};
use crate::target::{Family, Feature, Gpu, Target, Trait};

/// What a descriptor's symbol adds to the name of its kernel.
pub(super) const SUFFIX: &[u8] = b".kd";

/// Bits of `kernel_code_properties`.
const ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER: u16 = 1 << 0;
pub(super) const ENABLE_SGPR_FLAT_SCRATCH_INIT: u16 = 1 << 5;
const ENABLE_WAVEFRONT_SIZE32: u16 = 1 << 10;

/// The most scalar registers that a descriptor can ask for.
const MOST_SGPRS: u32 = 112;
/// The most vector registers of one kind, where the two kinds have a register file each.
const MOST_SEPARATE_VGPRS: u32 = 256;
/// The most `v` registers of gfx1250.
const MOST_BANKED_VGPRS: u32 = 1024;

/// The least registers that a kernel must be given. A count is never lowered, so 0 asks for nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RegisterCounts {
    /// Only the `v` registers.
    pub vgprs: u32,
    pub agprs: u32,
    /// With those that the GPU reserves, such as VCC.
    pub sgprs: u32,
    /// The kernel is known to use no more than `agprs` accumulation registers. From gfx90a on, those that
    /// it only has from rounding can then become `v` registers.
    pub has_all_agprs: bool,
    /// Each lane's scratch memory, with the room for registers that are spilled there.
    pub scratch_bytes: u32,
}

impl RegisterCounts {
    /// Enough for both.
    pub fn max_each(self, other: Self) -> Self {
        Self {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
            has_all_agprs: self.has_all_agprs || other.has_all_agprs,
            scratch_bytes: self.scratch_bytes.max(other.scratch_bytes),
        }
    }
}

record! {
    /// `kernel_descriptor_t`, from LLVM's `AMDHSAKernelDescriptor.h`.
    pub(super) struct KernelDescriptor, 64 bytes {
        group_segment_fixed_size: u32,
        private_segment_fixed_size: u32,
        kernarg_size: u32,
        reserved0: [u8; 4],
        /// The distance from the descriptor to the code.
        kernel_code_entry_byte_offset: i64,
        reserved1: [u8; 20],
        compute_pgm_rsrc3: u32,
        compute_pgm_rsrc1: u32,
        compute_pgm_rsrc2: u32,
        kernel_code_properties: u16,
        kernarg_preload: u16,
        reserved3: [u8; 4],
    }
}

impl KernelDescriptor {
    /// Registers are given in blocks, so their counts are rounded up.
    pub fn resources(&self, gpu: Option<Gpu>) -> Resources {
        let mut resources = Resources {
            lds_bytes: Some(self.group_segment_fixed_size),
            scratch_bytes: Some(self.private_segment_fixed_size),
            wave_size: Some(if self.is_wave32() { 32 } else { 64 }),
            ..Resources::default()
        };
        let Some(gpu) = gpu else { return resources };
        let Some(family) = gpu.family() else { return resources };

        // gfx1250 has no other size, and leaves the bit reserved.
        if gpu.has(Trait::Vgprs1024) {
            resources.wave_size = Some(32);
        }
        // From gfx10 on every wave has them all, and the field is reserved.
        if family < Family::Gfx10 {
            let field = rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT;
            resources.sgprs = Some(field.get(self.compute_pgm_rsrc1, SGPR_BLOCK));
        }
        let field = rsrc1::GRANULATED_WORKITEM_VGPR_COUNT;
        let registers = field.get(self.compute_pgm_rsrc1, self.vgpr_block(gpu));
        resources.vgprs = Some(registers);
        if gpu.has(Trait::UnifiedVgprs) {
            let vgprs = rsrc3::ACCUM_OFFSET.get(self.compute_pgm_rsrc3, VGPR_BLOCK).min(registers);
            resources.vgprs = Some(vgprs);
            resources.agprs = Some(registers - vgprs);
        } else if gpu.has(Trait::SeparateAgprs) {
            // It gives as many accumulation registers as vector registers, from a second file.
            resources.agprs = Some(registers);
        }
        resources
    }

    fn resources_with(&self, gpu: Gpu, counts: RegisterCounts) -> Resources {
        let mut resources = self.resources(Some(gpu));
        if let Some(sgprs) = resources.sgprs {
            resources.sgprs = Some(sgprs.max(in_blocks(counts.sgprs, SGPR_BLOCK)));
        }
        let Some(vgprs) = resources.vgprs else { return resources };
        let vgprs = vgprs.max(counts.vgprs);
        let agprs = resources.agprs.unwrap_or(0).max(counts.agprs);
        let block = self.vgpr_block(gpu);
        if gpu.has(Trait::UnifiedVgprs) {
            let accum_offset = in_blocks(vgprs, VGPR_BLOCK);
            // Rounding up may have left registers after the last one that an instruction can name.
            let kept = if counts.has_all_agprs { 0 } else { agprs.min(MOST_SEPARATE_VGPRS) };
            let needed = kept.max(counts.agprs);
            let mut total = in_blocks(accum_offset.saturating_add(needed), block);
            total = total.max(resources.vgprs.unwrap_or(0) + resources.agprs.unwrap_or(0));
            resources.vgprs = Some(accum_offset);
            resources.agprs = Some((total - accum_offset).max(needed));
        } else if gpu.has(Trait::SeparateAgprs) {
            resources.vgprs = Some(in_blocks(vgprs.max(agprs), block));
            resources.agprs = resources.vgprs;
        } else {
            resources.vgprs = Some(in_blocks(vgprs, block));
        }
        resources
    }

    /// The descriptor that gives at least these registers. It fails if its fields cannot say so.
    pub fn with_registers(mut self, gpu: Gpu, counts: RegisterCounts) -> Result<Self> {
        let old = self.resources(Some(gpu));
        let new = self.resources_with(gpu, counts);
        let most_agprs = if new.agprs.is_some() { MOST_SEPARATE_VGPRS } else { 0 };
        if counts.agprs > most_agprs {
            return Err(too_many(counts.agprs, "accumulation", most_agprs, gpu));
        }
        if let Some(sgprs) = new.sgprs
            && new.sgprs != old.sgprs
        {
            let most = gpu.fixed_sgprs().unwrap_or(MOST_SGPRS);
            if sgprs > most {
                return Err(too_many(counts.sgprs, "scalar", most, gpu));
            }
            let field = rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT;
            field.set(&mut self.compute_pgm_rsrc1, gpu.fixed_sgprs().unwrap_or(sgprs), SGPR_BLOCK);
        }
        if let Some(vgprs) = new.vgprs
            && (new.vgprs != old.vgprs || new.agprs != old.agprs)
        {
            self.set_vector_registers(gpu, vgprs, new.agprs.unwrap_or(0))?;
        }
        self.private_segment_fixed_size = self.private_segment_fixed_size.max(counts.scratch_bytes);
        Ok(self)
    }

    fn set_vector_registers(&mut self, gpu: Gpu, vgprs: u32, agprs: u32) -> Result<()> {
        let most = Descriptor::most_vgprs(gpu);
        if vgprs > most {
            return Err(too_many(vgprs, "vector", most, gpu));
        }
        if matches!(gpu.family(), Some(Family::Gfx10 | Family::Gfx11))
            && rsrc3::SHARED_VGPR_COUNT.is_set(self.compute_pgm_rsrc3)
        {
            let message = "this kernel has shared vector registers, whose numbers follow those of \
                           its own, so it cannot get more; use registers that it has";
            return Err(Error::new(ErrorKind::Refused, message));
        }
        let mut total = vgprs;
        if gpu.has(Trait::UnifiedVgprs) {
            total += agprs;
            rsrc3::ACCUM_OFFSET.set(&mut self.compute_pgm_rsrc3, vgprs, VGPR_BLOCK);
        }
        let block = self.vgpr_block(gpu);
        rsrc1::GRANULATED_WORKITEM_VGPR_COUNT.set(&mut self.compute_pgm_rsrc1, total, block);
        Ok(())
    }

    pub fn is_wave32(&self) -> bool {
        self.kernel_code_properties & ENABLE_WAVEFRONT_SIZE32 != 0
    }

    pub fn vgpr_block(&self, gpu: Gpu) -> u32 {
        let mut block = VGPR_BLOCK;
        if self.is_wave32() || gpu.has(Trait::Vgprs1024) {
            block *= 2;
        }
        if gpu.has(Trait::UnifiedVgprs) || gpu.has(Trait::Vgprs1024) {
            block *= 2;
        }
        block
    }
}

/// Rounds up, and stops at the largest number.
fn in_blocks(registers: u32, block: u32) -> u32 {
    registers.checked_next_multiple_of(block).unwrap_or(u32::MAX)
}

fn too_many(count: u32, kind: &str, most: u32, gpu: Gpu) -> Error {
    let message = format!(
        "the kernel would need {count} {kind} registers, and {gpu} gives it at most {most}; use fewer"
    );
    Error::new(ErrorKind::Refused, message)
}

/// The fields that matter in a move to another GPU. `amd_kernel_code_t` has them at the same places.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    /// Its offset in the outermost buffer.
    pub(super) start: usize,
    pub(super) fields: KernelDescriptor,
}

impl Descriptor {
    /// How far into its code a kernel starts once its arguments have been preloaded.
    pub const PRELOADED_ENTRY: usize = 256;

    /// `start` is one that a reader has checked.
    pub fn at(buffer: &[u8], start: usize) -> Self {
        Self { start, fields: KernelDescriptor::from_bytes(&buffer[start..]) }
    }

    /// The most `v` registers that one can give.
    pub fn most_vgprs(gpu: Gpu) -> u32 {
        if gpu.has(Trait::Vgprs1024) { MOST_BANKED_VGPRS } else { MOST_SEPARATE_VGPRS }
    }

    pub fn resources(&self, gpu: Gpu) -> Resources {
        self.fields.resources(Some(gpu))
    }

    /// What the kernel would have with at least these registers. A count that is too large for the GPU
    /// is given as it would be.
    pub fn resources_with(&self, gpu: Gpu, counts: RegisterCounts) -> Resources {
        self.fields.resources_with(gpu, counts)
    }

    /// Whether a work-group may use all four SIMDs of a pair of compute units, from gfx10 on.
    pub fn is_in_wgp_mode(&self) -> bool {
        rsrc1::WGP_MODE.is_set(self.fields.compute_pgm_rsrc1)
    }

    /// Whether it uses scratch memory, or asks for registers to set that up by hand that `gpu` does
    /// not give.
    pub fn sets_up_scratch(&self, gpu: Gpu) -> bool {
        const SETUP: u16 = ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER | ENABLE_SGPR_FLAT_SCRATCH_INIT;
        let asks_for_registers = self.fields.kernel_code_properties & SETUP != 0;
        self.has_private_segment() || (asks_for_registers && gpu.has(Trait::ArchitectedScratch))
    }

    /// From gfx90a on, the Y and Z ids share a register with X, and arguments can be preloaded.
    pub fn needs_unified_start(&self) -> bool {
        rsrc2::ENABLE_VGPR_WORKITEM_ID.is_set(self.fields.compute_pgm_rsrc2)
            || self.preloads_arguments()
    }

    /// How many scalar registers have a value when the kernel starts, if the GPU sets up scratch itself.
    pub(super) fn initial_sgprs(&self) -> u32 {
        let rsrc2 = self.fields.compute_pgm_rsrc2;
        rsrc2::USER_SGPR_COUNT.get(rsrc2) + rsrc2::ENABLE_SGPR_WORKGROUP.get(rsrc2).count_ones()
    }

    pub fn preloads_arguments(&self) -> bool {
        self.fields.kernarg_preload != 0
    }

    /// Says the same of the registers in the terms of `to`. A version 2 kernel's header has
    /// `COMPUTE_PGM_RSRC1` in the same place, and never a unified register file.
    pub fn retargeted(mut self, from: Target, to: Target) -> Self {
        let given = self.fields.resources(Some(from.gpu));
        let KernelDescriptor { compute_pgm_rsrc1, compute_pgm_rsrc3, .. } = &mut self.fields;
        if let Some(sgprs) = given.sgprs
            && let Some(sgprs) = sgprs_on(sgprs, from, to)
        {
            rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT.set(compute_pgm_rsrc1, sgprs, SGPR_BLOCK);
        }
        if from.gpu.has(Trait::UnifiedVgprs) != to.gpu.has(Trait::UnifiedVgprs) {
            let vgprs = given.vgprs.unwrap_or(VGPR_BLOCK);
            let agprs = given.agprs.unwrap_or(0);
            let count = rsrc1::GRANULATED_WORKITEM_VGPR_COUNT;
            *compute_pgm_rsrc3 = 0;
            if to.gpu.has(Trait::UnifiedVgprs) {
                count.set(compute_pgm_rsrc1, vgprs + agprs, 2 * VGPR_BLOCK);
                rsrc3::ACCUM_OFFSET.set(compute_pgm_rsrc3, vgprs, VGPR_BLOCK);
            } else {
                count.set(compute_pgm_rsrc1, vgprs.max(agprs).min(MOST_SEPARATE_VGPRS), VGPR_BLOCK);
            }
        }
        self
    }
}

/// What a GPU keeps in the last few scalar registers of each wave, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum ReservedSgprs {
    None,
    XnackMask,
    /// This includes the room for `xnack_mask`.
    FlatScratch,
}

impl ReservedSgprs {
    fn of(target: Target) -> Self {
        if target.gpu.has(Trait::ArchitectedScratch) {
            Self::FlatScratch
        } else if target.gpu.has(Trait::Xnack) && target.xnack != Feature::Off {
            Self::XnackMask
        } else {
            Self::None
        }
    }
}

/// The scalar registers that a kernel needs on `to`, if that may differ. Where `to` reserves more of
/// them, it gets one more block.
fn sgprs_on(sgprs: u32, from: Target, to: Target) -> Option<u32> {
    if let Some(fixed) = to.gpu.fixed_sgprs() {
        return Some(fixed);
    }
    if ReservedSgprs::of(to) > ReservedSgprs::of(from) && sgprs < MOST_SGPRS {
        return Some(sgprs + SGPR_BLOCK);
    }
    None
}
