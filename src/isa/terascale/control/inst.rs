//! One control-flow instruction: its fields and its text.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::isa::field::{Field, bit, bits};
use crate::isa::terascale::attribute::Attribute::{Choice, Cleared, Count, Flag, Number};
use crate::isa::terascale::attribute::{
    CHANNELS, INDEX_MODES, attributes, register, swizzle, unknown,
};
use crate::isa::terascale::dialect::Dialect;

const IS_ALU: Field = bit(61);
const ALU_INST: Field = bits(58, 61);
const ALU_ADDR: Field = bits(0, 21);
const ALU_COUNT: Field = bits(50, 56);
/// BANK, MODE and ADDR of two windows on the constant buffers.
const KCACHE: [[Field; 3]; 2] =
    [[bits(22, 25), bits(30, 31), bits(34, 41)], [bits(26, 29), bits(32, 33), bits(42, 49)]];

const CF_INST: Field = bits(54, 61);
const ADDR: Field = bits(0, 23);
const COUNT: Field = bits(42, 47);
const END_OF_PROGRAM: Field = bit(53);
const VALID_PIXEL_MODE: Field = bit(52);
const WHOLE_QUAD_MODE: Field = bit(62);
const BARRIER: Field = bit(63);

const ARRAY_BASE: Field = bits(0, 12);
const RAT_ID: Field = bits(0, 3);
const RAT_INST: Field = bits(4, 9);
const TYPE: Field = bits(13, 14);
const RW_GPR: Field = bits(15, 21);
const RW_REL: Field = bit(22);
const INDEX_GPR: Field = bits(23, 29);
const COMP_MASK: Field = bits(44, 47);
const EXPORT_SELECTS: Field = bits(32, 43);

/// What the rest of the word means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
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
    Memory,
    Rat,
}

#[rustfmt::skip]
const STREAMS: [&str; 16] = [
    "MEM_STREAM0_BUF0", "MEM_STREAM0_BUF1", "MEM_STREAM0_BUF2", "MEM_STREAM0_BUF3",
    "MEM_STREAM1_BUF0", "MEM_STREAM1_BUF1", "MEM_STREAM1_BUF2", "MEM_STREAM1_BUF3",
    "MEM_STREAM2_BUF0", "MEM_STREAM2_BUF1", "MEM_STREAM2_BUF2", "MEM_STREAM2_BUF3",
    "MEM_STREAM3_BUF0", "MEM_STREAM3_BUF1", "MEM_STREAM3_BUF2", "MEM_STREAM3_BUF3",
];

/// Operations on a random-access target. From 32 on they return the old value.
#[rustfmt::skip]
const RAT_OPERATIONS: [&str; 52] = [
    "NOP", "STORE_TYPED", "STORE_RAW", "STORE_RAW_FDENORM", "CMPXCHG_INT", "CMPXCHG_FLT", "CMPXCHG_FDENORM", "ADD",
    "SUB", "RSUB", "MIN_INT", "MIN_UINT", "MAX_INT", "MAX_UINT", "AND", "OR",
    "XOR", "MSKOR", "INC_UINT", "DEC_UINT", "STORE_DWORD", "", "", "",
    "", "", "", "", "", "", "", "",
    "NOP_RTN", "", "XCHG_RTN", "XCHG_FDENORM_RTN", "CMPXCHG_INT_RTN", "CMPXCHG_FLT_RTN", "CMPXCHG_FDENORM_RTN", "ADD_RTN",
    "SUB_RTN", "RSUB_RTN", "MIN_INT_RTN", "MIN_UINT_RTN", "MAX_INT_RTN", "MAX_UINT_RTN", "AND_RTN", "OR_RTN",
    "XOR_RTN", "MSKOR_RTN", "INC_UINT_RTN", "DEC_UINT_RTN",
];

/// The words of a clause, counted in 64-bit words from the kernel's start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    Alu(Range<usize>),
    Fetch(Range<usize>),
}

