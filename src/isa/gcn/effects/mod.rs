//! What instructions do to registers and to the flow of control.

mod by_spelling;
pub(super) mod errata;

use super::decode::inst::Inst;
use super::tables::form;
use crate::isa::effects::{Access, Effects, Flow, Use};

impl Inst {
    pub fn flow(&self) -> Flow {
        match self.llvm_flow() {
            form::Flow::Continues => Flow::Next,
            form::Flow::Calls => Flow::Call,
            form::Flow::MayLeave => Flow::Branch,
            form::Flow::Leaves if self.is_indirect_jump() => Flow::Jump,
            form::Flow::Leaves if self.branch_distance().is_some() => Flow::Jump,
            form::Flow::Leaves => Flow::End,
        }
    }

    pub fn effects(&self) -> Effects {
        let mut uses = Vec::new();
        let write = if self.keeps_destination() { Access::MayWrite } else { Access::Overwrite };
        for operand in self.operands() {
            let Some(register) = operand.register() else { continue };
            if operand.is_read {
                uses.push(Use { register, access: Access::Read });
            }
            if operand.is_written {
                uses.push(Use { register, access: write });
            }
        }
        Effects {
            uses,
            flow: self.flow(),
            events: Vec::new(),
            waits: Vec::new(),
            wave: self.machine.wave,
        }
    }
}
