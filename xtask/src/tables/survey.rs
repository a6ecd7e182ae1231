//! Flips each bit of one instruction, and sees what changes in LLVM's text.
//!
//! It assumes that a bit which changes an operand of this word has the same meaning in every word of
//! the row. Each bit ends up as fixed, as ignored, or with the operands and modifiers that it changes.
//! A flip that gives the same mnemonic in a shape that one row cannot describe is kept as a variant.

use std::collections::{BTreeMap, BTreeSet};

use super::line::key;
use super::llvm::{Decoded, Opcode, Probe};
use super::register::{ACCUMULATOR, Register, SourceModifiers, VECTOR, VECTOR_PLACE};
use super::word::{Field, Member, Word};

/// A bit, and the text that an operand or modifier has once it is flipped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flip {
    pub bit: u8,
    pub text: String,
}

/// The field that has the bits of these flips, in their order.
pub fn field_of(flips: &[Flip]) -> Field {
    Field::of(flips.iter().map(|flip| flip.bit))
}

/// What the flips showed of one operand.
#[derive(Clone, Debug, Default)]
pub struct SurveyedOperand {
    /// Every bit that changes it.
    pub flips: Vec<Flip>,
    pub code: Field,
    pub high_bit: Option<u8>,
    pub modifiers: SourceModifiers<Option<u8>>,
    pub width_bits: BTreeSet<u8>,
    /// The indexes of LLVM's own operands that hold it.
    pub holders: BTreeSet<usize>,
}

#[derive(Debug)]
pub struct Survey<'a> {
    pub probe: &'a Probe<'a>,
    pub word: Word,
    /// The decoding of `word`.
    pub base: Decoded,
    /// The bits that make it another instruction, or none.
    pub fixed: BTreeSet<u8>,
    pub ignored: BTreeSet<u8>,
    pub operands: Vec<SurveyedOperand>,
    /// The flips that change each modifier, by its key.
    pub modifiers: BTreeMap<String, Vec<Flip>>,
    /// Words of the same mnemonic that need a row of their own.
    pub variants: Vec<Word>,
}

impl<'a> Survey<'a> {
    pub fn new(probe: &'a Probe<'a>, word: Word, base: Decoded) -> Self {
        let mut modifiers = BTreeMap::new();
        for modifier in &base.line.modifiers {
            modifiers.insert(key(modifier).into(), Vec::new());
        }
        let mut survey = Self {
            probe,
            word,
            operands: vec![SurveyedOperand::default(); base.line.operands.len()],
            base,
            fixed: BTreeSet::new(),
            ignored: BTreeSet::new(),
            modifiers,
            variants: Vec::new(),
        };
        for bit in 0..survey.base.bits() {
            survey.flip(bit);
        }
        survey
    }

    pub fn opcode(&self) -> &Opcode {
        self.probe.llvm.opcode(self.base.opcode)
    }

    pub fn generation(&self) -> u8 {
        self.probe.gpu.generation
    }

    /// The decoding of `word`, if it belongs to the same row.
    pub fn decode_in_row(&self, word: Word) -> Option<Decoded> {
        self.probe.decode(self.base.opcode, word).filter(|other| self.is_in_row(other))
    }

    /// An operand's text in `word`, if that belongs to the same row.
    pub fn operand_text(&self, word: Word, index: usize) -> Option<String> {
        Some(self.decode_in_row(word)?.line.operands.swap_remove(index))
    }

    pub fn register(&self, decoded: &Decoded, index: usize) -> Option<Register> {
        Register::parse(&decoded.line.operands[index], self.generation())
    }

    /// The bits of a modifier. There are none if the instruction lacks it.
    pub fn modifier_field(&self, key: &str) -> Field {
        self.modifiers.get(key).map(|flips| field_of(flips)).unwrap_or_default()
    }

    fn is_in_row(&self, other: &Decoded) -> bool {
        let base = &self.base;
        other.size == base.size
            && other.line.mnemonic == base.line.mnemonic
            && other.line.operands.len() == base.line.operands.len()
            && (other.opcode == base.opcode || base.has_many_sizes())
    }