impl Clause {
    pub fn words(&self) -> &Range<usize> {
        let (Self::Alu(words) | Self::Fetch(words)) = self;
        words
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Control {
    pub word: u64,
    pub dialect: Dialect,
}

impl Control {
    /// The opcode numbers are those of Mesa's `r600_isa.c`.
    fn opcode(self) -> Option<(&'static str, Shape)> {
        use Dialect::{Cayman, Evergreen};
        use Shape::*;
        if IS_ALU.is_set(self.word) {
            return Some(match (ALU_INST.get(self.word), self.dialect) {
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
            });
        }
        Some(match (CF_INST.get(self.word), self.dialect) {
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
            (number @ 0x40..0x50, _) => (STREAMS[number as usize - 0x40], Memory),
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
            (0x5e, Cayman) => ("EXPORT_DONE_END", Export),
            _ => return None,
        })
    }

    fn shape(self) -> Option<Shape> {
        self.opcode().map(|(_, shape)| shape)
    }

    pub fn mnemonics(dialect: Dialect) -> impl Iterator<Item = &'static str> {
        (0..256)
            .filter_map(move |opcode| Self { word: CF_INST.with(0, opcode), dialect }.mnemonic())
    }

    pub fn mnemonic(self) -> Option<&'static str> {
        self.opcode().map(|(name, _)| name)
    }

    pub fn clause(self) -> Option<Clause> {
        let words = |address: Field, count: Field, each: usize| {
            let start = address.get(self.word) as usize;
            start..start + each * (count.get(self.word) as usize + 1)
        };
        match self.shape()? {
            Shape::AluClause => Some(Clause::Alu(words(ALU_ADDR, ALU_COUNT, 1))),
            Shape::FetchClause => Some(Clause::Fetch(words(ADDR, COUNT, 2))),
            _ => None,
        }
    }

    /// The control-flow word that this one may continue at.
    pub fn branch_target(self) -> Option<usize> {
        (self.shape()? == Shape::Branch).then(|| ADDR.get(self.word) as usize)
    }

    pub fn ends_program(self) -> bool {
        match self.dialect {
            Dialect::Evergreen => !IS_ALU.is_set(self.word) && END_OF_PROGRAM.is_set(self.word),
            Dialect::Cayman => matches!(self.mnemonic(), Some("END" | "EXPORT_DONE_END")),
        }
    }

    pub fn returns(self) -> bool {
        self.shape() == Some(Shape::Return)
    }

    fn write_constant_windows(self, f: &mut fmt::Formatter<'_>, first: usize) -> fmt::Result {
        for (index, [bank, mode, address]) in KCACHE.into_iter().enumerate() {
            let (length, looped) = match mode.get(self.word) {
                0 => continue,
                1 => (16, ""),
                2 => (32, ""),
                _ => (32, "+AL"),
            };
            let bank = bank.get(self.word);
            let start = 16 * address.get(self.word);
            write!(f, " KCACHE{}(CB{bank}:{start}-{}{looped})", first + index, start + length - 1)?;
        }
        Ok(())
    }

    fn write_flow(self, f: &mut fmt::Formatter<'_>, shape: Shape) -> fmt::Result {
        let word = self.word;
        match shape {
            Shape::FetchClause => {
                write!(f, " ADDR({}) CNT({})", ADDR.get(word), COUNT.get(word) + 1)?
            }
            Shape::WaveSync => {
                let operation =
                    ["SEMA_V", "SEMA_P", "BARRIER", "INIT"][bits(30, 31).get(word) as usize];
                write!(f, " {operation} RESOURCE({})", bits(16, 20).get(word))?;
                let list = [
                    Number("VALUE", bits(0, 9)),
                    Flag("SIGN", bit(25)),
                    Choice("VALUE_INDEX", bits(26, 27), INDEX_MODES),
                    Choice("RESOURCE_INDEX", bits(28, 29), INDEX_MODES),
                ];
                attributes(f, word, &list)?;
            }
            Shape::Branch | Shape::Pop => {
                write!(f, " ADDR({})", ADDR.get(word))?;
                attributes(
                    f,
                    word,
                    &[Number("JUMPTABLE_SEL", bits(24, 26)), Number("CNT", COUNT)],
                )?;
            }
            _ => attributes(f, word, &[Number("ADDR", ADDR), Number("CNT", COUNT)])?,
        }
        let list = [
            Number("POP_CNT", bits(32, 34)),
            Choice("CND", bits(40, 41), &["", "FALSE", "BOOL", "NOT_BOOL"]),
            Number("CF_CONST", bits(35, 39)),
            Flag("WHOLE_QUAD", WHOLE_QUAD_MODE),
        ];
        attributes(f, word, &list)
    }

