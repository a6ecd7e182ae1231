//! One instruction of one side of a rule: the registers that it uses, and what the rule calls them.

use crate::isa::gcn::Inst;
use crate::isa::{Access, Flow, Register, RegisterFile};
use crate::rule::line::Line;

/// What a rule calls a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name<'r> {
    Captured(&'r str),
    Spelled,
    /// It is implicit, or stands under `_`.
    None,
}

/// Some registers that a step uses, with the rule's name for them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Named<'r> {
    pub register: Register,
    pub name: Name<'r>,
}

impl Named<'_> {
    /// The narrower of the two, if they share a bit.
    fn overlap(self, other: Self) -> Option<Register> {
        if !self.register.overlaps(other.register) {
            return None;
        }
        let narrower = if self.register.count <= other.register.count { self } else { other };
        Some(narrower.register)
    }

    /// The register that both use, unless the rule shows that they do.
    pub fn hidden_overlap(self, other: Self) -> Option<Register> {
        let is_shown = self.name == other.name && self.name != Name::None;
        if is_shown { None } else { self.overlap(other) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Write<'r> {
    pub target: Named<'r>,
    /// Whether it is sure to be written.
    is_certain: bool,
    /// Whether it is a destination whose old value still matters, and that is not a source as well.
    is_kept: bool,
}

#[derive(Debug)]
pub(super) struct Step<'r> {
    pub inst: Inst,
    pub reads: Vec<Named<'r>>,
    pub writes: Vec<Write<'r>>,
    /// Whether an earlier step changed EXEC, so that a vector result keeps lanes that were written.
    is_masked: bool,
}

/// A step for each instruction of one side. Those that a program has computed have no lines.
pub(super) fn steps<'r>(lines: &'r [Line], insts: &[Inst]) -> Vec<Step<'r>> {
    let mut steps = Vec::new();
    let mut is_masked = false;
    for (position, &inst) in insts.iter().enumerate() {
        let mut step = Step { inst, reads: Vec::new(), writes: Vec::new(), is_masked };
        step.add_operands(lines.get(position));
        step.add_the_rest();
        is_masked |=
            step.writes.iter().any(|write| write.target.register.file == RegisterFile::Exec);
        steps.push(step);
    }
    steps
}

/// The rule's name for each operand that is a register, in the order of the text.
fn register_names<'r>(line: Option<&'r Line>, inst: &Inst) -> Vec<Name<'r>> {
    let mut names = Vec::new();
    for (index, field) in inst.syntax().operands.iter().enumerate() {
        let name = line.map_or(Name::Spelled, |line| name_in(line, index));
        for operand in &field.uses {
            if operand.register().is_some() {
                names.push(name);
            }
        }
    }
    names
}

fn name_in(line: &Line, operand: usize) -> Name<'_> {
    match line.terms.get(operand) {
        Some(term) if term.hole.is_none() => Name::Spelled,
        Some(term) => term.capture().map_or(Name::None, Name::Captured),
        None => Name::None,
    }
}

impl<'r> Step<'r> {
    fn add_operands(&mut self, line: Option<&'r Line>) {
        let mut names = register_names(line, &self.inst).into_iter();
        for (place, operand) in self.inst.operands().enumerate() {
            if let Some(register) = operand.register()
                && let Some(name) = names.next()
            {
                self.add_operand(place, Named { register, name });
            }
        }
    }

    fn add_operand(&mut self, place: usize, operand: Named<'r>) {
        let uses = self.inst.uses_of_operand(place);
        let is_read = uses.iter().any(|used| used.access.is_read());
        for used in uses {
            let register = used.register;
            // A name stands for the operand's own registers, and not for others that it leads to.
            let is_own = operand.register.covers(register);
            let name = if is_own { operand.name } else { Name::None };
            let target = Named { register, name };
            if used.access.is_read() {
                self.reads.push(target);
                continue;
            }
            let is_certain = used.access == Access::Overwrite;
            let may_stay = !is_certain || (self.is_masked && register.file == RegisterFile::Vector);
            if may_stay {
                self.reads.push(target);
            }
            let still_matters = may_stay || is_read || register.half.is_some();
            let is_kept = still_matters && is_own && !self.has_as_source(operand.register, place);
            self.writes.push(Write { target, is_certain, is_kept });
        }
    }

    /// Whether an operand other than the one at `place` reads the register.
    fn has_as_source(&self, register: Register, place: usize) -> bool {
        for (other_place, operand) in self.inst.operands().enumerate() {
            let overlaps = operand.register().is_some_and(|source| source.overlaps(register));
            if other_place != place && operand.is_read && overlaps {
                return true;
            }
        }
        false
    }

    /// Adds the registers that no operand of the text names.
    fn add_the_rest(&mut self) {
        let effects = self.inst.effects();
        for used in effects.uses {
            self.add_unnamed(used.register, used.access);
        }
        // A callee may take its arguments in any register, and change any.
        if effects.flow == Flow::Call {
            for register in self.inst.machine.every_register() {
                self.add_unnamed(register, Access::MayWrite);
            }
        }
    }

    /// A register that is also in the text, as VCC may be, keeps the name that it has there.
    fn add_unnamed(&mut self, register: Register, access: Access) {
        let target = Named { register, name: Name::None };
        let is_certain = access == Access::Overwrite;
        if !is_certain && self.reads.iter().all(|read| read.register != register) {
            self.reads.push(target);
        }
        if access.is_write() && self.writes.iter().all(|write| write.target.register != register) {
            self.writes.push(Write { target, is_certain, is_kept: false });
        }
    }

    /// Whether it reads any of the register, or keeps a part of it.
    pub fn reads(&self, register: Register) -> bool {
        self.reads.iter().any(|read| read.register.overlaps(register))
            || self
                .writes
                .iter()
                .any(|write| write.is_kept && write.target.register.overlaps(register))
    }

    pub fn writes(&self, register: Register) -> bool {
        self.writes.iter().any(|write| write.target.register.overlaps(register))
    }

    /// Whether nothing is left of what the register held.
    pub fn replaces(&self, register: Register) -> bool {
        self.writes.iter().any(|write| write.is_certain && write.target.register.covers(register))
    }

    /// The register of which it keeps a part, if `earlier` has set all of it. A shared name shows that
    /// both have one destination, but not that the first value still matters.
    pub fn keeps_of(&self, earlier: Write<'_>) -> Option<Register> {
        if earlier.is_kept || earlier.target.register.half.is_some() {
            return None;
        }
        for own in &self.writes {
            if own.is_kept
                && let Some(register) = earlier.target.overlap(own.target)
            {
                return Some(register);
            }
        }
        None
    }
}
