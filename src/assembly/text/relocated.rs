//! Finding again, in a text, the fields that a linker fills in.
//!
//! No relocation is added or removed. So each old one must be in the text: as an operand with the same
//! symbol and offset, or as the same bits at the same place.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::expression::Term;
use crate::assembly::links::{Links, Target};
use crate::assembly::names::Names;
use crate::assembly::variant::Variant;
use crate::container::MovedField;
use crate::graph::Body;
use crate::isa::Instruction;
use crate::isa::gcn::Inst;

/// An operand, apart from the label of the instruction that reads the program counter.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Key {
    symbol: String,
    variant: Variant,
    constant: i64,
    has_reader: bool,
}

pub(super) struct RelocatedFields<'a> {
    body: &'a Body,
    links: &'a Links,
    /// The indexes of the old instructions that have each operand, and are not yet found.
    wanted: HashMap<Key, VecDeque<usize>>,
    /// By their old offsets.
    found: BTreeMap<usize, MovedField>,
}

impl<'a> RelocatedFields<'a> {
    pub fn of(body: &'a Body, links: &'a Links, names: &Names<'_>) -> Self {
        let mut wanted: HashMap<Key, VecDeque<usize>> = HashMap::new();
        for (&index, link) in &links.by_index {
            let Target::Relocated(variant, anchor) = link.target else { continue };
            let reader_size = link.reader.as_ref().map_or(0, |reader| reader.len());
            let named = names.of_anchor(anchor, link.addend);
            let key = Key {
                symbol: named.name.into(),
                variant,
                constant: named.offset.wrapping_sub(reader_size as i64),
                has_reader: link.reader.is_some(),
            };
            wanted.entry(key).or_default().push_back(index);
        }
        Self { body, links, wanted, found: BTreeMap::new() }
    }

    /// If the old code has the operand `symbol + constant - reader`, takes that for the one of `inst`, which
    /// is at `offset`. The result has the old field's bits.
    pub fn find(
        &mut self,
        inst: &Inst,
        offset: usize,
        symbol: &Term,
        constant: i64,
        reader: Option<usize>,
    ) -> Option<Inst> {
        let key = Key {
            symbol: symbol.name.clone(),
            variant: symbol.variant?,
            constant,
            has_reader: reader.is_some(),
        };
        let index = self.wanted.get_mut(&key)?.pop_front()?;
        let old_inst = &self.body.insts[index];
        let old = self.body.offset_of(index) + old_inst.literal_offset()?;
        let new = offset + inst.literal_offset()?;
        let mut field = MovedField { old, new, old_base: old, new_base: new };
        if let (Some(old_reader), Some(reader)) = (&self.links.by_index[&index].reader, reader) {
            field.old_base = old_reader.end;
            field.new_base = reader + old_reader.len();
        }
        self.found.insert(old, field);

        let mut literal = [0; size_of::<i64>()];
        let bits = &old_inst.bytes()[old_inst.literal_offset()?..old_inst.size()];
        literal[..bits.len()].copy_from_slice(bits);
        inst.with_literal(i64::from_le_bytes(literal))
    }

    /// Where each field is in `bytes`, or else the old instruction of one that they lack.
    pub fn finish(mut self, bytes: &[u8]) -> Result<Vec<MovedField>, Instruction> {
        let taken: HashSet<usize> = self.found.values().map(|field| field.new).collect();
        for relocation in &self.body.relocations {
            let old = relocation.address.distance_from(self.body.address());
            let Some(index) = self.body.index_around(relocation.address) else { continue };
            if self.found.contains_key(&old) {
                continue;
            }
            let inst = &self.body.insts[index];
            let there = bytes.get(self.body.offset_of(index)..).unwrap_or_default();
            let is_taken = taken.contains(&old);
            if is_taken || !there.starts_with(&inst.bytes()[..inst.size()]) {
                return Err(self.body.instruction(index));
            }
            self.found.insert(old, MovedField { old, new: old, old_base: old, new_base: old });
        }
        Ok(self.found.into_values().collect())
    }
}
