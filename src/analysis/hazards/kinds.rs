//! The kinds of instruction that the hazard tables speak of. One instruction is of several.
//!
//! The lines between them are LLVM's, in SIInstrInfo.h and GCNHazardRecognizer.cpp.

use std::num::NonZero;
use std::ops::{BitOr, BitOrAssign};

use crate::isa::gcn::modifier::SdwaSelect;
use crate::isa::gcn::{Class, Encoding, Extension, Fact, Inst, Modifier, Op, WaitCounter};
use crate::isa::{Flow, RegisterFile};
use crate::target::Family;

/// An image instruction of this many bytes has at least six scattered addresses.
const LONG_IMAGE_BYTES: usize = 16;
/// The bits of a buffer's offset that the words of such an instruction can be mistaken for.
const MISTAKEN_OFFSET_BITS: i64 = 6;

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Kinds(u64);

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit {
            $($name,)*
        }

        impl Kinds {
            $($(#[$doc])* pub const $name: Self = Self(1 << Bit::$name as u32);)*
        }
    };
}

kinds! {
    /// Every valid instruction.
    ANY,
    /// Vector arithmetic of any kind. LLVM counts a load into LDS too.
    VALU,
    /// Scalar arithmetic and control.
    SALU,
    SMEM,
    /// Buffers, images, and flat, global and scratch memory.
    VMEM,
    /// Flat, global and scratch memory.
    FLAT,
    /// LDS and GDS.
    DS,
    EXPORT,
    /// gfx11's loads of a pixel's parameters.
    LDS_DIRECT,
    /// A load from memory into LDS.
    LDS_DMA,
    STORE,
    FLOAT_ATOMIC,
    /// A branch or a jump, but no call.
    BRANCH,
    /// Control may go elsewhere than to the next instruction.
    JUMPS,
    TRANS,
    DPP,
    DOT,
    /// With the sparse ones.
    MFMA,
    /// An MFMA on 64-bit floats.
    DGEMM,
    ACCVGPR_READ,
    ACCVGPR_WRITE,
    /// With the sparse ones.
    WMMA,
    FMA_F64,
    DIV_FMAS,
    /// `v_readlane_b32` and `v_readfirstlane_b32`.
    READ_LANE,
    /// `v_readlane_b32` and `v_writelane_b32`.
    SELECT_LANE,
    PERMLANE,
    /// It reads a mask or a carry, with a bit for each lane, from scalar registers.
    READS_MASK,
    /// A VALU with a field for a mask or a carry to write, even if that has `null`.
    WRITES_MASK,
    CMPX,
    /// Any VALU but `v_nop`, which is discarded before it reaches the unit.
    EXECUTED_VALU,
    /// Its result goes to a byte or a half other than the lowest.
    SHIFTED_RESULT,
    /// A packed operation whose high half comes from the high half of its first source.
    PACKED_RESULT,
    /// It stores more than 8 bytes, and reads them after it has been issued.
    WIDE_STORE,
    /// It reads M0 early on gfx8 and gfx9.
    SENDS_M0,
    /// It reads M0 early on gfx9.
    INDEXES_BY_M0,
    GETREG,
    SETREG,
    RFE,
    DENORM_MODE,
    LONG_IMAGE,
    /// A buffer instruction whose offset has bit 1 or 2.
    UNALIGNED_BUFFER,
    DS_NOP,
    /// A wait for any of the counters of memory.
    WAITCNT,
    /// `s_waitcnt 0`.
    WAITS_FOR_ALL,
    WAITS_FOR_STORES,
    /// It shows that scalar loads have read their registers.
    OUTLASTS_SMEM,
    // Each of these waits until a counter of `s_waitcnt_depctr` is 0.
    WAITS_VM_VSRC,
    WAITS_VA_VDST,
    WAITS_VA_SDST,
    WAITS_VA_VCC,
    WAITS_SA_SDST,
}

