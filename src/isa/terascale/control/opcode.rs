//! The control-flow opcodes. Their numbers are those of Mesa's `r600_isa.c`.

use super::layout::{ALU_INST, CF_INST, IS_ALU};
use crate::isa::terascale::dialect::Dialect::{self, Cayman, Evergreen};

/// What the rest of the word means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    AluClause,
    /// Two more constant windows for the clause of the next word.
    AluPrefix,
    FetchClause,
    /// Goes to ADDR, now or later.
    Branch,
    /// Has an ADDR that the hardware does not use.
    Pop,
    Return,
    End,
    Simple,
    WaveSync,
    Export,
    /// An export that also ends the program.
    FinalExport,
    Memory,
    /// An operation on a random-access target.
    Rat,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ControlOpcode {
    pub name: &'static str,
    pub shape: Shape,
}

impl ControlOpcode {
    #[inline]
    pub fn of(word: u64, dialect: Dialect) -> Option<Self> {
        if IS_ALU.is_set(word) {
            Self::of_alu_inst(ALU_INST.get(word), dialect)
        } else {
            Self::of_cf_inst(CF_INST.get(word), dialect)
        }
    }

    fn of_alu_inst(number: u32, dialect: Dialect) -> Option<Self> {
        use Shape::{AluClause, AluPrefix};
        let (name, shape) = match (number, dialect) {
            (8, _) => ("ALU", AluClause),
            (9, _) => ("ALU_PUSH_BEFORE", AluClause),
            (10, _) => ("ALU_POP_AFTER", AluClause),
            (11, _) => ("ALU_POP2_AFTER", AluClause),
            (12, _) => ("ALU_EXTENDED", AluPrefix),
            (13, Evergreen) => ("ALU_CONTINUE", AluClause),
            (14, Evergreen) => ("ALU_BREAK", AluClause),
            (14, Cayman) => ("ALU_VALID_PIXEL_MODE", AluClause),
            (15, _) => ("ALU_ELSE_AFTER", AluClause),
            _ => return None,
        };
        Some(Self { name, shape })
    }

    fn of_cf_inst(number: u32, dialect: Dialect) -> Option<Self> {
        use Shape::*;
        let (name, shape) = match (number, dialect) {
            (0x00, _) => ("NOP", Simple),
            (0x01, _) => ("TEX", FetchClause),
            (0x02, Evergreen) => ("VTX", FetchClause),
            (0x03, _) => ("GDS", FetchClause),
            (0x04, _) => ("LOOP_START", Branch),
            (0x05, _) => ("LOOP_END", Branch),
            (0x06, _) => ("LOOP_START_DX10", Branch),
            (0x07, _) => ("LOOP_START_NO_AL", Branch),
            (0x08, _) => ("LOOP_CONTINUE", Branch),
            (0x09, _) => ("LOOP_BREAK", Branch),
            (0x0a, _) => ("JUMP", Branch),
            (0x0b, _) => ("PUSH", Branch),
            (0x0d, _) => ("ELSE", Branch),
            (0x0e, _) => ("POP", Pop),
            (0x12, _) => ("CALL", Branch),
            (0x13, _) => ("CALL_FS", Simple),
            (0x14, _) => ("RETURN", Return),
            (0x15, _) => ("EMIT_VERTEX", Simple),
            (0x16, _) => ("EMIT_CUT_VERTEX", Simple),
            (0x17, _) => ("CUT_VERTEX", Simple),
            (0x18, _) => ("KILL", Simple),
            (0x1a, _) => ("WAIT_ACK", Simple),
            (0x1b, _) => ("TEX_ACK", FetchClause),
            (0x1c, Evergreen) => ("VTX_ACK", FetchClause),
            (0x1d, _) => ("JUMPTABLE", Branch),
            (0x1e, _) => ("GLOBAL_WAVE_SYNC", WaveSync),
            (0x1f, _) => ("HALT", Simple),
            (0x20, Cayman) => ("END", End),
            (0x21, Cayman) => ("LDS_DEALLOC", Simple),
            (0x22, Cayman) => ("PUSH_WQM", Branch),
            (0x23, Cayman) => ("POP_WQM", Pop),
            (0x24, Cayman) => ("ELSE_WQM", Branch),
            (0x25, Cayman) => ("JUMP_ANY", Branch),
            (0x26, Cayman) => ("REACTIVATE", Simple),
            (0x27, Cayman) => ("REACTIVATE_WQM", Simple),
            (0x28, Cayman) => ("INTERRUPT", Simple),
            (0x29, Cayman) => ("INTERRUPT_AND_SLEEP", Simple),
            (0x2a, Cayman) => ("SET_PRIORITY", Simple),
            (0x40..0x50, _) => (STREAMS[number as usize - 0x40], Memory),
            (0x50, _) => ("MEM_SCRATCH", Memory),
            (0x52, _) => ("MEM_RING", Memory),
            (0x53, _) => ("EXPORT", Export),
            (0x54, _) => ("EXPORT_DONE", Export),
            (0x55, _) => ("MEM_EXPORT", Memory),
            (0x56, _) => ("MEM_RAT", Rat),
            (0x57, _) => ("MEM_RAT_CACHELESS", Rat),
            (0x58, _) => ("MEM_RING1", Memory),
            (0x59, _) => ("MEM_RING2", Memory),
            (0x5a, _) => ("MEM_RING3", Memory),
            (0x5b, _) => ("MEM_EXPORT_COMBINED", Memory),
            (0x5c, _) => ("MEM_RAT_COMBINED_CACHELESS", Rat),
            (0x5d, Cayman) => ("MEM_RAT_COMBINED", Rat),
            (0x5e, Cayman) => ("EXPORT_DONE_END", FinalExport),
            _ => return None,
        };
        Some(Self { name, shape })
    }
}

