//! Dependencies between instructions that a rule's author cannot see in the rule.
//!
//! `data_flow` follows the registers that a rule names. But an instruction may also use one that it
//! does not name, such as M0 or SCC, or read its own destination. So each instruction of a replacement
//! is paired with the one of the match that it stands for, and every such dependency must survive.

use super::line::Line;
use crate::isa::gcn::Inst;
use crate::isa::{Register, RegisterFile};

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

/// What a rule calls a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name<'r> {
    Captured(&'r str),
    Spelled,
    /// It is implicit, or stands under `_`.
    None,
}

#[derive(Clone, Copy, Debug)]
struct Use<'r> {
    register: Register,
    name: Name<'r>,
    /// Whether it is a destination whose old value stays in part, and that is not a source as well.
    is_kept: bool,
}

impl Use<'_> {
    /// The register that both use.
    fn overlap(self, other: Self) -> Option<Register> {
        let narrower = if self.register.count <= other.register.count { self } else { other };
        self.register.overlaps(other.register).then_some(narrower.register)
    }

    fn has_name_of(self, other: Self) -> bool {
        self.name == other.name && self.name != Name::None
    }

    /// The register that both use, unless the rule shows that they do.
    fn hidden_overlap(self, other: Self) -> Option<Register> {
        if self.has_name_of(other) { None } else { self.overlap(other) }
    }
}

/// One instruction of one side.
#[derive(Debug)]
struct Step<'r> {
    word: Inst,
    reads: Vec<Use<'r>>,
    writes: Vec<Use<'r>>,
}

/// Whether an operand after the first reads the register.
fn is_source(word: &Inst, register: Register) -> bool {
    let mut sources = word.operands().skip(1).filter(|operand| operand.is_read);
    sources.any(|operand| operand.register().is_some_and(|source| source.overlaps(register)))
}

impl<'r> Step<'r> {
    /// `is_masked` says that EXEC has changed, so that a vector result keeps lanes that were written.
    fn new(line: &'r Line, word: Inst, is_masked: bool) -> Self {
        let mut step = Self { word, reads: Vec::new(), writes: Vec::new() };
        let keeps_destination = word.keeps_destination();
        for (index, field) in word.fields().operands.iter().enumerate() {
            let name = match line.terms.get(index) {
                Some(term) if term.hole.is_none() => Name::Spelled,
                Some(term) => term.capture().map_or(Name::None, Name::Captured),
                None => Name::None,
            };
            for operand in &field.uses {
                let Some(register) = operand.register() else { continue };
                let keeps_lanes = is_masked && register.file == RegisterFile::Vector;
                let is_result = index == 0 && operand.is_written;
                let keeps = index == 0 && (keeps_destination || keeps_lanes);
                let is_read = operand.is_read && !(is_result && word.ignores_old_destination());
                let is_kept = is_result
                    && (keeps || is_read || register.half.is_some())
                    && !is_source(&word, register);
                if is_read || keeps {
                    step.reads.push(Use { register, name, is_kept });
                }
                if operand.is_written {
                    step.writes.push(Use { register, name, is_kept });
                }
            }
        }
        for operand in word.operands().filter(|operand| operand.is_implicit) {
            let Some(register) = operand.register() else { continue };
            if operand.is_read {
                add_unnamed(&mut step.reads, [register]);
            }
            if operand.is_written {
                add_unnamed(&mut step.writes, [register]);
            }
        }
        add_unnamed(&mut step.reads, word.hidden_reads());
        add_unnamed(&mut step.writes, word.hidden_writes());
        step
    }

    fn reads(&self, register: Register) -> bool {
        let keeps = |write: &Use<'_>| write.is_kept && write.register.overlaps(register);
        self.reads.iter().any(|read| read.register.overlaps(register))
            || self.writes.iter().any(keeps)
    }

    /// The register of which it keeps a part, if `write` has set all of it. A shared name shows that
    /// both have one destination, but not that the first value still matters.
    fn keeps_of(&self, write: Use<'_>) -> Option<Register> {
        if write.is_kept || write.register.half.is_some() {
            return None;
        }
        let mut kept = self.writes.iter().filter(|own| own.is_kept);
        kept.find_map(|&own| write.overlap(own))
    }

    fn writes(&self, register: Register) -> bool {
        self.writes.iter().any(|write| write.register.overlaps(register))
    }

