//! The same scalar instruction with another number, for the layout of a function.

use crate::isa::gcn::decode::immediates::CLAUSE_LENGTH_MASK;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::immediate::delay::Delay;
use crate::isa::gcn::tables::Op;
use crate::isa::operand::Value;

/// The field of a scalar control instruction's only operand.
const IMMEDIATE_MASK: u32 = 0xffff;

impl Inst {
    /// The low 32 bits of the number at this place, as a scalar addition takes them.
    pub fn number_at(&self, place: usize) -> Option<i32> {
        match self.operands().nth(place)?.value {
            Value::Inline(bits) | Value::Literal(bits) => Some(bits as i32),
            Value::Immediate(number) => Some((number as i16).into()),
            _ => None,
        }
    }

    /// The same instruction with another number at this place. A literal stays one, and of one of 64
    /// bits only the low half changes. An inline constant becomes a literal if it must.
    pub fn with_number_at(&self, place: usize, number: i32) -> Option<Self> {
        match self.operands().nth(place)?.value {
            Value::Literal(_) => {
                let mut changed = *self;
                changed.words[usize::from(self.form()?.words)] = number.cast_unsigned();
                Some(changed)
            }
            Value::Inline(_) => {
                self.with_operand(place, Value::Immediate(number.into()).into()).ok()
            }
            Value::Immediate(_) => {
                let field = i16::try_from(number).ok()?.cast_unsigned();
                Some(self.with_immediate(IMMEDIATE_MASK, field.into()))
            }
            _ => None,
        }
    }

    /// The offset of its literal, if it has one.
    pub fn literal_offset(&self) -> Option<usize> {
        let offset = size_of::<u32>() * usize::from(self.form()?.words);
        if offset < self.size() { Some(offset) } else { None }
    }

    /// The same instruction with as many bits of `number` as its literal has.
    pub fn with_literal(&self, number: i64) -> Option<Self> {
        let first = self.literal_offset()? / size_of::<u32>();
        let mut changed = *self;
        changed.words[first] = number as u32;
        if first + 1 < self.words().len() {
            changed.words[first + 1] = (number >> u32::BITS) as u32;
        }
        Some(changed)
    }

    /// The same `s_clause`, for this many instructions.
    pub fn with_clause_length(&self, length: usize) -> Self {
        debug_assert_eq!(self.op(), Some(Op::SClause));
        self.with_immediate(CLAUSE_LENGTH_MASK, length as u32 - 1)
    }

    /// The same `s_delay_alu`, with another operand. `None` if a field cannot hold its part.
    pub fn with_delay(&self, delay: Delay) -> Option<Self> {
        debug_assert_eq!(self.op(), Some(Op::SDelayAlu));
        Some(self.with_immediate(IMMEDIATE_MASK, delay.encode()?))
    }

    fn with_immediate(&self, mask: u32, value: u32) -> Self {
        let mut changed = *self;
        changed.words[0] = self.words[0] & !mask | value & mask;
        changed
    }
}