#[rustfmt::skip]
const STREAMS: [&str; 16] = [
    "MEM_STREAM0_BUF0", "MEM_STREAM0_BUF1", "MEM_STREAM0_BUF2", "MEM_STREAM0_BUF3",
    "MEM_STREAM1_BUF0", "MEM_STREAM1_BUF1", "MEM_STREAM1_BUF2", "MEM_STREAM1_BUF3",
    "MEM_STREAM2_BUF0", "MEM_STREAM2_BUF1", "MEM_STREAM2_BUF2", "MEM_STREAM2_BUF3",
    "MEM_STREAM3_BUF0", "MEM_STREAM3_BUF1", "MEM_STREAM3_BUF2", "MEM_STREAM3_BUF3",
];

/// The name of an operation on a random-access target. From 32 on they return the old value.
pub(super) fn rat_operation(number: u32) -> Option<&'static str> {
    Some(match number {
        0 => "NOP",
        1 => "STORE_TYPED",
        2 => "STORE_RAW",
        3 => "STORE_RAW_FDENORM",
        4 => "CMPXCHG_INT",
        5 => "CMPXCHG_FLT",
        6 => "CMPXCHG_FDENORM",
        7 => "ADD",
        8 => "SUB",
        9 => "RSUB",
        10 => "MIN_INT",
        11 => "MIN_UINT",
        12 => "MAX_INT",
        13 => "MAX_UINT",
        14 => "AND",
        15 => "OR",
        16 => "XOR",
        17 => "MSKOR",
        18 => "INC_UINT",
        19 => "DEC_UINT",
        20 => "STORE_DWORD",
        32 => "NOP_RTN",
        34 => "XCHG_RTN",
        35 => "XCHG_FDENORM_RTN",
        36 => "CMPXCHG_INT_RTN",
        37 => "CMPXCHG_FLT_RTN",
        38 => "CMPXCHG_FDENORM_RTN",
        39 => "ADD_RTN",
        40 => "SUB_RTN",
        41 => "RSUB_RTN",
        42 => "MIN_INT_RTN",
        43 => "MIN_UINT_RTN",
        44 => "MAX_INT_RTN",
        45 => "MAX_UINT_RTN",
        46 => "AND_RTN",
        47 => "OR_RTN",
        48 => "XOR_RTN",
        49 => "MSKOR_RTN",
        50 => "INC_UINT_RTN",
        51 => "DEC_UINT_RTN",
        _ => return None,
    })
}