    /// Whether nothing is left of what the register held.
    fn replaces(&self, register: Register) -> bool {
        self.writes.iter().any(|write| write.register.covers(register))
            && !self.word.hidden_writes().iter().any(|maybe| maybe.overlaps(register))
    }
}

/// VCC is both implicit and in the text of a short encoding, and keeps the name that it has there.
fn add_unnamed(uses: &mut Vec<Use<'_>>, registers: impl IntoIterator<Item = Register>) {
    for register in registers {
        if uses.iter().all(|known| known.register != register) {
            uses.push(Use { register, name: Name::None, is_kept: false });
        }
    }
}

fn steps<'r>(lines: &'r [Line], words: &[Inst]) -> Vec<Step<'r>> {
    let mut steps = Vec::new();
    let mut is_masked = false;
    for (line, &word) in lines.iter().zip(words) {
        let step = Step::new(line, word, is_masked);
        is_masked |= step.writes.iter().any(|write| write.register.file == RegisterFile::Exec);
        steps.push(step);
    }
    steps
}

/// A register that one step writes and another reads, which the rule does not show.
#[derive(Clone, Copy, Debug)]
struct Dependency<'r> {
    writer: usize,
    reader: usize,
    register: Register,
    written_as: Name<'r>,
    /// Whether the reader only keeps a destination that the rule gives the writer's name, or the
    /// other half of it. A replacement may well make such a dependency, but must not lose one.
    is_only_kept: bool,
}

/// Each pair of a writer and a reader, whichever comes first.
fn dependencies<'r>(steps: &[Step<'r>]) -> Vec<Dependency<'r>> {
    let mut found = Vec::new();
    for (writer, writing) in steps.iter().enumerate() {
        for (reader, reading) in steps.iter().enumerate().filter(|&(reader, _)| reader != writer) {
            for &write in &writing.writes {
                let written_as = write.name;
                for &read in &reading.reads {
                    if let Some(register) = write.hidden_overlap(read) {
                        let is_only_kept = false;
                        found.push(Dependency {
                            writer,
                            reader,
                            register,
                            written_as,
                            is_only_kept,
                        });
                    }
                }
                if let Some(register) = reading.keeps_of(write) {
                    found.push(Dependency {
                        writer,
                        reader,
                        register,
                        written_as,
                        is_only_kept: true,
                    });
                }
            }
        }
    }
    found
}

impl Dependency<'_> {
    /// Whether the reader gets the writer's value.
    fn flows(&self, steps: &[Step<'_>]) -> bool {
        self.writer < self.reader
            && !steps[self.writer + 1..self.reader].iter().any(|step| step.replaces(self.register))
    }
}

/// The ways in which a new instruction can stand for an old one, closest first.
const LIKENESSES: [fn(&Inst, &Inst) -> bool; 4] = [
    |one, other| one.words() == other.words(),
    |one, other| one.mnemonic() == other.mnemonic() && result(one) == result(other),
    |one, other| result(one).is_some() && result(one) == result(other),
    |one, other| one.mnemonic() == other.mnemonic(),
];

fn result(word: &Inst) -> Option<Register> {
    word.operands().find(|operand| operand.is_written)?.register()
}

/// The two sides of a rule at one site.
#[derive(Debug)]
pub(crate) struct Sides<'r> {
    old: Vec<Step<'r>>,
    new: Vec<Step<'r>>,
    /// For each old step, the new one that stands for it.
    successors: Vec<Option<usize>>,
}

impl<'r> Sides<'r> {
    pub(super) fn new(
        pattern: &'r [Line],
        old: &[Inst],
        replacement: &'r [Line],
        new: &[Inst],
    ) -> Self {
        let mut successors = vec![None; old.len()];
        for is_like in LIKENESSES {
            for (index, word) in old.iter().enumerate() {
                let is_free = |&other: &usize| !successors.contains(&Some(other));
                let found =
                    (0..new.len()).filter(is_free).find(|&other| is_like(word, &new[other]));
                successors[index] = successors[index].or(found);
            }
        }
        Self { old: steps(pattern, old), new: steps(replacement, new), successors }
    }

    fn predecessor(&self, new: usize) -> Option<usize> {
        self.successors.iter().position(|&successor| successor == Some(new))
    }

    /// The new step for an old one, if it too writes the register.
    fn new_writer(&self, old: usize, register: Register) -> Option<usize> {
        self.successors[old].filter(|&new| self.new[new].writes(register))
    }