impl Kinds {
    pub const NONE: Self = Self(0);
    /// More than any of its `indexes`.
    pub const COUNT: usize = u64::BITS as usize;

    /// A number for each of its kinds.
    #[inline]
    pub fn indexes(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lowest = NonZero::new(self.0)?.trailing_zeros();
            self.0 &= self.0 - 1;
            Some(lowest as usize)
        })
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether they have a kind in common.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The kinds that a valid instruction has by its opcode and its modifiers.
    pub fn of(inst: &Inst, op: Op, class: Class) -> Self {
        let own = match class {
            Class::Control | Class::Scalar => Self::SALU | of_scalar(inst, op, class),
            Class::ScalarMemory => Self::SMEM | of_access(op),
            Class::Vector | Class::Matrix => Self::VALU | of_vector(inst, op, class),
            Class::Transcendental => Self::VALU | Self::TRANS | of_vector(inst, op, class),
            Class::Interpolation if inst.encoding() == Some(Encoding::Vintrp) => {
                Self::VALU | Self::INDEXES_BY_M0
            }
            Class::Interpolation => Self::VALU,
            Class::Lds => of_lds(inst, op),
            Class::Buffer | Class::Flat | Class::Image => of_vector_memory(inst, op, class),
            Class::Export => Self::EXPORT,
        };
        let is_executed_valu = own.meets(Self::VALU) && op != Op::VNop;
        Self::ANY | own | Self::EXECUTED_VALU.only_if(is_executed_valu)
    }

    /// The kind of a wait for one counter of `s_waitcnt_depctr`.
    pub fn waiting_for(counter: WaitCounter) -> Self {
        match counter {
            WaitCounter::VmVsrc => Self::WAITS_VM_VSRC,
            WaitCounter::VaVdst => Self::WAITS_VA_VDST,
            WaitCounter::VaSdst => Self::WAITS_VA_SDST,
            WaitCounter::VaVcc => Self::WAITS_VA_VCC,
            WaitCounter::SaSdst => Self::WAITS_SA_SDST,
            WaitCounter::Lgkm => Self::OUTLASTS_SMEM,
            _ => Self::NONE,
        }
    }

    fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

