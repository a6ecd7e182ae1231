//! Where an operation does other than LLVM's description of its operands says.
//!
//! The tables know each operand as read, written or both, and always as whole registers. Each function
//! here is a table of the operations for which that is not the whole truth. What depends on a modifier
//! rather than on the operation (DPP, SDWA, `tfe`, `d16`, `r128` and `gds`) is read in `controls.rs`.
//! `destinations.rs`, `sources.rs` and `implicit.rs` turn both into uses.
//!
//! The sources of the rows:
//!
//! | Name | What it is |
//! |---|---|
//! | pseudocode | The operation's pseudocode in AMD's ISA manuals for CDNA 4, RDNA 3.5 and RDNA 4 |
//! | sizes | The sizes of its operands in AMD's machine-readable ISA for the same GPUs |
//! | LLVM | The file or function of LLVM's AMDGPU back end that the row names |
//! | ACO | `instr_is_16bit` in Mesa's aco_ir.cpp |

use crate::isa::gcn::Op::{self, *};
use crate::isa::gcn::{Encoding, Fact};
use crate::isa::{Flow, Half};

/// The flow of an operation that LLVM takes for arithmetic. Source: pseudocode.
#[inline]
pub(super) fn flow(op: Op) -> Option<Flow> {
    match op {
        SRfeB64 | SRfeRestoreB64 => Some(Flow::Return),
        SCbranchGFork | SCbranchIFork | SCbranchJoin => Some(Flow::Branch),
        SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone | SCodeEnd => Some(Flow::End),
        _ => None,
    }
}

/// How much of its destination an operation writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Destination {
    /// All of each operand that LLVM has it write.
    Whole,
    /// Some bits, lanes or registers of each, or all of them under a condition.
    Partial,
    /// Some of its first operand, which LLVM takes for a source.
    PartialFirstOperand,
    /// Only the lanes whose source is active, unless either flag of `op_sel` is set.
    LanesWithSource,
    /// The half that `op_sel` picks. gfx8 zeroes the other half, and later GPUs keep it.
    Half,
    /// The same, but gfx9 too zeroes the high half.
    HalfFromGfx10,
    /// This half, whatever `op_sel` says.
    FixedHalf(Half),
    /// On gfx11, the half of each register that `op_sel` picks. Later GPUs pack the results.
    HalfOfEachOnGfx11,
    /// This half of its last register, and all of the others.
    Loaded(Half),
    /// The first half of its registers. The second half has the value to compare with.
    OldValueOfSwap,
    /// The register that M0 counts to from its first operand.
    Indexed,
    /// The same, from each of its operands.
    BothIndexed,
}

