//! The opcodes that a mnemonic with wildcards stands for.

use super::shape::{RuleWord, first_wrong_word};
use super::tokens::JOIN;
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::mnemonic::{PAIR_JOIN, split_suffix};
use crate::isa::gcn::tables::OPCODES;
use crate::isa::gcn::tables::form::{Opcode, Part, Row};
use crate::selection::glob_matches;

/// What each half of a VOPD pair starts with.
const PAIR_PREFIX: &str = "v_dual";

/// Whether a glob stands for a mnemonic: in any of its encodings, unless the glob names one.
pub(crate) fn names(glob: &str, mnemonic: &str) -> bool {
    let (base, _) = split_suffix(mnemonic);
    [mnemonic, base].iter().any(|name| glob_matches(glob.as_bytes(), name.as_bytes()))
}

/// A glob for one instruction also stands for each pair that has it as a half.
fn names_opcode(glob: &str, opcode: &Opcode) -> bool {
    let (base, suffix) = split_suffix(glob);
    // An instruction with one encoding is printed without the suffix, but may be written with it.
    if opcode.mnemonic == base && opcode.rows.iter().any(|row| row.form().has_suffix(suffix)) {
        return true;
    }
    if glob.contains(JOIN) {
        return names(glob, opcode.mnemonic);
    }
    opcode.mnemonic.split(PAIR_JOIN).any(|half| names(glob, half))
}

/// What every mnemonic that a glob stands for starts with.
fn common_prefix(glob: &str) -> &str {
    let (base, _) = split_suffix(glob);
    let prefix = base.split(['*', '?']).next().unwrap_or_default();
    // It may be the second half of a pair.
    if prefix.starts_with(PAIR_PREFIX) { PAIR_PREFIX } else { prefix }
}

/// Opcodes of any GPU, by their indexes in the tables, in order.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct OpcodeSet(Vec<u16>);

impl OpcodeSet {
    pub fn named(glob: &str) -> Self {
        let prefix = common_prefix(glob);
        let first = OPCODES.partition_point(|opcode| opcode.mnemonic < prefix);
        let mut indexes = Vec::new();
        for (index, opcode) in OPCODES.iter().enumerate().skip(first) {
            if !opcode.mnemonic.starts_with(prefix) {
                break;
            }
            if names_opcode(glob, opcode) {
                indexes.push(index as u16);
            }
        }
        Self(indexes)
    }

    /// The opcodes that have a wanted row, on any GPU.
    pub fn with_row(is_wanted: impl Fn(&Row) -> bool) -> Self {
        let mut indexes = Vec::new();
        for (index, opcode) in OPCODES.iter().enumerate() {
            if opcode.rows.iter().any(&is_wanted) {
                indexes.push(index as u16);
            }
        }
        Self(indexes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, inst: &Inst) -> bool {
        inst.known.is_some_and(|(opcode, _)| self.0.binary_search(&opcode).is_ok())
    }

    pub fn exists_on(&self, machine: Machine) -> bool {
        self.rows().any(|row| row.is_on(machine))
    }

    /// Whether a mnemonic alone is no instruction.
    pub fn needs_operands(&self) -> bool {
        self.rows().all(|row| row.form().parts().any(is_needed_operand))
    }

    /// Whether the one operand is written as several words, as a wait's is.
    pub fn takes_phrase(&self) -> bool {
        self.rows().any(|row| row.form().parts().any(Part::is_phrase))
    }

    /// The index of the first word that no encoding could have, or their number if one is missing.
    pub fn first_wrong_word(&self, words: &[RuleWord<'_>]) -> Option<usize> {
        let mut furthest = 0;
        for row in self.rows() {
            furthest = furthest.max(first_wrong_word(row.form(), words)?);
        }
        Some(furthest)
    }

    pub(crate) fn indexes(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|&index| index.into())
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static Row> {
        self.indexes().flat_map(|index| OPCODES[index].rows)
    }
}

fn is_needed_operand(part: &Part) -> bool {
    part.is_operand() && !matches!(part, Part::Number { is_optional: true, .. })
}

impl std::fmt::Debug for OpcodeSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} opcodes", self.0.len())
    }
}
