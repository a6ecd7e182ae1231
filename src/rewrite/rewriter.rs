//! Rewriting one GCN function.

use std::ops::Range;

use super::context::Context;
use super::layout::{self, Edit};
use super::object_facts::ObjectFacts;
use super::refusal::Refusal;
use super::site::{Site, place};
use super::{checks, verify};
use crate::container::Edits;
use crate::error::Result;
use crate::graph::Function;
use crate::isa::gcn::{Inst, Machine};
use crate::isa::{Instruction, Register};
use crate::program::Kernel;
use crate::target::Target;

/// What should take the place of some instructions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Replacement<'a> {
    pub insts: &'a [Inst],
    /// The registers that it leaves with another value, because it writes them in another order.
    pub reordered: &'a [Register],
}

/// Collects the replacements in one function that pass every check. No code moves: a shorter
/// replacement is padded with `s_nop 0`, and a longer one is refused.
pub(crate) struct Rewriter<'a> {
    context: Context<'a>,
    /// What the rewritten code is for.
    machine: Machine,
    /// In address order.
    edits: Vec<Edit>,
    /// The new instructions of all the edits.
    insts: Vec<Inst>,
}

impl<'a> Rewriter<'a> {
    /// `function` is lifted from `kernel`. `sites` has the instructions of every replacement that will
    /// be asked for, in order and with no overlap. The new code is for `target`, as `machine`.
    pub fn new(
        object: &'a ObjectFacts<'a>,
        kernel: Kernel<'a>,
        function: &'a Function,
        sites: Vec<Range<usize>>,
        target: Target,
        machine: Machine,
    ) -> Self {
        let edits = Vec::with_capacity(sites.len());
        let insts = Vec::with_capacity(sites.len());
        Self {
            context: Context::new(object, kernel, function, target, sites),
            machine,
            edits,
            insts,
        }
    }

    /// Fails if every replacement in the function will be refused, whatever it is.
    pub fn check_function(&self) -> Result<(), Refusal> {
        checks::check_function(self.context.function)
    }

    /// Replaces the instructions of the next site, and gives the new ones in their places.
    pub fn replace(
        &mut self,
        old: Range<usize>,
        replacement: Replacement<'_>,
    ) -> Result<impl Iterator<Item = Instruction>, Refusal> {
        let first_new = self.insts.len();
        if let Err(refusal) = self.add_checked(&old, replacement) {
            self.insts.truncate(first_new);
            return Err(refusal);
        }
        let start = self.context.body().address_of(old.start);
        self.edits.push(Edit { old, new: first_new..self.insts.len() });
        Ok(place(start, &self.insts[first_new..]).map(|placed| placed.instruction()))
    }

    fn add_checked(
        &mut self,
        old: &Range<usize>,
        replacement: Replacement<'_>,
    ) -> Result<(), Refusal> {
        self.check_function()?;
        let body = self.context.body();
        let room = body.offset_of(old.end) - body.offset_of(old.start);
        let size = replacement.insts.iter().map(Inst::size).sum();
        if size > room {
            return Err(Refusal::TooLong { size, room });
        }

        let first_new = self.insts.len();
        self.insts.extend(replacement.insts);
        for _ in 0..(room - size) / 4 {
            self.insts.push(Inst::no_operation(self.machine));
        }
        let new = &self.insts[first_new..];
        checks::check_site(&Site::new(&self.context, old.clone(), new, replacement.reordered))
    }

    /// Adds the changed bytes to `file_edits`. Error offsets count from the code's start.
    pub fn finish(self, file_edits: &mut Edits) -> Result<()> {
        if self.edits.is_empty() {
            return Ok(());
        }
        let body = self.context.body();
        let planned = layout::lay_out(body, &self.edits, &self.insts)?;
        let code = layout::encode(&planned);
        verify::verify(&code, &planned, self.machine)?;
        for edit in &self.edits {
            let bytes = body.offset_of(edit.old.start)..body.offset_of(edit.old.end);
            file_edits
                .overwrite(self.context.kernel.function.code.start + bytes.start, &code[bytes]);
        }
        Ok(())
    }
}

/// Writes a TeraScale instruction over the one at its address. Such a swap stays within its group,
/// where the instruction set's own checks have approved it.
pub(crate) fn overwrite(kernel: Kernel<'_>, instruction: &Instruction, file_edits: &mut Edits) {
    let start = kernel.function.code.start + instruction.address().distance_from(kernel.address());
    file_edits.overwrite(start, &instruction.bytes()[..instruction.size()]);
}
