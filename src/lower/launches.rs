//! What the descriptors of one function say of the waves that run it, and what must change in them.

use super::caveat::Caveat;
use super::line::Unfit;
use super::mode::KnownMode;
use super::needs::Needs;
use super::outcome::{StartObstacle, Translated};
use super::start;
use crate::container::{StartChange, StartUp, UserSgpr};
use crate::graph::Function;
use crate::isa::gcn::{Machine, Sequence};
use crate::isa::{Class, Flow, Register, RegisterFile};
use crate::program::{Kernel, occupancy};
use crate::rewrite::{ObjectRewriter, Rewriter};
use crate::target::{Family, Gpu};

/// The most scratch memory that a lane can have on every GPU that spills, less some room for the spills.
const MOST_SCRATCH_BYTES: u32 = 127 << 10;

#[derive(Clone, Copy)]
pub(super) struct Launches<'j, 'a> {
    /// The function's names. They share its code, but have a descriptor each.
    pub aliases: &'j [Kernel<'a>],
    pub function: &'j Function,
    pub object: &'j ObjectRewriter<'a>,
}

/// How each kernel starts on the new GPU, whatever its code needs.
pub(super) fn start_changes(aliases: &[Kernel<'_>], needs: &Needs) -> Vec<StartChange> {
    let mut changes = vec![StartChange::default(); aliases.len()];
    for (change, alias) in changes.iter_mut().zip(aliases) {
        let Some(descriptor) = alias.descriptor() else { continue };
        change.adds_flat_scratch = needs.sets_up_scratch && descriptor.has_private_segment();
        change.pads_initial_sgprs =
            needs.pads_initial_sgprs && descriptor.has_too_few_initial_sgprs();
    }
    changes
}

impl Launches<'_, '_> {
    /// Whether the function runs only in the waves of its own descriptors.
    pub fn are_its_only_entries(&self) -> bool {
        self.aliases.iter().all(|alias| alias.descriptor().is_some())
            && !self.object.has_callers(self.aliases[0])
    }

    fn start_ups(&self) -> impl Iterator<Item = StartUp> {
        let descriptors = self.aliases.iter().filter_map(|alias| alias.descriptor());
        descriptors.map(|descriptor| descriptor.start_up(self.function.body.machine.gpu))
    }

    pub fn known_mode(&self) -> KnownMode {
        // A callee may leave another mode than it found.
        if self.calls_other_function() {
            return KnownMode::default();
        }
        let mut modes = self.start_ups().map(|start_up| KnownMode::at_start(&start_up));
        let first = modes.next().unwrap_or_default();
        modes.fold(first, KnownMode::common_to).throughout(&self.function.body.insts)
    }

    fn calls_other_function(&self) -> bool {
        let body = &self.function.body;
        for (index, inst) in body.insts.iter().enumerate() {
            if inst.flow() != Flow::Call {
                continue;
            }
            let Some(destination) = self.function.destination_of(index) else { return true };
            let callees = destination.addresses();
            if callees.is_empty() || !callees.iter().all(|&callee| body.contains(callee)) {
                return true;
            }
        }
        false
    }

    /// The end of its scratch memory. `None` if that is not known, or nothing can be put after it.
    pub fn spill_start(&self) -> Option<u32> {
        let machine = self.function.body.machine;
        if machine.family < Family::Gfx9 {
            return None;
        }
        let mut end = 0;
        for start_up in self.start_ups() {
            let has_own_flat_scratch = machine.gpu.sets_flat_scratch()
                || start_up.user_sgprs.contains(&UserSgpr::FlatScratchInit);
            if start_up.has_dynamic_stack || (!has_own_flat_scratch && self.names_flat_scratch()) {
                return None;
            }
            end = end.max(start_up.resources.scratch_bytes?);
        }
        if end <= MOST_SCRATCH_BYTES { Some(end.next_multiple_of(4)) } else { None }
    }

    /// Code that has no use for FLAT_SCRATCH may keep any value there.
    fn names_flat_scratch(&self) -> bool {
        let operands = self.function.body.insts.iter().flat_map(|inst| inst.explicit_operands());
        let mut registers = operands.filter_map(|operand| operand.register());
        registers.any(|register| register.file == RegisterFile::FlatScratch)
    }

    /// Whether every work-group that could be launched on `gpu` still can be outside WGP mode, once the
    /// kernel has these temporaries too.
    pub fn fit_one_compute_unit(
        &self,
        rewriter: &Rewriter<'_>,
        temporaries: &[Register],
        gpu: Gpu,
    ) -> bool {
        let wave = self.function.body.machine.wave;
        for &kernel in self.aliases.iter().filter(|alias| !alias.function.is_empty) {
            let Some(old) = kernel.descriptor() else { return false };
            let new =
                old.changed(StartChange { leaves_wgp_mode: true, ..StartChange::default() }, gpu);
            let fitted = occupancy::largest_work_group(old, kernel.function.resources, gpu, wave);
            let resources = rewriter.resources_with(kernel, temporaries);
            let fits = occupancy::largest_work_group(new, resources, gpu, wave);
            if fits < kernel.allowed_work_group().unwrap_or(fitted).min(fitted) {
                return false;
            }
        }
        true
    }

    pub fn leave_wgp_mode(&self, translated: &mut Translated) {
        for (start, alias) in translated.starts.iter_mut().zip(self.aliases) {
            if alias.descriptor().is_some_and(|descriptor| descriptor.is_in_wgp_mode()) {
                start.leaves_wgp_mode = true;
                translated.caveats.insert(Caveat::OneComputeUnit);
            }
        }
    }

    /// The one prologue that serves all its kernels. `changes` has one for each name.
    pub fn prologue(
        &self,
        changes: &[StartChange],
        to: Machine,
    ) -> Result<Sequence, StartObstacle> {
        let from = self.function.body.machine.gpu;
        let mut shared: Option<Sequence> = None;
        for (alias, &change) in self.aliases.iter().zip(changes) {
            let Some(descriptor) = alias.descriptor() else { continue };
            if alias.function.is_empty {
                continue;
            }
            let own = start::prologue(descriptor, change, from, to)
                .map_err(|Unfit| StartObstacle::TooFewRegisters)?;
            if descriptor.preloads_arguments() && !own.insts.is_empty() && !self.starts_with_load()
            {
                return Err(StartObstacle::OnlyPreloads);
            }
            if shared.as_ref().is_some_and(|shared| shared.insts != own.insts) {
                return Err(StartObstacle::Aliases);
            }
            shared = Some(own);
        }
        let prologue = shared.unwrap_or_default();
        if !prologue.insts.is_empty()
            && self.object.has_jump_to_start(self.aliases[0], self.function)
        {
            return Err(StartObstacle::JumpToStart);
        }
        Ok(prologue)
    }

    /// Older compilers put only a trap before the second entry, for firmware that preloads nothing.
    fn starts_with_load(&self) -> bool {
        let first = self.function.body.insts.first();
        first.is_some_and(|first| first.class() == Some(Class::ScalarMemory))
    }
}
