//! Describes the register fields of a surveyed instruction.

use std::collections::BTreeSet;
use std::ops::Range;

use super::line::ADDRESSES;
use super::llvm::{Decoded, Flag};
use super::model::{Access, Kind, Slot, Type, Width};
use super::register::{self, ACCUMULATOR, Register, VECTOR, VECTOR_PLACE};
use super::survey::Survey;
use super::word::{Field, Member};

/// Our name for each of LLVM 22's operand types that takes constants.
#[rustfmt::skip]
const TYPES: [Type; 31] = {
    use Type::*;
    [
        // These take literals too.
        I32, I64, I16, F32, F64, Bf16, F16, PackedBf16, PackedF16, SplatF16, I32, RawF16, I32, F32,
        // These take only inline constants, but for `OWN_LITERAL_TYPES`.
        I16, I32, I64, Bf16, F16, F32, F64, I32, PackedBf16, PackedF16, I32,
        F32, F16, F64, I32, F32, F64,
    ]
};
/// LLVM's number for the first of `TYPES`.
const FIRST_TYPE: usize = 13;
/// The indexes of those that can ask for a literal.
const LITERAL_TYPES: Range<usize> = 0..14;
/// The indexes of those that are a literal which is part of the encoding.
const OWN_LITERAL_TYPES: Range<usize> = 25..28;

/// `s_set_vgpr_msb` has a pair of bits for each of three sources and for the result.
const BANKS: u8 = 4;