#[rustfmt::skip]
pub(super) fn destination(op: Op) -> Destination {
    match op {
        // Under a condition, or one bit or lane. Source: pseudocode.
        SCmovB32 | SCmovB64 | SCmovkI32 | SBitset0B32 | SBitset0B64 | SBitset1B32 | SBitset1B64
        | VWritelaneB32 => Destination::Partial,

        // Half of the lanes of each operand. Source: pseudocode.
        VPermlane16SwapB32 | VPermlane32SwapB32 => Destination::Partial,

        // The registers that M0 has a bit for. Source: pseudocode.
        GlobalLoadBlock | ScratchLoadBlock => Destination::Partial,

        // One byte. Source: pseudocode and sizes; for the last two, their tied operand in LLVM.
        VCvtPkaccumU8F32 | VCvtSrFp8F32 | VCvtSrBf8F32
        | VCvtScalef32PkFp4F32 | VCvtScalef32PkFp4F16 | VCvtScalef32PkFp4Bf16
        | VCvtScalef32SrPkFp4F32 | VCvtScalef32SrPkFp4F16 | VCvtScalef32SrPkFp4Bf16
        | VCvtScalef32SrFp8F32 | VCvtScalef32SrFp8F16 | VCvtScalef32SrFp8Bf16
        | VCvtScalef32SrBf8F32 | VCvtScalef32SrBf8F16 | VCvtScalef32SrBf8Bf16
        | VCvtSrFp8F16 | VCvtSrBf8F16 => Destination::Partial,

        // It does nothing in wave32. Source: pseudocode.
        VPermlane64B32 => Destination::Partial,

        // They keep half of EXEC in the operand. No source at hand says when, so it is read and kept.
        SSubvectorLoopBegin | SSubvectorLoopEnd => Destination::PartialFirstOperand,

        // Source: LLVM's AMDGPUInstCombineIntrinsic.cpp, which drops the old value if a flag is set.
        VPermlane16B32 | VPermlanex16B32 | VPermlane16VarB32 | VPermlanex16VarB32
            => Destination::LanesWithSource,

        // Source: LLVM's `zeroesHigh16BitsOfDest`.
        VCvtF16F32 | VCvtF16U16 | VCvtF16I16 | VRcpF16 | VRsqF16 | VSqrtF16 | VLogF16 | VExpF16
        | VSinF16 | VCosF16 | VFloorF16 | VCeilF16 | VTruncF16 | VRndneF16 | VFractF16
        | VFrexpMantF16 | VFrexpExpI16F16 | VLdexpF16 | VLshlrevB16 | VLshrrevB16 | VAshrrevI16
        | VAddU16 | VSubU16 | VSubrevU16 | VMulLoU16 | VAddF16 | VSubF16 | VSubrevF16 | VMulF16
        | VMaxF16 | VMinF16 | VMaxU16 | VMinU16 | VMaxI16 | VMinI16
        | VMadLegacyF16 | VMadLegacyU16 | VMadLegacyI16 | VFmaLegacyF16 | VDivFixupLegacyF16
            => Destination::HalfFromGfx10,

        // Source: ACO.
        VCvtU16F16 | VCvtI16F16 | VCvtNormI16F16 | VCvtNormU16F16 => Destination::HalfFromGfx10,

        // gfx9 calls it "legacy", as it does `v_mad_legacy_f16`, and it is taken to do the same.
        VInterpP2F16 => Destination::HalfFromGfx10,

        // Source: sizes, and ACO for gfx9.
        VMacF16 | VMadakF16 | VMadmkF16 | VFmacF16 | VFmaakF16 | VFmamkF16
        | VMadF16 | VMadU16 | VMadI16 | VFmaF16 | VDivFixupF16
        | VAddI16 | VSubI16 | VAddNcU16 | VSubNcU16
        | VMin3F16 | VMin3I16 | VMin3U16 | VMax3F16 | VMax3I16 | VMax3U16 | VMed3F16 | VMed3I16 | VMed3U16
        | VMinmaxF16 | VMaxminF16 | VMinimumF16 | VMaximumF16 | VMinimum3F16 | VMaximum3F16
        | VMinimummaximumF16 | VMaximumminimumF16
        | VMovB16 | VNotB16 | VAndB16 | VOrB16 | VXorB16 | VBitop3B16 | VCndmaskB16 | VSwapB16
        | VDot2F16F16 | VDot2Bf16Bf16 | VSatPkU8I16 | VAshrPkI8I32 | VAshrPkU8I32
        | VInterpP2F16Opsel | VInterpP2F16F32 | VInterpP2RtzF16F32
        | VCvtPkFp8F32 | VCvtPkBf8F32 | VCvtSrF16F32 | VCvtSrBf16F32
        | VCvtScalef32PkFp8F32 | VCvtScalef32PkFp8F16 | VCvtScalef32PkFp8Bf16
        | VCvtScalef32PkBf8F32 | VCvtScalef32PkBf8F16 | VCvtScalef32PkBf8Bf16
        | VCvtScalef32F16Fp8 | VCvtScalef32F16Bf8 => Destination::Half,

        // gfx1250's. Source: LLVM's forms of them with halves of registers.
        VRcpBf16 | VRsqBf16 | VSqrtBf16 | VLogBf16 | VExpBf16 | VSinBf16 | VCosBf16 | VTanhBf16 | VTanhF16
        | VCvtF16Fp8 | VCvtF16Bf8 | VCvtPkFp8F16 | VCvtPkBf8F16 | VSatPk4I4I8 | VSatPk4U4U8
            => Destination::Half,

        // Source: pseudocode.
        VMadMixloF16 | VFmaMixloF16 | VFmaMixloBf16 => Destination::FixedHalf(Half::Low),
        VMadMixhiF16 | VFmaMixhiF16 | VFmaMixhiBf16 => Destination::FixedHalf(Half::High),

        // Source: LLVM's IntrinsicsAMDGPU.td.
        VWmmaF16_16x16x16F16 | VWmmaBf16_16x16x16Bf16 => Destination::HalfOfEachOnGfx11,

        // Source: pseudocode.
        DsReadU8D16 | DsReadI8D16 | DsReadU16D16
        | BufferLoadUbyteD16 | BufferLoadSbyteD16 | BufferLoadShortD16
        | FlatLoadUbyteD16 | FlatLoadSbyteD16 | FlatLoadShortD16
        | GlobalLoadUbyteD16 | GlobalLoadSbyteD16 | GlobalLoadShortD16
        | ScratchLoadUbyteD16 | ScratchLoadSbyteD16 | ScratchLoadShortD16
        | BufferLoadFormatD16X | BufferLoadFormatD16Xyz | TbufferLoadFormatD16X | TbufferLoadFormatD16Xyz
            => Destination::Loaded(Half::Low),
        DsReadU8D16Hi | DsReadI8D16Hi | DsReadU16D16Hi
        | BufferLoadUbyteD16Hi | BufferLoadSbyteD16Hi | BufferLoadShortD16Hi
        | FlatLoadUbyteD16Hi | FlatLoadSbyteD16Hi | FlatLoadShortD16Hi
        | GlobalLoadUbyteD16Hi | GlobalLoadSbyteD16Hi | GlobalLoadShortD16Hi
        | ScratchLoadUbyteD16Hi | ScratchLoadSbyteD16Hi | ScratchLoadShortD16Hi
        | BufferLoadFormatD16HiX => Destination::Loaded(Half::High),

        // Source: pseudocode.
        BufferAtomicCmpswap | BufferAtomicCmpswapX2 | BufferAtomicFcmpswap | BufferAtomicFcmpswapX2
        | ImageAtomicCmpswap | ImageAtomicFcmpswap
        | SAtomicCmpswap | SAtomicCmpswapX2 | SBufferAtomicCmpswap | SBufferAtomicCmpswapX2
            => Destination::OldValueOfSwap,

        // LLVM takes the first operand of most of these for a source. Source: pseudocode.
        SMovreldB32 | SMovreldB64 | SMovrelsd2B32 | VMovreldB32 | VMovrelsdB32 | VMovrelsd2B32
            => Destination::Indexed,
        VSwaprelB32 => Destination::BothIndexed,

        _ => Destination::Whole,
    }
}

