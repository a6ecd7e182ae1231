//! The shape of a row of the hazard table.

use super::kinds::Kinds;
use super::matrix::{Cdna, Timing};
use super::span::Span;
use super::touch::{Operands, Touch};
use crate::isa::gcn::{Encoding, Extension, Inst, Op, WaitCounter};
use crate::target::GpuSet;

/// What a user is told of a hazard.
#[derive(Debug)]
pub(crate) struct About {
    pub name: &'static str,
    /// What the second instruction does, as the rest of a sentence that starts with it. The name of the
    /// first instruction ends that sentence.
    pub relation: &'static str,
    /// The function of LLVM 22 that mends it.
    pub source: &'static str,
}

/// Two instructions, of which the second must not follow the first too closely.
#[derive(Debug)]
pub(super) struct Hazard {
    pub about: About,
    pub gpus: GpuSet,
    pub is_only_in_wave64: bool,
    pub first: Side,
    /// If both sides pick operands, those must have a register in common.
    pub second: Side,
    pub distance: Distance,
    /// An instruction of one of these kinds between the two ends it at once.
    pub ended_by: Kinds,
    pub course: Course,
    pub remedy: Remedy,
}

/// Some instructions, and those of their operands that matter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Side {
    pub kinds: Kinds,
    pub unless: Kinds,
    pub operands: Operands,
}

impl Side {
    /// Instructions of any of these kinds.
    pub const fn of(kinds: Kinds) -> Self {
        Self { kinds, unless: Kinds::NONE, operands: Operands::NONE }
    }

    pub const fn but_not(self, unless: Kinds) -> Self {
        Self { unless, ..self }
    }

    pub const fn with(self, operands: Operands) -> Self {
        Self { operands, ..self }
    }
}

/// What must lie between the two.
#[derive(Clone, Copy, Debug)]
pub(super) enum Distance {
    /// Each instruction is one wait state, and `s_nop N` is N + 1.
    WaitStates(u8),
    /// Wait states, whose number depends on which two MFMAs or dot products they are.
    ByOpcodes(fn(&Pair) -> u8),
    /// So many vector arithmetic instructions.
    Valus(u8),
    /// No distance is enough.
    Unbounded,
}

/// The opcode of an instruction, as far as a distance depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Opcode {
    pub op: Option<Op>,
    pub encoding: Option<Encoding>,
    pub extension: Option<Extension>,
    /// It has no passes unless it is an MFMA.
    pub timing: Timing,
}

impl Opcode {
    pub fn of(inst: &Inst, kinds: Kinds, cdna: Cdna) -> Self {
        let timing = match inst.op() {
            Some(op) if kinds.meets(Kinds::MFMA) => Timing::of(inst, op, cdna),
            _ => Timing::default(),
        };
        Self { op: inst.op(), encoding: inst.encoding(), extension: inst.extension(), timing }
    }
}

/// Two instructions with a register in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub cdna: Cdna,
    pub first: Opcode,
    /// The whole operand of the first that has the register.
    pub operand: Span,
    pub second: Opcode,
    pub second_kinds: Kinds,
    pub touch: Touch,
}

/// What else happens between the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Course {
    Plain,
    /// A later first instruction takes over the registers that they share.
    LatestCounts,
    /// There is a hazard only if an instruction of one of these kinds lies between.
    Through(Kinds),
    /// Two transcendental instructions end it.
    TwoTranscendentals,
    /// It ends for each register that is written.
    UntilWritten,
    /// A scalar write of EXEC and a write of another of the second's sources follow within two VALUs.
    AcrossExecWrite,
    /// The second has a field for how many VALUs may be unfinished. A transcendental one, which finishes
    /// out of order, spoils that count.
    CountedByField,
}

/// What LLVM puts before the second instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Remedy {
    /// The `s_nop` that make up the distance.
    Nops,
    /// An `s_waitcnt_depctr` for this counter.
    Wait(WaitCounter),
    /// `s_waitcnt_vscnt null, 0`.
    WaitForStores,
    /// `s_mov_b32 null, 0`.
    ScalarMove,
    /// A `v_mov_b32` of a source to itself.
    VectorMove,
    VectorNop,
    /// An `s_waitcnt_depctr` for the second's own result, which goes after it.
    WaitAfter,
    /// A lower count in the second's own field for VALUs.
    OwnValuWait,
    /// gfx12 has a field for this in the second, and gfx11 waits for `vm_vsrc`.
    OwnMemoryWait,
}

impl Hazard {
    /// Whether it is followed into a callee and back. Otherwise its remedy is in the second instruction
    /// or after it, so that no caller could supply one.
    pub fn crosses_calls(&self) -> bool {
        !matches!(self.remedy, Remedy::WaitAfter | Remedy::OwnValuWait | Remedy::OwnMemoryWait)
    }
}
