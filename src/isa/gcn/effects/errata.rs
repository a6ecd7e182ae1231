//! Instructions that assemble, but that some GPUs get wrong. The names are those of LLVM's features.

use crate::isa::gcn::{Class, Encoding, Fact, Inst, Modifier, Op};
use crate::isa::{Operand, Register, RegisterFile};
use crate::target::{Gpu, GpuSet};

const WORD_BYTES: i64 = 4;
/// Where a branch with the offset 0x3f goes, from its own start.
const OFFSET_3F_DISTANCE: i64 = WORD_BYTES + 0x3f * WORD_BYTES;
/// The operand of the `s_trap` with which a kernel aborts.
pub(super) const TRAP_ABORT: u32 = 2;
/// gfx90a gives out vector registers in blocks of this many.
const VGPR_BLOCK: u16 = 8;
/// The size of an image instruction whose addresses are in a row.
const PLAIN_IMAGE_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Erratum {
    FlatSegmentOffset,
    NegativeScratchOffset,
    NegativeUnalignedScratchOffset,
    Offset3f,
    InstFwdPrefetch,
    MadIntraFwd,
    MfmaInlineLiteral,
    CvtFp8Vop1,
    DotOpSel,
    // Whether these are met also depends on the code around the instruction.
    NsaClause,
    Trap2Nop,
    Shift64HighReg,
    ExportPriority,
    D16WithEcc,
}

impl Erratum {
    pub const ALL: [Self; 14] = [
        Self::FlatSegmentOffset,
        Self::NegativeScratchOffset,
        Self::NegativeUnalignedScratchOffset,
        Self::Offset3f,
        Self::InstFwdPrefetch,
        Self::MadIntraFwd,
        Self::MfmaInlineLiteral,
        Self::CvtFp8Vop1,
        Self::DotOpSel,
        Self::NsaClause,
        Self::Trap2Nop,
        Self::Shift64HighReg,
        Self::ExportPriority,
        Self::D16WithEcc,
    ];
    /// Those that a number in the instruction meets.
    const OF_OFFSETS: [Self; 4] = [
        Self::FlatSegmentOffset,
        Self::NegativeUnalignedScratchOffset,
        Self::Offset3f,
        Self::NegativeScratchOffset,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::FlatSegmentOffset => "FlatSegmentOffsetBug",
            Self::NegativeScratchOffset => "NegativeScratchOffsetBug",
            Self::NegativeUnalignedScratchOffset => "NegativeUnalignedScratchOffsetBug",
            Self::Offset3f => "Offset3fBug",
            Self::InstFwdPrefetch => "InstFwdPrefetchBug",
            Self::MadIntraFwd => "MADIntraFwdBug",
            Self::MfmaInlineLiteral => "MFMAInlineLiteralBug",
            Self::CvtFp8Vop1 => "CvtFP8VOP1Bug",
            Self::DotOpSel => "DOTOpSelHazard",
            Self::NsaClause => "NSAClauseBug",
            Self::Trap2Nop => "PrivEnabledTrap2NopBug",
            Self::Shift64HighReg => "Shift64HighRegBug",
            Self::ExportPriority => "RequiredExportPriority",
            Self::D16WithEcc => "D16WithSramEcc",
        }
    }

    /// What the GPU does, as the rest of a sentence that starts with its name.
    pub fn effect(self) -> &'static str {
        match self {
            Self::FlatSegmentOffset => "ignores the offset of a flat instruction",
            Self::NegativeScratchOffset => {
                "faults on a negative scratch offset from a scalar register"
            }
            Self::NegativeUnalignedScratchOffset => {
                "misreads a negative scratch offset that is no multiple of 4"
            }
            Self::Offset3f => "gets a branch with the offset 0x3f wrong",
            Self::InstFwdPrefetch => "may hang at an s_inst_prefetch",
            Self::MadIntraFwd => "gets a 64-bit multiply-add wrong whose result overlaps a source",
            Self::MfmaInlineLiteral => "misreads a constant as the addend of an MFMA",
            Self::CvtFp8Vop1 => "converts an 8-bit float unreliably without SDWA",
            Self::DotOpSel => "cannot use op_sel in a dot product",
            Self::NsaClause => {
                "cannot have an image instruction with scattered addresses in a clause"
            }
            Self::Trap2Nop => "may skip s_trap 2, so that the kernel goes on",
            Self::Shift64HighReg => {
                "misreads the count of a 64-bit shift from the last register that a wave has"
            }
            Self::ExportPriority => {
                "needs a wave that exports to have a high priority, except just after its exports"
            }
            Self::D16WithEcc => {
                "zeroes the other half of a 16-bit load's register if sramecc is on"
            }
        }
    }

    pub fn is_on(self, gpu: Gpu) -> bool {
        let set = match self {
            Self::FlatSegmentOffset
            | Self::NegativeUnalignedScratchOffset
            | Self::Offset3f
            | Self::InstFwdPrefetch
            | Self::NsaClause => GpuSet::Gfx10_1,
            Self::NegativeScratchOffset => GpuSet::Gfx9,
            Self::MadIntraFwd | Self::Trap2Nop => GpuSet::Gfx11_0,
            Self::MfmaInlineLiteral => GpuSet::Gfx908,
            Self::CvtFp8Vop1 => GpuSet::Cdna3,
            Self::DotOpSel => GpuSet::DotWithoutOpSel,
            Self::Shift64HighReg => GpuSet::Gfx90a,
            Self::ExportPriority => GpuSet::ExportPriority,
            Self::D16WithEcc => GpuSet::Sramecc,
        };
        set.contains(gpu)
    }
}

