//! An instruction as a rule sees it: a value for each operand and each modifier.

use super::constant::Constant;
use super::inst::Inst;
use crate::isa::gcn::argument::Argument;
use crate::isa::gcn::modifier::Modifier;
use crate::isa::gcn::number::Number;
use crate::isa::gcn::tables::Op;
use crate::isa::gcn::tables::form::{Form, Part, Style, Type};
use crate::isa::operand::{Operand, Value};

/// What follows an instruction's mnemonic.
#[derive(Clone, Debug, Default)]
pub(crate) struct Syntax {
    /// An export's target counts as one, since it comes first.
    pub operands: Vec<SyntaxOperand>,
    pub modifiers: Vec<Modifier>,
    /// The offsets that the text leaves out because they are 0.
    pub zeros: Vec<Modifier>,
    /// How many operands the first half of a VOPD pair has.
    pub join: Option<usize>,
    /// Whether its one operand is written as several words, as a wait's is.
    pub is_phrase: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SyntaxOperand {
    pub argument: Argument,
    /// An image's address has several.
    pub uses: Vec<Operand>,
    pub constant: Option<Constant>,
}

impl Syntax {
    pub fn has_operands_of(&self, other: &Self) -> bool {
        self.operand_arguments().eq(other.operand_arguments())
    }

    pub fn operand_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.operands.iter().map(|operand| &operand.argument)
    }
}

impl Part {
    pub(crate) fn is_phrase(&self) -> bool {
        matches!(self, Self::Number { style, .. } if style.is_phrase())
    }
}

impl Form {
    /// Whether it has a modifier before its operands, as an export has its target.
    pub(crate) fn starts_with_modifier(&self) -> bool {
        self.parts().next().is_some_and(|first| !first.is_operand())
            && self.parts().any(Part::is_operand)
    }
}

impl Inst {
    pub fn syntax(&self) -> Syntax {
        let mut syntax = Syntax::default();
        let starts_with_modifier = self.form().is_some_and(Form::starts_with_modifier);
        for (index, part) in self.parts().enumerate() {
            if !self.shows(part) {
                if let Part::Number { key, .. } = part {
                    syntax.zeros.extend(Modifier::with_number(key, Number::Decimal(0)));
                }
            } else if let Part::Join = part {
                syntax.join = Some(syntax.operands.len());
            } else if part.is_operand() || (index == 0 && starts_with_modifier) {
                syntax.is_phrase |= part.is_phrase();
                syntax.operands.push(SyntaxOperand {
                    argument: self.argument_in(part),
                    uses: self.operands_of(part).collect(),
                    constant: self.constant_in(part),
                });
            } else if !self.only_picks_halves(part) {
                syntax.modifiers.extend(self.choice_in(part).modifiers());
            }
        }
        syntax
    }

    /// Whether it is an `op_sel` that says no more than the operands' `.h` do.
    fn only_picks_halves(&self, part: &Part) -> bool {
        let Part::Choice { bits, .. } = part else { return false };
        let field = bits.get(&self.words);
        let mut set_bits = bits.each().filter(|(_, place)| field >> place & 1 != 0);
        field != 0 && set_bits.all(|(bit, _)| self.slots().any(|slot| slot.high == Some(bit)))
    }

    fn constant_in(&self, part: &'static Part) -> Option<Constant> {
        let kind = match *part {
            Part::Slot(ref slot) => slot.value,
            Part::Number { style: Style::Literal(kind), .. } => kind,
            _ => Type::I32,
        };
        let value = self.operands_of(part).next()?.value;
        let bits = match value {
            Value::Inline(bits) | Value::Literal(bits) => bits,
            Value::Immediate(number) if self.extends_its_immediate() => {
                (number as i16 as u32).into()
            }
            Value::Immediate(number) => (number as u32).into(),
            _ => return None,
        };
        let is_inline = matches!(value, Value::Inline(_));
        Some(Constant { bits, kind, is_inline, machine: self.machine })
    }

    /// Whether the GPU extends the sign of its 16-bit immediate, which LLVM prints with none.
    fn extends_its_immediate(&self) -> bool {
        use Op::*;
        let Some(op) = self.op() else { return false };
        matches!(op, SMovkI32 | SCmovkI32 | SAddkI32 | SMulkI32)
            || matches!(
                op,
                SCmpkEqI32 | SCmpkLgI32 | SCmpkGtI32 | SCmpkGeI32 | SCmpkLtI32 | SCmpkLeI32
            )
    }
}
