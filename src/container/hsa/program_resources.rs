//! The fields of the registers `COMPUTE_PGM_RSRC1` to 3, which tell the GPU how to start a kernel.
//! Their names are those of LLVM's `AMDHSAKernelDescriptor.h`.

use crate::container::bytes::bits::BitField;

/// Scalar registers are given in blocks of this many.
pub(super) const SGPR_BLOCK: u32 = 8;
/// Vector registers are given in blocks of this many, or of a multiple of it.
pub(super) const VGPR_BLOCK: u32 = 4;

/// A number of registers, which is stored as the number of their blocks less one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Granulated(BitField);

impl Granulated {
    pub fn get(self, word: u32, block: u32) -> u32 {
        (self.0.get(word) + 1) * block
    }

    /// Rounds `registers`, which is not 0, up to whole blocks.
    pub fn set(self, word: &mut u32, registers: u32, block: u32) {
        self.0.set(word, registers.div_ceil(block) - 1);
    }
}

pub(super) mod rsrc1 {
    use super::{BitField, Granulated};

    pub const GRANULATED_WORKITEM_VGPR_COUNT: Granulated = Granulated(BitField::new(0, 6));
    pub const GRANULATED_WAVEFRONT_SGPR_COUNT: Granulated = Granulated(BitField::new(6, 4));
    pub const WGP_MODE: BitField = BitField::bit(29);
}

pub(super) mod rsrc2 {
    use super::BitField;

    pub const ENABLE_PRIVATE_SEGMENT: BitField = BitField::bit(0);
    pub const USER_SGPR_COUNT: BitField = BitField::new(1, 5);
    /// A bit for each of the work-group's three ids, and one for its information.
    pub const ENABLE_SGPR_WORKGROUP: BitField = BitField::new(7, 4);
    /// How many of the Y and Z ids the kernel gets, beside X.
    pub const ENABLE_VGPR_WORKITEM_ID: BitField = BitField::new(11, 2);
    pub const GRANULATED_LDS_SIZE: BitField = BitField::new(15, 9);
}

pub(super) mod rsrc3 {
    use super::{BitField, Granulated};

    /// Where the accumulation registers start, in a register file that has both kinds.
    pub const ACCUM_OFFSET: Granulated = Granulated(BitField::new(0, 6));
    /// On gfx10 and gfx11, the blocks of registers that both halves of a wave64 share.
    pub const SHARED_VGPR_COUNT: BitField = BitField::new(0, 4);
}