/// Whether the result depends on what the destination held.
///
/// LLVM's tied operands do not tell. It also ties a destination that is only kept, as it does for all
/// of DPP, and it ties none for `v_pk_fmac_f16`. Source: pseudocode.
#[rustfmt::skip]
pub(super) fn reads_destination(op: Op, encoding: Encoding) -> bool {
    // gfx11 gave it a third source instead.
    if op == VInterpP2F32 {
        return encoding != Encoding::Vinterp;
    }
    matches!(
        op,
        VMacF16 | VMacF32 | VMacLegacyF32 | VFmacF16 | VFmacF32 | VFmacF64 | VFmacLegacyF32 | VPkFmacF16
        | VDot2cF32F16 | VDot2cF32Bf16 | VDot2cI32I16 | VDot4cI32I8 | VDot8cI32I4
        | VSwapB16 | VSwaprelB32 | VPermlane16SwapB32 | VPermlane32SwapB32
        | SSubvectorLoopBegin | SSubvectorLoopEnd
    )
}

/// How much of its sources an operation reads. They are numbered from 0, after the destinations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sources {
    Whole,
    /// Of these sources, the half that `op_sel` picks.
    Halves(&'static [usize]),
    /// Of its source, this half.
    FixedHalf(Half),
    /// The halves that `op_sel` and `op_sel_hi` pick.
    PackedHalves,
    /// The registers of each pair that `op_sel` and `op_sel_hi` pick.
    PackedPairs,
    /// The register of each pair that `op_sel` picks.
    OneOfEachPair,
    /// Where `op_sel_hi` is set, the half that `op_sel` picks.
    Mixed,
    /// Of the data that it stores, this half.
    Stored(Half),
    /// The bits that its constants let through.
    Masked(Masking),
    /// The register that M0 counts to from its source.
    Indexed,
}