    fn flip(&mut self, bit: u8) {
        if let Some(index) = self.wide_operand_with_vector_bit(bit) {
            self.operands[index].code.members.push(Member { bit, place: VECTOR_PLACE });
            return;
        }
        let word = self.word.flipped(bit);
        let Some(other) = self.probe.decode(self.base.opcode, word) else {
            self.fixed.insert(bit);
            return;
        };
        if !self.is_in_row(&other) || !self.record(bit, &other) {
            self.fixed.insert(bit);
            if other.line.mnemonic == self.base.line.mnemonic && other.size == self.base.size {
                self.variants.push(word);
            }
        } else if other.line.text == self.base.line.text {
            self.ignored.insert(bit);
        }
    }

    /// The operand that `bit` makes a vector register, if no scalar one is as wide. Flipping that bit
    /// alone would crash LLVM, so the bit below is flipped with it, which gives the constant 0.
    fn wide_operand_with_vector_bit(&self, bit: u8) -> Option<usize> {
        if bit == 0 || !self.word.bit(bit) {
            return None;
        }
        let index = (0..self.operands.len()).find(|&index| {
            self.operands[index].code.bit_at(VECTOR_PLACE - 1) == Some(bit - 1)
                && self.register(&self.base, index).is_some_and(|wide| !wide.has_scalar_width())
        })?;
        let text = self.operand_text(self.word.flipped(bit).flipped(bit - 1), index)?;
        if text == "0" { Some(index) } else { None }
    }

    /// False, with nothing recorded, if the change is of a kind that one row cannot describe.
    fn record(&mut self, bit: u8, other: &Decoded) -> bool {
        let keys = self.changed_modifiers(other);
        // A compressed export reads its operands from other fields.
        if keys.contains("compr") {
            return false;
        }
        let mut changed = Vec::new();
        for (index, text) in other.line.operands.iter().enumerate() {
            if *text == self.base.line.operands[index] {
                continue;
            }
            let mut operand = self.operands[index].clone();
            operand.flips.push(Flip { bit, text: text.clone() });
            if operand.holders.is_empty() && keys.is_empty() {
                operand.holders = self.changed_holders(other);
            }
            let old = self.register(&self.base, index);
            let is_explained = match (old, self.register(other, index)) {
                (Some(old), Some(new)) => operand.record(bit, old, new),
                _ => false,
            };
            let is_register = old.is_some_and(|old| old.width > 0 || old.is_off());
            if is_register && !is_explained {
                return false;
            }
            // The first change may have been to a modifier or a width, which LLVM keeps apart.
            if is_register && operand.code.width() == 0 {
                operand.holders.clear();
            }
            changed.push((index, operand));
        }
        for (index, operand) in changed {
            self.operands[index] = operand;
        }
        for key in keys {
            let text = other.line.modifier(&key);
            self.modifiers.entry(key).or_default().push(Flip { bit, text });
        }
        true
    }

    /// The keys of the modifiers that `other` prints differently.
    fn changed_modifiers(&self, other: &Decoded) -> BTreeSet<String> {
        let mut keys = BTreeSet::new();
        for modifier in self.base.line.modifiers.iter().chain(&other.line.modifiers) {
            let key = key(modifier);
            if self.base.line.modifier(key) != other.line.modifier(key) {
                keys.insert(key.into());
            }
        }
        keys
    }

    /// The indexes of LLVM's own operands that differ in `other`.
    fn changed_holders(&self, other: &Decoded) -> BTreeSet<usize> {
        let base = &self.base.operands;
        (0..base.len()).filter(|&index| other.operands.get(index) != Some(&base[index])).collect()
    }
}

impl SurveyedOperand {
    /// Notes what `bit` does to a register. False if that is nothing a slot can do.
    fn record(&mut self, bit: u8, old: Register, new: Register) -> bool {
        let mut changed = old.code ^ new.code;
        let are_both_vectors = old.code & new.code & VECTOR != 0;
        if !are_both_vectors {
            changed &= !ACCUMULATOR;
        }
        if old.is_off() || new.is_off() || (changed == 0 && old.width != new.width) {
            self.width_bits.insert(bit);
        } else if old.modifiers.neg != new.modifiers.neg {
            self.modifiers.neg = Some(bit);
        } else if old.modifiers.abs != new.modifiers.abs {
            self.modifiers.abs = Some(bit);
        } else if old.modifiers.sext != new.modifiers.sext {
            self.modifiers.sext = Some(bit);
        } else if changed == 0 {
            self.high_bit = Some(bit);
        } else {
            let place = changed.ilog2() as u8;
            if !changed.is_power_of_two() || self.code.bit_at(place).is_some() {
                return false;
            }
            self.code.members.push(Member { bit, place });
        }
        true
    }
}
