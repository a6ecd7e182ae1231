//! The same instruction with another operand.

use super::error::EditError;
use crate::isa::gcn::argument::{Argument, Content, Plain};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::register::VECTOR_REGISTERS;
use crate::isa::gcn::encode::draft::Draft;
use crate::isa::gcn::encode::error::EncodeError;
use crate::isa::gcn::tables::form::{Part, Slot};
use crate::isa::operand::{Operand, RegisterFile};

impl Inst {
    /// The same bits, but for those of one operand, counted as the text has them.
    pub fn with_argument(&self, index: usize, argument: &Argument) -> Result<Self, EditError> {
        let mut draft = Draft::editing(self).ok_or(EditError::NoInstruction)?;
        let mut changed = None;
        for (place, part) in self.operand_parts().enumerate() {
            if place == index {
                changed = Some(part);
            } else {
                draft.keep_operand(self, part)?;
            }
        }
        draft.set_operand(changed.ok_or(EditError::NoSuchOperand(index))?, argument, index)?;
        draft.keep_the_rest();
        let inst = draft.finish().map_err(|rejection| rejection.error)?;
        Ok(Self { banks: self.banks, ..inst })
    }

    /// The same bits, but for those of one operand, counted and given as `operands` has them.
    /// There, each address of an image is an operand, and a register's number includes its bank.
    pub fn with_operand(&self, index: usize, operand: Operand) -> Result<Self, EditError> {
        let mut first = 0;
        for (place, part) in self.operand_parts().enumerate() {
            let count = self.operands_of(part).count();
            if index < first + count {
                let argument = self.argument_with(part, index - first, operand)?;
                return self.with_argument(place, &argument);
            }
            first += count;
        }
        Err(if self.known.is_some() {
            EditError::NoSuchOperand(index)
        } else {
            EditError::NoInstruction
        })
    }

    fn operand_parts(&self) -> impl Iterator<Item = &'static Part> {
        self.parts().filter(|part| part.is_operand())
    }

    /// The argument for a part, with `operand` in the field that has this place in it.
    fn argument_with(
        &self,
        part: &'static Part,
        place: usize,
        operand: Operand,
    ) -> Result<Argument, EncodeError> {
        let mut new = Plain::from(operand);
        if let Some(slot) = part.slots().get(place) {
            new.content = self.without_bank(new.content, slot)?;
        }
        match self.argument_in(part) {
            Argument::Addresses(mut addresses) if place < addresses.len() => {
                addresses[place] = new;
                Ok(Argument::Addresses(addresses))
            }
            _ => Ok(Argument::Plain(new)),
        }
    }

    /// What a field must name for the GPU to use `content`.
    fn without_bank(&self, content: Content, slot: &Slot) -> Result<Content, EncodeError> {
        let Content::Register(mut register) = content else { return Ok(content) };
        let first = self.bank_start(slot);
        if register.file != RegisterFile::Vector || first == 0 {
            return Ok(content);
        }
        if !(first..first + VECTOR_REGISTERS).contains(&register.first) {
            return Err(EncodeError::OtherBank { first });
        }
        register.first -= first;
        Ok(Content::Register(register))
    }
}
