//! What an instruction reads and writes.

use super::constant::{LITERAL, WIDE_LITERAL};
use super::inst::Inst;
use super::register::{ACCUMULATOR, Place, VECTOR};
use crate::isa::gcn::tables::form::{Access, INVALID, Part, Slot, Style, implicit, is_set, takes};
use crate::isa::{Half, Operand, Register, RegisterFile, SourceModifiers, Value};

/// What a register field holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Held {
    Off,
    Registers(Place),
    /// Its code and its bits.
    Inline(u16, u64),
    Literal(u32),
    WideLiteral(u64),
}

impl Inst {
    /// `None` if the field has a code that means nothing.
    #[inline]
    pub(crate) fn held(&self, slot: &Slot) -> Option<Held> {
        let width = slot.width_in(&self.words, self.machine);
        let code = slot.code.get(&self.words) as u16 ^ slot.flip;
        if width == 0 {
            return Some(Held::Off);
        }
        if code & VECTOR != 0 {
            if code & ACCUMULATOR != 0 && !self.machine.has_accumulators_in(self.class()?) {
                return None;
            } else if !slot.is_half {
                return self.machine.place(code, width).map(Held::Registers);
            }
            let is_high = is_set(slot.high, &self.words);
            let first = code & if is_high && slot.has_high_in_code() { 127 } else { 255 };
            let half = Some(if is_high { Half::High } else { Half::Low });
            return Some(Held::Registers(Place::Numbered(Register {
                half,
                ..Register::new(RegisterFile::Vector, first, 1)
            })));
        }
        match code & !ACCUMULATOR {
            LITERAL | WIDE_LITERAL
                if slot.takes & takes::LITERAL != 0
                    && (code & 1 == 1 || self.machine.has_wide_literals) =>
            {
                self.literal(code & 1 == 0, slot)
            }
            code => match slot.value.inline(code, self.machine) {
                Some(value) => Some(Held::Inline(code, value)),
                None => self.machine.place(code, width).map(Held::Registers),
            },
        }
    }

    fn literal(&self, is_wide: bool, slot: &Slot) -> Option<Held> {
        let form = self.form()?;
        let own = if form.sources == 0 { form.own_literal() } else { None };
        let (value, words) = match own {
            Some(bits) => (bits.get(&self.words), bits.width() as usize / 32),
            None => {
                let after = &self.words()[usize::from(form.words)..];
                (
                    after.iter().rev().fold(0, |value, &word| value << 32 | u64::from(word)),
                    after.len(),
                )
            }
        };
        match (is_wide, words) {
            (false, 1) => Some(Held::Literal(value as u32)),
            (true, 2) if slot.value.bits() == 64 => Some(Held::WideLiteral(value)),
            _ => None,
        }
    }

    /// Whether its opcode and each of its fields mean something on this GPU.
    pub fn is_valid(&self) -> bool {
        self.form().is_some_and(|form| {
            form.parts().all(|part| match part {
                Part::Choice { bits, texts, .. } => {
                    texts[bits.get(&self.words) as usize] != INVALID
                }
                _ => part.slots().iter().all(|slot| self.held(slot).is_some()),
            })
        })
    }

    /// Those of the text, in its order, and then the implicit ones.
    pub fn operands(self) -> impl Iterator<Item = Operand> {
        let parts =
            self.form().into_iter().flat_map(|form| form.parts()).filter(|part| part.is_operand());
        parts.flat_map(move |part| self.operands_of(part)).chain(self.implicit_operands())
    }

    /// The register that the text has at this place.
    pub fn register_at(&self, index: usize) -> Option<Register> {
        self.operands().filter(|operand| !operand.is_implicit).nth(index)?.register()
    }

    /// The bits of the operand at this place, if it is a number.
    pub fn constant_at(&self, index: usize) -> Option<u64> {
        match self.operands().nth(index)?.value {
            Value::Inline(bits) | Value::Literal(bits) => Some(bits),
            _ => None,
        }
    }

    pub(crate) fn operands_of(self, part: &'static Part) -> impl Iterator<Item = Operand> {
        let is_used =
            move |operand: &Operand| matches!(part, Part::Slot(_)) || operand.value != Value::Off;
        part.slots()
            .iter()
            .map(move |slot| self.operand_in(slot))
            .filter(is_used)
            .chain(self.other_operand(part))
    }

    fn operand_in(&self, slot: &Slot) -> Operand {
        let value = match self.held(slot) {
            None | Some(Held::Off) => Value::Off,
            Some(Held::Registers(place)) => Value::Register(self.banked(place.register(), slot)),
            Some(Held::Inline(_, bits)) => Value::Inline(bits),
            Some(Held::Literal(literal)) => Value::Literal(slot.value.of_literal(literal)),
            Some(Held::WideLiteral(literal)) => Value::Literal(literal),
        };
        let is_used = value != Value::Off;
        Operand {
            value,
            is_read: is_used && slot.access != Access::Write,
            is_written: is_used && slot.access != Access::Read,
            is_implicit: false,
            modifiers: self.source_modifiers(slot),
        }
    }

    #[inline]
    pub(crate) fn source_modifiers(&self, slot: &Slot) -> SourceModifiers {
        SourceModifiers {
            is_negated: is_set(slot.neg, &self.words),
            is_absolute: is_set(slot.abs, &self.words),
            is_sign_extended: is_set(slot.sext, &self.words),
        }
    }

    pub(crate) fn banked(&self, register: Register, slot: &Slot) -> Register {
        let bank = match slot.bank {
            Some(bank) if register.file == RegisterFile::Vector => self.banks >> (2 * bank) & 3,
            _ => 0,
        };
        Register { first: register.first + 256 * u16::from(bank), ..register }
    }

    fn other_operand(&self, part: &Part) -> Option<Operand> {
        let value = match part {
            Part::Number { bits, style: Style::Literal(_), .. } => {
                Value::Literal(bits.get(&self.words))
            }
            Part::Number {
                bits,
                style: Style::SignedDecimal | Style::SignedHex | Style::Branch,
                ..
            } => Value::Immediate(bits.signed(bits.get(&self.words))),
            Part::Choice { texts: ["off"], .. } => Value::Off,
            Part::Number { bits, .. } | Part::Choice { bits, .. } => {
                Value::Immediate(bits.get(&self.words) as i64)
            }
            _ => return None,
        };
        Some(Operand { is_read: value != Value::Off, ..Operand::from(value) })
    }

    fn implicit_operands(self) -> impl Iterator<Item = Operand> {
        let lanes = self.machine.wave.lanes() as u16 / 32;
        let files = [
            (implicit::VCC, RegisterFile::Vcc, lanes),
            (implicit::SCC, RegisterFile::Scc, 1),
            (implicit::EXEC, RegisterFile::Exec, lanes),
            (implicit::M0, RegisterFile::M0, 1),
            (implicit::MODE, RegisterFile::Mode, 1),
            (implicit::FLAT_SCRATCH, RegisterFile::FlatScratch, 2),
        ];
        let (reads, writes) = self.form().map_or((0, 0), |form| (form.reads, form.writes));
        files.into_iter().filter(move |(flag, ..)| (reads | writes) & flag != 0).map(
            move |(flag, file, count)| Operand {
                value: Value::Register(Register::new(file, 0, count)),
                is_read: reads & flag != 0,
                is_written: writes & flag != 0,
                is_implicit: true,
                modifiers: SourceModifiers::NONE,
            },
        )
    }
}
