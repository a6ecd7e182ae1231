//! Finding the instructions that have one of some opcodes.

use super::Machine;
use super::form::{Form, Part};
use super::index::Index;
use super::parse::split_suffix;
use super::tables::OPCODES;
use super::tokens::key;
use super::word::{Word, load};
use crate::selection::glob_matches;

/// With more first words than this to look for, walking all the code is as quick.
const MOST_FILTERS: usize = 8;
/// Words that are tested together, which the compiler does with vector instructions.
const BLOCK: usize = 64;

/// Whether a glob stands for a mnemonic: in any of its encodings, unless the glob names one.
pub(crate) fn names(glob: &str, mnemonic: &str) -> bool {
    let matches = |name: &str| glob_matches(glob.as_bytes(), name.as_bytes());
    matches(mnemonic) || matches(split_suffix(mnemonic).0)
}

/// Opcodes of any GPU.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct OpcodeSet(Vec<u16>);

impl OpcodeSet {
    /// A glob for one instruction also stands for each pair that has it as a half.
    pub fn named(glob: &str) -> Self {
        let (base, suffix) = split_suffix(glob);
        let prefix = base.split(['*', '?']).next().unwrap_or_default();
        let may_be_half = prefix.starts_with("v_dual") || "v_dual".starts_with(prefix);
        let prefix = if may_be_half { &prefix[..prefix.len().min(6)] } else { prefix };
        let first = OPCODES.partition_point(|opcode| opcode.0 < prefix);
        let is_named = |&index: &usize| {
            let opcode = &OPCODES[index];
            let is_only_encoding =
                opcode.0 == base && opcode.1.iter().any(|row| row.form().has_suffix(base, suffix));
            is_only_encoding
                || if glob.contains("::") {
                    names(glob, opcode.0)
                } else {
                    opcode.0.split(" :: ").any(|half| names(glob, half))
                }
        };
        Self(
            (first..OPCODES.len())
                .take_while(|&index| OPCODES[index].0.starts_with(prefix))
                .filter(is_named)
                .map(|index| index as u16)
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, word: &Word) -> bool {
        word.known.is_some_and(|(opcode, _)| self.0.binary_search(&opcode).is_ok())
    }

    pub fn exists_on(&self, machine: Machine) -> bool {
        self.0.iter().flat_map(|&index| OPCODES[usize::from(index)].1).any(|row| row.is_on(machine))
    }

    /// Fails with the index of the first word that no encoding could have, or their number if one is
    /// missing. Only the count of operands and the keys of modifiers are checked.
    pub fn check_shape(&self, words: &[&str]) -> Result<(), usize> {
        let forms =
            self.0.iter().flat_map(|&index| OPCODES[usize::from(index)].1).map(|row| row.form());
        let mut furthest = 0;
        for form in forms {
            match misfit(form, words) {
                None => return Ok(()),
                Some(index) => furthest = furthest.max(index),
            }
        }
        Err(furthest)
    }

    pub fn finder(&self, machine: Machine) -> Finder {
        let index = Index::of(machine);
        let rows = self
            .0
            .iter()
            .flat_map(|&opcode| OPCODES[usize::from(opcode)].1)
            .filter(|row| row.is_on(machine));
        let mut filters: Vec<(u32, u32)> =
            rows.map(|row| (row.form().mask as u32, (row.1 & row.form().mask) as u32)).collect();
        filters.sort_unstable();
        filters.dedup();
        let mut wanted = vec![false; OPCODES.len()];
        self.0.iter().for_each(|&opcode| wanted[usize::from(opcode)] = true);
        Finder { index, filters, wanted }
    }
}

impl std::fmt::Debug for OpcodeSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} opcodes", self.0.len())
    }
}

fn misfit(form: &Form, words: &[&str]) -> Option<usize> {
    if form.parts().any(|part| part.is_phrase() || matches!(part, Part::Join)) {
        return None;
    }
    let has_target = form.parts().next().is_some_and(|first| !first.is_operand())
        && form.parts().any(Part::is_operand);
    let count = form.parts().filter(|part| part.is_operand()).count() + usize::from(has_target);
    let is_modifier = |word: &str| {
        form.parts().any(|part| match part {
            Part::Number { key: name, .. } => !name.is_empty() && key(word) == *name,
            Part::Choice { is_operand: false, texts, .. } => {
                texts.iter().flat_map(|text| text.split(' ')).any(|text| key(text) == key(word))
            }
            _ => false,
        })
    };
    if words.len() < count {
        Some(words.len())
    } else {
        (count..words.len()).find(|&index| !is_modifier(words[index]))
    }
}

/// A set of opcodes, made ready for one GPU.
#[derive(Debug)]
pub(crate) struct Finder {
    index: &'static Index,
    /// The mask and value of each first word that they can have.
    filters: Vec<(u32, u32)>,
    wanted: Vec<bool>,
}

impl Finder {
    /// The offset of each instruction that is in the set.
    pub fn find(&self, code: &[u8]) -> Vec<usize> {
        let (mut found, mut offset, end) = (Vec::new(), 0, self.last_candidate(code));
        while offset < end {
            let rest = &code[offset..];
            let first = rest
                .first_chunk()
                .map_or_else(|| load(rest)[0].into(), |bytes| u64::from_le_bytes(*bytes));
            match self.index.find(first, || load(rest)).filter(|(_, words)| 4 * words <= rest.len())
            {
                Some((entry, words)) => {
                    if self.wanted[usize::from(entry.opcode)] {
                        found.push(offset);
                    }
                    offset += 4 * words;
                }
                None => offset += 4,
            }
        }
        found
    }

    /// An offset past every word that looks like the start of one. Only a walk can tell a start from
    /// a literal, but most code has no such word at all.
    fn last_candidate(&self, code: &[u8]) -> usize {
        if self.filters.len() > MOST_FILTERS {
            return code.len();
        }
        let has = |block: &[[u8; 4]], &(mask, value): &(u32, u32)| {
            block.iter().fold(false, |any, word| any | (u32::from_le_bytes(*word) & mask == value))
        };
        let last = code
            .as_chunks()
            .0
            .chunks(BLOCK)
            .rposition(|block| self.filters.iter().any(|filter| has(block, filter)));
        last.map_or(0, |block| code.len().min(4 * BLOCK * (block + 1)))
    }
}
