//! What instructions do to registers, to the flow of control and to the wait counters.
//!
//! The tables say how LLVM describes each operand, and `corrections.rs` where that falls short.
//!
//! **Assumes** that the instruction runs as written: no `s_set_gpr_idx_on` or `s_setvskip` is in force.
//! Those are state, which only a walk over the function can know.
//!
//! **Guarantees** that every bit whose value can matter is in a read, that every bit that can change is
//! in a write, and that an `Overwrite` leaves nothing of the old value in an active lane. What no source
//! settles is a read, and a `MayWrite`. A call lists only its own operands.

mod controls;
mod corrections;
mod counters;
mod destinations;
pub(super) mod errata;
mod implicit;
mod sources;
mod subject;
#[cfg(test)]
mod tests;

use super::decode::inst::Inst;
use super::tables::Op;
use super::tables::form::{self, Class, takes};
use crate::isa::effects::{Access, Effects, Flow, Use};
use crate::isa::{Operand, Register, RegisterFile};
use sources::Position;
use subject::{Subject, Uses};

impl Inst {
    #[inline]
    pub fn flow(&self) -> Flow {
        let (Some(op), Some(form)) = (self.op(), self.form()) else { return Flow::Next };
        if let Some(flow) = corrections::flow(op) {
            return flow;
        }
        match form.flow {
            form::Flow::Continues => Flow::Next,
            form::Flow::MayLeave => Flow::Branch,
            form::Flow::Leaves => Flow::Jump,
            form::Flow::Calls => Flow::Call,
        }
    }

    pub fn effects(&self) -> Effects {
        let mut uses = Uses::new(self.machine);
        let mut events = Vec::new();
        let mut waits = Vec::new();
        match Subject::new(self) {
            Some(subject) => {
                subject.add_operands(&mut uses, |_| true);
                subject.add_unlisted(&mut uses);
                add_mode(&mut uses);
                events = subject.events(uses.as_slice());
                waits = subject.waits();
            }
            None => {
                uses.add_read_of_everything();
                for register in self.machine.every_register() {
                    uses.add(register, Access::MayWrite);
                }
            }
        }
        Effects { uses: uses.into_vec(), flow: self.flow(), events, waits, wave: self.machine.wave }
    }

    /// A quick bound on the effects of a valid instruction: true only if it writes nothing but vector
    /// and accumulation registers, if any.
    #[inline]
    pub fn writes_only_vectors(&self) -> bool {
        let Some(form) = self.form() else { return false };
        if matches!(self.op(), Some(Op::SWaitcnt | Op::SNop)) {
            return true;
        }
        if matches!(form.class, Class::Control | Class::Scalar | Class::ScalarMemory)
            || form.writes != 0
        {
            return false;
        }
        let only_vectors = takes::VECTOR | takes::ODD;
        for part in form.parts() {
            for slot in part.slots() {
                if slot.access != form::Access::Read && slot.takes & !only_vectors != 0 {
                    return false;
                }
            }
        }
        true
    }

    /// Whether it may write lanes that EXEC turns off, as `v_writelane_b32` and a matrix product do.
    pub fn writes_inactive_lanes(&self) -> bool {
        Subject::new(self)
            .is_some_and(|subject| subject.op == Op::VWritelaneB32 || subject.is_matrix_product())
    }

    /// Those of the uses in its effects that come from one of its `operands`.
    pub fn uses_of_operand(&self, wanted: usize) -> Vec<Use> {
        let mut uses = Uses::new(self.machine);
        if let Some(subject) = Subject::new(self) {
            subject.add_operands(&mut uses, |place| place == wanted);
        }
        uses.into_vec()
    }
}

impl Subject<'_> {
    /// Adds the uses of the operands at the places that are wanted.
    fn add_operands(mut self, uses: &mut Uses, is_wanted: impl Fn(usize) -> bool) {
        let mut halves = self.inst.pair_ops().into_iter().flatten();
        let mut source = 0;
        for (place, operand) in self.inst.operands().enumerate() {
            // Each half of a VOPD pair starts with its destination.
            if operand.is_written
                && let Some(op) = halves.next()
            {
                self.op = op;
                source = 0;
            }
            let is_destination = self.is_destination(&operand, place);
            if let Some(register) = operand.register()
                && is_wanted(place)
            {
                self.add_operand(uses, &operand, register, Position { place, source });
            }
            if !is_destination {
                source += 1;
            }
        }
    }

    fn add_operand(
        &self,
        uses: &mut Uses,
        operand: &Operand,
        register: Register,
        position: Position,
    ) {
        if operand.is_implicit {
            self.add_implicit_operand(uses, operand, register);
        } else if self.is_destination(operand, position.place) {
            self.add_destination(uses, operand, register, position.place);
        } else {
            self.add_source(uses, register, position);
        }
    }
}

/// The mode says whether a vector instruction is skipped, and which registers its numbers stand for.
fn add_mode(uses: &mut Uses) {
    let has_vector = uses.as_slice().iter().any(|used| used.register.is_per_lane());
    let has_mode = uses.as_slice().iter().any(|used| used.register.file == RegisterFile::Mode);
    if has_vector && !has_mode {
        uses.add_file(RegisterFile::Mode, Access::Read);
    }
}
