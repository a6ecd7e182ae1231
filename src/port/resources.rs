//! Whether another GPU gives a kernel what it asks for.

use super::verdict::{Reason, Verdict};
use crate::container::Descriptor;
use crate::container::relabel::WorkGroupLimit;
use crate::error::Result;
use crate::program::Kernel;
use crate::target::{Family, Gpu, Trait, WaveSize};

const LARGEST_WORK_GROUP: u32 = 1024;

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

pub(super) fn shortfall(
    kernel: Kernel<'_>,
    from: Gpu,
    to: Gpu,
    wave: WaveSize,
) -> Result<Option<Shortfall>> {
    let Some(descriptor) = kernel.descriptor() else { return Ok(None) };
    if from == to {
        return Ok(None);
    }
    match obstacle(kernel, descriptor, from, to) {
        Some(cause) => Ok(Some(Shortfall::blocking(cause))),
        None => smaller_work_group(kernel, descriptor, from, to, wave),
    }
}

fn obstacle(kernel: Kernel<'_>, descriptor: Descriptor, from: Gpu, to: Gpu) -> Option<String> {
    let differs = |feature| from.has(feature) != to.has(feature);
    let given = kernel.function.resources;
    let lds_bytes = given.lds_bytes.unwrap_or(0);
    if differs(Trait::Vgprs1024) {
        Some(format!("the descriptors and start-up registers of {from} and {to} differ"))
    } else if lds_bytes > to.lds_bytes() {
        Some(format!("it needs {lds_bytes} bytes of LDS, and {to} has {}", to.lds_bytes()))
    } else if let Some(fixed) = to.fixed_sgprs().filter(|&fixed| given.sgprs > Some(fixed)) {
        Some(format!("it needs more than the {fixed} scalar registers that {to} gives"))
    } else if differs(Trait::ArchitectedScratch) && descriptor.sets_up_scratch(to) {
        Some(format!("{from} and {to} set up scratch memory in different ways"))
    } else if differs(Trait::UnifiedVgprs) && descriptor.needs_unified_start() {
        Some(format!(
            "{from} and {to} pass work-item ids or preloaded arguments in different registers"
        ))
    } else {
        None
    }
}

/// The most work-items whose registers one work-group can hold.
fn capacity(kernel: Kernel<'_>, descriptor: Descriptor, gpu: Gpu, wave: WaveSize) -> u32 {
    let vgprs = kernel.function.resources.vgprs.unwrap_or(0);
    let agprs = kernel.function.resources.agprs.unwrap_or(0);
    let registers = if gpu.has(Trait::UnifiedVgprs) { vgprs + agprs } else { vgprs.max(agprs) };
    let simds =
        if gpu.family() >= Some(Family::Gfx10) && !descriptor.is_in_wgp_mode() { 2 } else { 4 };
    (gpu.waves_per_simd(registers, wave) * simds * wave.lanes()).min(LARGEST_WORK_GROUP)
}

/// A kernel with no bounds of its own allows the largest work-group, and is seldom launched with it.
/// Under a lower limit, the runtime refuses a launch that would not fit.
fn smaller_work_group(
    kernel: Kernel<'_>,
    descriptor: Descriptor,
    from: Gpu,
    to: Gpu,
    wave: WaveSize,
) -> Result<Option<Shortfall>> {
    let before = capacity(kernel, descriptor, from, wave);
    let fits = capacity(kernel, descriptor, to, wave);
    if fits >= before {
        return Ok(None);
    }
    let described = kernel.described()?;
    let required = described.and_then(|described| described.required_work_group);
    let allowed = described.and_then(|described| described.resources.largest_work_group);
    // With no metadata, take the largest work-group that it could have had.
    let work_items = required.or(allowed).unwrap_or(before).min(before);
    if work_items <= fits {
        return Ok(None);
    }
    let vgprs = kernel.function.resources.vgprs.unwrap_or(0);
    let cause = format!(
        "a work-group of {work_items} with {vgprs} vector registers each does not fit the register file of {to}"
    );
    match described.and_then(|described| described.work_group_field.clone()) {
        Some(field) if required.is_none() && fits > 0 => {
            let cause =
                format!("{cause}; the largest that fits is {fits}, which becomes its limit");
            let limit = WorkGroupLimit { field, work_items: fits };
            Ok(Some(Shortfall {
                reason: Reason::new(Verdict::Unproven, cause),
                limit: Some(limit),
            }))
        }
        _ => Ok(Some(Shortfall::blocking(cause))),
    }
}