/// How a constant source hides bits of another source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Masking {
    /// Sources 0 and 1 mask each other.
    And,
    /// Source 1 is shifted left by source 0.
    ReversedShiftLeft,
    /// Source 1 is shifted right by source 0.
    ReversedShiftRight,
    /// Source 0 is shifted left by source 1.
    ShiftLeft,
    /// Sources 1 and 2 are the offset and width of a field of source 0.
    Extract,
    /// Source 0 has a 1 for each bit of source 1, and a 0 for each of source 2.
    Insert,
    /// Each byte of source 2 picks a byte of sources 0 and 1.
    Permute,
}

#[rustfmt::skip]
pub(super) fn sources(op: Op) -> Sources {
    match op {
        // Source: sizes; for gfx1250's, LLVM's forms of them with halves of registers.
        VCvtF32F16 | VCvtF32Bf16 | VCvtI32I16 | VCvtU32U16 | VCvtF16U16 | VCvtF16I16 | VCvtU16F16 | VCvtI16F16
        | VCvtNormI16F16 | VCvtNormU16F16 | VCvtPkF16Fp8 | VCvtPkF16Bf8 | VCvtPkF32Fp8 | VCvtPkF32Bf8
        | VRcpF16 | VRsqF16 | VSqrtF16 | VLogF16 | VExpF16 | VSinF16 | VCosF16 | VTanhF16
        | VRcpBf16 | VRsqBf16 | VSqrtBf16 | VLogBf16 | VExpBf16 | VSinBf16 | VCosBf16 | VTanhBf16
        | VFloorF16 | VCeilF16 | VTruncF16 | VRndneF16 | VFractF16 | VFrexpMantF16 | VFrexpExpI16F16
        | VMovB16 | VNotB16 | VInterpP2F16F32 | VInterpP2RtzF16F32
        | VCvtScalef32SrFp8F16 | VCvtScalef32SrFp8Bf16 | VCvtScalef32SrBf8F16 | VCvtScalef32SrBf8Bf16
        | VCvtScalef32PkF32Fp8 | VCvtScalef32PkF16Fp8 | VCvtScalef32PkBf16Fp8
        | VCvtScalef32PkF32Bf8 | VCvtScalef32PkF16Bf8 | VCvtScalef32PkBf16Bf8 => Sources::Halves(&[0]),

        VAddF16 | VSubF16 | VSubrevF16 | VMulF16 | VMinF16 | VMaxF16 | VMinimumF16 | VMaximumF16 | VLdexpF16
        | VAddU16 | VSubU16 | VSubrevU16 | VAddI16 | VSubI16 | VAddNcU16 | VSubNcU16 | VMulLoU16
        | VMinU16 | VMaxU16 | VMinI16 | VMaxI16 | VLshlrevB16 | VLshrrevB16 | VAshrrevI16
        | VAndB16 | VOrB16 | VXorB16 | VCndmaskB16 | VMacF16 | VFmacF16 | VMadU32U16 | VMadI32I16
        | VPackB32F16 | VCvtPknormI16F16 | VCvtPknormU16F16
        | VCmpFF16 | VCmpLtF16 | VCmpEqF16 | VCmpLeF16 | VCmpGtF16 | VCmpLgF16 | VCmpGeF16 | VCmpOF16
        | VCmpUF16 | VCmpNgeF16 | VCmpNlgF16 | VCmpNgtF16 | VCmpNleF16 | VCmpNeqF16 | VCmpNltF16 | VCmpTruF16
        | VCmpxFF16 | VCmpxLtF16 | VCmpxEqF16 | VCmpxLeF16 | VCmpxGtF16 | VCmpxLgF16 | VCmpxGeF16 | VCmpxOF16
        | VCmpxUF16 | VCmpxNgeF16 | VCmpxNlgF16 | VCmpxNgtF16 | VCmpxNleF16 | VCmpxNeqF16 | VCmpxNltF16
        | VCmpxTruF16 | VCmpClassF16 | VCmpxClassF16
        | VCmpFI16 | VCmpLtI16 | VCmpEqI16 | VCmpLeI16 | VCmpGtI16 | VCmpNeI16 | VCmpGeI16 | VCmpTI16
        | VCmpFU16 | VCmpLtU16 | VCmpEqU16 | VCmpLeU16 | VCmpGtU16 | VCmpNeU16 | VCmpGeU16 | VCmpTU16
        | VCmpxFI16 | VCmpxLtI16 | VCmpxEqI16 | VCmpxLeI16 | VCmpxGtI16 | VCmpxNeI16 | VCmpxGeI16 | VCmpxTI16
        | VCmpxFU16 | VCmpxLtU16 | VCmpxEqU16 | VCmpxLeU16 | VCmpxGtU16 | VCmpxNeU16 | VCmpxGeU16 | VCmpxTU16
            => Sources::Halves(&[0, 1]),

        VMadF16 | VMadU16 | VMadI16 | VFmaF16 | VDivFixupF16 | VMadakF16 | VMadmkF16 | VFmaakF16 | VFmamkF16
        | VMadLegacyF16 | VMadLegacyU16 | VMadLegacyI16 | VFmaLegacyF16 | VDivFixupLegacyF16
        | VMin3F16 | VMin3I16 | VMin3U16 | VMax3F16 | VMax3I16 | VMax3U16 | VMed3F16 | VMed3I16 | VMed3U16
        | VMinmaxF16 | VMaxminF16 | VMinimum3F16 | VMaximum3F16 | VMinimummaximumF16 | VMaximumminimumF16
        | VBitop3B16 => Sources::Halves(&[0, 1, 2]),

        VInterpP10F16F32 | VInterpP10RtzF16F32 => Sources::Halves(&[0, 2]),
        VDot2F16F16 | VDot2Bf16Bf16 => Sources::Halves(&[2]),

        // The source of all the rest is their pseudocode.
        VCvtF32Ubyte0 | VCvtF32Ubyte1 => Sources::FixedHalf(Half::Low),
        VCvtF32Ubyte2 | VCvtF32Ubyte3 => Sources::FixedHalf(Half::High),

        VPkAddF16 | VPkMulF16 | VPkFmaF16 | VPkMinF16 | VPkMaxF16 | VPkMinimumF16 | VPkMaximumF16
        | VPkMinimum3F16 | VPkMaximum3F16 | VPkMin3NumF16 | VPkMax3NumF16
        | VPkAddBf16 | VPkMulBf16 | VPkFmaBf16 | VPkMinNumBf16 | VPkMaxNumBf16
        | VPkAddI16 | VPkSubI16 | VPkMadI16 | VPkMinI16 | VPkMaxI16 | VPkMin3I16 | VPkMax3I16
        | VPkAddU16 | VPkSubU16 | VPkMadU16 | VPkMinU16 | VPkMaxU16 | VPkMin3U16 | VPkMax3U16 | VPkMulLoU16
        | VPkAddMinI16 | VPkAddMaxI16 | VPkAddMinU16 | VPkAddMaxU16
        | VPkLshlrevB16 | VPkLshrrevB16 | VPkAshrrevI16 => Sources::PackedHalves,

        VPkAddF32 | VPkMulF32 | VPkFmaF32 => Sources::PackedPairs,
        VPkMovB32 => Sources::OneOfEachPair,

        VMadMixF32 | VMadMixloF16 | VMadMixhiF16 | VFmaMixF32 | VFmaMixloF16 | VFmaMixhiF16
        | VFmaMixF32Bf16 | VFmaMixloBf16 | VFmaMixhiBf16 => Sources::Mixed,

        DsWriteB8 | DsWriteB16 | BufferStoreByte | BufferStoreShort | FlatStoreByte | FlatStoreShort
        | GlobalStoreByte | GlobalStoreShort | ScratchStoreByte | ScratchStoreShort
        | BufferStoreFormatD16X | TbufferStoreFormatD16X => Sources::Stored(Half::Low),
        DsWriteB8D16Hi | DsWriteB16D16Hi | BufferStoreByteD16Hi | BufferStoreShortD16Hi
        | FlatStoreByteD16Hi | FlatStoreShortD16Hi | GlobalStoreByteD16Hi | GlobalStoreShortD16Hi
        | ScratchStoreByteD16Hi | ScratchStoreShortD16Hi | BufferStoreFormatD16HiX
            => Sources::Stored(Half::High),

        // With these, compilers widen or pack a 16-bit value whose other half they never set.
        VAndB32 | VAndOrB32 => Sources::Masked(Masking::And),
        VLshlrevB32 => Sources::Masked(Masking::ReversedShiftLeft),
        VLshrrevB32 | VAshrrevI32 => Sources::Masked(Masking::ReversedShiftRight),
        VLshlOrB32 | VLshlAddU32 => Sources::Masked(Masking::ShiftLeft),
        VBfeU32 | VBfeI32 => Sources::Masked(Masking::Extract),
        VBfiB32 => Sources::Masked(Masking::Insert),
        VPermB32 => Sources::Masked(Masking::Permute),

        SMovrelsB32 | SMovrelsB64 | SMovrelsd2B32 | VMovrelsB32 | VMovrelsdB32 | VMovrelsd2B32
            => Sources::Indexed,

        _ => Sources::Whole,
    }
}

