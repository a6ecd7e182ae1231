//! Why a rule cannot make a replacement for instructions that it matches, wherever they are.

use super::dependencies::Broken;
use crate::isa::gcn::EditError;
use crate::isa::{Instruction, Register};

#[derive(Debug, thiserror::Error)]
pub(crate) enum BuildError {
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    Dependency(#[from] Broken),
    #[error("this is half of a VOPD pair; match both halves, or replace only the mnemonic")]
    HalfOfPair,
    #[error(
        "an `s_set_vgpr_msb` is in force, so a register's number depends on its place; replace only the mnemonic"
    )]
    BankedRegisters,
    #[error(
        "under the `s_set_vgpr_msb` that is in force, the new instruction would use other registers"
    )]
    ChangesBank,
    #[error(
        "`{reader}` would read a register that the replacement has just overwritten under another name"
    )]
    ReadsOverwritten { reader: Instruction },
    #[error("two names stand for {0}, and the replacement writes them in another order")]
    ReordersWrites(Register),
    #[error(
        "the replacement would drop the modifier `{modifier}`; name it in the pattern to allow that"
    )]
    DropsModifier { modifier: String },
    #[error(
        "the modifier `{modifier}` is tied to operands that the replacement changes; name it in the pattern"
    )]
    TiedModifier { modifier: String },
    #[error("the match and the replacement leave no registers for the temporaries")]
    NoTemporaries,
    #[error("only a branch takes a label, and `{0}` is none")]
    MisplacedLabel(Instruction),
    #[error(
        "`{operand}` would have another value in the new instruction, whose operand has another width or sign"
    )]
    ChangesValue { operand: String },
}
