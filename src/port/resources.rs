//! Whether another GPU gives a kernel what it asks for.

use super::route::Route;
use super::verdict::{Reason, Verdict};
use crate::container::relabel::WorkGroupLimit;
use crate::container::{Descriptor, FEWEST_INITIAL_SGPRS};
use crate::error::Result;
use crate::program::{Kernel, occupancy};
use crate::target::{Gpu, GpuSet, Trait, WaveSize};

/// What a kernel asks for that the GPU cannot give.
#[derive(Debug)]
pub(super) struct Shortfall {
    pub reason: Reason,
    /// The limit in the metadata under which it fits all the same.
    pub limit: Option<WorkGroupLimit>,
}

impl Shortfall {
    fn blocking(cause: String) -> Self {
        Self { reason: Reason::new(Verdict::Blocked, cause), limit: None }
    }
}

/// What `kernel` would lack on the new GPU.
pub(super) fn shortfall(
    kernel: Kernel<'_>,
    route: &Route,
    wave: WaveSize,
) -> Result<Option<Shortfall>> {
    let from = route.from.gpu;
    let to = route.to.gpu;
    let Some(descriptor) = kernel.descriptor() else { return Ok(None) };
    if from == to {
        return Ok(None);
    }
    let request =
        Request { kernel, descriptor, from, to, wave, gets_prologue: route.needs.sets_up_scratch };
    match request.obstacle() {
        Some(cause) => Ok(Some(Shortfall::blocking(cause))),
        None => request.smaller_work_group(),
    }
}

/// LLVM gives a wave32 kernel unused arguments where a GPU would otherwise start it wrongly.
pub(super) fn too_few_initial_sgprs(kernel: Kernel<'_>, route: &Route) -> Option<Reason> {
    let has_bug = |gpu| GpuSet::UserSgprInit16.contains(gpu);
    let device =
        route.devices.iter().find(|device| has_bug(device.gpu) && !has_bug(route.from.gpu))?;
    if route.needs.pads_initial_sgprs || !kernel.descriptor()?.has_too_few_initial_sgprs() {
        return None;
    }
    let cause = format!(
        "its descriptor has fewer than the {FEWEST_INITIAL_SGPRS} initial scalar registers that {} needs (UserSGPRInit16Bug)",
        device.gpu
    );
    Some(Reason::new(Verdict::Unproven, cause))
}

/// One kernel, whose needs are put to another GPU than its own.
struct Request<'a> {
    kernel: Kernel<'a>,
    descriptor: Descriptor,
    from: Gpu,
    to: Gpu,
    wave: WaveSize,
    /// Whether translation sets up its scratch memory.
    gets_prologue: bool,
}

impl Request<'_> {
    fn differs_in(&self, property: Trait) -> bool {
        self.from.has(property) != self.to.has(property)
    }

    /// Why the kernel cannot start there, however small its work-group is.
    fn obstacle(&self) -> Option<String> {
        let Self { descriptor, from, to, .. } = *self;
        let needed = self.kernel.function.resources;
        if self.differs_in(Trait::Vgprs1024) {
            return Some(format!(
                "the descriptors and start-up registers of {from} and {to} differ"
            ));
        }
        if let Some(lds_bytes) = needed.lds_bytes
            && lds_bytes > to.lds_bytes()
        {
            return Some(format!(
                "it needs {lds_bytes} bytes of LDS, and {to} has {}",
                to.lds_bytes()
            ));
        }
        if let Some(fixed) = to.fixed_sgprs()
            && needed.sgprs.is_some_and(|sgprs| sgprs > fixed)
        {
            return Some(format!(
                "it needs more than the {fixed} scalar registers that {to} gives"
            ));
        }
        if self.differs_in(Trait::ArchitectedScratch)
            && descriptor.sets_up_scratch(to)
            && !self.gets_prologue
        {
            return Some(format!("{from} and {to} set up scratch memory in different ways"));
        }
        if self.differs_in(Trait::UnifiedVgprs) && descriptor.needs_unified_start() {
            return Some(format!(
                "{from} and {to} pass work-item ids or preloaded arguments in different registers"
            ));
        }
        None
    }

    /// A kernel with no bounds of its own allows the largest work-group, and is seldom launched with
    /// it. Under a lower limit, the runtime refuses a launch that would not fit.
    fn smaller_work_group(&self) -> Result<Option<Shortfall>> {
        let resources = self.kernel.function.resources;
        let before =
            occupancy::largest_work_group(self.descriptor, resources, self.from, self.wave);
        let fits = occupancy::largest_work_group(self.descriptor, resources, self.to, self.wave);
        if fits >= before {
            return Ok(None);
        }
        let metadata = self.kernel.described()?;
        let required = metadata.and_then(|metadata| metadata.required_work_group);
        let allowed = metadata.and_then(|metadata| metadata.resources.largest_work_group);
        // With no metadata, take the largest work-group that it could have had.
        let work_items = required.or(allowed).unwrap_or(before).min(before);
        if work_items <= fits {
            return Ok(None);
        }

        let vgprs = self.kernel.function.resources.vgprs.unwrap_or(0);
        let cause = format!(
            "a work-group of {work_items} with {vgprs} vector registers each does not fit the register file of {}",
            self.to
        );
        let can_be_limited = required.is_none() && fits > 0;
        if can_be_limited
            && let Some(metadata) = metadata
            && let Some(field) = metadata.work_group_field.clone()
        {
            let cause =
                format!("{cause}; the largest that fits is {fits}, which becomes its limit");
            let reason = Reason::new(Verdict::Unproven, cause);
            let limit = Some(WorkGroupLimit { field, work_items: fits });
            return Ok(Some(Shortfall { reason, limit }));
        }
        Ok(Some(Shortfall::blocking(cause)))
    }
}
