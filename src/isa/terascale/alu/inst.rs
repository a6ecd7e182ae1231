//! One ALU instruction: its fields and its text.

use std::fmt::{self, Display};

use super::opcode::{AluOpcode, Form, Kind, Slots};
use crate::isa::field::{Field, bit, bits};
use crate::isa::terascale::attribute::{Attribute, CHANNELS, attributes, unknown};
use crate::isa::terascale::dialect::Dialect;

/// SEL, REL, CHAN and NEG of each source.
pub const SOURCES: [Field; 3] = [bits(0, 12), bits(13, 25), bits(32, 44)];
const SRC_SEL: Field = bits(0, 8);
const SRC_REL: Field = bit(9);
const SRC_CHAN: Field = bits(10, 11);
const SRC_NEG: Field = bit(12);
pub const SRC_ABS: [Field; 2] = [bit(32), bit(33)];
const INDEX_MODE: Field = bits(26, 28);
const PRED_SEL: Field = bits(29, 30);
pub const LAST: Field = bit(31);
pub const UPDATE_EXEC_MASK: Field = bit(34);
pub const UPDATE_PRED: Field = bit(35);
const WRITE_MASK: Field = bit(36);
const OMOD: Field = bits(37, 38);
pub const BANK_SWIZZLE: Field = bits(50, 52);
const DST_GPR: Field = bits(53, 59);
const DST_REL: Field = bit(60);
pub const DST_CHAN: Field = bits(61, 62);
const CLAMP: Field = bit(63);
/// An LDS instruction scatters its offset over the bits that it has no other use for.
const IDX_OFFSET: [Field; 6] = [bit(59), bit(44), bit(60), bit(63), bit(12), bit(25)];

pub const SEL_LITERAL: u32 = 253;
const SEL_PREVIOUS_VECTOR: u32 = 254;
/// The top four GPRs are the clause's temporaries, and count down.
const FIRST_TEMPORARY: u32 = 124;

/// The unit that runs a TeraScale ALU instruction. It displays as `x`, `y`, `z`, `w` or `t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The first vector unit.
    X,
    /// The second vector unit.
    Y,
    /// The third vector unit.
    Z,
    /// The fourth vector unit.
    W,
    /// The transcendental unit, which Cayman lacks.
    Trans,
}

