//! Checks on what the GPU allows an instruction to use.

use crate::isa::gcn::Inst;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Placed, Site};

pub(super) fn fits_the_constant_bus(site: &Site<'_>) -> Result<(), Refusal> {
    // The old instructions fitted, so the same operands do.
    if site.keeps_operands && !site.old.iter().chain(site.new).any(Inst::has_own_bus_rules) {
        return Ok(());
    }
    for Placed { inst, .. } in site.made() {
        let values = inst.constant_bus_values();
        let limit = inst.constant_bus_limit();
        if values > limit {
            return Err(Refusal::ConstantBus { inst: *inst, values, limit });
        }
    }
    Ok(())
}

pub(super) fn meets_no_new_erratum(site: &Site<'_>) -> Result<(), Refusal> {
    for Placed { inst: &inst, .. } in site.made() {
        let Some(erratum) = inst.erratum() else { continue };
        // Where the match met it in the same way, its author may have known that it does no harm.
        let was_met = site
            .old
            .iter()
            .any(|old| old.erratum() == Some(erratum) && old.offset() == inst.offset());
        if !was_met {
            return Err(Refusal::MeetsErratum { inst, erratum });
        }
    }
    Ok(())
}
