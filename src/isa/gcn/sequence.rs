//! What a rule or a caller says of the instructions that are to take the place of a match, beyond
//! their bits. A *position* counts instructions from the start of the match or of its replacement.

use super::Machine;
use super::decode::inst::Inst;
use crate::isa::{Register, RegisterFile};
use crate::target::Trait;

/// The instructions of a replacement at one site.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sequence {
    pub insts: Vec<Inst>,
    /// One for each instruction, or none if all are new and go where they are written to.
    pub lineages: Vec<Lineage>,
}

impl Sequence {
    /// Adds `other` at the end. Both have a lineage for each instruction, or `other` has none.
    pub fn append(&mut self, other: &Self) {
        let first = self.insts.len();
        self.insts.extend(&other.insts);
        for &lineage in &other.lineages {
            let aim = match lineage.aim {
                Aim::Label(position) => Aim::Label(first + position),
                aim => aim,
            };
            self.lineages.push(Lineage { aim, ..lineage });
        }
        self.lineages.resize(self.insts.len(), Lineage::default());
    }
}

/// How one instruction of a replacement is tied to the code around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lineage {
    /// The position of the matched instruction that it is, as with `$&`.
    pub original: Option<usize>,
    pub aim: Aim,
}

impl Lineage {
    /// The matched instruction at `position`, which goes on doing what it did.
    pub fn kept(position: usize) -> Self {
        Self { original: Some(position), aim: Aim::TargetOf(position) }
    }
}

/// Where an instruction of a replacement goes, if it is a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Aim {
    /// As far as its offset says.
    #[default]
    AsWritten,
    /// To this position of the replacement, which may be its end.
    Label(usize),
    /// Where the branch at this position of the match went.
    TargetOf(usize),
}

/// Some registers in a row that a replacement needs for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Temporary {
    pub file: RegisterFile,
    pub count: u16,
    /// The first must leave `remainder` when it is divided by `alignment`.
    alignment: u16,
    remainder: u16,
}

impl Temporary {
    /// Registers that can stand in for `like`, of which operands name up to `widest` at once.
    pub fn like(like: Register, widest: u16, machine: Machine) -> Self {
        let aligns_vectors =
            machine.gpu.has(Trait::UnifiedVgprs) || machine.gpu.has(Trait::Vgprs1024);
        let alignment = match like.file {
            RegisterFile::Scalar => widest.min(4).next_power_of_two(),
            _ if aligns_vectors => widest.min(2),
            _ => 1,
        };
        Self { file: like.file, count: like.count, alignment, remainder: like.first % alignment }
    }

    /// Registers that one operand can name.
    pub fn operand(file: RegisterFile, count: u16, machine: Machine) -> Self {
        Self::like(Register::new(file, 0, count), count, machine)
    }

    /// The registers that it could be, from the lowest up to the last that an operand can name.
    pub fn candidates(self, machine: Machine) -> impl Iterator<Item = Register> {
        let after_last = (machine.addressable(self.file) + 1).saturating_sub(self.count);
        let firsts = (self.remainder..after_last).step_by(self.alignment.into());
        firsts.map(move |first| Register::new(self.file, first, self.count))
    }
}

/// The registers that the text of some instructions names, and those that their opcodes imply.
pub(crate) fn registers_of(insts: &[Inst]) -> impl Iterator<Item = Register> {
    let users = insts.iter().filter(|inst| inst.may_use_registers());
    users.flat_map(|inst| inst.operands()).filter_map(|operand| operand.register())
}
