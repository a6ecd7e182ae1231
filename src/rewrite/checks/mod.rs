//! Whether a GCN site can be rewritten. Each check is a function that gives the reason if not.
//!
//! Hazards depend on all the sites of a function, so the layout sees to them. Whether the two sides
//! compute the same value is not checked.

mod addresses;
mod clauses;
mod clobbers;
mod delays;
mod flow;
mod limits;
mod registers;

use std::ops::Range;

use super::context::Context;
use super::growth::Growth;
use super::refusal::{Obscurity, Refusal};
use super::site::Site;
use crate::graph::{Function, Opacity};
use crate::target::Family;

/// No site of a function is safe unless it is certain where each instruction starts, and which of them
/// compute addresses. The other reasons for being opaque refuse only some sites.
pub(super) fn check_function(function: &Function) -> Result<(), Refusal> {
    match function.opacity() {
        Some(Opacity::UnknownWord(address)) => {
            Err(Refusal::UnknownWord { address, gpu: function.body.machine.gpu })
        }
        Some(Opacity::BranchIntoInstruction(target)) => Err(Refusal::BranchIntoInstruction(target)),
        Some(Opacity::TooComplex) => Err(Refusal::TooComplex),
        Some(Opacity::UnknownJump(_) | Opacity::UnknownAddress(_)) | None => Ok(()),
    }
}

/// Fails unless the instructions `old` can give way to `size` bytes, which is more than they take.
pub(super) fn may_grow(
    context: &Context<'_>,
    old: Range<usize>,
    size: usize,
) -> Result<(), Refusal> {
    let growth = context.object.growth;
    if growth != Growth::Allowed {
        return Err(Refusal::TooLong { size, room: context.body().size_of(&old), growth });
    }
    if let Some(obscurity) = Obscurity::of(context.function) {
        return Err(Refusal::OpaqueFunction(obscurity));
    }
    if context.is_data(old.start) {
        return Err(Refusal::GrowsData);
    }
    Ok(())
}

/// What a site does to the instructions that an `s_clause` or an `s_delay_alu` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counts {
    Kept,
    /// The layout must count them again.
    Disturbed,
}

pub(super) fn check_site(site: &Site<'_>) -> Result<Counts, Refusal> {
    flow::no_branch_lands_inside(site)?;
    flow::stays_in_one_function(site)?;
    flow::no_jump_may_land_inside(site)?;
    addresses::keeps_relocations(site)?;
    flow::keeps_branch_targets(site)?;
    addresses::keeps_computed_addresses(site)?;
    let counts = check_counts(site)?;
    limits::fits_the_constant_bus(site)?;
    limits::meets_no_new_erratum(site)?;
    registers::keeps_results_that_are_read(site)?;
    registers::keeps_indexed_operands(site)?;
    registers::keeps_banks(site)?;
    registers::keeps_scc_that_is_read(site)?;
    registers::keeps_dead_registers_dead(site)?;
    clobbers::keeps_live_state(site)?;
    Ok(counts)
}

fn check_counts(site: &Site<'_>) -> Result<Counts, Refusal> {
    if site.body().machine.family < Family::Gfx10 {
        return Ok(Counts::Kept);
    }
    if site.context.object.growth != Growth::Allowed {
        clauses::keeps_clauses(site)?;
        clauses::new_clauses_have_one_kind(site)?;
        delays::keeps_delays(site)?;
        return Ok(Counts::Kept);
    }
    clauses::new_clauses_have_one_kind(site)?;
    let are_kept =
        !site.grows() && clauses::keeps_clauses(site).is_ok() && delays::keeps_delays(site).is_ok();
    Ok(if are_kept { Counts::Kept } else { Counts::Disturbed })
}