impl Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["x", "y", "z", "w", "t"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alu {
    pub word: u64,
    /// The literals of its group.
    pub literals: [u32; 4],
    pub slot: Slot,
    pub dialect: Dialect,
}

/// How many 64-bit literal words must follow the group for this instruction's sake.
#[inline]
pub fn literal_words(word: u64, opcode: AluOpcode) -> usize {
    let needed = |index: usize| {
        let source = SOURCES[index].get(word);
        let is_literal =
            (SRC_SEL.get(source) == SEL_LITERAL) & (index < opcode.row().sources.into());
        u32::from(is_literal) * (SRC_CHAN.get(source) / 2 + 1)
    };
    needed(0).max(needed(1)).max(needed(2)) as usize
}

impl Alu {
    pub fn opcode(self) -> AluOpcode {
        AluOpcode::of(self.word)
    }

    pub fn mnemonic(self) -> Option<&'static str> {
        (self.opcode().slots(self.dialect) != Slots::Absent).then(|| self.opcode().name())
    }

    pub fn ends_group(self) -> bool {
        LAST.is_set(self.word)
    }

    fn write_index(self, f: &mut fmt::Formatter<'_>, relative: bool) -> fmt::Result {
        match (relative, INDEX_MODE.get(self.word)) {
            (false, _) => Ok(()),
            (true, 0) => f.write_str("[AR.x]"),
            (true, 4) => f.write_str("[AL]"),
            (true, 5) => f.write_str("[GLOBAL]"),
            (true, 6) => f.write_str("[GLOBAL+AR.x]"),
            (true, mode) => write!(f, "[INDEX_MODE({mode})]"),
        }
    }

    fn write_destination(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let register = DST_GPR.get(self.word);
        if self.dialect == Dialect::Cayman && self.opcode().row().kind == Kind::Address {
            let names = ["AR.x", "PC", "CF_IDX0", "CF_IDX1", "CG0", "CG1", "CG2", "CG3"];
            if let Some(name) = names.get(register as usize) {
                return f.write_str(name);
            }
        }
        if self.opcode().form() == Form::Op2 && !WRITE_MASK.is_set(self.word) {
            return f.write_str("____");
        }
        write_register(f, register)?;
        self.write_index(f, DST_REL.is_set(self.word))?;
        write!(f, ".{}", CHANNELS[DST_CHAN.get(self.word) as usize])
    }

    fn write_source(self, f: &mut fmt::Formatter<'_>, index: usize) -> fmt::Result {
        let source = SOURCES[index].get(self.word);
        let form = self.opcode().form();
        let negated = form != Form::Lds && SRC_NEG.is_set(source);
        let bar = if form == Form::Op2 && SRC_ABS[index].is_set(self.word) { "|" } else { "" };
        write!(f, "{}{bar}", if negated { "-" } else { "" })?;
        let select = SRC_SEL.get(source);
        let channel = SRC_CHAN.get(source) as usize;
        if select == SEL_LITERAL {
            return write!(f, "{:#010x}{bar}", self.literals[channel]);
        }
        if let Some(name) = special_source(select) {
            return write!(f, "{name}{bar}");
        }
        match select {
            0..128 => write_register(f, select)?,
            128..192 => write!(f, "KC{}[{}]", (select - 128) / 32, select % 32)?,
            256..320 => write!(f, "KC{}[{}]", (select - 192) / 32, select % 32)?,
            448..480 => write!(f, "Param{}", select - 448)?,
            SEL_PREVIOUS_VECTOR => f.write_str("PV")?,
            _ => write!(f, "SEL({select})")?,
        }
        self.write_index(f, SRC_REL.is_set(source))?;
        write!(f, ".{}{bar}", CHANNELS[channel])
    }

    fn write_modifiers(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Attribute::{Choice, Flag, Word};
        let word = self.word;
        let form = self.opcode().form();
        if form == Form::Lds {
            let offset = IDX_OFFSET.iter().rev().fold(0, |sum, field| sum << 1 | field.get(word));
            if offset != 0 {
                write!(f, " OFFSET({offset})")?;
            }
        } else {
            attributes(f, word, &[Flag("CLAMP", CLAMP)])?;
        }
        if form == Form::Op2 {
            // Cayman reuses OMOD to say what becomes of the threads that the update turns off.
            let scale = if self.dialect == Dialect::Cayman && UPDATE_EXEC_MASK.is_set(word) {
                Choice("EXEC_MASK_OP", OMOD, &["", "BREAK", "CONTINUE", "KILL"])
            } else {
                Word("OMOD", OMOD, &["", "OMOD_M2", "OMOD_M4", "OMOD_D2"])
            };
            let updates =
                [Flag("UPDATE_EXEC_MASK", UPDATE_EXEC_MASK), Flag("UPDATE_PRED", UPDATE_PRED)];
            attributes(f, word, &[scale])?;
            attributes(f, word, &updates)?;
        }
        let swizzles: &[&str] = match self.slot {
            Slot::Trans => &["", "SCL_122", "SCL_212", "SCL_221"],
            _ => &["", "VEC_021", "VEC_120", "VEC_102", "VEC_201", "VEC_210"],
        };
        let predicate = Word("PRED_SEL", PRED_SEL, &["", "", "PRED_SEL_ZERO", "PRED_SEL_ONE"]);
        attributes(f, word, &[predicate, Word("BANK_SWIZZLE", BANK_SWIZZLE, swizzles)])
    }
}

impl Display for Alu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(mnemonic) = self.mnemonic() else { return unknown(f, &self.word.to_le_bytes()) };
        write!(f, "{mnemonic} ")?;
        // An LDS result goes to a queue, and the destination's bits hold the operation.
        let mut separator = "";
        if self.opcode().form() != Form::Lds {
            self.write_destination(f)?;
            separator = ", ";
        }
        for index in 0..self.opcode().row().sources.into() {
            f.write_str(std::mem::replace(&mut separator, ", "))?;
            self.write_source(f, index)?;
        }
        self.write_modifiers(f)
    }
}

fn write_register(f: &mut fmt::Formatter<'_>, number: u32) -> fmt::Result {
    if number < FIRST_TEMPORARY { write!(f, "R{number}") } else { write!(f, "T{}", 127 - number) }
}

/// The sources that have no channel.
fn special_source(select: u32) -> Option<&'static str> {
    Some(match select {
        219 => "QA",
        220 => "QB",
        221 => "QA.pop",
        222 => "QB.pop",
        223 => "LDS_DIRECT_A",
        224 => "LDS_DIRECT_B",
        227 => "TIME_HI",
        228 => "TIME_LO",
        229 => "MASK_HI",
        230 => "MASK_LO",
        231 => "HW_WAVE_ID",
        232 => "SIMD_ID",
        233 => "SE_ID",
        234 => "HW_THREADGRP_ID",
        235 => "WAVE_ID_IN_GRP",
        236 => "NUM_THREADGRP_WAVES",
        237 => "HW_ALU_ODD",
        238 => "LOOP_IDX",
        240 => "PARAM_BASE_ADDR",
        241 => "NEW_PRIM_MASK",
        242 => "PRIM_MASK_HI",
        243 => "PRIM_MASK_LO",
        244 => "ONE_DBL_L",
        245 => "ONE_DBL_M",
        246 => "HALF_DBL_L",
        247 => "HALF_DBL_M",
        248 => "0.0f",
        249 => "1.0f",
        250 => "1",
        // Not "-1", which is the source above, negated.
        251 => "M_1_INT",
        252 => "0.5f",
        255 => "PS",
        _ => return None,
    })
}
