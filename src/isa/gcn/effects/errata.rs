//! Instructions that assemble, but that some GPUs get wrong. The names are those of LLVM's features.

use crate::isa::gcn::{Encoding, Inst, Modifier};
use crate::isa::{Operand, RegisterFile};
use crate::target::Family;

const WORD_BYTES: i64 = 4;
/// Where a branch with the offset 0x3f goes, from its own start.
const OFFSET_3F_DISTANCE: i64 = WORD_BYTES + 0x3f * WORD_BYTES;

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
        if self.machine.gpu.has_offset_bugs() {
            if self.has_flat_offset() {
                return Some(Erratum::FlatSegmentOffset);
            }
            if self.has_negative_unaligned_scratch_offset() {
                return Some(Erratum::NegativeUnalignedScratchOffset);
            }
            if self.has_offset_3f() {
                return Some(Erratum::Offset3f);
            }
        }
        if self.machine.family == Family::Gfx9 && self.has_negative_scratch_offset_from_scalar() {
            return Some(Erratum::NegativeScratchOffset);
        }
        None
    }

    /// Whether it is a branch that its GPU gets wrong.
    pub fn has_offset_3f(&self) -> bool {
        self.branch_distance() == Some(OFFSET_3F_DISTANCE) && self.machine.gpu.has_offset_bugs()
    }

    /// The bytes that its `offset:` modifier adds to an address, or 0.
    pub fn offset(&self) -> i64 {
        self.modifiers().find_map(Modifier::offset).unwrap_or(0).into()
    }

    pub fn has_flat_offset(&self) -> bool {
        self.encoding() == Some(Encoding::Flat) && self.offset() != 0
    }

    pub fn has_negative_unaligned_scratch_offset(&self) -> bool {
        self.has_negative_scratch_offset() && self.offset() % WORD_BYTES != 0
    }

    fn has_negative_scratch_offset_from_scalar(&self) -> bool {
        self.has_negative_scratch_offset() && self.operands().any(is_scalar_register)
    }

    fn has_negative_scratch_offset(&self) -> bool {
        self.encoding() == Some(Encoding::Scratch) && self.offset() < 0
    }
}

fn is_scalar_register(operand: Operand) -> bool {
    operand.register().is_some_and(|register| register.file == RegisterFile::Scalar)
}
