//! Two rules for one instruction.

use crate::error::{Error, ErrorKind};
use crate::isa::Instruction;
use crate::rule::Rule;

pub(super) fn both_claim(first: &Rule, second: &Rule, instruction: &Instruction) -> Error {
    let message = format!(
        "rules `{}` and `{}` both claim `{instruction}`; drop one, or keep each to its own kernels",
        first.name, second.name
    );
    Error::new(ErrorKind::InvalidRule, message)
}
