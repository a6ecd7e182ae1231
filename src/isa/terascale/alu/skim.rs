//! Skipping the ALU groups that a search has no use for, without building them.

use super::group::Group;
use super::inst::{LAST, SEL_LITERAL};
use super::opcode::{AluOpcode, OP2_INST, OpcodeSet};
use crate::isa::terascale::dialect::{Dialect, WORD_BYTES};

/// The lowest bit of each source.
const SOURCES: u64 = 1 | 1 << 13 | 1 << 32;
const SELECTS: u64 = 0x1ff * SOURCES;
/// The bit above each source's SEL. Two more up is the upper bit of its CHAN.
const CARRIES: u64 = SOURCES << 9;
/// A word's class is its number of sources, with these flags.
const WANTED: u8 = 4;
const UNUSUAL: u8 = 8;
/// For each class, the carries of the sources that it reads.
const READ: [u64; 4] = [0, 1 << 9, 1 << 9 | 1 << 22, CARRIES];

type Classes = [u8; OP2_INST.values()];

/// An unknown word is unusual, and so is an LDS one, whose opcode is in other bits.
static CLASSES: [Classes; 2] = [classes(Dialect::Evergreen), classes(Dialect::Cayman)];

const fn classes(dialect: Dialect) -> Classes {
    let mut classes = [UNUSUAL; OP2_INST.values()];
    let mut field = 0;
    while field < classes.len() {
        if let Some(sources) = AluOpcode::sources_by_field(field as u16, dialect) {
            classes[field] = sources;
        }
        field += 1;
    }
    classes
}

/// Where skipping stopped.
#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    /// A sound group of known instructions, one of them wanted.
    Wanted(Group),
    /// The start of a group that has an unusual word or is damaged, or else the end.
    At(usize),
}

#[derive(Debug)]
pub struct Skimmer {
    classes: Classes,
    dialect: Dialect,
}

impl Skimmer {
    pub fn new(dialect: Dialect, wanted: &OpcodeSet) -> Self {
        let mut classes = CLASSES[dialect as usize];
        wanted.iter().for_each(|opcode| {
            classes[opcode.field_values()].iter_mut().for_each(|class| *class |= WANTED)
        });
        Self { classes, dialect }
    }

    /// Goes on from the group at word `start`. `code` ends where the clause does.
    #[inline]
    pub fn skip(&self, code: &[[u8; WORD_BYTES]], mut start: usize) -> Stop {
        let most = Group::most_instructions(self.dialect);
        let mut next = start;
        let mut classes = 0;
        let mut literals = 0;
        let mut upper_literals = 0;
        while let Some(word) = code.get(next).map(|bytes| u64::from_le_bytes(*bytes)) {
            let class = self.classes[OP2_INST.get(word) as usize];
            // Adding all ones carries out of a field unless it is zero.
            let others = ((word ^ (u64::from(SEL_LITERAL) * SOURCES)) & SELECTS) + SELECTS;
            let own = !others & READ[usize::from(class % 4)];
            (classes, literals, upper_literals) =
                (classes | class, literals | own, upper_literals | own & word >> 2);
            next += 1;
            if LAST.is_set(word) {
                let length = next - start;
                let literal_words = usize::from(literals != 0) + usize::from(upper_literals != 0);
                next += literal_words;
                if classes & UNUSUAL != 0 || length > most || next > code.len() {
                    break;
                } else if classes & WANTED != 0 {
                    return Stop::Wanted(Group::measured(
                        code,
                        start,
                        length,
                        literal_words,
                        self.dialect,
                    ));
                }
                (start, classes, literals, upper_literals) = (next, 0, 0, 0);
            }
        }
        Stop::At(start)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::opcode::Form;
    use super::*;

    /// Mostly real opcodes, literals and ends of groups, which random bits would seldom be.
    fn word() -> impl Strategy<Value = [u8; 8]> {
        let opcodes: Vec<_> = AluOpcode::all().collect();
        (any::<u64>(), any::<u64>(), prop::sample::select(opcodes)).prop_map(
            |(bits, dice, opcode)| {
                let literals = 0x1ff * (dice & dice >> 1 & SOURCES);
                let word = bits & !literals | (u64::from(SEL_LITERAL) * SOURCES) & literals;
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
