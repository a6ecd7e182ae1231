//! Dependencies between instructions that a rule's author cannot see in the rule.
//!
//! `data_flow` follows the registers that a rule names. But an instruction may also use one that it
//! does not name, such as M0 or SCC, or keep a part of its destination. So each instruction of a
//! replacement is paired with the one of the match that it stands for, and the two sides are compared.
//!
//! **Assumes** that the instructions of each side run one after another, and that the match is short.
//! The pairing is a guess, by likeness.
//!
//! **Guarantees** that where a paired reader got such a register from a writer, it still does, and that
//! it gets none from a writer that came after it. It does not compare the values that are written.

mod dependency;
mod step;

use super::line::Line;
use crate::isa::gcn::{Inst, Lineage, Sequence};
use crate::isa::{Register, RegisterFile};
use dependency::Dependency;
use step::{Name, Step, steps};

/// How a replacement breaks a dependency. Instructions are given by their text.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Broken {
    #[error(
        "`{reader}` reads {register} without the rule saying so, and would no longer get it from `{writer}`"
    )]
    Lost { reader: String, register: Register, writer: String },
    #[error(
        "`{reader}` reads {register} without the rule saying so, and would now get it from `{writer}`"
    )]
    Gained { reader: String, register: Register, writer: String },
}

/// What a new instruction can have in common with the old one that it stands for.
#[derive(Clone, Copy, Debug)]
enum Likeness {
    Bits,
    OperationAndResult,
    Result,
    Operation,
}

impl Likeness {
    const CLOSEST_FIRST: [Self; 4] =
        [Self::Bits, Self::OperationAndResult, Self::Result, Self::Operation];

    fn holds(self, old: &Inst, new: &Inst) -> bool {
        let has_same_operation = old.op() == new.op() && old.pair_ops() == new.pair_ops();
        match self {
            Self::Bits => old.has_bits_of(new),
            Self::OperationAndResult => has_same_operation && result(old) == result(new),
            Self::Result => result(old).is_some() && result(old) == result(new),
            Self::Operation => has_same_operation,
        }
    }
}

fn result(inst: &Inst) -> Option<Register> {
    inst.operands().find(|operand| operand.is_written)?.register()
}

/// For each old instruction, the index of the new one that stands for it. None stands for two.
fn pair(old: &[Inst], Sequence { insts: new, lineages }: &Sequence) -> Vec<Option<usize>> {
    let mut successors = vec![None; old.len()];
    for (new_index, lineage) in lineages.iter().enumerate() {
        if let Some(old_index) = lineage.original {
            successors[old_index].get_or_insert(new_index);
        }
    }
    for likeness in Likeness::CLOSEST_FIRST {
        for (old_index, old_inst) in old.iter().enumerate() {
            for (new_index, new_inst) in new.iter().enumerate() {
                let are_free =
                    successors[old_index].is_none() && !successors.contains(&Some(new_index));
                if are_free && likeness.holds(old_inst, new_inst) {
                    successors[old_index] = Some(new_index);
                }
            }
        }
    }
    successors
}

/// The two sides of a rule at one site.
#[derive(Debug)]
pub(crate) struct Sides<'r> {
    old: Vec<Step<'r>>,
    new: Vec<Step<'r>>,
    /// For each old step, the new one that stands for it.
    successors: Vec<Option<usize>>,
    lineages: &'r [Lineage],
}

impl<'r> Sides<'r> {
    /// Fails if `new` breaks a dependency that the lines of the two sides do not show. Gives the
    /// registers that end up with another value, and so must not be read afterwards.
    pub(super) fn compare(
        pattern: &'r [Line],
        old: &[Inst],
        replacement: &'r [Line],
        new: &'r Sequence,
    ) -> Result<Vec<Register>, Broken> {
        if old.len() == 1 && new.insts.len() == 1 {
            return Ok(Vec::new());
        }
        let sides = Self {
            old: steps(pattern, old),
            new: steps(replacement, &new.insts),
            successors: pair(old, new),
            lineages: &new.lineages,
        };
        sides.check()?;
        Ok(sides.reordered_writes())
    }

    /// Whether a new step is one that `$&` stands for.
    fn is_original(&self, new: usize) -> bool {
        self.lineages.get(new).is_some_and(|lineage| lineage.original.is_some())
    }

    /// The old step for which a new one stands.
    fn predecessor(&self, new: usize) -> Option<usize> {
        self.successors.iter().position(|&successor| successor == Some(new))
    }

    /// The new step for an old one, if it too writes the register.
    fn new_writer(&self, old: usize, register: Register) -> Option<usize> {
        let new = self.successors[old]?;
        if self.new[new].writes(register) { Some(new) } else { None }
    }

    /// The new step for an old one, if it too reads the register.
    fn new_reader(&self, old: usize, register: Register) -> Option<usize> {
        let new = self.successors[old]?;
        if self.new[new].reads(register) { Some(new) } else { None }
    }

    /// The first new step that reads the register, where the old one that it stands for did not.
    fn first_added_reader(&self, register: Register) -> Option<usize> {
        for (index, step) in self.new.iter().enumerate() {
            let read_before =
                self.predecessor(index).is_some_and(|old| self.old[old].reads(register));
            if step.reads(register) && !read_before {
                return Some(index);
            }
        }
        None
    }

