//! Skipping the ALU groups that a search has no use for, without building them.
//!
//! This is the fast twin of `Group::read`. It assumes that it starts at the first word of a group.
//! It guarantees that each group that it passes is sound and has only known opcodes, none of them
//! wanted. It leaves all else to `Group::read`, so it has no errors of its own.
//!
//! A word costs one look-up, by its `OP2_INST`, and no branch for its sources: one addition finds
//! the literals among all three.

use super::group::{Extent, Group};
use super::layout::{LAST, MOST_SOURCES, OP2_INST, SEL_LITERAL, SOURCES, SRC_SEL};
use super::opcode::{AluOpcode, OpcodeSet};
use crate::isa::terascale::dialect::{Dialect, WORD_BYTES};

const SEL_ONES: u64 = SRC_SEL.values() as u64 - 1;
/// The lowest bit of each source. Multiplying by it repeats a value in all three.
const EACH_SOURCE: u64 =
    SOURCES[0].lowest_bit() | SOURCES[1].lowest_bit() | SOURCES[2].lowest_bit();
const ALL_SEL_BITS: u64 = SEL_ONES * EACH_SOURCE;
const ALL_LITERAL: u64 = SEL_LITERAL as u64 * EACH_SOURCE;
/// A source's flag is the bit above its SEL. The upper bit of its CHAN is this much higher.
const FLAG_TO_UPPER_CHAN: u32 = 2;
/// For each number of sources, the flags of the sources that are read.
const FLAGS_READ: [u64; MOST_SOURCES + 1] =
    [0, flag(0), flag(0) | flag(1), flag(0) | flag(1) | flag(2)];

const fn flag(source: usize) -> u64 {
    SOURCES[source].lowest_bit() * (SEL_ONES + 1)
}

/// What skimming needs to know of an opcode: its number of sources, and two marks.
type Class = u8;
const SOURCE_COUNT: Class = 0b0011;
const WANTED: Class = 0b0100;
/// An unknown word is unusual, and so is an LDS one, whose opcode is in other bits.
const UNUSUAL: Class = 0b1000;

/// The class of each value of `OP2_INST`.
type Classes = [Class; OP2_INST.values()];

static EVERGREEN_CLASSES: Classes = classes(Dialect::Evergreen);
static CAYMAN_CLASSES: Classes = classes(Dialect::Cayman);

const fn classes(dialect: Dialect) -> Classes {
    let mut classes = [UNUSUAL; OP2_INST.values()];
    let mut field = 0;
    while field < classes.len() {
        if let Some(opcode) = AluOpcode::of_op2_inst(field as u16)
            && opcode.exists_in(dialect)
        {
            classes[field] = opcode.sources() as Class;
        }
        field += 1;
    }
    classes
}

/// Where skipping stopped.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// A sound group of known instructions, one of them wanted.
    Wanted(Group),
    /// The start of a group that has an unusual word or is damaged, or else the end.
    At(usize),
}

/// What the words of one group have between them.
#[derive(Default)]
struct Summary {
    classes: Class,
    /// The flags of the sources that are literals.
    literals: u64,
    /// The flags of those that are literal z or w.
    upper_literals: u64,
}

impl Summary {
    #[inline(always)]
    fn add(&mut self, word: u64, class: Class) {
        // A literal's SEL becomes 0. Adding all ones then carries into the flag of every other source.
        let not_literals = ((word ^ ALL_LITERAL) & ALL_SEL_BITS) + ALL_SEL_BITS;
        let literals = !not_literals & FLAGS_READ[usize::from(class & SOURCE_COUNT)];
        self.classes |= class;
        self.literals |= literals;
        self.upper_literals |= literals & (word >> FLAG_TO_UPPER_CHAN);
    }

    #[inline(always)]
    fn literal_words(&self) -> usize {
        usize::from(self.literals != 0) + usize::from(self.upper_literals != 0)
    }
}

#[derive(Debug)]
pub(crate) struct Skimmer {
    classes: Classes,
    dialect: Dialect,
}

impl Skimmer {
    pub fn new(dialect: Dialect, wanted: &OpcodeSet) -> Self {
        let mut classes = match dialect {
            Dialect::Evergreen => EVERGREEN_CLASSES,
            Dialect::Cayman => CAYMAN_CLASSES,
        };
        for opcode in wanted.iter() {
            for class in &mut classes[opcode.op2_inst_values()] {
                *class |= WANTED;
            }
        }
        Self { classes, dialect }
    }

    /// Goes on from the group at word `start`. `code` ends where the clause does.
    #[inline]
    pub fn skip(&self, code: &[[u8; WORD_BYTES]], mut start: usize) -> Stop {
        let most_instructions = Group::most_instructions(self.dialect);
        let mut next = start;
        let mut summary = Summary::default();
        while let Some(&bytes) = code.get(next) {
            let word = u64::from_le_bytes(bytes);
            summary.add(word, self.classes[OP2_INST.get(word) as usize]);
            next += 1;
            if !LAST.is_set(word) {
                continue;
            }
            let instructions = next - start;
            let literal_words = summary.literal_words();
            next += literal_words;
            if summary.classes & UNUSUAL != 0
                || instructions > most_instructions
                || next > code.len()
            {
                break;
            }
            if summary.classes & WANTED != 0 {
                let extent = Extent { start, instructions, literal_words };
                return Stop::Wanted(Group::at(code, extent, self.dialect));
            }
            start = next;
            summary = Summary::default();
        }
        Stop::At(start)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::row::Form;
    use super::*;

    /// Mostly real opcodes, literals and ends of groups, which random bits would seldom be.
    fn word() -> impl Strategy<Value = [u8; 8]> {
        let opcodes: Vec<_> = AluOpcode::all().collect();
        (any::<u64>(), any::<u64>(), prop::sample::select(opcodes)).prop_map(
            |(bits, dice, opcode)| {
                let literals = SEL_ONES * (dice & dice >> 1 & EACH_SOURCE);
                let word = bits & !literals | ALL_LITERAL & literals;
                if dice >> 60 == 0 { word } else { opcode.put_into(word) }.to_le_bytes()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_stops_where_reading_each_group_would(code in vec(word(), 0..24), is_cayman: bool, wanted in 0..200_usize) {
            let dialect = if is_cayman { Dialect::Cayman } else { Dialect::Evergreen };
            let wanted: OpcodeSet = AluOpcode::all().skip(wanted).take(3).collect();
            let is_lds = |opcode: AluOpcode| opcode.form() == Form::Lds;
            let mut start = 0;
            let expected = loop {
                match Group::read(&code, start, dialect) {
                    Ok(group) if group.has_unknown() || group.opcodes().any(is_lds) => break Stop::At(start),
                    Ok(group) if group.opcodes().any(|opcode| wanted.contains(opcode)) => break Stop::Wanted(group),
                    Ok(group) => start = group.end(),
                    Err(_) => break Stop::At(start),
                }
            };
            prop_assert_eq!(Skimmer::new(dialect, &wanted).skip(&code, 0), expected);
        }
    }
}
