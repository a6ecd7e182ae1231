//! Whether a GCN site can be rewritten. Each check is a function that gives the reason if not.
//!
//! Wait states, and whether the two sides compute the same value, are not checked.

mod addresses;
mod clauses;
mod delays;
mod flow;
mod limits;
mod registers;

use super::refusal::Refusal;
use super::site::Site;
use crate::graph::{Function, Opacity};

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

pub(super) fn check_site(site: &Site<'_>) -> Result<(), Refusal> {
    flow::no_branch_lands_inside(site)?;
    flow::stays_in_one_function(site)?;
    flow::no_jump_may_land_inside(site)?;
    addresses::keeps_relocations(site)?;
    flow::keeps_branch_targets(site)?;
    addresses::keeps_computed_addresses(site)?;
    clauses::keeps_clauses(site)?;
    clauses::new_clauses_have_one_kind(site)?;
    delays::keeps_delays(site)?;
    limits::fits_the_constant_bus(site)?;
    limits::has_its_registers(site)?;
    limits::meets_no_new_erratum(site)?;
    registers::keeps_results_that_are_read(site)?;
    registers::keeps_indexed_operands(site)?;
    registers::keeps_scc_that_is_read(site)
}
