//! What each image operation has in its address, as LLVM's MIMGInstructions.td describes it.

use crate::isa::gcn::tables::Op::{self, *};

impl Op {
    /// Whether it walks a hierarchy of bounding volumes. Its operands have fixed widths.
    #[rustfmt::skip]
    pub(crate) fn traces_rays(self) -> bool {
        matches!(
            self,
            ImageBvh64IntersectRay | ImageBvh8IntersectRay | ImageBvhDualIntersectRay | ImageBvhIntersectRay
        )
    }
}

/// Whether it reads one channel of four texels.
#[rustfmt::skip]
pub(super) fn gathers(op: Op) -> bool {
    matches!(
        op,
        ImageGather4 | ImageGather4B | ImageGather4BCl | ImageGather4BClO | ImageGather4BO | ImageGather4C
        | ImageGather4CB | ImageGather4CBCl | ImageGather4CBClO | ImageGather4CBO | ImageGather4CCl
        | ImageGather4CClO | ImageGather4CL | ImageGather4CLO | ImageGather4CLz | ImageGather4CLzO
        | ImageGather4CO | ImageGather4Cl | ImageGather4ClO | ImageGather4L | ImageGather4LO | ImageGather4Lz
        | ImageGather4LzO | ImageGather4O | ImageGather4h
    )
}

/// Whether its address has an offset in texels: the `_o` of its mnemonic.
#[rustfmt::skip]
pub(super) fn has_offset(op: Op) -> bool {
    matches!(
        op,
        ImageGather4BClO | ImageGather4BO | ImageGather4CBClO | ImageGather4CBO | ImageGather4CClO
        | ImageGather4CLO | ImageGather4CLzO | ImageGather4CO | ImageGather4ClO | ImageGather4LO
        | ImageGather4LzO | ImageGather4O | ImageSampleBClO | ImageSampleBO | ImageSampleCBClO
        | ImageSampleCBO | ImageSampleCCdClO | ImageSampleCCdClOG16 | ImageSampleCCdO | ImageSampleCCdOG16
        | ImageSampleCClO | ImageSampleCDClO | ImageSampleCDClOG16 | ImageSampleCDO | ImageSampleCDOG16
        | ImageSampleCLO | ImageSampleCLzO | ImageSampleCO | ImageSampleCdClO | ImageSampleCdClOG16
        | ImageSampleCdO | ImageSampleCdOG16 | ImageSampleClO | ImageSampleDClO | ImageSampleDClOG16
        | ImageSampleDO | ImageSampleDOG16 | ImageSampleLO | ImageSampleLzO | ImageSampleO
    )
}

/// Whether it has a bias for the level of detail: `_b`.
#[rustfmt::skip]
pub(super) fn has_bias(op: Op) -> bool {
    matches!(
        op,
        ImageGather4B | ImageGather4BCl | ImageGather4BClO | ImageGather4BO | ImageGather4CB
        | ImageGather4CBCl | ImageGather4CBClO | ImageGather4CBO | ImageSampleB | ImageSampleBCl
        | ImageSampleBClO | ImageSampleBO | ImageSampleCB | ImageSampleCBCl | ImageSampleCBClO
        | ImageSampleCBO
    )
}

/// Whether it has a depth to compare with: `_c`.
#[rustfmt::skip]
pub(super) fn compares(op: Op) -> bool {
    matches!(
        op,
        ImageGather4C | ImageGather4CB | ImageGather4CBCl | ImageGather4CBClO | ImageGather4CBO
        | ImageGather4CCl | ImageGather4CClO | ImageGather4CL | ImageGather4CLO | ImageGather4CLz
        | ImageGather4CLzO | ImageGather4CO | ImageSampleC | ImageSampleCB | ImageSampleCBCl
        | ImageSampleCBClO | ImageSampleCBO | ImageSampleCCd | ImageSampleCCdCl | ImageSampleCCdClG16
        | ImageSampleCCdClO | ImageSampleCCdClOG16 | ImageSampleCCdG16 | ImageSampleCCdO | ImageSampleCCdOG16
        | ImageSampleCCl | ImageSampleCClO | ImageSampleCD | ImageSampleCDCl | ImageSampleCDClG16
        | ImageSampleCDClO | ImageSampleCDClOG16 | ImageSampleCDG16 | ImageSampleCDO | ImageSampleCDOG16
        | ImageSampleCL | ImageSampleCLO | ImageSampleCLz | ImageSampleCLzO | ImageSampleCO
    )
}

