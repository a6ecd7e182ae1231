//! Describes the register fields of a surveyed instruction.

use std::collections::BTreeSet;

use super::line::{ADDRESSES, Register};
use super::llvm::{Decoded, Flag, Opcode};
use super::model::{ACCEPTS, Slot, Width};
use super::survey::Survey;
use super::word::Field;

/// Our name for each of LLVM 22's operand types that takes constants. The first 14 take literals too.
#[rustfmt::skip]
const TYPES: [&str; 31] = [
    "I32", "I64", "I16", "F32", "F64", "Bf16", "F16", "PackedBf16", "PackedF16", "SplatF16", "I32", "RawF16", "I32", "F32",
    "I16", "I32", "I64", "Bf16", "F16", "F32", "F64", "I32", "PackedBf16", "PackedF16", "I32",
    "F32", "F16", "F64", "I32", "F32", "F64",
];
const FIRST_TYPE: usize = 13;
const LITERAL_TYPES: usize = 14;
/// The types of a literal that is part of the encoding.
const OWN_LITERAL_TYPES: std::ops::Range<usize> = 25..28;

impl Survey<'_> {
    pub fn opcode(&self) -> &Opcode {
        &self.probe.llvm.opcodes[self.base.opcode as usize]
    }

    fn type_index(&self, index: usize) -> Option<usize> {
        let types = self.operands[index]
            .holders
            .iter()
            .filter_map(|&holder| self.opcode().types.get(holder));
        types
            .filter_map(|&kind| usize::from(kind).checked_sub(FIRST_TYPE))
            .find(|&kind| kind < TYPES.len())
    }

    pub fn own_literal_type(&self, index: usize) -> Option<&'static str> {
        self.type_index(index)
            .filter(|kind| OWN_LITERAL_TYPES.contains(kind))
            .map(|kind| TYPES[kind])
    }

    /// `None` if the operand is in no register field. `other_wave` is the same word in the other wave size.
    pub fn slot(&self, index: usize, other_wave: Option<&Decoded>) -> Option<Slot> {
        let seen = &self.operands[index];
        let register = self.register(&self.base, index)?;
        let is_source = self.type_index(index).is_some() && self.own_literal_type(index).is_none();
        if register.width == 0 && !is_source {
            return None;
        }
        let mut code = seen.code.clone();
        code.0.sort_by_key(|&(_, place)| place);
        // LLVM reads a scalar register that is not aligned as the one below, which hides the low bits.
        while let Some(&(bit @ 1.., place @ 1..)) =
            code.0.first().filter(|&&(bit, _)| self.ignored.contains(&bit.wrapping_sub(1)))
        {
            code.0.insert(0, (bit - 1, place - 1));
        }
        // In the short encodings, the bit that picks a vector register's half is part of a scalar's code.
        if code.bit_at(7).is_none() && code.bit_at(8).is_some() {
            code.0.extend(seen.high_bit.map(|bit| (bit, 7)));
        }
        let other_width = other_wave
            .and_then(|other| self.register(other, index))
            .map_or(register.width, |other| other.width);
        let mut slot = Slot {
            flip: register.code ^ self.word.get(&code) as u16,
            code,
            width: if other_width == register.width {
                self.width(index, register)
            } else {
                Width::Wave
            },
            is_half: register.half.is_some(),
            high_bit: seen.high_bit,
            modifiers: seen.modifiers,
            value: self.type_index(index).map_or("I32", |kind| TYPES[kind]),
            accepts: Vec::new(),
            short_class: None,
            access: self.access(index),
            bank: self.bank(index),
        };
        slot.accepts = self.accepts(index, &slot);
        let high = slot
            .accepts("VECTOR")
            .then(|| self.same(slot.with_code(self.word, 256 + 128)))
            .flatten();
        slot.short_class = high.and_then(|high| {
            high.line.text.split('\'').find(|class| class.ends_with("_Lo128")).map(String::from)
        });
        Some(slot)
    }

    fn width(&self, index: usize, register: Register) -> Width {
        let is_image = self.base.line.is_image();
        // LLVM gives up on sizing an image's data when its addresses do not fit, which is no rule of the GPU.
        let mut bits =
            if is_image { BTreeSet::new() } else { self.operands[index].width_bits.clone() };
        for (key, flips) in &self.modifiers {
            // One flip may not show a modifier's effect: `d16` halves nothing when one channel is loaded.
            let may_matter = match key.as_str() {
                "dmask" | "tfe" | "d16" => is_image && index == 0,
                "dim" | "a16" => is_image && ADDRESSES.contains(&index),
                _ => flips.iter().any(|(bit, _)| bits.contains(bit)),
            };
            if may_matter {
                bits.extend(flips.iter().map(|&(bit, _)| bit));
            }
        }
        let tabulate = |bits: &BTreeSet<u8>| {
            let field = Field::of(bits.iter().copied());
            let width = |value| {
                self.same(self.word.with(&field, value))
                    .and_then(|other| self.register(&other, index))
                    .map_or(0, |other| other.width)
            };
            ((0..field.values()).map(width).collect::<Vec<_>>(), field)
        };
        let (widths, field) = tabulate(&bits);
        let matters =
            |place: u8| (0..widths.len()).any(|value| widths[value] != widths[value ^ 1 << place]);
        match tabulate(
            &field.0.iter().filter(|(_, place)| matters(*place)).map(|(bit, _)| *bit).collect(),
        ) {
            (widths, _) if widths.len() == 1 => Width::Fixed(register.width.max(1)),
            (widths, field) => Width::By(field, widths),
        }
    }

    /// Which pair of the bank mode's bits extends this operand's register number.
    fn bank(&self, index: usize) -> Option<u8> {
        if self.probe.generation < 12 {
            return None;
        }
        (0..4).find(|bank| {
            let banked = self.probe.decode(self.base.opcode, self.word, 1 << (2 * bank));
            banked.is_some_and(|banked| banked.line.banked.contains(&index))
        })
    }

    fn access(&self, index: usize) -> &'static str {
        let opcode = self.opcode();
        let holders = &self.operands[index].holders;
        if holders.is_empty() {
            // The VCC that a short encoding implies: a result comes before the sources.
            let is_result = index + 2 < self.operands.len() || index == 0 && opcode.defs > 0;
            return if is_result { "Write" } else { "Read" };
        }
        let is_written = holders.iter().any(|&holder| holder < opcode.defs);
        let is_read = holders.iter().any(|&holder| holder >= opcode.defs);
        match (is_written, is_read) {
            (true, true) => "Both",
            (true, false) => "Write",
            _ => "Read",
        }
    }

    fn accepts(&self, index: usize, slot: &Slot) -> Vec<&'static str> {
        let has_scalar_width = !matches!(slot.width, Width::By(..))
            && self
                .register(&self.base, index)
                .is_some_and(|register| matches!(register.width, 0..=4 | 8 | 16));
        let takes = |&(_, code): &(&str, u16)| {
            let code = if self.probe.generation >= 11 && matches!(code, 124 | 125) {
                code ^ 1
            } else {
                code
            };
            let word =
                slot.with_code(self.word, if code >= 256 { code | slot.flip & 512 } else { code });
            let decoded = (has_scalar_width || matches!(code, 129 | 256..))
                .then(|| self.same(word))
                .flatten()
                .filter(|other| !other.line.has_complaint);
            decoded
                .and_then(|other| self.register(&other, index))
                .is_some_and(|found| found.code & 511 == code)
        };
        let mut accepts: Vec<_> = ACCEPTS
            .into_iter()
            .filter(|(name, _)| *name != "NULL" || self.probe.generation >= 10)
            .filter(takes)
            .map(|(name, _)| name)
            .collect();
        let opcode = self.opcode();
        let has_room = !opcode.has(Flag::Dpp)
            && !opcode.has(Flag::Sdwa)
            && !opcode.has(Flag::Vopd3)
            && (self.probe.generation >= 10 || !opcode.has(Flag::Vop3));
        if has_room
            && accepts.contains(&"INLINE")
            && self.type_index(index).is_some_and(|kind| kind < LITERAL_TYPES)
        {
            accepts.push("LITERAL");
        }
        accepts
    }
}
