//! Following registers through a sequence, since two names may stand for the same one.

use super::line::Line;
use super::term::Term;
use crate::isa::Register;
use crate::isa::gcn::{Inst, SyntaxOperand};

#[derive(Clone, Copy, Debug)]
struct Write<'p> {
    register: Register,
    /// `None` if the line has no term for it.
    term: Option<&'p Term>,
    /// Whether the line is one that `$&` stands for.
    is_of_match: bool,
}

/// The registers that the lines so far have written, in order.
#[derive(Debug, Default)]
pub(crate) struct DataFlow<'p>(Vec<Write<'p>>);

impl<'p> DataFlow<'p> {
    /// False if this line reads a register that an earlier one overwrote under another name.
    pub fn step(&mut self, line: &'p Line, operands: &[SyntaxOperand], inst: &Inst) -> bool {
        let mut named_writes = Vec::new();
        for (term, operand) in line.terms.iter().zip(operands) {
            for used in &operand.uses {
                let Some(register) = used.register() else { continue };
                if used.is_read && self.is_stale(register, term) {
                    return false;
                }
                if used.is_written {
                    named_writes.push(Write { register, term: Some(term), is_of_match: false });
                }
            }
        }
        for written in inst.operands().filter(|operand| operand.is_written) {
            if let Some(register) = written.register() {
                self.0.push(Write { register, term: None, is_of_match: false });
            }
        }
        // The latest entry wins, so a named one hides its unnamed twin.
        self.0.extend(named_writes);
        true
    }

    /// The same as [`step`](Self::step), for a line that `$&` stands for.
    pub fn step_of_match(
        &mut self,
        line: &'p Line,
        operands: &[SyntaxOperand],
        inst: &Inst,
    ) -> bool {
        let first = self.0.len();
        let is_sound = self.step(line, operands, inst);
        for write in &mut self.0[first..] {
            write.is_of_match = true;
        }
        is_sound
    }

    fn last_write(&self, register: Register) -> Option<Write<'p>> {
        self.0.iter().rev().find(|write| write.register.overlaps(register)).copied()
    }

    /// Whether the register no longer holds what `reader` stands for.
    fn is_stale(&self, register: Register, reader: &Term) -> bool {
        let Some(write) = self.last_write(register) else { return false };
        if reader.hole.is_none() {
            // A register that is spelled out is meant, unless a new line wrote it under a hole.
            return !write.is_of_match && write.term.is_some_and(|writer| writer.hole.is_some());
        }
        // `_` has no name to go stale.
        reader.capture().is_some() && reader.capture() != write.term.and_then(Term::capture)
    }

    /// The capture under which the register was last written.
    fn last_name(&self, register: Register) -> Option<&'p str> {
        self.last_write(register)?.term?.capture()
    }

    /// A register that ends up holding what another capture stood for than it does after `other`.
    pub fn first_swapped(&self, other: &Self) -> Option<Register> {
        for &Write { register, .. } in &self.0 {
            if let Some(own_name) = self.last_name(register)
                && let Some(other_name) = other.last_name(register)
                && own_name != other_name
            {
                return Some(register);
            }
        }
        None
    }
}