/// Whether a level of detail, or a clamp for it, follows the coordinates: `_l`, `_mip` or `_cl`.
#[rustfmt::skip]
pub(super) fn has_level(op: Op) -> bool {
    matches!(
        op,
        ImageGather4BCl | ImageGather4BClO | ImageGather4CBCl | ImageGather4CBClO | ImageGather4CCl
        | ImageGather4CClO | ImageGather4CL | ImageGather4CLO | ImageGather4Cl | ImageGather4ClO
        | ImageGather4L | ImageGather4LO | ImageLoadMip | ImageLoadMipPck | ImageLoadMipPckSgn
        | ImageSampleBCl | ImageSampleBClO | ImageSampleCBCl | ImageSampleCBClO | ImageSampleCCdCl
        | ImageSampleCCdClG16 | ImageSampleCCdClO | ImageSampleCCdClOG16 | ImageSampleCCl | ImageSampleCClO
        | ImageSampleCDCl | ImageSampleCDClG16 | ImageSampleCDClO | ImageSampleCDClOG16 | ImageSampleCL
        | ImageSampleCLO | ImageSampleCdCl | ImageSampleCdClG16 | ImageSampleCdClO | ImageSampleCdClOG16
        | ImageSampleCl | ImageSampleClO | ImageSampleDCl | ImageSampleDClG16 | ImageSampleDClO
        | ImageSampleDClOG16 | ImageSampleL | ImageSampleLO | ImageStoreMip | ImageStoreMipPck
    )
}

/// Whether it has gradients: `_d` or `_cd`.
#[rustfmt::skip]
pub(super) fn has_gradients(op: Op) -> bool {
    matches!(
        op,
        ImageSampleCCd | ImageSampleCCdCl | ImageSampleCCdClG16 | ImageSampleCCdClO | ImageSampleCCdClOG16
        | ImageSampleCCdG16 | ImageSampleCCdO | ImageSampleCCdOG16 | ImageSampleCD | ImageSampleCDCl
        | ImageSampleCDClG16 | ImageSampleCDClO | ImageSampleCDClOG16 | ImageSampleCDG16 | ImageSampleCDO
        | ImageSampleCDOG16 | ImageSampleCd | ImageSampleCdCl | ImageSampleCdClG16 | ImageSampleCdClO
        | ImageSampleCdClOG16 | ImageSampleCdG16 | ImageSampleCdO | ImageSampleCdOG16 | ImageSampleD
        | ImageSampleDCl | ImageSampleDClG16 | ImageSampleDClO | ImageSampleDClOG16 | ImageSampleDG16
        | ImageSampleDO | ImageSampleDOG16
    )
}

/// Whether those have 16 bits: `_g16`.
#[rustfmt::skip]
pub(super) fn has_narrow_gradients(op: Op) -> bool {
    matches!(
        op,
        ImageSampleCCdClG16 | ImageSampleCCdClOG16 | ImageSampleCCdG16 | ImageSampleCCdOG16
        | ImageSampleCDClG16 | ImageSampleCDClOG16 | ImageSampleCDG16 | ImageSampleCDOG16 | ImageSampleCdClG16
        | ImageSampleCdClOG16 | ImageSampleCdG16 | ImageSampleCdOG16 | ImageSampleDClG16 | ImageSampleDClOG16
        | ImageSampleDG16 | ImageSampleDOG16
    )
}