    fn write_output(self, f: &mut fmt::Formatter<'_>, shape: Shape) -> fmt::Result {
        let word = self.word;
        let kind = TYPE.get(word) as usize;
        let base = ARRAY_BASE.get(word);
        let index = INDEX_GPR.get(word);
        let indexed = kind & 1 != 0;
        match shape {
            Shape::Export => write!(f, " {}{base}", ["PIX", "POS", "PARAM", "TYPE3_"][kind])?,
            Shape::Rat => {
                match RAT_OPERATIONS.get(RAT_INST.get(word) as usize) {
                    Some(name) if !name.is_empty() => write!(f, " {name}")?,
                    _ => write!(f, " RAT_INST({})", RAT_INST.get(word))?,
                }
                write!(f, " RAT({})[R{index}]", RAT_ID.get(word))?;
            }
            _ if indexed => write!(f, " PTR[{base}+R{index}.x]")?,
            _ => write!(f, " PTR[{base}]")?,
        }
        if shape != Shape::Export {
            let select =
                |channel: usize| if COMP_MASK.get(word) >> channel & 1 != 0 { channel } else { 7 };
            f.write_str(".")?;
            (0..4).try_for_each(|channel| write!(f, "{}", CHANNELS[select(channel)]))?;
        }
        f.write_str(", ")?;
        register(f, RW_GPR.get(word), RW_REL.is_set(word))?;
        if shape == Shape::Export {
            swizzle(f, EXPORT_SELECTS.get(word), 4)?;
        } else {
            attributes(f, word, &[Number("ARRAY_SIZE", bits(32, 43)), Flag("ACK", bit(14))])?;
        }
        if shape == Shape::Rat {
            attributes(
                f,
                word,
                &[Cleared("NO_INDEX", bit(13)), Choice("RAT_INDEX", bits(11, 12), INDEX_MODES)],
            )?;
        }
        let list = [
            Number("ELEM_SIZE", bits(30, 31)),
            Count("BURST_CNT", bits(48, 51)),
            Flag("MARK", bit(62)),
        ];
        attributes(f, word, &list)
    }
}

impl Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.word;
        let Some((name, shape)) = self.opcode() else { return unknown(f, &word.to_le_bytes()) };
        f.write_str(name)?;
        match shape {
            Shape::AluClause => {
                write!(f, " ADDR({}) CNT({})", ALU_ADDR.get(word), ALU_COUNT.get(word) + 1)?;
                self.write_constant_windows(f, 0)?;
                attributes(
                    f,
                    word,
                    &[Flag("ALT_CONST", bit(57)), Flag("WHOLE_QUAD", WHOLE_QUAD_MODE)],
                )?;
            }
            Shape::AluPrefix => {
                self.write_constant_windows(f, 2)?;
                let list = [
                    Choice("KCACHE0_INDEX", bits(4, 5), INDEX_MODES),
                    Choice("KCACHE1_INDEX", bits(6, 7), INDEX_MODES),
                    Choice("KCACHE2_INDEX", bits(8, 9), INDEX_MODES),
                    Choice("KCACHE3_INDEX", bits(10, 11), INDEX_MODES),
                ];
                attributes(f, word, &list)?;
            }
            Shape::Export | Shape::Memory | Shape::Rat => self.write_output(f, shape)?,
            _ => self.write_flow(f, shape)?,
        }
        attributes(f, word, &[Cleared("NO_BARRIER", BARRIER)])?;
        if !IS_ALU.is_set(word) {
            attributes(f, word, &[Flag("VPM", VALID_PIXEL_MODE)])?;
            if self.dialect == Dialect::Evergreen {
                attributes(f, word, &[Flag("END_OF_PROGRAM", END_OF_PROGRAM)])?;
            }
        }
        Ok(())
    }
}
