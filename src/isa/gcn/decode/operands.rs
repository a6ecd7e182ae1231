//! What an instruction's fields hold, and so what it reads and writes.

use super::constant::{LITERAL, WIDE_LITERAL};
use super::inst::Inst;
use super::register::{ACCUMULATOR, Place, SHORT_VECTOR_REGISTERS, VECTOR, VECTOR_REGISTERS};
use crate::isa::gcn::tables::form::{
    Access, Form, INVALID, Part, Slot, Style, implicit, is_set, takes,
};
use crate::isa::operand::{Half, Operand, Register, RegisterFile, SourceModifiers, Value};

/// What a register field holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Held {
    Off,
    Registers(Place),
    Inline { code: u16, bits: u64 },
    Literal(u32),
    WideLiteral(u64),
}

impl Held {
    /// The flags of `takes` that a field needs for it.
    pub fn kind(self) -> u16 {
        match self {
            Self::Off => 0,
            Self::Registers(place) => place.kind(),
            Self::Inline { .. } => takes::INLINE,
            Self::Literal(_) | Self::WideLiteral(_) => takes::LITERAL,
        }
    }
}

/// An operand that is some registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RegisterOperand {
    pub register: Register,
    pub is_read: bool,
    pub is_written: bool,
    /// Its place among the fields that can hold registers. An implicit one has none.
    pub field: Option<usize>,
}

/// Each register that an opcode can imply, with its flag in a form.
const IMPLICIT: [(u8, RegisterFile); 6] = [
    (implicit::VCC, RegisterFile::Vcc),
    (implicit::SCC, RegisterFile::Scc),
    (implicit::EXEC, RegisterFile::Exec),
    (implicit::M0, RegisterFile::M0),
    (implicit::MODE, RegisterFile::Mode),
    (implicit::FLAT_SCRATCH, RegisterFile::FlatScratch),
];

