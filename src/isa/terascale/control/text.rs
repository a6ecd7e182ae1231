//! The text of a control-flow instruction.

use std::fmt::{self, Display};

use super::inst::Control;
use super::layout::*;
use super::opcode::{Shape, rat_operation};
use crate::isa::channel::Channel;
use crate::isa::field::{bit, bits};
use crate::isa::terascale::attribute::Attribute::{self, Choice, Cleared, Count, Flag, Number};
use crate::isa::terascale::attribute::{RESOURCE_INDEXES, write_attributes, write_unknown};
use crate::isa::terascale::dialect::Dialect;
use crate::isa::terascale::swizzle::write_gpr;

/// A window on a constant buffer is one or two lines of this many constants.
const KCACHE_LINE: u32 = 16;
const WAVE_SYNC_OPERATIONS: [&str; GWS_OPCODE.values()] = ["SEMA_V", "SEMA_P", "BARRIER", "INIT"];
const EXPORT_TARGETS: [&str; TYPE.values()] = ["PIX", "POS", "PARAM", "TYPE3_"];

const WHOLE_QUAD: Attribute = Flag("WHOLE_QUAD", WHOLE_QUAD_MODE);
const ALU_CLAUSE: &[Attribute] = &[Flag("ALT_CONST", bit(57)), WHOLE_QUAD];
const ALU_PREFIX: &[Attribute] = &[
    Choice("KCACHE0_INDEX", bits(4, 5), RESOURCE_INDEXES),
    Choice("KCACHE1_INDEX", bits(6, 7), RESOURCE_INDEXES),
    Choice("KCACHE2_INDEX", bits(8, 9), RESOURCE_INDEXES),
    Choice("KCACHE3_INDEX", bits(10, 11), RESOURCE_INDEXES),
];
const WAVE_SYNC: &[Attribute] = &[
    Number("VALUE", bits(0, 9)),
    Flag("SIGN", bit(25)),
    Choice("VALUE_INDEX", bits(26, 27), RESOURCE_INDEXES),
    Choice("RESOURCE_INDEX", bits(28, 29), RESOURCE_INDEXES),
];
const BRANCH: &[Attribute] = &[Number("JUMPTABLE_SEL", bits(24, 26)), Number("CNT", COUNT)];
const SIMPLE: &[Attribute] = &[Number("ADDR", ADDR), Number("CNT", COUNT)];
const FLOW: &[Attribute] = &[
    Number("POP_CNT", bits(32, 34)),
    Choice("CND", bits(40, 41), &["", "FALSE", "BOOL", "NOT_BOOL"]),
    Number("CF_CONST", bits(35, 39)),
    WHOLE_QUAD,
];
const STORE: &[Attribute] = &[Number("ARRAY_SIZE", bits(32, 43)), Flag("ACK", bit(14))];
const RAT: &[Attribute] =
    &[Cleared("NO_INDEX", IS_INDEXED), Choice("RAT_INDEX", bits(11, 12), RESOURCE_INDEXES)];
const OUTPUT: &[Attribute] =
    &[Number("ELEM_SIZE", bits(30, 31)), Count("BURST_CNT", BURST_COUNT), Flag("MARK", bit(62))];

impl Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.word;
        let Some(opcode) = self.opcode() else { return write_unknown(f, &[word]) };
        f.write_str(opcode.name)?;
        match opcode.shape {
            Shape::AluClause => {
                write!(f, " ADDR({}) CNT({})", ALU_ADDR.get(word), ALU_COUNT.get(word) + 1)?;
                self.write_constant_windows(f, 0)?;
                write_attributes(f, word, ALU_CLAUSE)?;
            }
            Shape::AluPrefix => {
                self.write_constant_windows(f, KCACHE.len())?;
                write_attributes(f, word, ALU_PREFIX)?;
            }
            Shape::Export | Shape::FinalExport => self.write_export(f)?,
            Shape::Memory => self.write_memory(f)?,
            Shape::Rat => self.write_rat(f)?,
            shape => self.write_flow(f, shape)?,
        }
        write_attributes(f, word, &[Cleared("NO_BARRIER", BARRIER)])?;
        if !IS_ALU.is_set(word) {
            write_attributes(f, word, &[Flag("VPM", VALID_PIXEL_MODE)])?;
            if self.dialect == Dialect::Evergreen {
                write_attributes(f, word, &[Flag("END_OF_PROGRAM", END_OF_PROGRAM)])?;
            }
        }
        Ok(())
    }
}

impl Control {
    /// Writes the word's two windows, of which the first has the number `first`.
    fn write_constant_windows(self, f: &mut fmt::Formatter<'_>, first: usize) -> fmt::Result {
        for (number, fields) in (first..).zip(KCACHE) {
            let (lines, index) = match fields.mode.get(self.word) {
                0 => continue,
                1 => (1, ""),
                2 => (2, ""),
                _ => (2, "+AL"),
            };
            let bank = fields.bank.get(self.word);
            let start = KCACHE_LINE * fields.address.get(self.word);
            let last = start + KCACHE_LINE * lines - 1;
            write!(f, " KCACHE{number}(CB{bank}:{start}-{last}{index})")?;
        }
        Ok(())
    }

    fn write_flow(self, f: &mut fmt::Formatter<'_>, shape: Shape) -> fmt::Result {
        let word = self.word;
        match shape {
            Shape::FetchClause => {
                write!(f, " ADDR({}) CNT({})", ADDR.get(word), COUNT.get(word) + 1)?;
            }
            Shape::WaveSync => {
                let operation = WAVE_SYNC_OPERATIONS[GWS_OPCODE.get(word) as usize];
                write!(f, " {operation} RESOURCE({})", GWS_RESOURCE.get(word))?;
                write_attributes(f, word, WAVE_SYNC)?;
            }
            Shape::Branch | Shape::Pop => {
                write!(f, " ADDR({})", ADDR.get(word))?;
                write_attributes(f, word, BRANCH)?;
            }
            _ => write_attributes(f, word, SIMPLE)?,
        }
        write_attributes(f, word, FLOW)
    }

    fn write_export(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = EXPORT_TARGETS[TYPE.get(self.word) as usize];
        write!(f, " {target}{}, {}", ARRAY_BASE.get(self.word), self.exported())?;
        write_attributes(f, self.word, OUTPUT)
    }

    fn write_memory(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, " PTR[{}", ARRAY_BASE.get(self.word))?;
        if let Some(index) = self.memory_index() {
            write!(f, "+R{}.{}", index.first, index.channels)?;
        }
        f.write_str("]")?;
        self.write_stored(f)?;
        write_attributes(f, self.word, OUTPUT)
    }

    fn write_rat(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = RAT_INST.get(self.word);
        match rat_operation(number) {
            Some(name) => write!(f, " {name}")?,
            None => write!(f, " RAT_INST({number})")?,
        }
        write!(f, " RAT({})[R{}]", RAT_ID.get(self.word), self.rat_index().first)?;
        self.write_stored(f)?;
        write_attributes(f, self.word, RAT)?;
        write_attributes(f, self.word, OUTPUT)
    }

    /// Writes the channels as a mask on the place in memory, and then their register.
    fn write_stored(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let data = self.stored();
        f.write_str(".")?;
        for channel in Channel::ALL {
            if data.channels.contains(channel) {
                write!(f, "{channel}")?;
            } else {
                f.write_str("_")?;
            }
        }
        f.write_str(", ")?;
        write_gpr(f, data)?;
        write_attributes(f, self.word, STORE)
    }
}