    pub fn check(&self) -> Result<(), Broken> {
        let before = dependencies(&self.old);
        for dependency in &before {
            self.check_survives(dependency)?;
        }
        for dependency in dependencies(&self.new) {
            if !dependency.is_only_kept
                && dependency.flows(&self.new)
                && self.is_accidental(&dependency, &before)
            {
                return Err(self.gained(dependency.reader, dependency.register, dependency.writer));
            }
        }
        Ok(())
    }

    fn check_survives(&self, old: &Dependency<'_>) -> Result<(), Broken> {
        let register = old.register;
        let writer = self.new_writer(old.writer, register);
        let reader = self.successors[old.reader].filter(|&new| self.new[new].reads(register));
        if old.reader < old.writer {
            return match writer.zip(reader) {
                Some((writer, reader)) if writer < reader && !old.is_only_kept => {
                    Err(self.gained(reader, register, writer))
                }
                _ => Ok(()),
            };
        }
        if !old.flows(&self.old) {
            return Ok(());
        }
        // With no one step for the reader, any step that has newly come to read it may do its work.
        let is_new_reader = |&index: &usize| {
            self.new[index].reads(register)
                && self.predecessor(index).is_none_or(|old| !self.old[old].reads(register))
        };
        let Some(reader) = reader.or_else(|| (0..self.new.len()).find(is_new_reader)) else {
            return Ok(());
        };
        let is_fed = match writer {
            Some(writer) => writer < reader && !self.is_cut_off(old, writer, reader),
            None => self.new[..reader].iter().any(|step| step.writes(register)),
        };
        if is_fed {
            return Ok(());
        }
        Err(Broken::Lost {
            reader: self.old[old.reader].word.text(),
            register,
            writer: self.old[old.writer].word.text(),
        })
    }

    /// Whether both ends of a dependency stay as they are, but another value is now put between them.
    fn is_cut_off(&self, old: &Dependency<'_>, writer: usize, reader: usize) -> bool {
        let stays =
            |old: usize, new: usize| self.old[old].word.words() == self.new[new].word.words();
        let overwrites = |step: &Step<'_>| step.replaces(old.register) && !step.reads(old.register);
        stays(old.writer, writer)
            && stays(old.reader, reader)
            && self.new[writer + 1..reader].iter().any(overwrites)
    }

    /// Whether a dependency of the replacement is one that the match lacks, and that the rule did not
    /// set out to make, as one that sets M0 by name or compares into SCC does.
    fn is_accidental(&self, new: &Dependency<'_>, before: &[Dependency<'_>]) -> bool {
        let old_reader = self.predecessor(new.reader);
        let stands_for = |old: &Dependency<'_>| {
            old.register.overlaps(new.register)
                && old.flows(&self.old)
                && old_reader.is_none_or(|reader| reader == old.reader)
                && self
                    .new_writer(old.writer, old.register)
                    .is_none_or(|writer| writer == new.writer)
        };
        let is_by_product = new.register.file == RegisterFile::Scc
            && self.new[new.writer].writes.len() > 1
            && old_reader.is_some_and(|reader| self.old[reader].reads(new.register));
        (matches!(new.written_as, Name::Captured(_)) || is_by_product)
            && !before.iter().any(stands_for)
    }

    fn gained(&self, reader: usize, register: Register, writer: usize) -> Broken {
        Broken::Gained {
            reader: self.new[reader].word.text(),
            register,
            writer: self.new[writer].word.text(),
        }
    }

    /// The registers that two steps write, and whose last writer is now the other one. That matters
    /// only where something reads them afterwards.
    pub fn reordered_writes(&self) -> Vec<Register> {
        let mut registers = Vec::new();
        for (last, step) in self.old.iter().enumerate() {
            for (first, earlier) in self.old[..last].iter().enumerate() {
                for &write in &step.writes {
                    let shared =
                        earlier.writes.iter().filter_map(|&other| write.hidden_overlap(other));
                    registers.extend(shared.filter(|&register| self.swaps(first, last, register)));
                }
            }
        }
        registers
    }

    fn swaps(&self, first: usize, last: usize, register: Register) -> bool {
        match (self.new_writer(first, register), self.new_writer(last, register)) {
            (Some(first), Some(last)) if last < first => {
                let next = self.new[first + 1..]
                    .iter()
                    .find(|step| step.reads(register) || step.replaces(register));
                next.is_none_or(|step| step.reads(register))
            }
            _ => false,
        }
    }
}
