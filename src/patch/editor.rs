//! Collecting the edits that a pass makes to one function.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::ops::Range;
use std::rc::Rc;

use super::sites::{Built, Outcome, Proposal};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{Body, Function};
use crate::isa::gcn::{Aim, Inst, Lineage, Sequence, Temporary, registers_of};
use crate::isa::{Instruction, Register, RegisterFile};
use crate::position::Address;
use crate::program::Kernel;
use crate::rewrite::Rewriter;
use crate::rule;
use crate::target::Target;

/// One function of a [`Pass`](crate::Pass), and the edits to it.
///
/// Every address is an old one, and the function stays as it was until the pass ends. The edits at one
/// address make one site: what is inserted before it, then the instruction or its replacement, then
/// what is inserted after it. A branch to that address lands on the whole site.
///
/// A new branch goes as far as its offset says, counted in its site. One that is taken from the
/// function's own instructions goes where it did.
pub struct Editor<'a> {
    rewriter: Rewriter<'a>,
    kernel: Kernel<'a>,
    function: &'a Function,
    target: Target,
    /// By the index of their first instruction.
    edits: BTreeMap<usize, Edit>,
}

#[derive(Default)]
struct Edit {
    before: Vec<Instruction>,
    /// How many instructions are replaced, and by what.
    replacement: Option<(usize, Vec<Instruction>)>,
    after: Vec<Instruction>,
    temporaries: Vec<Register>,
}

impl Edit {
    fn range(&self, start: usize) -> Range<usize> {
        start..start + self.replacement.as_ref().map_or(1, |&(count, _)| count)
    }
}

impl<'a> Editor<'a> {
    pub(super) fn new(
        rewriter: Rewriter<'a>,
        kernel: Kernel<'a>,
        function: &'a Function,
        target: Target,
    ) -> Self {
        Self { rewriter, kernel, function, target, edits: BTreeMap::new() }
    }