impl Inst {
    /// Its operands and modifiers, in the order of the text.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &'static Part> + use<> {
        self.form().into_iter().flat_map(Form::parts)
    }

    /// Its register fields, in the order of the text.
    pub(crate) fn slots(&self) -> impl Iterator<Item = &'static Slot> + use<> {
        self.parts().flat_map(Part::slots)
    }

    /// Whether its text has this part. One that has its usual value is left out.
    #[inline(always)]
    pub(crate) fn shows(&self, part: &Part) -> bool {
        match part {
            Part::Number { bits, is_optional: true, .. } => bits.get(&self.words) != 0,
            Part::Choice { bits, texts, .. } => !texts[bits.get(&self.words) as usize].is_empty(),
            _ => true,
        }
    }

    /// `None` if the field has a code that means nothing. It is inlined so that `is_valid`, which runs
    /// on whole functions, builds no value.
    #[inline(always)]
    pub(crate) fn held(&self, slot: &Slot) -> Option<Held> {
        let width = slot.width_in(&self.words, self.machine);
        let code = slot.code.get(&self.words) as u16 ^ slot.flip;
        if width == 0 {
            return Some(Held::Off);
        }
        if code & VECTOR != 0 {
            if code & ACCUMULATOR != 0 && !self.machine.has_accumulators_in(self.class()?) {
                return None;
            }
            if slot.is_half {
                return Some(Held::Registers(Place::Numbered(self.half_in(slot, code))));
            }
            return self.machine.place(code, width).map(Held::Registers);
        }
        let code = code & !ACCUMULATOR;
        let is_literal =
            code == LITERAL || (code == WIDE_LITERAL && self.machine.has_wide_literals);
        if is_literal && slot.takes & takes::LITERAL != 0 {
            return self.literal(code, slot);
        }
        match slot.value.inline(code, self.machine) {
            Some(bits) => Some(Held::Inline { code, bits }),
            None => self.machine.place(code, width).map(Held::Registers),
        }
    }

    #[inline]
    fn half_in(&self, slot: &Slot, code: u16) -> Register {
        let is_high = is_set(slot.high, &self.words);
        let is_short = is_high && slot.has_high_in_code();
        let first = code % if is_short { SHORT_VECTOR_REGISTERS } else { VECTOR_REGISTERS };
        let half = if is_high { Half::High } else { Half::Low };
        Register { half: Some(half), ..Register::new(RegisterFile::Vector, first, 1) }
    }

    /// The literal that `code` asks for, if the instruction has one of that size.
    fn literal(&self, code: u16, slot: &Slot) -> Option<Held> {
        let form = self.form()?;
        let own_field = if form.sources == 0 { form.own_literal() } else { None };
        let literal = match own_field {
            Some(bits) if bits.width() == 32 => Held::Literal(bits.get(&self.words) as u32),
            Some(bits) => Held::WideLiteral(bits.get(&self.words)),
            None => match self.words()[usize::from(form.words)..] {
                [only] => Held::Literal(only),
                [low, high] => Held::WideLiteral(u64::from(high) << 32 | u64::from(low)),
                _ => return None,
            },
        };
        match (code, literal) {
            (LITERAL, Held::Literal(_)) => Some(literal),
            (WIDE_LITERAL, Held::WideLiteral(_)) if slot.value.bits() == 64 => Some(literal),
            _ => None,
        }
    }

    /// Whether its opcode and each of its fields mean something on this GPU.
    pub fn is_valid(&self) -> bool {
        self.form().is_some_and(|form| form.parts().all(|part| self.is_valid_in(part)))
    }

    fn is_valid_in(&self, part: &Part) -> bool {
        match part {
            Part::Choice { bits, texts, .. } => texts[bits.get(&self.words) as usize] != INVALID,
            _ => part.slots().iter().all(|slot| self.held(slot).is_some()),
        }
    }

    /// Those of the text, in its order, and then the implicit ones.
    pub fn operands(self) -> impl Iterator<Item = Operand> {
        self.explicit_operands().chain(self.implicit_operands())
    }

    /// Calls `visit` with each register among its operands, and returns whether it is valid. That is
    /// several times as fast as [`is_valid`](Self::is_valid) and [`operands`](Self::operands).
    #[inline(always)]
    pub fn for_each_register(&self, mut visit: impl FnMut(RegisterOperand)) -> bool {
        let Some(form) = self.form() else { return false };
        let mut field = 0;
        for part in form.parts() {
            if matches!(part, Part::Choice { .. }) && !self.is_valid_in(part) {
                return false;
            }
            for slot in part.slots() {
                let Some(held) = self.held(slot) else { return false };
                if let Held::Registers(place) = held {
                    visit(RegisterOperand {
                        register: self.banked(place.register(), slot),
                        is_read: slot.access != Access::Write,
                        is_written: slot.access != Access::Read,
                        field: Some(field),
                    });
                }
                field += 1;
            }
        }
        for (flag, file) in IMPLICIT {
            if let Some(Operand { value: Value::Register(register), is_read, is_written, .. }) =
                self.implicit_operand(flag, file)
            {
                visit(RegisterOperand { register, is_read, is_written, field: None });
            }
        }
        true
    }

    /// Whether its first field for registers is read, as a destination is that it adds to.
    pub fn reads_first_field(&self) -> bool {
        self.slots().next().is_some_and(|slot| slot.access != Access::Write)
    }

    /// Whether it can have a register among its operands. A wait cannot, so its operands need not be
    /// decoded to find that out.
    pub fn may_use_registers(&self) -> bool {
        let Some(form) = self.form() else { return false };
        let has_implicit_registers = form.reads != 0 || form.writes != 0;
        has_implicit_registers || form.parts().any(|part| !part.slots().is_empty())
    }

    /// Those of the text, in its order.
    pub fn explicit_operands(self) -> impl Iterator<Item = Operand> {
        self.parts().filter(|part| part.is_operand()).flat_map(move |part| self.operands_of(part))
    }

    /// Those of the text. A value that can only be read, such as `src_shared_base`, is as wide as its field
    /// here, where otherwise it is one register.
    pub fn operands_in_full_width(self) -> Vec<Operand> {
        let mut operands = Vec::new();
        for part in self.parts().filter(|part| part.is_operand()) {
            for mut operand in self.operands_of(part) {
                if let (Value::Register(register), [slot]) = (&mut operand.value, part.slots())
                    && register.file == RegisterFile::Other
                {
                    register.count = slot.width_in(&self.words, self.machine).into();
                }
                operands.push(operand);
            }
        }
        operands
    }

    /// The register that the text has at this place.
    pub fn register_at(&self, index: usize) -> Option<Register> {
        self.explicit_operands().nth(index)?.register()
    }

    /// The bits of the operand at this place, if it is a number.
    pub fn constant_at(&self, index: usize) -> Option<u64> {
        match self.operands().nth(index)?.value {
            Value::Inline(bits) | Value::Literal(bits) => Some(bits),
            _ => None,
        }
    }

    /// One operand, or as many as a list of addresses uses.
    pub(crate) fn operands_of(self, part: &'static Part) -> impl Iterator<Item = Operand> {
        let is_list = matches!(part, Part::List(_));
        let in_slots = part.slots().iter().map(move |slot| self.operand_in(slot));
        let used = in_slots.filter(move |operand| !(is_list && operand.value == Value::Off));
        used.chain(self.immediate_operand(part))
    }

    fn operand_in(&self, slot: &Slot) -> Operand {
        let value = match self.held(slot) {
            None | Some(Held::Off) => Value::Off,
            Some(Held::Registers(place)) => Value::Register(self.banked(place.register(), slot)),
            Some(Held::Inline { bits, .. }) => Value::Inline(bits),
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

    /// What the `s_set_vgpr_msb` in force adds to the number of a vector register in this field.
    pub(crate) fn bank_start(&self, slot: &Slot) -> u16 {
        match slot.bank {
            Some(pair) => VECTOR_REGISTERS * u16::from(self.banks >> (2 * pair) & 3),
            None => 0,
        }
    }

    /// The registers that the GPU uses where the field names `register`.
    pub(crate) fn banked(&self, register: Register, slot: &Slot) -> Register {
        if register.file != RegisterFile::Vector {
            return register;
        }
        Register { first: register.first + self.bank_start(slot), ..register }
    }

    fn immediate_operand(&self, part: &Part) -> Option<Operand> {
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
            Part::Slot(_) | Part::List(_) | Part::Join => return None,
        };
        Some(Operand { is_read: value != Value::Off, ..Operand::from(value) })
    }

    fn implicit_operands(self) -> impl Iterator<Item = Operand> {
        IMPLICIT.into_iter().filter_map(move |(flag, file)| self.implicit_operand(flag, file))
    }

    #[inline(always)]
    fn implicit_operand(&self, flag: u8, file: RegisterFile) -> Option<Operand> {
        let form = self.form()?;
        if (form.reads | form.writes) & flag == 0 {
            return None;
        }
        let count = match file {
            RegisterFile::Vcc | RegisterFile::Exec => self.machine.wave.lanes() as u16 / 32,
            RegisterFile::FlatScratch => 2,
            _ => 1,
        };
        Some(Operand {
            value: Value::Register(Register::new(file, 0, count)),
            is_read: form.reads & flag != 0,
            is_written: form.writes & flag != 0,
            is_implicit: true,
            modifiers: SourceModifiers::NONE,
        })
    }
}
