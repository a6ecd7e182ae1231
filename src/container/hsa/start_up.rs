//! The state that a kernel's descriptor asks its waves to start in. The spec is "Initial Kernel Execution
//! State" in LLVM's AMDGPUUsage.

use std::ops::Range;

use crate::container::bytes::bits::BitField;
#[cfg(feature = "emulator")]
use crate::container::bytes::record::Record;
use crate::container::hsa::descriptor::KernelDescriptor;
#[cfg(feature = "emulator")]
use crate::container::hsa::kernel_header::KernelHeader;
use crate::container::hsa::program_resources::{rsrc1, rsrc2};
use crate::container::layout::Resources;
use crate::target::Gpu;

/// Fields of `COMPUTE_PGM_RSRC1`.
const FLOAT_MODE: BitField = BitField::new(12, 8);
const ENABLE_DX10_CLAMP: BitField = BitField::bit(21);
const ENABLE_IEEE_MODE: BitField = BitField::bit(23);
const FP16_OVFL: BitField = BitField::bit(26);
/// Fields of `kernarg_preload`, which count words.
const PRELOAD_LENGTH: BitField = BitField::new(0, 7);
const PRELOAD_OFFSET: BitField = BitField::new(7, 9);
/// The bit of `kernel_code_properties` for a stack of unknown size, and its place in the older header.
const USES_DYNAMIC_STACK: BitField = BitField::bit(11);
#[cfg(feature = "emulator")]
const IS_DYNAMIC_CALLSTACK: BitField = BitField::bit(20);

/// A value that a kernel can ask to have in its first scalar registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UserSgpr {
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

/// In the order of their bits in `kernel_code_properties`, which is that of their registers.
const USER_SGPRS: [UserSgpr; 7] = [
    UserSgpr::PrivateSegmentBuffer,
    UserSgpr::DispatchPtr,
    UserSgpr::QueuePtr,
    UserSgpr::KernargSegmentPtr,
    UserSgpr::DispatchId,
    UserSgpr::FlatScratchInit,
    UserSgpr::PrivateSegmentSize,
];

impl UserSgpr {
    /// How many registers it takes.
    pub(super) fn count(self) -> usize {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "emulator"), expect(dead_code, reason = "only a launch needs them all"))]
pub(crate) struct StartUp {
    /// The registers, LDS and scratch memory that it is given, whatever its metadata says.
    pub resources: Resources,
    pub kernarg_bytes: u64,
    pub has_dynamic_stack: bool,
    pub is_in_wgp_mode: bool,

    pub user_sgprs: Vec<UserSgpr>,
    /// The words of its arguments that follow those.
    pub preloaded_words: Range<usize>,
    /// The number of the first register after all of them.
    pub user_sgpr_count: usize,
    pub has_group_id: [bool; 3],
    pub has_group_info: bool,
    pub has_private_segment: bool,
    /// How many of a work-item's three ids it gets.
    pub item_ids: usize,

    /// The rounding and denormal modes, as the low byte of the MODE register has them.
    pub float_mode: u32,
    pub has_dx10_clamp: bool,
    pub has_ieee_mode: bool,
    pub saturates_f16: bool,
}

impl StartUp {
    /// `bytes` start with a descriptor, or with the header of version 2, that a reader has checked.
    #[cfg(feature = "emulator")]
    pub fn read(bytes: &[u8], version: u8, gpu: Gpu) -> Self {
        let descriptor = KernelDescriptor::from_bytes(bytes);
        let mut start_up = Self::of(&descriptor, gpu);
        if version < 3 {
            let header = KernelHeader::from_bytes(bytes);
            start_up.resources.lds_bytes = Some(header.workgroup_group_segment_byte_size);
            start_up.resources.scratch_bytes = Some(header.workitem_private_segment_byte_size);
            start_up.kernarg_bytes = header.kernarg_segment_byte_size;
            start_up.has_dynamic_stack = IS_DYNAMIC_CALLSTACK.is_set(header.code_properties);
            start_up.preloaded_words = 0..0;
        }
        start_up
    }

    pub(super) fn of(descriptor: &KernelDescriptor, gpu: Gpu) -> Self {
        let properties = u32::from(descriptor.kernel_code_properties);
        let mut user_sgprs = Vec::new();
        for (bit, user_sgpr) in USER_SGPRS.into_iter().enumerate() {
            if properties >> bit & 1 != 0 {
                user_sgprs.push(user_sgpr);
            }
        }
        let first_preloaded = PRELOAD_OFFSET.get(descriptor.kernarg_preload.into()) as usize;
        let preloaded = PRELOAD_LENGTH.get(descriptor.kernarg_preload.into()) as usize;
        let modes = descriptor.compute_pgm_rsrc1;
        let enabled = descriptor.compute_pgm_rsrc2;
        let group_sgprs = rsrc2::ENABLE_SGPR_WORKGROUP.get(enabled);
        Self {
            resources: descriptor.resources(Some(gpu)),
            kernarg_bytes: descriptor.kernarg_size.into(),
            has_dynamic_stack: USES_DYNAMIC_STACK.is_set(properties),
            is_in_wgp_mode: rsrc1::WGP_MODE.is_set(modes),
            user_sgprs,
            preloaded_words: first_preloaded..first_preloaded + preloaded,
            user_sgpr_count: rsrc2::USER_SGPR_COUNT.get(enabled) as usize,
            has_group_id: [0, 1, 2].map(|axis| group_sgprs >> axis & 1 != 0),
            has_group_info: group_sgprs >> 3 != 0,
            has_private_segment: rsrc2::ENABLE_PRIVATE_SEGMENT.is_set(enabled),
            item_ids: 1 + rsrc2::ENABLE_VGPR_WORKITEM_ID.get(enabled).min(2) as usize,
            float_mode: FLOAT_MODE.get(modes),
            has_dx10_clamp: ENABLE_DX10_CLAMP.is_set(modes),
            has_ieee_mode: ENABLE_IEEE_MODE.is_set(modes),
            saturates_f16: FP16_OVFL.is_set(modes),
        }
    }
}
