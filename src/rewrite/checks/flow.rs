//! Checks on the ways into and out of a site.

use crate::position::Address;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::Site;

pub(super) fn no_branch_lands_inside(site: &Site<'_>) -> Result<(), Refusal> {
    if site.old.len() == 1 {
        return Ok(());
    }
    if let Some(label) = first_inside(site, site.context.object.labels()) {
        return Err(Refusal::BranchLandsInside(label));
    }
    if let Some(entry) = first_inside(site, site.context.object.entries()) {
        return Err(Refusal::EntryInside(entry));
    }
    Ok(())
}

/// The first of some sorted addresses that lies after the start of the site, and before its end.
fn first_inside(site: &Site<'_>, sorted: &[Address]) -> Option<Address> {
    let first = *sorted.get(sorted.partition_point(|&address| address <= site.start()))?;
    if first < site.body().address_of(site.range.end) { Some(first) } else { None }
}

pub(super) fn stays_in_one_function(site: &Site<'_>) -> Result<(), Refusal> {
    for old in site.placed_old().take(site.old.len() - 1) {
        if !old.inst.flow().falls_through() {
            return Err(Refusal::CrossesEnd { end: old.instruction() });
        }
    }
    Ok(())
}

pub(super) fn no_jump_may_land_inside(site: &Site<'_>) -> Result<(), Refusal> {
    if site.old.len() > 1
        && let Some(jump) = site.context.function.unknown_destinations().next()
    {
        return Err(Refusal::UnknownJump { jump: site.body().instruction(jump) });
    }
    Ok(())
}

/// A new branch goes where one of the old ones did, or to an instruction that will be there.
pub(super) fn keeps_branch_targets(site: &Site<'_>) -> Result<(), Refusal> {
    for new in site.placed_new() {
        site.landing(new)?;
    }
    Ok(())
}
