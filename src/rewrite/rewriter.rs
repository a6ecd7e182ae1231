//! Rewriting one GCN function.

use std::ops::Range;

use super::checks::{self, Counts};
use super::context::Context;
use super::layout::{self, Changes, Finished, Image, LaidOut};
use super::object_facts::ObjectFacts;
use super::policy::Hazards;
use super::refusal::Refusal;
use super::registers::{Allocator, Budget, Lanes, Needs};
use super::replacement::{Claim, Replacement};
use super::site::Site;
use super::verify;
use crate::analysis::LazyLiveness;
use crate::analysis::hazards::Located;
use crate::container::{Edits, RegisterCounts, Resources};
use crate::isa::gcn::{Inst, Machine, Temporary};
use crate::isa::{Instruction, Register};
use crate::position::Address;
use crate::program::Kernel;
use crate::target::Target;

/// Collects the replacements in one function that pass every check. A shorter replacement is padded
/// with `s_nop 0`, and a longer one moves the code after it.
pub(crate) struct Rewriter<'a> {
    context: Context<'a>,
    /// What the rewritten code is for.
    machine: Machine,
    allocator: Allocator<'a>,
    changes: Changes,
}

/// A function with its replacements made, which has no place yet.
pub(crate) struct NewFunction {
    pub(super) image: Image,
    pub(super) needs: Needs,
    /// Whether it uses more registers than it did, and kernels of other objects may come to call it.
    pub outgrows_unknown_callers: bool,
    /// The problems whose remedies it has got.
    pub mended: Vec<Located>,
    laid_out: LaidOut,
}

impl NewFunction {
    /// What takes the place of the instructions of a site, if the function starts where it did.
    pub fn replacement_of(&self, old: &Range<usize>) -> impl Iterator<Item = Instruction> {
        self.laid_out.replacement_of(old, self.image.address)
    }

    /// Where the old instruction at `index` or its replacement is, if the function starts where it did.
    pub fn address_of(&self, index: usize) -> Address {
        self.image.address.plus(self.laid_out.offset_of(index))
    }
}

impl<'a> Rewriter<'a> {
    /// `liveness` is that of `kernel`. `claims` has every site that will be asked for, in order and with
    /// no overlap. The new code is for `target`.
    pub(super) fn new(
        object: &'a ObjectFacts<'a>,
        budget: &'a Budget,
        kernel: Kernel<'a>,
        liveness: &'a LazyLiveness<'a>,
        claims: Vec<Claim<'a>>,
        target: Target,
    ) -> Self {
        let old_machine = liveness.function.body.machine;
        let machine = if target.gpu() == old_machine.gpu {
            old_machine
        } else {
            Machine::of(target.gpu(), Some(old_machine.wave)).unwrap_or(old_machine)
        };
        let changes = Changes::with_capacity(claims.len());
        let context = Context::new(object, kernel, liveness, target, claims);
        Self { context, machine, allocator: Allocator::new(budget), changes }
    }

    /// Fails if every replacement in the function will be refused, whatever it is.
    pub fn check_function(&self) -> Result<(), Refusal> {
        let Context { object, kernel, function, .. } = self.context;
        if object.known_usage(kernel).is_some() {
            function.find_opacity_of_valid_code();
        }
        checks::check_function(function)
    }

    /// Keeps a register from ever being a temporary.
    pub fn reserve(&mut self, register: Register) {
        self.allocator.reserve(register);
    }

    /// The registers for each temporary of a site. `like` is its replacement with other registers, and
    /// none of `taken` is given.
    pub fn choose_temporaries(
        &self,
        old: Range<usize>,
        like: &[Inst],
        needs: &[Temporary],
        taken: &[Register],
    ) -> Result<Vec<Register>, Refusal> {
        self.allocator.choose_for_site(&self.context, old, like, needs, taken)
    }

    /// Scalar registers in a row that every site can use, since no code does and they cost no wave.
    pub fn spare_scalars(&self, most: u16) -> Register {
        self.allocator.spare_scalars(&self.context, most)
    }

    /// A temporary for the instruction at `index` that the kernels can afford, other than `taken`.
    pub fn find_temporary(
        &self,
        index: usize,
        need: Temporary,
        lanes: Lanes,
        taken: &[Register],
    ) -> Result<Register, Refusal> {
        self.allocator.find(&self.context, index, need, lanes, taken)
    }

    /// What `kernel`, which is a name of this function, would be given with these temporaries.
    pub fn resources_with(&self, kernel: Kernel<'_>, temporaries: &[Register]) -> Resources {
        self.allocator.resources_with(&self.context, kernel, temporaries)
    }

    /// Replaces the instructions of the next site.
    pub fn replace(
        &mut self,
        old: Range<usize>,
        replacement: Replacement<'_>,
    ) -> Result<(), Refusal> {
        self.check_function()?;
        let room = self.context.body().size_of(&old);
        let size = replacement.size();
        if size > room {
            checks::may_grow(&self.context, old.clone(), size)?;
        }
        let mut padded = Vec::new();
        let mut new = replacement.insts;
        if size < room {
            padded.extend(new);
            padded.resize(new.len() + (room - size) / 4, Inst::no_operation(self.machine));
            new = &padded;
        }

        let site = Site::new(&self.context, old, new, replacement);
        let counts = checks::check_site(&site)?;
        self.allocator.admit(&site)?;
        self.changes.add(&site, counts == Counts::Disturbed)
    }

    /// Mends hazards and lays the function out. If that fails, none of its replacements can be made.
    pub fn finish(mut self, hazards: Hazards<'_>) -> Result<NewFunction, Refusal> {
        let Finished { laid_out, image, mended } =
            layout::lay_out(&self.context, &self.changes, &mut self.allocator, hazards)?;
        if !self.changes.is_empty() || !mended.is_empty() {
            verify::verify(&image, &laid_out, self.machine)?;
        }
        let needs = self.allocator.needs();
        let Context { object, kernel, .. } = self.context;
        let outgrows_unknown_callers = needs.counts != RegisterCounts::default()
            && kernel.is_helper()
            && object.object.is_unlinked()
            && object.call_graph().is_open(kernel);
        Ok(NewFunction { image, needs, outgrows_unknown_callers, mended, laid_out })
    }
}

/// Writes a TeraScale instruction over the one at its address. Such a swap stays within its group,
/// where the instruction set's own checks have approved it.
pub(crate) fn overwrite(kernel: Kernel<'_>, instruction: &Instruction, file_edits: &mut Edits) {
    let start = kernel.function.code.start + instruction.address().distance_from(kernel.address());
    file_edits.overwrite(start, &instruction.bytes()[..instruction.size()]);
}