    /// The kernel or helper.
    pub fn kernel(&self) -> Kernel<'a> {
        self.kernel
    }

    /// Its instructions and blocks, before any edit.
    pub fn function(&self) -> &'a Function {
        self.function
    }

    /// The target of its object.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Assembles one line for the function's GPU and wave size.
    pub fn parse(&self, text: &str) -> Result<Instruction> {
        let machine = self.body().machine;
        Instruction::parse(text, machine.gpu, Some(machine.wave))
    }

    /// Puts instructions before the one at `address`, after any that were put there already.
    pub fn insert_before(&mut self, address: Address, new: &[Instruction]) -> Result<()> {
        self.check_are_for_it(new)?;
        self.edit_at(address, 1)?.before.extend_from_slice(new);
        Ok(())
    }

    /// Puts instructions after the one at `address`, or after its replacement. They run only where that
    /// falls through.
    pub fn insert_after(&mut self, address: Address, new: &[Instruction]) -> Result<()> {
        self.check_are_for_it(new)?;
        self.edit_at(address, 1)?.after.extend_from_slice(new);
        Ok(())
    }

    /// Replaces `count` instructions from `address` on. Fewer bytes are padded with `s_nop 0`.
    pub fn replace(&mut self, address: Address, count: usize, new: &[Instruction]) -> Result<()> {
        self.check_are_for_it(new)?;
        let edit = self.edit_at(address, count)?;
        if edit.replacement.is_some() {
            return Err(invalid(format!("the instruction at {address:#x} is replaced already")));
        }
        edit.replacement = Some((count, new.to_vec()));
        Ok(())
    }

    /// Vector or scalar registers in a row that the site at `address` can use for itself: dead ones, or
    /// else more for the kernel. They keep no value from one site to another.
    pub fn temporary(
        &mut self,
        address: Address,
        file: RegisterFile,
        count: u16,
    ) -> Result<Register> {
        if !matches!(file, RegisterFile::Vector | RegisterFile::Scalar) || count == 0 {
            return Err(invalid("a temporary is one or more vector or scalar registers"));
        }
        let start = self.index_at(address)?;
        let need = Temporary::operand(file, count, self.body().machine);
        let edit = self.edits.entry(start).or_default();
        let chosen =
            self.rewriter.choose_temporaries(edit.range(start), &[], &[need], &edit.temporaries)?;
        edit.temporaries.extend(&chosen);
        Ok(chosen[0])
    }

    fn body(&self) -> &'a Body {
        &self.function.body
    }

    fn index_at(&self, address: Address) -> Result<usize> {
        let index = self.body().index_at(address);
        index.ok_or_else(|| {
            invalid(format!("no instruction of this function starts at {address:#x}"))
        })
    }

    /// The site at `address`, if it can take in `count` instructions and overlap no other.
    fn edit_at(&mut self, address: Address, count: usize) -> Result<&mut Edit> {
        let start = self.index_at(address)?;
        if count == 0 || count > self.body().len() - start {
            let rest = self.body().len() - start;
            return Err(invalid(format!(
                "from {address:#x} on, 1 to {rest} instructions can be replaced"
            )));
        }
        let previous = self.edits.range(..start).rfind(|(_, edit)| edit.changes_code());
        let is_inside = previous.is_some_and(|(&first, edit)| edit.range(first).contains(&start));
        let mut covered = self.edits.range(start + 1..start + count);
        if is_inside || covered.any(|(_, edit)| edit.changes_code()) {
            return Err(invalid(format!(
                "the edit at {address:#x} overlaps another; make the two one"
            )));
        }
        Ok(self.edits.entry(start).or_default())
    }

    fn check_are_for_it(&self, instructions: &[Instruction]) -> Result<()> {
        let machine = self.body().machine;
        for instruction in instructions {
            let is_for_it = match instruction.as_gcn() {
                Some(inst) => inst.machine == machine && inst.is_valid(),
                None => false,
            };
            if !is_for_it {
                let gpu = machine.gpu;
                let lanes = machine.wave.lanes();
                return Err(invalid(format!(
                    "`{instruction}` was not made for {gpu} in wave{lanes}; `Editor::parse` makes one that is"
                )));
            }
        }
        Ok(())
    }

    /// The sites, in order.
    pub(super) fn into_proposals(self) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        for (&start, edit) in self.edits.iter().filter(|(_, edit)| edit.changes_code()) {
            let range = edit.range(start);
            let old = &self.body().insts[range.clone()];
            let sequence = edit.sequence(self.body(), &range);
            let mut temporaries = edit.temporaries.clone();
            temporaries.retain(|own| registers_of(&sequence.insts).any(|used| used.overlaps(*own)));
            let outcome = match rule::check_computed(old, &sequence) {
                Ok(reordered) => Outcome::Built(Built::new(old, sequence, reordered, temporaries)),
                Err(broken) => Outcome::Refused(broken.to_string()),
            };
            proposals.push(Proposal { range, rule: 0, outcome: Rc::new(outcome) });
        }
        proposals
    }
}

impl Edit {
    /// Whether it has more than temporaries.
    fn changes_code(&self) -> bool {
        !self.before.is_empty() || self.replacement.is_some() || !self.after.is_empty()
    }

    fn sequence(&self, body: &Body, range: &Range<usize>) -> Sequence {
        let original = [body.instruction(range.start)];
        let middle = self.replacement.as_ref().map_or(&original[..], |(_, new)| new);
        let mut sequence = Sequence::default();
        for (instructions, may_be_old) in
            [(&self.before[..], false), (middle, true), (&self.after, false)]
        {
            for instruction in instructions {
                let Some(&inst) = instruction.as_gcn() else { continue };
                let mut lineage = Lineage::default();
                if may_be_old {
                    lineage = lineage_of(&inst, instruction.address(), body, range);
                }
                sequence.insts.push(inst);
                sequence.lineages.push(lineage);
            }
        }
        sequence
    }
}

/// An instruction that was taken from the function, or made from one that was, has its address.
fn lineage_of(inst: &Inst, address: Address, body: &Body, range: &Range<usize>) -> Lineage {
    let Some(index) = body.index_at(address).filter(|index| range.contains(index)) else {
        return Lineage::default();
    };
    let position = index - range.start;
    if *inst == body.insts[index] {
        Lineage::kept(position)
    } else if inst.branch_distance() == body.insts[index].branch_distance() {
        Lineage { original: None, aim: Aim::TargetOf(position) }
    } else {
        Lineage::default()
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message.into())
}

impl Debug for Editor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editor").field("kernel", &self.kernel.name()).finish_non_exhaustive()
    }
}