impl Survey<'_> {
    /// Where an operand's type is in `TYPES`, if it takes constants.
    fn type_index(&self, index: usize) -> Option<usize> {
        for &holder in &self.operands[index].holders {
            if let Some(&number) = self.opcode().types.get(holder)
                && let Some(type_index) = usize::from(number).checked_sub(FIRST_TYPE)
                && type_index < TYPES.len()
            {
                return Some(type_index);
            }
        }
        None
    }

    pub fn own_literal_type(&self, index: usize) -> Option<Type> {
        let type_index = self.type_index(index)?;
        if OWN_LITERAL_TYPES.contains(&type_index) { Some(TYPES[type_index]) } else { None }
    }

    /// `None` if the operand is in no register field. `other_wave` is the same word in the other wave size.
    pub fn slot(&self, index: usize, other_wave: Option<&Decoded>) -> Option<Slot> {
        let operand = &self.operands[index];
        let register = self.register(&self.base, index)?;
        let type_index = self.type_index(index);
        let is_source = type_index.is_some() && self.own_literal_type(index).is_none();
        if register.width == 0 && !is_source {
            return None;
        }
        let code = self.code_field(index);
        let width = match other_wave.and_then(|other| self.register(other, index)) {
            Some(other) if other.width != register.width => Width::Wave,
            _ => self.width(index, register),
        };
        let mut slot = Slot {
            flip: register.code ^ self.word.get(&code) as u16,
            code,
            width,
            is_half: register.is_half,
            high_bit: operand.high_bit,
            modifiers: operand.modifiers,
            value: type_index.map_or(Type::I32, |type_index| TYPES[type_index]),
            kinds: Vec::new(),
            short_class: None,
            access: self.access(index),
            bank: self.bank(index),
        };
        slot.kinds = self.kinds(index, &slot, register);
        slot.short_class = self.short_class(&slot);
        Some(slot)
    }

    /// The bits of an operand's code, with those that no flip could show.
    fn code_field(&self, index: usize) -> Field {
        let operand = &self.operands[index];
        let mut code = operand.code.clone();
        code.members.sort_by_key(|member| member.place);
        // LLVM reads a scalar register that is not aligned as the one below, which hides the low bits.
        while let Some(&Member { bit: bit @ 1.., place: place @ 1.. }) = code.members.first()
            && self.ignored.contains(&(bit - 1))
        {
            code.members.insert(0, Member { bit: bit - 1, place: place - 1 });
        }
        // In the short encodings, the bit that picks a vector register's half is part of a scalar's code.
        let place = VECTOR_PLACE - 1;
        if code.bit_at(place).is_none()
            && code.bit_at(VECTOR_PLACE).is_some()
            && let Some(bit) = operand.high_bit
        {
            code.members.push(Member { bit, place });
        }
        code
    }

    fn width(&self, index: usize, register: Register) -> Width {
        let candidates = Field::of(self.possible_width_bits(index));
        let widths = self.widths_by(&candidates, index);
        let mut deciding = Vec::new();
        for member in &candidates.members {
            let flip = 1 << member.place;
            if (0..widths.len()).any(|value| widths[value] != widths[value ^ flip]) {
                deciding.push(member.bit);
            }
        }
        if deciding.is_empty() {
            return Width::Fixed(register.width.max(1));
        }
        let field = Field::of(deciding);
        let widths = self.widths_by(&field, index);
        Width::By(field, widths)
    }

    fn possible_width_bits(&self, index: usize) -> BTreeSet<u8> {
        let is_image = self.base.line.is_image();
        // LLVM gives up on sizing an image's data when its addresses do not fit, which is no rule of the GPU.
        let mut bits =
            if is_image { BTreeSet::new() } else { self.operands[index].width_bits.clone() };
        for (key, flips) in &self.modifiers {
            // One flip may not show a modifier's effect: `d16` halves nothing when one channel is loaded.
            let may_matter = match key.as_str() {
                "dmask" | "tfe" | "d16" => is_image && index == 0,
                "dim" | "a16" => is_image && ADDRESSES.contains(&index),
                _ => flips.iter().any(|flip| bits.contains(&flip.bit)),
            };
            if may_matter {
                bits.extend(flips.iter().map(|flip| flip.bit));
            }
        }
        bits
    }

    /// An operand's width for each value of `field`.
    fn widths_by(&self, field: &Field, index: usize) -> Vec<u8> {
        let mut widths = Vec::new();
        for value in 0..field.values() {
            let decoded = self.decode_in_row(self.word.with(field, value));
            let register = decoded.and_then(|decoded| self.register(&decoded, index));
            widths.push(register.unwrap_or_default().width);
        }
        widths
    }

    /// Which pair of the bits of `s_set_vgpr_msb` extends this operand's register number.
    fn bank(&self, index: usize) -> Option<u8> {
        if self.generation() < 12 {
            return None;
        }
        (0..BANKS).find(|bank| {
            let decoded = self.probe.decode_in_banks(self.base.opcode, self.word, 1 << (2 * bank));
            decoded.is_some_and(|decoded| decoded.line.banked.contains(&index))
        })
    }

    fn access(&self, index: usize) -> Access {
        let opcode = self.opcode();
        let holders = &self.operands[index].holders;
        let Some(&first_holder) = holders.first() else {
            // The VCC that a short encoding implies: a result comes before the two sources.
            let is_result = index + 2 < self.operands.len() || (index == 0 && opcode.results > 0);
            return if is_result { Access::Write } else { Access::Read };
        };
        if first_holder >= opcode.results {
            return Access::Read;
        }
        let shares_field_with_source = holders.iter().any(|&holder| holder >= opcode.results);
        if opcode.is_tied(first_holder) {
            Access::Both
        } else if shares_field_with_source {
            // One bit picks the file of both an MFMA's result and its addend, which is only read.
            if index < opcode.results { Access::Both } else { Access::Read }
        } else {
            Access::Write
        }
    }

    /// Tries a code of each kind in the field.
    fn kinds(&self, index: usize, slot: &Slot, register: Register) -> Vec<Kind> {
        let generation = self.generation();
        let mut trials = vec![(Kind::Vector, VECTOR), (Kind::Odd, VECTOR + 1)];
        if register.has_scalar_width() && !matches!(slot.width, Width::By(..)) {
            trials.push((Kind::Sgpr, 0));
            trials.push((Kind::Vcc, register::VCC));
            trials.push((Kind::Exec, register::EXEC));
            trials.push((Kind::M0, register::m0(generation)));
            if generation >= 10 {
                trials.push((Kind::Null, register::null(generation)));
            }
            trials.push((Kind::Special, register::SCC));
            trials.push((Kind::LdsDirect, register::LDS_DIRECT));
        }
        trials.push((Kind::Inline, register::INLINE_ZERO + 1));

        let mut kinds = Vec::new();
        for (kind, code) in trials {
            if self.takes_code(index, slot, code) {
                kinds.push(kind);
            }
        }
        let has_literal_type =
            self.type_index(index).is_some_and(|type_index| LITERAL_TYPES.contains(&type_index));
        if kinds.contains(&Kind::Inline) && has_literal_type && self.has_room_for_literal() {
            kinds.push(Kind::Literal);
        }
        kinds
    }

    fn takes_code(&self, index: usize, slot: &Slot, code: u16) -> bool {
        // A field of accumulation registers is asked for one of those.
        let file = if code & VECTOR != 0 { slot.flip & ACCUMULATOR } else { 0 };
        let Some(decoded) = self.decode_in_row(slot.with_code(self.word, code | file)) else {
            return false;
        };
        !decoded.line.has_complaint
            && self.register(&decoded, index).is_some_and(|found| found.code & !ACCUMULATOR == code)
    }

    fn has_room_for_literal(&self) -> bool {
        let opcode = self.opcode();
        if opcode.has(Flag::Dpp) || opcode.has(Flag::Sdwa) || opcode.has(Flag::Vopd3) {
            return false;
        }
        self.generation() >= 10 || !opcode.has(Flag::Vop3)
    }

    /// The register class that LLVM names when it complains of v128 in this field.
    fn short_class(&self, slot: &Slot) -> Option<String> {
        if !slot.takes(Kind::Vector) {
            return None;
        }
        let decoded = self.decode_in_row(slot.with_code(self.word, VECTOR + 128))?;
        decoded.line.text.split('\'').find(|class| class.ends_with("_Lo128")).map(String::from)
    }
}
