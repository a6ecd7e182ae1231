//! How many registers each kernel of an object is to have.

use std::collections::BTreeMap;

use crate::container::{Descriptor, RegisterCounts, Resources};
use crate::isa::gcn::Machine;
use crate::program::{Kernel, occupancy};
use crate::rewrite::growth::Growth;
use crate::rewrite::object_facts::ObjectFacts;
use crate::rewrite::refusal::{Refusal, RegisterKind};
use crate::target::{Gpu, Trait, WaveSize};

/// The most vector registers that a descriptor can give, where both kinds share one file.
const MOST_UNIFIED_VGPRS: u32 = 512;

#[derive(Debug, Default)]
pub(in crate::rewrite) struct Budget {
    /// The counts of the kernels that get more, by their index in the object's layout.
    granted: BTreeMap<usize, RegisterCounts>,
    /// The most accumulation registers that any new code names.
    named_agprs: u16,
    /// The GPU whose register file the kernels must fit, if that is not the object's own.
    pub moves_to: Option<Gpu>,
}

/// What the new code of one function asks of the kernels that run it.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::rewrite) struct Needs {
    /// A count is 0 where they are known to have enough.
    pub counts: RegisterCounts,
    pub named_agprs: u16,
}

/// A kernel that gets more registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RaisedKernel<'a> {
    pub kernel: Kernel<'a>,
    pub(in crate::rewrite) counts: RegisterCounts,
    pub added: RegisterCounts,
    pub occupancy: Occupancy,
}

/// How many waves of a kernel one SIMD has the registers for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// With the registers that it had.
    pub before: u32,
    /// With those that it has now.
    pub after: u32,
}

impl Budget {
    pub fn is_empty(&self) -> bool {
        self.granted.is_empty()
    }

    /// Fails unless every kernel that can run `function` can have these registers.
    pub fn check(
        &self,
        object: &ObjectFacts<'_>,
        function: Kernel<'_>,
        counts: RegisterCounts,
    ) -> Result<(), Refusal> {
        let Some(Shortage { kind, needed, given }) =
            Shortage::of(object.counts_of(function), counts)
        else {
            return Ok(());
        };
        if object.growth != Growth::Allowed {
            return Err(Refusal::TooFewRegisters { kind, needed, given, growth: object.growth });
        }
        if object.has_only_unknown_callers(function) {
            return Err(Refusal::UnknownCallers(kind));
        }
        for (index, kernel) in object.kernels_reaching(function) {
            let earlier = self.granted.get(&index).copied().unwrap_or_default();
            if let Some(raise) = self.raise(object, kernel, earlier.max_each(counts)) {
                raise.check()?;
            }
        }
        Ok(())
    }

    /// Whether every kernel that can run `function` can have these registers, and run as many waves.
    pub fn costs_nothing(
        &self,
        object: &ObjectFacts<'_>,
        function: Kernel<'_>,
        counts: RegisterCounts,
    ) -> bool {
        if Shortage::of(object.counts_of(function), counts).is_none() {
            return true;
        }
        // The metadata must have the new counts too.
        if !cfg!(feature = "metadata") || self.check(object, function, counts).is_err() {
            return false;
        }
        object.kernels_reaching(function).into_iter().all(|(_, kernel)| {
            let Some(raise) = self.raise(object, kernel, counts) else { return true };
            let Occupancy { before, after } = raise.describe().occupancy;
            after == before
        })
    }

    /// What a kernel will have, if it gets these registers too.
    pub fn resources_with(
        &self,
        object: &ObjectFacts<'_>,
        kernel: Kernel<'_>,
        counts: RegisterCounts,
    ) -> Resources {
        let earlier = self.granted.get(&object.index_of(kernel)).copied().unwrap_or_default();
        match self.raise(object, kernel, earlier.max_each(counts)) {
            Some(raise) => raise.after(),
            None => kernel.function.resources,
        }
    }

    /// Gives a kernel's lanes so much scratch memory.
    pub fn grant_scratch(&mut self, object: &ObjectFacts<'_>, kernel: Kernel<'_>, bytes: u32) {
        self.granted.entry(object.index_of(kernel)).or_default().scratch_bytes = bytes;
    }

    /// Gives every kernel that can run `function` these registers, which [`check`](Self::check) allowed.
    pub fn grant(&mut self, object: &ObjectFacts<'_>, function: Kernel<'_>, needs: Needs) {
        let counts = needs.counts;
        self.named_agprs = self.named_agprs.max(needs.named_agprs);
        if counts == RegisterCounts::default()
            || Shortage::of(object.counts_of(function), counts).is_none()
        {
            return;
        }
        for (index, kernel) in object.kernels_reaching(function) {
            if Shortage::of(object.counts_of(kernel), counts).is_some() {
                let granted = self.granted.entry(index).or_default();
                *granted = granted.max_each(counts);
            }
        }
    }