/// The places in the text of the operands of which an operation may read lanes that EXEC turns off.
///
/// The list leaves out matrix operations and image samples, which read all their vector sources so.
/// `ds_bpermute_b32` and `ds_swizzle_b32` are not on it, because they read zero from such a lane.
#[rustfmt::skip]
pub(super) fn operands_read_in_all_lanes(op: Op, encoding: Encoding) -> &'static [usize] {
    match op {
        // Source: pseudocode; gfx1250's are taken to do as the earlier ones.
        VReadlaneB32 | VPermlane16B32 | VPermlanex16B32 | VPermlane16VarB32 | VPermlanex16VarB32
        | VPermlane64B32 | VPermlaneBcastB32 | VPermlaneUpB32 | VPermlaneDownB32 | VPermlaneXorB32 => &[1],
        VInterpP2F32 | VInterpP2F16F32 | VInterpP2RtzF16F32 if encoding == Encoding::Vinterp => &[1],
        VInterpP10F32 | VInterpP10F16F32 | VInterpP10RtzF16F32 => &[1, 3],
        VPermlane16SwapB32 | VPermlane32SwapB32 => &[0, 1],
        DsBpermuteFiB32 => &[2],

        // A transposing load gives each lane data from the addresses of others. No source at hand
        // says what it does with the address of an inactive lane.
        DsReadB64TrB4 | DsReadB64TrB8 | DsReadB64TrB16 | DsReadB96TrB6
        | DsLoadTr4B64 | DsLoadTr6B96 | DsLoadTr8B64 | DsLoadTr16B128
        | GlobalLoadTr4B64 | GlobalLoadTr6B96 | GlobalLoadTrB64 | GlobalLoadTrB128 => &[1],

        _ => &[],
    }
}

