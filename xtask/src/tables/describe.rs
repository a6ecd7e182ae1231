//! Turns the survey of an instruction into a row.

use anyhow::Result;

use super::encoding::{Class, Encoding, Extension};
use super::fields::{DPP8_BITS, TextCache};
use super::line::ADDRESSES;
use super::llvm::{Decoded, Flag, Opcode};
use super::model::{Flow, Form, INVALID, Implicit, Part, Row};
use super::survey::Survey;
use super::word::{Field, mask_of};

/// How LLVM's names start for the registers that are used implicitly. `VCC_LO` is VCC too.
const IMPLICIT_NAMES: [(&str, Implicit); 6] = [
    ("VCC", Implicit::Vcc),
    ("SCC", Implicit::Scc),
    ("EXEC", Implicit::Exec),
    ("M0", Implicit::M0),
    ("MODE", Implicit::Mode),
    ("FLAT_SCR", Implicit::FlatScratch),
];

impl Survey<'_> {
    /// `other_wave` is the same word in the GPU's other wave size, if it is the same opcode there.
    pub fn row(&self, other_wave: Option<&Decoded>, cache: &mut TextCache) -> Result<Row> {
        let mut parts = self.operand_parts(other_wave)?;
        parts.extend(self.modifier_parts(cache)?);
        // An export's target is printed first.
        parts.sort_by_key(|part| part.key() != "target");
        let dpp8_bit = self.dpp8_bit();
        if let Some(bit) = dpp8_bit {
            // The source field that marks DPP8 is 0xe9, or 0xea for `fi:1`.
            let texts = [INVALID, "", "fi:1", INVALID].map(String::from).into();
            parts.push(Part::Choice { key: "fi".into(), field: Field::of(bit..bit + 2), texts });
        }

        let variable = mask_of(parts.iter().flat_map(Part::bits));
        let value = self.word.low() & mask_of(0..self.base.bits()) & !variable;
        let opcode = self.opcode();
        let mode = self.probe.mode;
        let needs_this_wave = self.probe.gpu.waves().len() > 1 && other_wave.is_none();
        let form = Form {
            encoding: Encoding::of(opcode, value as u32, self.generation()),
            extension: self.extension(),
            class: Class::of(opcode),
            words: self.base.size / 4,
            mask: mask_of(self.fixed.iter().copied()) & !variable,
            parts,
            dpp8_bit,
            reads: implicit_registers(&opcode.reads),
            writes: implicit_registers(&opcode.writes),
            flow: flow(opcode),
            has_two_spaces: self.has_two_spaces(),
            only_wave: if needs_this_wave { Some(mode.wave) } else { None },
            is_true16: mode.is_true16,
            is_decode_only: false,
        };
        Ok(Row { mnemonic: self.base.line.mnemonic.clone(), value, form })
    }

    fn operand_parts(&self, other_wave: Option<&Decoded>) -> Result<Vec<Part>> {
        let line = &self.base.line;
        let mut parts = Vec::new();
        for index in 0..line.operands.len() {
            if line.join == Some(index) {
                parts.push(Part::Join);
            }
            let slot = self.slot(index, other_wave);
            if ADDRESSES.contains(&index)
                && let Some(Part::List(addresses)) = parts.last_mut()
            {
                addresses.extend(slot);
                continue;
            }
            parts.push(match slot {
                Some(slot) if line.is_image() && index == ADDRESSES.start => Part::List(vec![slot]),
                Some(slot) => Part::Slot(slot),
                None => self.plain_operand(index)?,
            });
        }
        Ok(parts)
    }

    /// Where the source field is that marks DPP8. The lanes start 40 bits after it.
    fn dpp8_bit(&self) -> Option<u8> {
        if !self.modifiers.contains_key("dpp8") {
            return None;
        }
        Some(self.base.bits() - DPP8_BITS - 40)
    }

    fn extension(&self) -> Option<Extension> {
        if self.dpp8_bit().is_some() {
            Some(Extension::Dpp8)
        } else if self.opcode().has(Flag::Dpp) {
            Some(Extension::Dpp16)
        } else if self.opcode().has(Flag::Sdwa) {
            Some(Extension::Sdwa)
        } else {
            None
        }
    }

    fn has_two_spaces(&self) -> bool {
        if self.base.line.has_two_spaces() {
            return true;
        }
        // An instruction with no operands shows them only once it has a modifier.
        let Some(flip) = self.modifiers.values().flatten().next() else { return false };
        let with_modifier = self.decode_in_row(self.word.flipped(flip.bit));
        with_modifier.is_some_and(|decoded| decoded.line.has_two_spaces())
    }
}

fn implicit_registers(names: &[String]) -> Vec<Implicit> {
    let mut registers = Vec::new();
    for (prefix, register) in IMPLICIT_NAMES {
        if names.iter().any(|name| name.starts_with(prefix)) {
            registers.push(register);
        }
    }
    registers
}

fn flow(opcode: &Opcode) -> Flow {
    if opcode.is_call {
        Flow::Calls
    } else if opcode.is_barrier {
        Flow::Leaves
    } else if opcode.is_branch || opcode.is_return || opcode.is_terminator {
        Flow::MayLeave
    } else {
        Flow::Continues
    }
}
