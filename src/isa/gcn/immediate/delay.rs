//! The operand of `s_delay_alu`.
//!
//! ```text
//! bits 0 to 3     instid0     what the next instruction depends on
//! bits 4 to 6     instskip    how many instructions after that one the second comes
//! bits 7 to 10    instid1     what the second depends on
//! ```

use crate::isa::field::{Field, bits};
use crate::isa::gcn::named_enum::spells;

const FIRST: Field = bits(0, 3);
const SKIP: Field = bits(4, 6);
const SECOND: Field = bits(7, 10);

/// What an instruction waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dependency {
    #[default]
    None,
    /// The vector instruction that is this many back, from 1 to 4.
    Valu(u8),
    /// The transcendental instruction that is this many back, from 1 to 3.
    Transcendental(u8),
    /// One cycle, for the accumulator of an FMA.
    FmaAccumulator,
    /// This many cycles after a scalar instruction, from 1 to 3.
    SaluCycles(u8),
    /// A value of the field that means nothing.
    Reserved(u8),
}

/// Each dependency and its name, in the order of their values.
const DEPENDENCIES: [(Dependency, &str); 12] = [
    (Dependency::None, "NO_DEP"),
    (Dependency::Valu(1), "VALU_DEP_1"),
    (Dependency::Valu(2), "VALU_DEP_2"),
    (Dependency::Valu(3), "VALU_DEP_3"),
    (Dependency::Valu(4), "VALU_DEP_4"),
    (Dependency::Transcendental(1), "TRANS32_DEP_1"),
    (Dependency::Transcendental(2), "TRANS32_DEP_2"),
    (Dependency::Transcendental(3), "TRANS32_DEP_3"),
    (Dependency::FmaAccumulator, "FMA_ACCUM_CYCLE_1"),
    (Dependency::SaluCycles(1), "SALU_CYCLE_1"),
    (Dependency::SaluCycles(2), "SALU_CYCLE_2"),
    (Dependency::SaluCycles(3), "SALU_CYCLE_3"),
];

/// The name of each skip, from 0. Longer ones are reserved.
const SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

impl Dependency {
    fn decode(field: u32) -> Self {
        match DEPENDENCIES.get(field as usize) {
            Some(&(dependency, _)) => dependency,
            None => Self::Reserved(field as u8),
        }
    }

    /// `None` if it is reserved.
    fn encode(self) -> Option<u32> {
        Some(DEPENDENCIES.iter().position(|(known, _)| *known == self)? as u32)
    }

    /// `None` if it is reserved.
    pub fn name(self) -> Option<&'static str> {
        let (_, name) = DEPENDENCIES[self.encode()? as usize];
        Some(name)
    }

    pub fn named(text: &str) -> Option<Self> {
        let (dependency, _) = DEPENDENCIES.into_iter().find(|(_, name)| spells(text, name))?;
        Some(dependency)
    }
}

/// `None` if it is reserved.
pub(crate) fn skip_name(skip: u8) -> Option<&'static str> {
    SKIPS.get(usize::from(skip)).copied()
}

pub(crate) fn skip_named(text: &str) -> Option<u8> {
    Some(SKIPS.iter().position(|name| spells(text, name))? as u8)
}

/// What two of the instructions after an `s_delay_alu` wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Delay {
    /// For the next instruction.
    pub first: Dependency,
    /// How many instructions after the next one the second is. With 0, they are the same.
    pub skip: u8,
    pub second: Dependency,
}

impl Delay {
    pub fn decode(immediate: u32) -> Self {
        Self {
            first: Dependency::decode(FIRST.get(immediate)),
            skip: SKIP.get(immediate) as u8,
            second: Dependency::decode(SECOND.get(immediate)),
        }
    }

    /// Whether a field has a value that means nothing.
    pub fn is_reserved(self) -> bool {
        matches!(self.first, Dependency::Reserved(_))
            || matches!(self.second, Dependency::Reserved(_))
            || skip_name(self.skip).is_none()
    }

    /// `None` if a field is reserved.
    pub fn encode(self) -> Option<u32> {
        skip_name(self.skip)?;
        let immediate = FIRST.with(0, self.first.encode()?);
        let immediate = SKIP.with(immediate, self.skip.into());
        Some(SECOND.with(immediate, self.second.encode()?) as u32)
    }
}