    fn check(&self) -> Result<(), Broken> {
        let before = Dependency::all_among(&self.old);
        for old in &before {
            if old.reader < old.writer {
                self.check_stays_ahead(old)?;
            } else if old.flows(&self.old) {
                self.check_still_flows(old)?;
            }
        }
        for new in Dependency::forwards_among(&self.new) {
            if !new.is_only_kept && new.flows(&self.new) && self.is_accidental(&new, &before) {
                return Err(self.gained(new.reader, new.register, new.writer));
            }
        }
        Ok(())
    }

    /// A reader that came before the writer must not come after it.
    fn check_stays_ahead(&self, old: &Dependency<'_>) -> Result<(), Broken> {
        if !old.is_only_kept
            && let Some(writer) = self.new_writer(old.writer, old.register)
            && let Some(reader) = self.new_reader(old.reader, old.register)
            && writer < reader
        {
            return Err(self.gained(reader, old.register, writer));
        }
        Ok(())
    }

    /// A reader that got the writer's value must still get one.
    fn check_still_flows(&self, old: &Dependency<'_>) -> Result<(), Broken> {
        let register = old.register;
        // With no one step for the reader, any step that has come to read the register may do its work.
        let paired_reader = self.new_reader(old.reader, register);
        let Some(reader) = paired_reader.or_else(|| self.first_added_reader(register)) else {
            return Ok(());
        };
        let is_fed = match self.new_writer(old.writer, register) {
            Some(writer) => writer < reader && !self.is_cut_off(old, writer, reader),
            None => self.new[..reader].iter().any(|step| step.writes(register)),
        };
        if is_fed {
            return Ok(());
        }
        Err(Broken::Lost {
            reader: self.old[old.reader].inst.text(),
            register,
            writer: self.old[old.writer].inst.text(),
        })
    }

    /// Whether both ends of a dependency stay as they are, but another value is put between them.
    fn is_cut_off(&self, old: &Dependency<'_>, writer: usize, reader: usize) -> bool {
        let between = &self.new[writer + 1..reader];
        self.has_same_bits(old.writer, writer)
            && self.has_same_bits(old.reader, reader)
            && between.iter().any(|step| step.replaces(old.register) && !step.reads(old.register))
    }

    fn has_same_bits(&self, old: usize, new: usize) -> bool {
        Likeness::Bits.holds(&self.old[old].inst, &self.new[new].inst)
    }

    /// Whether a dependency of the replacement is one that the match lacks, and that the rule did not
    /// set out to make, as one that sets M0 by name or compares into SCC does.
    fn is_accidental(&self, new: &Dependency<'_>, before: &[Dependency<'_>]) -> bool {
        // What is inserted after the match is meant to see what the match leaves.
        if self.is_original(new.writer) && !self.is_original(new.reader) {
            return false;
        }
        let is_unintended = matches!(new.written_as, Name::Captured(_)) || self.is_by_product(new);
        is_unintended && !before.iter().any(|old| self.stands_for(new, old))
    }

    /// Whether SCC is written beside another result, and goes to a reader that the match had too.
    fn is_by_product(&self, new: &Dependency<'_>) -> bool {
        new.register.file == RegisterFile::Scc
            && self.new[new.writer].writes.len() > 1
            && self.predecessor(new.reader).is_some_and(|old| self.old[old].reads(new.register))
    }

    /// Whether each end of a new dependency is paired with that end of an old one, or with nothing.
    fn stands_for(&self, new: &Dependency<'_>, old: &Dependency<'_>) -> bool {
        old.register.overlaps(new.register)
            && old.flows(&self.old)
            && self.predecessor(new.reader).is_none_or(|reader| reader == old.reader)
            && self.new_writer(old.writer, old.register).is_none_or(|writer| writer == new.writer)
    }

    fn gained(&self, reader: usize, register: Register, writer: usize) -> Broken {
        Broken::Gained {
            reader: self.new[reader].inst.text(),
            register,
            writer: self.new[writer].inst.text(),
        }
    }

    /// The registers that two steps write, and whose last writer is the other one in the replacement.
    /// That matters only where something reads them afterwards.
    fn reordered_writes(&self) -> Vec<Register> {
        let mut registers = Vec::new();
        for last in 0..self.old.len() {
            for first in 0..last {
                for register in written_by_both(&self.old[first], &self.old[last]) {
                    if self.swaps_writers(first, last, register) {
                        registers.push(register);
                    }
                }
            }
        }
        registers
    }

    /// Whether the two old writers change places, and no later step makes that moot.
    fn swaps_writers(&self, first: usize, last: usize, register: Register) -> bool {
        let Some(new_first) = self.new_writer(first, register) else { return false };
        let Some(new_last) = self.new_writer(last, register) else { return false };
        if new_first < new_last {
            return false;
        }
        for step in &self.new[new_first + 1..] {
            if step.reads(register) {
                return true;
            }
            if step.replaces(register) {
                return false;
            }
        }
        true
    }
}

/// The registers that both steps write, without the rule showing it.
fn written_by_both(first: &Step<'_>, last: &Step<'_>) -> Vec<Register> {
    let mut registers = Vec::new();
    for later in &last.writes {
        for earlier in &first.writes {
            registers.extend(later.target.hidden_overlap(earlier.target));
        }
    }
    registers
}
