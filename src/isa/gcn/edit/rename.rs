//! The same operands and modifiers under another mnemonic.

use super::error::EditError;
use crate::isa::gcn::argument::{Argument, Content};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::syntax::Syntax;
use crate::isa::gcn::encode::encoder::encode;
use crate::isa::gcn::mnemonic::{Absent, rows_named, split_suffix};
use crate::isa::gcn::tables::form::{Class, Form, Row};
use crate::isa::operand::Half;

/// The bits of `abs`, `op_sel` and `clamp` in the first word of a long vector instruction. Bit 14
/// is left out, since it is set or not at will for a source that is not used.
const MODIFIER_BITS: u32 = 0xbf00;

impl Inst {
    /// The same operands and modifiers under another mnemonic, in the same encoding if it has one.
    pub fn renamed(&self, mnemonic: &str) -> Result<Self, EditError> {
        let syntax = self.syntax();
        let mut first_error = None;
        for name in self.spellings_of(mnemonic) {
            let rows = rows_named(&name, self.machine);
            if rows.is_empty() {
                continue;
            }
            let result = match self.with_opcode_bits(&rows, &syntax) {
                Some(inst) => Ok(inst),
                None => self.encoded_anew(&name, &rows, &syntax),
            };
            match result {
                Ok(inst) => return Ok(Self { banks: self.banks, ..inst }),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let absent = Absent { mnemonic: mnemonic.into(), machine: self.machine };
        Err(first_error.unwrap_or(EditError::NoSuchMnemonic(absent)))
    }

    /// The names to try for `mnemonic`, best first: with this instruction's suffix, with the suffix
    /// of its size, and as given. One that is given with a suffix is tried only so.
    fn spellings_of(&self, mnemonic: &str) -> Vec<String> {
        let mut names = Vec::new();
        let (_, given_suffix) = split_suffix(mnemonic);
        if given_suffix.is_empty() {
            let (_, own_suffix) = split_suffix(self.mnemonic().unwrap_or_default());
            if !own_suffix.is_empty() {
                names.push(format!("{mnemonic}{own_suffix}"));
            }
            let is_long = self.form().is_some_and(|form| form.words > 1);
            let size_suffix = if is_long { "_e64" } else { "_e32" };
            names.push(format!("{mnemonic}{size_suffix}"));
        }
        names.push(mnemonic.into());
        names
    }

    /// Changing only the opcode keeps even the bits that no operand or modifier shows.
    fn with_opcode_bits(&self, rows: &[&Row], syntax: &Syntax) -> Option<Self> {
        for row in rows {
            let Some(new) = self.in_row(row, self.machine) else { continue };
            // No bit may lose its meaning unseen, and the encoder must allow the result.
            if has_same_arguments(&new.syntax(), syntax) && new.reencoded().is_some() {
                return Some(new);
            }
        }
        None
    }

    fn encoded_anew(&self, name: &str, rows: &[&Row], syntax: &Syntax) -> Result<Self, EditError> {
        let mut arguments: Vec<Argument> = syntax.operand_arguments().cloned().collect();
        arguments.extend(syntax.modifiers.iter().copied().map(Argument::Modifier));
        if let Some(join) = syntax.join {
            arguments.insert(join, Argument::Join);
        }
        match encode(rows, self.machine, &arguments) {
            Ok(inst) if self.survives_reencoding() => Ok(inst),
            Ok(_) => Err(EditError::LosesBits),
            Err(rejection) => Err(EditError::of_arguments(name, &arguments, rejection)),
        }
    }

    /// What the encoder makes of its own mnemonic, operands and modifiers.
    fn reencoded(&self) -> Option<Self> {
        if !self.is_valid() {
            return None;
        }
        encode(&rows_named(self.mnemonic()?, self.machine), self.machine, &self.arguments()).ok()
    }

    /// Whether its operands and modifiers say all that matters of it. LLVM's forms leave out some
    /// modifiers' bits.
    pub fn survives_reencoding(&self) -> bool {
        let Some(again) = self.reencoded() else { return false };
        let has_modifier_bits =
            self.class() == Some(Class::Vector) && self.form().is_some_and(Form::is_long);
        if has_modifier_bits && self.words[0] & !again.words[0] & MODIFIER_BITS != 0 {
            return false;
        }
        let unbanked = Self { banks: 0, ..*self };
        again.operands().eq(unbanked.operands())
            && again.syntax().modifiers == self.syntax().modifiers
    }
}

fn has_same_arguments(one: &Syntax, other: &Syntax) -> bool {
    let operands = one.operand_arguments().map(without_low_half);
    operands.eq(other.operand_arguments().map(without_low_half)) && one.modifiers == other.modifiers
}

/// A low half and a whole register have the same bits.
fn without_low_half(argument: &Argument) -> Argument {
    let mut argument = argument.clone();
    if let Argument::Plain(plain) = &mut argument
        && let Content::Register(register) = &mut plain.content
        && register.half == Some(Half::Low)
    {
        register.half = None;
    }
    argument
}
