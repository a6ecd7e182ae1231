//! Which number in the code gives a reference its distance from the program counter.
//!
//! A compiler has it in the addition itself. Tensile first makes it in a register, and may take its
//! absolute value to subtract that:
//!
//! ```text
//! s_getpc_b64 s[0:1]
//! s_add_i32 s2, LABEL, 4
//! s_abs_i32 s2, s2
//! s_sub_u32 s0, s0, s2
//! ```

use super::slices::previous_instructions;
use crate::graph::{Function, Location, NumberField};
use crate::isa::{Flow, Op, Value};

/// How many instructions are looked at for one reference, so that each takes a bounded time.
const REACH: usize = 1024;

/// The number that moves the target of the reference at `addition` by as much as it changes itself.
pub(crate) fn find_distance(function: &Function, addition: usize) -> Option<NumberField> {
    let operand = *function.findings.pc_uses.distances.get(&addition)?;
    let mut search = Search { function, steps_left: REACH };
    let term = search.operand(operand.index, operand.place)?;
    Some(if operand.is_negated { term.negated().field } else { term.field })
}

/// A constant, and the number in the code that is the best one to change it by.
#[derive(Clone, Copy, Debug)]
struct Term {
    value: i32,
    field: NumberField,
    is_literal: bool,
}

impl Term {
    fn negated(self) -> Self {
        let field = NumberField { is_negated: !self.field.is_negated, ..self.field };
        Self { value: self.value.wrapping_neg(), field, ..self }
    }

    /// An assembler makes a literal of a label, and an inline constant of what is added to it.
    fn plus(self, other: Self) -> Self {
        let chosen = if other.is_literal && !self.is_literal { other } else { self };
        Self { value: self.value.wrapping_add(other.value), ..chosen }
    }
}

struct Search<'a> {
    function: &'a Function,
    steps_left: usize,
}

impl Search<'_> {
    fn operand(&mut self, index: usize, place: usize) -> Option<Term> {
        let inst = &self.function.body.insts[index];
        let value = inst.operands().nth(place)?.value;
        if let Value::Register(register) = value {
            let writer = self.writer(index, Location::first_of(register))?;
            return self.result(writer);
        }
        Some(Term {
            value: inst.number_at(place)?,
            field: NumberField { index, place, is_negated: false },
            is_literal: matches!(value, Value::Literal(_)),
        })
    }

    fn result(&mut self, index: usize) -> Option<Term> {
        Some(match self.function.body.insts[index].op()? {
            Op::SMovB32 | Op::SMovB64 | Op::SMovkI32 => self.operand(index, 1)?,
            Op::SAddI32 | Op::SAddU32 => self.operand(index, 1)?.plus(self.operand(index, 2)?),
            Op::SAddkI32 => self.operand(index, 0)?.plus(self.operand(index, 1)?),
            Op::SSubI32 | Op::SSubU32 => {
                self.operand(index, 1)?.plus(self.operand(index, 2)?.negated())
            }
            Op::SAbsI32 => {
                let term = self.operand(index, 1)?;
                if term.value < 0 { term.negated() } else { term }
            }
            _ => return None,
        })
    }

    /// The instruction that writes `location` as its result, on the one path to that at `index`.
    fn writer(&mut self, mut index: usize, location: Location) -> Option<usize> {
        loop {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let [previous] = previous_instructions(self.function.basic_blocks(), index)[..] else {
                return None;
            };
            let inst = &self.function.body.insts[previous];
            if inst.flow() == Flow::Call {
                return None;
            }
            if location.is_written_by(inst, &inst.effects()) {
                let is_result = Location::first_of(inst.register_at(0)?) == location;
                return if is_result { Some(previous) } else { None };
            }
            index = previous;
        }
    }
}
