//! What an ALU instruction has besides its operands, as values.

use std::fmt::{self, Display};

use super::inst::Alu;
use super::layout::{
    BANK_SWIZZLE, CLAMP, IDX_OFFSET, OMOD, PRED_SEL, UPDATE_EXEC_MASK, UPDATE_PRED,
};
use super::row::Form;
use super::slot::Slot;
use crate::isa::terascale::dialect::Dialect;

/// What a TeraScale ALU instruction has besides its operands. It displays as a listing has it.
///
/// An instruction lists only the modifiers that its text shows, so a field that is 0 is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AluModifier {
    /// `OFFSET(4)`: the offset that an LDS instruction holds in its own bits.
    Offset(u8),
    /// `CLAMP`: the result is kept between 0.0 and 1.0.
    Clamp,
    /// `OMOD_M2`: the result is multiplied by 2.
    MultiplyBy2,
    /// `OMOD_M4`: the result is multiplied by 4.
    MultiplyBy4,
    /// `OMOD_D2`: the result is divided by 2.
    DivideBy2,
    /// `EXEC_MASK_OP(BREAK)`: on Cayman, the threads that are turned off leave the loop.
    Break,
    /// `EXEC_MASK_OP(CONTINUE)`: on Cayman, they go on with the loop's next round.
    Continue,
    /// `EXEC_MASK_OP(KILL)`: on Cayman, they end.
    Kill,
    /// `UPDATE_EXEC_MASK`: the comparison says which threads stay on.
    UpdateExecMask,
    /// `UPDATE_PRED`: the comparison sets the predicate.
    UpdatePredicate,
    /// `PRED_SEL_ZERO` or `PRED_SEL_ONE`: it runs only where the predicate has this value.
    Predicate(bool),
    /// `PRED_SEL(1)`: a value of that field that has no meaning.
    ReservedPredicate,
    /// `VEC_120`: the bank swizzle of a vector slot, as the cycle in which each source is read.
    VectorSwizzle([u8; 3]),
    /// `SCL_122`: the same, in slot t.
    TransSwizzle([u8; 3]),
    /// `BANK_SWIZZLE(6)`: a value of that field that has no meaning in this slot.
    ReservedSwizzle(u8),
}

impl Display for AluModifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(offset) => write!(f, "OFFSET({offset})"),
            Self::Clamp => f.write_str("CLAMP"),
            Self::MultiplyBy2 => f.write_str("OMOD_M2"),
            Self::MultiplyBy4 => f.write_str("OMOD_M4"),
            Self::DivideBy2 => f.write_str("OMOD_D2"),
            Self::Break => f.write_str("EXEC_MASK_OP(BREAK)"),
            Self::Continue => f.write_str("EXEC_MASK_OP(CONTINUE)"),
            Self::Kill => f.write_str("EXEC_MASK_OP(KILL)"),
            Self::UpdateExecMask => f.write_str("UPDATE_EXEC_MASK"),
            Self::UpdatePredicate => f.write_str("UPDATE_PRED"),
            Self::Predicate(false) => f.write_str("PRED_SEL_ZERO"),
            Self::Predicate(true) => f.write_str("PRED_SEL_ONE"),
            Self::ReservedPredicate => f.write_str("PRED_SEL(1)"),
            Self::VectorSwizzle([first, second, third]) => write!(f, "VEC_{first}{second}{third}"),
            Self::TransSwizzle([first, second, third]) => write!(f, "SCL_{first}{second}{third}"),
            Self::ReservedSwizzle(value) => write!(f, "BANK_SWIZZLE({value})"),
        }
    }
}

impl Alu {
    /// In the order of the text. A word that is no instruction has none.
    pub fn modifiers(self) -> Vec<AluModifier> {
        let mut modifiers = Vec::new();
        if self.mnemonic().is_none() {
            return modifiers;
        }
        let form = self.opcode().form();
        if form == Form::Lds {
            modifiers.extend(self.lds_offset());
        } else if CLAMP.is_set(self.word) {
            modifiers.push(AluModifier::Clamp);
        }
        if form == Form::Op2 {
            modifiers.extend(self.output_modifier());
            if UPDATE_EXEC_MASK.is_set(self.word) {
                modifiers.push(AluModifier::UpdateExecMask);
            }
            if UPDATE_PRED.is_set(self.word) {
                modifiers.push(AluModifier::UpdatePredicate);
            }
        }
        modifiers.extend(self.predicate());
        modifiers.extend(self.bank_swizzle());
        modifiers
    }

    fn lds_offset(self) -> Option<AluModifier> {
        let mut offset = 0;
        for (place, field) in IDX_OFFSET.into_iter().enumerate() {
            offset |= u8::from(field.is_set(self.word)) << place;
        }
        if offset == 0 { None } else { Some(AluModifier::Offset(offset)) }
    }

    fn output_modifier(self) -> Option<AluModifier> {
        use AluModifier::{Break, Continue, DivideBy2, Kill, MultiplyBy2, MultiplyBy4};
        // Cayman reuses OMOD to say what becomes of the threads that the update turns off.
        let meanings = if self.dialect == Dialect::Cayman && UPDATE_EXEC_MASK.is_set(self.word) {
            [None, Some(Break), Some(Continue), Some(Kill)]
        } else {
            [None, Some(MultiplyBy2), Some(MultiplyBy4), Some(DivideBy2)]
        };
        meanings[OMOD.get(self.word) as usize]
    }

    fn predicate(self) -> Option<AluModifier> {
        use AluModifier::{Predicate, ReservedPredicate};
        let meanings =
            [None, Some(ReservedPredicate), Some(Predicate(false)), Some(Predicate(true))];
        meanings[PRED_SEL.get(self.word) as usize]
    }

    fn bank_swizzle(self) -> Option<AluModifier> {
        let value = BANK_SWIZZLE.get(self.word);
        if value == 0 {
            return None;
        }
        Some(match self.slot.bank_swizzles().get(value as usize) {
            Some(&cycles) if self.slot == Slot::Trans => AluModifier::TransSwizzle(cycles),
            Some(&cycles) => AluModifier::VectorSwizzle(cycles),
            None => AluModifier::ReservedSwizzle(value as u8),
        })
    }
}
