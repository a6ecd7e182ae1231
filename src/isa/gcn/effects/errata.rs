//! Instructions that assemble, but that some GPUs get wrong. The names are those of LLVM's features.

use crate::isa::gcn::Inst;
use crate::isa::{Operand, RegisterFile};
use crate::target::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Erratum {
    FlatSegmentOffset,
    NegativeScratchOffset,
    NegativeUnalignedScratchOffset,
    Offset3f,
}

impl Erratum {
    /// What the GPU does, as the rest of a sentence that starts with its name.
    pub fn effect(self) -> &'static str {
        match self {
            Self::FlatSegmentOffset => {
                "ignores the offset of a flat instruction (FlatSegmentOffsetBug)"
            }
            Self::NegativeScratchOffset => {
                "faults on a negative scratch offset from a scalar register (NegativeScratchOffsetBug)"
            }
            Self::NegativeUnalignedScratchOffset => {
                "misreads a negative scratch offset that is no multiple of 4 (NegativeUnalignedScratchOffsetBug)"
            }
            Self::Offset3f => "gets a branch with the offset 0x3f wrong (Offset3fBug)",
        }
    }
}

impl Inst {
    /// The erratum that it meets on its own GPU, if any.
    pub fn erratum(&self) -> Option<Erratum> {
        let has_offset_bugs = self.machine.gpu.has_offset_bugs();
        if has_offset_bugs && self.has_flat_offset() {
            Some(Erratum::FlatSegmentOffset)
        } else if has_offset_bugs && self.has_negative_unaligned_scratch_offset() {
            Some(Erratum::NegativeUnalignedScratchOffset)
        } else if has_offset_bugs && self.branch_distance() == Some(4 + 4 * 0x3f) {
            Some(Erratum::Offset3f)
        } else if self.machine.family == Family::Gfx9 && self.has_negative_offset_from_scalar() {
            Some(Erratum::NegativeScratchOffset)
        } else {
            None
        }
    }

    /// Its `offset:` modifier, or 0.
    pub fn offset(&self) -> i64 {
        self.number("offset")
    }

    pub fn has_flat_offset(&self) -> bool {
        self.mnemonic().is_some_and(|name| name.starts_with("flat_")) && self.offset() != 0
    }

    pub fn has_negative_unaligned_scratch_offset(&self) -> bool {
        self.is_scratch() && self.offset() % 4 < 0
    }

    fn has_negative_offset_from_scalar(&self) -> bool {
        let is_scalar = |operand: Operand| {
            operand.register().is_some_and(|register| register.file == RegisterFile::Scalar)
        };
        self.is_scratch() && self.offset() < 0 && self.operands().any(is_scalar)
    }

    fn is_scratch(&self) -> bool {
        self.mnemonic().is_some_and(|name| name.starts_with("scratch_"))
    }

    /// Whether it loads 16 bits into a register. With ECC that zeroes the other 16, and without it
    /// keeps them.
    pub fn loads_half_a_register(&self) -> bool {
        let name = self.mnemonic().unwrap_or_default();
        // Two or four components fill their registers.
        let fills_registers = name.ends_with("_xy") || name.ends_with("_xyzw");
        let is_d16 = name.contains("_d16") || self.has_modifier(|modifier| modifier == "d16");
        is_d16 && !fills_registers && self.operands().any(|operand| operand.is_written)
    }
}