    /// The kernels that get more, in file order.
    pub fn raised<'a>(&self, object: &ObjectFacts<'a>) -> Vec<RaisedKernel<'a>> {
        let mut raised = Vec::new();
        for (&index, &counts) in &self.granted {
            if let Some(raise) = self.raise(object, object.functions[index], counts) {
                raised.push(raise.describe());
            }
        }
        raised
    }

    /// `None` if the kernel has these registers already.
    fn raise<'a>(
        &self,
        object: &ObjectFacts<'_>,
        kernel: Kernel<'a>,
        mut counts: RegisterCounts,
    ) -> Option<Raise<'a>> {
        let had = object.counts_of(kernel);
        if Shortage::of(had, counts).is_none() && counts.scratch_bytes == 0 {
            return None;
        }
        let machine = kernel.machine().ok()??;
        // Accumulation registers that it has only from rounding can become vector registers.
        let agprs = object.call_graph().shared_usage(kernel).accumulators.max(self.named_agprs);
        if machine.gpu.has(Trait::UnifiedVgprs) && u32::from(agprs) <= had.agprs {
            counts.agprs = counts.agprs.max(agprs.into());
            counts.has_all_agprs = true;
        }
        let descriptor = kernel.descriptor()?;
        let Machine { gpu, wave, .. } = machine;
        let runs_on = self.moves_to.unwrap_or(gpu);
        Some(Raise { kernel, descriptor, gpu, runs_on, wave, had, counts })
    }
}

/// The first kind of register of which more are needed than are given.
struct Shortage {
    kind: RegisterKind,
    needed: u32,
    given: u32,
}

impl Shortage {
    fn of(given: RegisterCounts, needed: RegisterCounts) -> Option<Self> {
        let all = [
            Self { kind: RegisterKind::Vector, needed: needed.vgprs, given: given.vgprs },
            Self { kind: RegisterKind::Accumulation, needed: needed.agprs, given: given.agprs },
            Self { kind: RegisterKind::Scalar, needed: needed.sgprs, given: given.sgprs },
        ];
        all.into_iter().find(|shortage| shortage.needed > shortage.given)
    }
}

/// One kernel with more registers than it has.
struct Raise<'a> {
    kernel: Kernel<'a>,
    descriptor: Descriptor,
    /// The GPU whose terms the descriptor is in.
    gpu: Gpu,
    runs_on: Gpu,
    wave: WaveSize,
    had: RegisterCounts,
    counts: RegisterCounts,
}

impl<'a> Raise<'a> {
    fn before(&self) -> Resources {
        self.kernel.function.resources
    }

    fn after(&self) -> Resources {
        self.descriptor.resources_with(self.gpu, self.counts)
    }

    fn check(&self) -> Result<(), Refusal> {
        let after = self.after();
        let vgprs = after.vgprs.unwrap_or(0) + after.agprs.unwrap_or(0);
        if self.gpu.has(Trait::UnifiedVgprs) && vgprs > MOST_UNIFIED_VGPRS {
            let most = MOST_UNIFIED_VGPRS;
            return Err(Refusal::NoRegistersLeft { kind: RegisterKind::Vector, most });
        }
        if let Some(most) = self.gpu.fixed_sgprs()
            && self.counts.sgprs > most
        {
            return Err(Refusal::NoRegistersLeft { kind: RegisterKind::Scalar, most });
        }

        let Self { descriptor, runs_on, wave, .. } = *self;
        let fitted = occupancy::largest_work_group(descriptor, self.before(), runs_on, wave);
        let fits = occupancy::largest_work_group(descriptor, after, runs_on, wave);
        let work_items = self.kernel.allowed_work_group().unwrap_or(fitted).min(fitted);
        if work_items > fits {
            let kernel = self.kernel.name().to_string();
            let vgprs = self.counts.vgprs.max(self.had.vgprs);
            return Err(Refusal::WorkGroupTooLarge { kernel, vgprs, work_items, fits });
        }
        Ok(())
    }

    fn describe(&self) -> RaisedKernel<'a> {
        let Self { kernel, had, counts, .. } = *self;
        let added = RegisterCounts {
            vgprs: counts.vgprs.saturating_sub(had.vgprs),
            agprs: counts.agprs.saturating_sub(had.agprs),
            sgprs: counts.sgprs.saturating_sub(had.sgprs),
            ..RegisterCounts::default()
        };
        // A descriptor's blocks of scalar registers are coarser than the steps of occupancy.
        let before = Resources { sgprs: Some(had.sgprs), ..self.before() };
        let after = Resources { sgprs: Some(had.sgprs.max(counts.sgprs)), ..self.after() };
        let occupancy = Occupancy {
            before: occupancy::waves_per_simd(before, self.runs_on, self.wave),
            after: occupancy::waves_per_simd(after, self.runs_on, self.wave),
        };
        RaisedKernel { kernel, counts, added, occupancy }
    }
}