/// How the registers that an operation uses without naming them differ from LLVM's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Implicit {
    AsListed,
    /// It reads EXEC too.
    ReadsExec,
    /// It reads the mode too.
    ReadsMode,
    /// It reads `flat_scratch` too.
    ReadsFlatScratch,
    /// It reads M0 on every GPU. Other LDS operations do so only before gfx9, or with `gds`.
    AlwaysReadsM0,
    /// It changes some bits of M0, and does not depend on the others.
    WritesPartOfM0,
    /// It writes the mode, and not SCC as the others of its encoding do.
    WritesModeForScc,
    /// It may change EXEC, and push onto the branch stack in the first scalar registers.
    Fork,
    /// It may pop EXEC from that stack.
    Join,
    /// It reads the hardware register that its second operand names.
    GetsHardwareRegister,
    /// It writes some of the one that its first operand names.
    SetsHardwareRegister,
    /// What it uses depends on the message.
    Message,
    /// It reads what the trap handler takes as arguments.
    Trap,
}

#[rustfmt::skip]
pub(super) fn implicit(op: Op) -> Implicit {
    match op {
        // Like all vector arithmetic, they write only active lanes. Source: pseudocode.
        VMovrelsd2B32 | VSwaprelB32 => Implicit::ReadsExec,

        // No source at hand says that the denormal mode does not apply to them, as it does to `s_min_f32`.
        SMinimumF16 | SMaximumF16 | SMinimumF32 | SMaximumF32 => Implicit::ReadsMode,

        // Source: LLVM's FLATInstructions.td, for the same loads into registers.
        ScratchLoadLdsUbyte | ScratchLoadLdsSbyte | ScratchLoadLdsUshort | ScratchLoadLdsSshort
        | ScratchLoadLdsDword => Implicit::ReadsFlatScratch,

        // Source: pseudocode, and LLVM's `ldsRequiresM0Init` for the others.
        DsReadAddtidB32 | DsWriteAddtidB32 | DsAppend | DsConsume | DsOrderedCount
        | DsGwsInit | DsGwsBarrier | DsGwsSemaV | DsGwsSemaP | DsGwsSemaBr | DsGwsSemaReleaseAll
        | DsAddGsRegRtn | DsSubGsRegRtn | LdsDirectLoad | LdsParamLoad => Implicit::AlwaysReadsM0,

        // The source of the rest is their pseudocode.
        SSetGprIdxOn | SSetGprIdxIdx | SSetGprIdxMode => Implicit::WritesPartOfM0,
        SSetvskip => Implicit::WritesModeForScc,
        SCbranchGFork | SCbranchIFork => Implicit::Fork,
        SCbranchJoin => Implicit::Join,
        SGetregB32 => Implicit::GetsHardwareRegister,
        SSetregB32 | SSetregImm32B32 => Implicit::SetsHardwareRegister,

        // Source: LLVM's SIInsertWaitcnts.cpp, which sends MSG_DEALLOC_VGPRS without setting M0.
        SSendmsg | SSendmsghalt => Implicit::Message,

        // Source: "Trap Handler ABI" in LLVM's AMDGPUUsage.
        STrap => Implicit::Trap,

        _ => Implicit::AsListed,
    }
}

/// The most address registers that an image operation reads before gfx10, where its encoding has only
/// the first. Source: the address sizes in LLVM's MIMGInstructions.td.
pub(super) fn most_image_addresses(op: Op) -> u16 {
    /// Three coordinates, and a level of detail or a sample's number.
    const PLAIN: u16 = 4;
    /// An offset, a depth to compare, six gradients, three coordinates and a clamp.
    const WITH_EVERYTHING: u16 = 12;

    let is_plain =
        !op.has(Fact::Samples) || matches!(op, ImageSample | ImageSampleL | ImageSampleLz);
    if is_plain { PLAIN } else { WITH_EVERYTHING }
}
