//! The same instruction with other modifiers.

use super::error::EditError;
use crate::isa::gcn::argument::Argument;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::encode::encoder::encode;
use crate::isa::gcn::modifier::Modifier;

impl Inst {
    /// The same operation, encoding and operands, with `modifiers` in place of all of its own.
    pub fn with_modifiers(&self, modifiers: &[Modifier]) -> Result<Self, EditError> {
        let mnemonic = self.mnemonic().ok_or(EditError::NoInstruction)?;
        if !self.survives_reencoding() {
            return Err(EditError::LosesBits);
        }
        let mut arguments = self.arguments();
        arguments.retain(|argument| argument.as_modifier().is_none());
        arguments.extend(modifiers.iter().copied().map(Argument::Modifier));
        match encode(&self.like_rows(self.machine), self.machine, &arguments) {
            Ok(inst) => Ok(Self { banks: self.banks, ..inst }),
            Err(rejection) => Err(EditError::of_arguments(mnemonic, &arguments, rejection)),
        }
    }
}
