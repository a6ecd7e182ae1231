//! What a GPU forbids although its fields can express it. LLVM's assembler refuses each of these,
//! but its disassembler, from which the tables come, does not.

mod constant_bus;
pub(crate) mod forbidden;
mod image;
mod image_ops;
mod operand_classes;
mod pair;
mod restrictions;

use crate::isa::gcn::decode::inst::Inst;
use forbidden::Forbidden;

impl Inst {
    /// Fails if its GPU cannot run it. The rules on a pair's registers and on the constant bus are apart.
    pub(crate) fn check_allowed(&self) -> Result<(), Forbidden> {
        let Some(op) = self.op() else { return Ok(()) };
        restrictions::check(self, op)?;
        operand_classes::check(self, op)?;
        image::check(self, op)
    }
}