impl BitOrAssign for Kinds {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

fn of_scalar(inst: &Inst, op: Op, class: Class) -> Kinds {
    use Op::*;
    let own = match op {
        SWaitcnt => {
            Kinds::WAITCNT
                | of_counts(inst)
                | Kinds::WAITS_FOR_ALL.only_if(inst.control_operand() == 0)
        }
        SWaitcntDepctr => of_counts(inst),
        SWaitcntVscnt => {
            return Kinds::WAITCNT | Kinds::WAITS_FOR_STORES.only_if(waits_for_zero(inst));
        }
        SWaitcntLgkmcnt => {
            return Kinds::WAITCNT | Kinds::OUTLASTS_SMEM.only_if(waits_for_zero(inst));
        }
        SWaitcntVmcnt | SWaitcntExpcnt | SWaitIdle => return Kinds::WAITCNT,
        SSetvskip | SVersion => return Kinds::NONE,
        SGetregB32 => Kinds::GETREG,
        SSetregB32 | SSetregImm32B32 => Kinds::SETREG,
        SRfeB64 => Kinds::RFE,
        SDenormMode => Kinds::DENORM_MODE,
        SSendmsg | SSendmsghalt | STtracedata => Kinds::SENDS_M0,
        SMovrelsB32 | SMovrelsB64 | SMovreldB32 | SMovreldB64 | SMovrelsd2B32 => {
            Kinds::INDEXES_BY_M0
        }
        _ => match inst.flow() {
            Flow::Next => Kinds::NONE,
            Flow::Branch | Flow::Jump => Kinds::BRANCH | Kinds::JUMPS,
            _ => Kinds::JUMPS,
        },
    };
    own | Kinds::OUTLASTS_SMEM.only_if(class == Class::Scalar)
}

fn of_counts(wait: &Inst) -> Kinds {
    let mut kinds = Kinds::NONE;
    for count in wait.wait_counts().into_iter().flatten() {
        kinds |= Kinds::waiting_for(count.counter).only_if(count.at_most == 0);
    }
    kinds
}

/// Whether a wait such as `s_waitcnt_vscnt` has the operands `null, 0`.
fn waits_for_zero(wait: &Inst) -> bool {
    wait.control_operand() == 0
        && wait.register_at(0).is_some_and(|register| register.file == RegisterFile::Null)
}

fn of_vector(inst: &Inst, op: Op, class: Class) -> Kinds {
    use Op::*;
    let own = match op {
        VAccvgprReadB32 => Kinds::ACCVGPR_READ,
        VAccvgprWriteB32 => Kinds::ACCVGPR_WRITE,
        VAccvgprMovB32 | VMfmaLdScaleB32 => Kinds::NONE,
        VMfmaF64_4x4x4f64 | VMfmaF64_16x16x4f64 => return Kinds::MFMA | Kinds::DGEMM,
        _ if class == Class::Matrix && inst.machine.family == Family::Gfx9 => return Kinds::MFMA,
        _ if class == Class::Matrix => return Kinds::WMMA,
        VFmaF64 | VFmacF64 => Kinds::FMA_F64,
        VDivFmasF32 | VDivFmasF64 => Kinds::DIV_FMAS | Kinds::READS_MASK,
        VCndmaskB32 | VCndmaskB16 | VAddcU32 | VSubbU32 | VSubbrevU32 => Kinds::READS_MASK,
        VReadlaneB32 => Kinds::READ_LANE | Kinds::SELECT_LANE,
        VReadfirstlaneB32 => Kinds::READ_LANE,
        VWritelaneB32 => Kinds::SELECT_LANE,
        VPermlane16B32 | VPermlanex16B32 | VPermlane64B32 | VPermlane16VarB32
        | VPermlanex16VarB32 | VPermlane16SwapB32 | VPermlane32SwapB32 => Kinds::PERMLANE,
        _ => Kinds::DOT.only_if(op.is_dot_product()),
    };
    let is_dpp = matches!(inst.extension(), Some(Extension::Dpp16 | Extension::Dpp8));
    // Only GPUs of gfx9 have a hazard with where the result goes.
    if inst.machine.family != Family::Gfx9 {
        return own | Kinds::DPP.only_if(is_dpp);
    }
    own | Kinds::DPP.only_if(is_dpp) | of_result(inst, op)
}

fn of_result(inst: &Inst, op: Op) -> Kinds {
    use Op::*;
    /// `op_sel_hi` of the first source.
    const PACKED_HIGH_BIT: u32 = 1 << (59 - 32);
    /// `op_sel` of the third source and of the result.
    const BYTE_BITS: u32 = 3 << 13;
    const HALF_BIT: u32 = 1 << 14;
    let [low, high, ..] = inst.padded_words();
    let picked_by = |bits: u32| {
        low & bits != 0 && inst.modifiers().any(|modifier| matches!(modifier, Modifier::OpSel(_)))
    };
    let is_shifted = match op {
        _ if inst.extension() == Some(Extension::Sdwa) => inst.modifiers().any(
            |modifier| matches!(modifier, Modifier::DstSel(part) if part != SdwaSelect::Dword),
        ),
        // These have no `op_sel`, whatever their bits say.
        VAccvgprReadB32 | VAccvgprWriteB32 | VDot4I32I8 | VDot4U32U8 | VDot8I32I4 | VDot8U32U4 => {
            false
        }
        _ if inst.encoding() == Some(Encoding::Vop3p) => {
            return Kinds::PACKED_RESULT.only_if(high & PACKED_HIGH_BIT != 0);
        }
        VCvtScalef32SrPkFp4F16 | VCvtScalef32SrPkFp4Bf16 | VCvtScalef32SrPkFp4F32 => true,
        VCvtSrFp8F32
        | VCvtSrBf8F32
        | VCvtScalef32SrFp8F16
        | VCvtScalef32SrFp8Bf16
        | VCvtScalef32SrFp8F32
        | VCvtScalef32SrBf8F16
        | VCvtScalef32SrBf8Bf16
        | VCvtScalef32SrBf8F32
        | VCvtScalef32PkFp4F32
        | VCvtScalef32PkFp4F16
        | VCvtScalef32PkFp4Bf16 => picked_by(BYTE_BITS),
        _ => inst.encoding() == Some(Encoding::Vop3) && picked_by(HALF_BIT),
    };
    Kinds::SHIFTED_RESULT.only_if(is_shifted)
}

fn of_lds(inst: &Inst, op: Op) -> Kinds {
    if inst.encoding() == Some(Encoding::Ldsdir) {
        let may_wait = inst.machine.family >= Family::Gfx12;
        let waits = may_wait && !inst.has(Modifier::WaitVmVsrc(1));
        return Kinds::LDS_DIRECT | Kinds::WAITS_VM_VSRC.only_if(waits);
    }
    let own = match op {
        Op::DsNop => Kinds::DS_NOP,
        Op::DsReadAddtidB32 | Op::DsWriteAddtidB32 => Kinds::INDEXES_BY_M0,
        _ => Kinds::NONE,
    };
    Kinds::DS | own | Kinds::SENDS_M0.only_if(inst.has(Modifier::Gds))
}

fn of_access(op: Op) -> Kinds {
    Kinds::STORE.only_if(op.has(Fact::Stores))
}

fn of_vector_memory(inst: &Inst, op: Op, class: Class) -> Kinds {
    let mut kinds = Kinds::VMEM | of_access(op) | Kinds::FLOAT_ATOMIC.only_if(is_float_atomic(op));
    match class {
        Class::Flat => kinds |= Kinds::FLAT,
        Class::Image => kinds |= Kinds::LONG_IMAGE.only_if(inst.size() >= LONG_IMAGE_BYTES),
        _ if inst.machine.family == Family::Gfx10 => {
            kinds |= Kinds::UNALIGNED_BUFFER.only_if(inst.offset() & MISTAKEN_OFFSET_BITS != 0);
        }
        _ => {}
    }
    if is_load_into_lds(op) || (class != Class::Image && inst.has(Modifier::Lds)) {
        kinds |= Kinds::LDS_DMA | Kinds::VALU | Kinds::STORE | Kinds::INDEXES_BY_M0;
    }
    kinds
}

#[rustfmt::skip]
fn is_load_into_lds(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        GlobalLoadLdsUbyte | GlobalLoadLdsSbyte | GlobalLoadLdsUshort | GlobalLoadLdsSshort
        | GlobalLoadLdsDword | GlobalLoadLdsDwordx3 | GlobalLoadLdsDwordx4
        | ScratchLoadLdsUbyte | ScratchLoadLdsSbyte | ScratchLoadLdsUshort | ScratchLoadLdsSshort
        | ScratchLoadLdsDword
    )
}

/// Those of gfx10, where alone it matters.
#[rustfmt::skip]
fn is_float_atomic(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        BufferAtomicFcmpswap | BufferAtomicFcmpswapX2 | BufferAtomicFmin | BufferAtomicFmax
        | BufferAtomicMinF64 | BufferAtomicMaxF64
        | FlatAtomicFcmpswap | FlatAtomicFcmpswapX2 | FlatAtomicFmin | FlatAtomicFmax
        | FlatAtomicMinF64 | FlatAtomicMaxF64
        | GlobalAtomicFcmpswap | GlobalAtomicFcmpswapX2 | GlobalAtomicFmin | GlobalAtomicFmax
        | GlobalAtomicMinF64 | GlobalAtomicMaxF64
        | ImageAtomicFcmpswap | ImageAtomicFmin | ImageAtomicFmax
    )
}
