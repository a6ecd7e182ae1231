//! The walk from one instruction to the next.

use super::branches::{Branch, find_branches};
use super::finder::sure_start;
use super::index::Index;
use super::inst::{Halves, Inst};
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::Op;
use crate::isa::gcn::tables::form::Flow;
use crate::target::Family;

/// The instructions of some code, each with its offset.
#[derive(Clone, Debug)]
pub(crate) struct Walk<'a> {
    code: &'a [u8],
    offset: usize,
    machine: Machine,
    index: &'static Index,
    /// The operand of the last `s_set_vgpr_msb`.
    banks: u8,
    /// Whether the text shows those.
    shows_banks: bool,
    /// If the code is read as llvm-objdump reads it, the offsets of the labels still ahead, last first.
    labels: Option<Vec<usize>>,
}

impl<'a> Walk<'a> {
    pub fn new(code: &'a [u8], machine: Machine) -> Self {
        Self {
            code,
            offset: 0,
            machine,
            index: Index::of(machine),
            banks: 0,
            shows_banks: true,
            labels: None,
        }
    }

    /// With llvm-objdump's blind spots: it knows no halves of registers on gfx12, and forgets
    /// gfx1250's banks at each label, branch and word that is no instruction.
    pub fn like_objdump(&mut self, labels: impl DoubleEndedIterator<Item = usize>) {
        self.labels = Some(labels.rev().collect());
    }

    pub fn machine(&self) -> Machine {
        self.machine
    }

    /// Where the next instruction starts, if there is one.
    pub fn next_offset(&self) -> Option<usize> {
        if self.offset < self.code.len() { Some(self.offset) } else { None }
    }

    /// Whether the index alone says where each instruction ends, and none changes how later ones are read.
    fn can_skip(&self) -> bool {
        let ignores_halves = self.labels.is_some() && self.machine.family >= Family::Gfx12;
        !self.machine.has_wide_literals && !ignores_halves
    }

    /// Goes on to the first instruction that starts at `offset` or after it.
    pub fn skip_to(&mut self, offset: usize) {
        let offset = offset.min(self.code.len());
        if !self.can_skip() {
            while self.offset < offset && self.next().is_some() {}
        } else if self.offset < offset {
            let mut word = sure_start(self.index, self.code, self.offset / 4, offset / 4);
            while 4 * word < offset {
                let (_, length) = self.index.at(&self.code[4 * word..]);
                word += length;
            }
            self.offset = (4 * word).min(self.code.len());
        }
    }

    /// The branches of all its code, and the jumps and calls through registers.
    pub fn branches(&self) -> Vec<Branch> {
        find_branches(self.code, self.machine)
    }

    /// The code from the next instruction on, for a caller that reads it itself. `None` where one instruction can
    /// change how the next is read.
    #[inline]
    pub fn undecoded(&self) -> Option<&'a [u8]> {
        if self.machine.has_wide_literals { None } else { self.code.get(self.offset..) }
    }

    /// Goes past whole instructions of [`undecoded`](Self::undecoded).
    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.offset += bytes;
    }

    /// The banks in force at `inst`, and whether they are shown. It notes what `inst` does to them.
    fn track_banks(&mut self, inst: Inst) -> (u8, bool) {
        if let Some(labels) = &mut self.labels {
            while labels.pop_if(|label| *label <= self.offset).is_some() {
                self.shows_banks = false;
            }
        }
        let before = (self.banks, self.shows_banks);
        let may_leave =
            inst.form().is_some_and(|form| matches!(form.flow, Flow::MayLeave | Flow::Leaves));
        if inst.op() == Some(Op::SSetVgprMsb) {
            self.banks = inst.words[0] as u8;
            self.shows_banks = true;
        } else if self.labels.is_some() && (inst.op().is_none() || may_leave) {
            self.shows_banks = false;
        }
        before
    }
}

impl Iterator for Walk<'_> {
    type Item = (usize, Inst);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, Inst)> {
        let offset = self.offset;
        let rest = self.code.get(offset..)?;
        if rest.is_empty() {
            return None;
        }
        let halves = if self.labels.is_some() { Halves::Never } else { Halves::WhereNeeded };
        let mut inst = Inst::decode_with(self.index, self.machine, rest, halves);
        if self.machine.has_wide_literals {
            (inst.banks, inst.shows_banks) = self.track_banks(inst);
        }
        self.offset += inst.size();
        Some((offset, inst))
    }
}
