//! Flips each bit of one instruction, and sees what changes in LLVM's text.

use std::collections::{BTreeMap, BTreeSet};

use super::line::{ACCUMULATOR, Register, VECTOR, key};
use super::llvm::{Decoded, Probe};
use super::word::{Field, Word};

/// What the flips showed of one operand.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// Every bit that changes it, with the text that it then has.
    pub texts: Vec<(u8, String)>,
    pub code: Field,
    pub high_bit: Option<u8>,
    pub modifiers: [Option<u8>; 3],
    pub width_bits: BTreeSet<u8>,
    /// The indexes of LLVM's own operands that hold it.
    pub holders: BTreeSet<usize>,
}

#[derive(Debug)]
pub struct Survey<'a> {
    pub probe: &'a Probe<'a>,
    pub word: Word,
    pub base: Decoded,
    /// The bits that make it another instruction, or none.
    pub fixed: BTreeSet<u8>,
    pub ignored: BTreeSet<u8>,
    pub operands: Vec<Seen>,
    pub modifiers: BTreeMap<String, Vec<(u8, String)>>,
    /// Words of the same mnemonic that need a row of their own.
    pub variants: Vec<Word>,
}

/// LLVM has an opcode for each size of these instructions' operands, where one row will do.
pub fn has_many_sizes(decoded: &Decoded) -> bool {
    decoded.line.is_image() || decoded.line.name.contains("f8f6f4")
}

impl<'a> Survey<'a> {
    pub fn new(probe: &'a Probe<'a>, word: Word, base: Decoded) -> Self {
        let operands = vec![Seen::default(); base.line.operands.len()];
        let mut survey = Self {
            probe,
            word,
            base,
            fixed: BTreeSet::new(),
            ignored: BTreeSet::new(),
            operands,
            modifiers: BTreeMap::new(),
            variants: Vec::new(),
        };
        for modifier in &survey.base.line.modifiers {
            survey.modifiers.insert(key(modifier).into(), Vec::new());
        }
        (0..8 * survey.base.size as u8).for_each(|bit| survey.flip(bit));
        survey
    }

    /// The decoding of `word`, if it belongs to the same row.
    pub fn same(&self, word: Word) -> Option<Decoded> {
        self.probe.decode(self.base.opcode, word, 0).filter(|other| self.is_same(other))
    }

    fn is_same(&self, other: &Decoded) -> bool {
        let base = &self.base;
        let is_alike = other.size == base.size
            && other.line.name == base.line.name
            && other.line.operands.len() == base.line.operands.len();
        is_alike && (other.opcode == base.opcode || has_many_sizes(base))
    }

    pub fn register(&self, decoded: &Decoded, index: usize) -> Option<Register> {
        Register::parse(&decoded.line.operands[index], self.probe.generation)
    }

    fn flip(&mut self, bit: u8) {
        // There are no scalar registers of some widths, and LLVM does not survive being asked for one.
        let is_too_wide = |index: usize| {
            self.register(&self.base, index)
                .is_some_and(|register| !matches!(register.width, 0..=4 | 8 | 16))
        };
        let wide = (0..self.operands.len()).find(|&index| {
            is_too_wide(index)
                && self.operands[index].code.bit_at(7) == bit.checked_sub(1)
                && bit > 0
        });
        if self.word.bit(bit)
            && let Some(index) = wide
        {
            match self.same(self.word.flipped(bit).flipped(bit - 1)) {
                Some(other) if other.line.operands[index] == "0" => {
                    return self.operands[index].code.0.push((bit, 8));
                }
                _ => {}
            }
        }
        let word = self.word.flipped(bit);
        let Some(other) = self.probe.decode(self.base.opcode, word, 0) else {
            self.fixed.insert(bit);
            return;
        };
        if !self.is_same(&other) || !self.record(bit, &other) {
            self.fixed.insert(bit);
            if other.line.name == self.base.line.name && other.size == self.base.size {
                self.variants.push(word);
            }
        } else if other.line.text == self.base.line.text {
            self.ignored.insert(bit);
        }
    }

    /// False if the change is of a kind that one row cannot describe.
    fn record(&mut self, bit: u8, other: &Decoded) -> bool {
        let base = &self.base.line;
        let keys: BTreeSet<&str> = base
            .modifiers
            .iter()
            .chain(&other.line.modifiers)
            .map(|modifier| key(modifier))
            .collect();
        let keys: Vec<&str> =
            keys.into_iter().filter(|key| base.modifier(key) != other.line.modifier(key)).collect();
        // A compressed export reads its operands from other fields.
        if keys.contains(&"compr") {
            return false;
        }
        let mut changed = Vec::new();
        for index in (0..self.operands.len())
            .filter(|&index| base.operands[index] != other.line.operands[index])
        {
            let mut seen = self.operands[index].clone();
            seen.texts.push((bit, other.line.operands[index].clone()));
            if seen.holders.is_empty() && keys.is_empty() {
                seen.holders = (0..self.base.operands.len())
                    .filter(|&at| other.operands.get(at) != Some(&self.base.operands[at]))
                    .collect();
            }
            let old = self.register(&self.base, index);
            let new = self.register(other, index);
            let is_named = old.is_some_and(|old| old.width > 0 || old.is_off());
            if !old.zip(new).is_some_and(|(old, new)| seen.record(bit, old, new)) && is_named {
                return false;
            }
            // The first change may have been to a modifier or a width, which LLVM keeps apart.
            if seen.code.0.is_empty() && is_named {
                seen.holders.clear();
            }
            changed.push((index, seen));
        }
        changed.into_iter().for_each(|(index, seen)| self.operands[index] = seen);
        for key in keys {
            self.modifiers.entry(key.into()).or_default().push((bit, other.line.modifier(key)));
        }
        true
    }
}

impl Seen {
    fn record(&mut self, bit: u8, old: Register, new: Register) -> bool {
        let both_vectors = old.code & new.code & VECTOR != 0;
        let changed = (old.code ^ new.code) & if both_vectors { u16::MAX } else { !ACCUMULATOR };
        if old.is_off() || new.is_off() || (changed == 0 && old.width != new.width) {
            self.width_bits.insert(bit);
        } else if let Some(index) =
            (0..3).find(|&index| old.modifiers[index] != new.modifiers[index])
        {
            self.modifiers[index] = Some(bit);
        } else if changed == 0 {
            self.high_bit = Some(bit);
        } else if changed.is_power_of_two() && self.code.bit_at(changed.ilog2() as u8).is_none() {
            self.code.0.push((bit, changed.ilog2() as u8));
        } else {
            return false;
        }
        true
    }
}