impl Inst {
    /// The erratum of its own GPU that its offset meets, if any.
    pub fn erratum(&self) -> Option<Erratum> {
        let mut all = Erratum::OF_OFFSETS.into_iter();
        all.find(|&erratum| self.may_meet(erratum) && erratum.is_on(self.machine.gpu))
    }

    /// Whether it meets an erratum on a GPU that has that, as far as its own bits say.
    #[inline]
    pub fn may_meet(&self, erratum: Erratum) -> bool {
        use Op::*;
        let Some(op) = self.op() else { return false };
        match erratum {
            Erratum::FlatSegmentOffset => {
                self.encoding() == Some(Encoding::Flat) && self.offset() != 0
            }
            Erratum::NegativeScratchOffset => {
                self.has_negative_scratch_offset() && self.operands().any(is_scalar_register)
            }
            Erratum::NegativeUnalignedScratchOffset => {
                self.has_negative_scratch_offset() && self.offset() % WORD_BYTES != 0
            }
            Erratum::Offset3f => self.branch_distance() == Some(OFFSET_3F_DISTANCE),
            Erratum::InstFwdPrefetch => op == SInstPrefetch,
            Erratum::MadIntraFwd => {
                matches!(op, VMadU64U32 | VMadI64I32) && self.result_overlaps_source()
            }
            Erratum::MfmaInlineLiteral => {
                self.class() == Some(Class::Matrix)
                    && self.explicit_operands().nth(3).is_some_and(Operand::is_inline)
            }
            Erratum::CvtFp8Vop1 => {
                matches!(op, VCvtF32Fp8 | VCvtF32Bf8)
                    && self.encoding() == Some(Encoding::Vop1)
                    && self.extension().is_none()
            }
            Erratum::DotOpSel => {
                op.is_dot_product()
                    && self.encoding() == Some(Encoding::Vop3p)
                    && self.modifiers().any(Modifier::picks_halves)
            }
            Erratum::NsaClause => self.has_scattered_addresses(),
            Erratum::Trap2Nop => op == STrap && self.control_operand() == TRAP_ABORT,
            Erratum::Shift64HighReg => {
                matches!(op, VLshlrevB64 | VLshrrevB64 | VAshrrevI64)
                    && self.register_at(1).is_some_and(ends_a_block)
            }
            Erratum::ExportPriority => matches!(op, Exp | SSetprio),
            Erratum::D16WithEcc => op.has(Fact::D16Load) && self.loads_half_a_register(),
        }
    }

    /// Whether it is a branch that its GPU gets wrong.
    pub fn has_offset_3f(&self) -> bool {
        self.may_meet(Erratum::Offset3f) && Erratum::Offset3f.is_on(self.machine.gpu)
    }

    /// The bytes that its `offset:` modifier adds to an address, or 0.
    pub fn offset(&self) -> i64 {
        self.modifiers().find_map(Modifier::offset).unwrap_or(0).into()
    }

    /// Whether it is an image instruction with non-sequential addresses (NSA), before gfx12.
    pub fn has_scattered_addresses(&self) -> bool {
        self.encoding() == Some(Encoding::Mimg) && self.size() > PLAIN_IMAGE_BYTES
    }

    fn has_negative_scratch_offset(&self) -> bool {
        self.encoding() == Some(Encoding::Scratch) && self.offset() < 0
    }

    /// The high half of the addend does not count. LLVM lets the result overlap it where only the low
    /// half of the result is wanted.
    fn result_overlaps_source(&self) -> bool {
        let Some(result) = self.register_at(0) else { return false };
        let mut sources = self.explicit_operands().skip(2).filter_map(|source| source.register());
        sources.any(|source| Register { count: 1, ..source }.overlaps(result))
    }
}

fn is_scalar_register(operand: Operand) -> bool {
    operand.register().is_some_and(|register| register.file == RegisterFile::Scalar)
}

fn ends_a_block(register: Register) -> bool {
    register.file == RegisterFile::Vector && register.end().is_multiple_of(VGPR_BLOCK)
}

impl Op {
    #[rustfmt::skip]
    pub(crate) fn is_dot_product(self) -> bool {
        use Op::*;
        matches!(
            self,
            VDot2Bf16Bf16 | VDot2F16F16 | VDot2F32Bf16 | VDot2F32F16 | VDot2I32I16 | VDot2U32U16
            | VDot2cF32Bf16 | VDot2cF32F16 | VDot2cI32I16
            | VDot4F32Bf8Bf8 | VDot4F32Bf8Fp8 | VDot4F32Fp8Bf8 | VDot4F32Fp8Fp8
            | VDot4I32I8 | VDot4I32Iu8 | VDot4U32U8 | VDot4cI32I8
            | VDot8I32I4 | VDot8I32Iu4 | VDot8U32U4 | VDot8cI32I4
        )
    }
}
