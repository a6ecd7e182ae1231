//! Checks on registers that the code around a site reads or selects.

use std::ops::Range;
use std::slice;

use crate::analysis::{find_reader, is_discarded, is_vector};
use crate::isa::gcn::{Inst, registers_of};
use crate::isa::{Flow, Instruction, Operand, Register};
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Placed, Site, has, named_result};

/// Two writes to one register may change places only if nothing reads the result.
pub(super) fn keeps_results_that_are_read(site: &Site<'_>) -> Result<(), Refusal> {
    let may_branch = site.new.iter().any(|new| new.flow() != Flow::Next);
    for &register in site.replacement.reordered {
        let is_read_inside = site.new.iter().any(|new| reads(new, register));
        if may_branch || is_read_inside || !is_discarded(site.body(), site.range.end, register) {
            return Err(Refusal::ReordersLiveResult(register));
        }
    }
    Ok(())
}

fn reads(inst: &Inst, register: Register) -> bool {
    inst.operands().any(|operand| operand.is_read && overlaps(operand, register))
}

fn writes(inst: &Inst, register: Register) -> bool {
    if !register.is_per_lane() && inst.writes_only_vectors() {
        return false;
    }
    inst.operands().any(|operand| operand.is_written && overlaps(operand, register))
}

fn overlaps(operand: Operand, register: Register) -> bool {
    operand.register().is_some_and(|own| own.overlaps(register))
}

/// `s_mul_i32` leaves SCC alone, and `s_lshl_b32` sets it. A rule between them shows neither.
pub(super) fn keeps_scc_that_is_read(site: &Site<'_>) -> Result<(), Refusal> {
    let only_adds = (0..site.old.len()).all(|old| site.survivor(old).is_some());
    if site.keeps_operands || (only_adds && !site.changed().any(writes_scc)) {
        return Ok(());
    }
    let old_writer = site.placed_old().filter(|&old| writes_scc(old)).last();
    let new_writer = site.placed_new().filter(|&new| writes_scc(new)).last();
    if let Some(writer) = new_writer
        && adds_by_product(site, writer, old_writer)
        && let Some(reader) = next_scc_reader(site)
    {
        return Err(Refusal::AddsSccWrite { writer: writer.instruction(), reader });
    }
    if new_writer.is_none()
        && let Some(writer) = old_writer
        && drops_by_product(site, writer)
        && let Some(reader) = next_scc_reader(site)
    {
        return Err(Refusal::DropsSccWrite { writer: writer.instruction(), reader });
    }
    Ok(())
}

fn writes_scc(placed: Placed<'_>) -> bool {
    writes(placed.inst, Register::SCC)
}

/// Whether the last to write SCC is a new instruction that is there for another result, and that does
/// not stand in for the old writer.
fn adds_by_product(
    site: &Site<'_>,
    new_writer: Placed<'_>,
    old_writer: Option<Placed<'_>>,
) -> bool {
    let replaces_writer = old_writer.is_some_and(|old| !has(site.new, old.inst));
    named_result(new_writer.inst).is_some() && !has(site.old, new_writer.inst) && !replaces_writer
}

/// Whether the replacement still computes the result that the old writer of SCC was there for.
fn drops_by_product(site: &Site<'_>, old_writer: Placed<'_>) -> bool {
    let Some(result) = named_result(old_writer.inst) else { return false };
    site.new.iter().any(|new| writes(new, result))
}

/// The instruction that reads SCC as the site leaves it, if one does.
fn next_scc_reader(site: &Site<'_>) -> Option<Instruction> {
    let index = find_reader(site.context.function, site.range.end, Register::SCC)?;
    Some(site.body().instruction(index))
}

/// While `s_set_gpr_idx_on` is in force, what an operand means depends on its place.
pub(super) fn keeps_indexed_operands(site: &Site<'_>) -> Result<(), Refusal> {
    if !site.old.iter().chain(site.new).any(is_vector) {
        return Ok(());
    }
    let is_indexed = site.context.indexed()[mode_range(site)].contains(&true);
    if is_indexed && vector_operands(site.old) != vector_operands(site.new) {
        return Err(Refusal::IndexedOperands);
    }
    Ok(())
}

/// The old instructions in whose modes the new ones run. What is put after the site's last instruction runs
/// in the mode of the next.
fn mode_range(site: &Site<'_>) -> Range<usize> {
    let end = if site.grows() { site.range.end + 1 } else { site.range.end };
    site.range.start..end.min(site.body().len())
}

/// The operands in the text of each vector instruction that has any.
fn vector_operands(side: &[Inst]) -> Vec<Vec<Operand>> {
    let mut all = Vec::new();
    for inst in side.iter().filter(|inst| is_vector(inst)) {
        let operands: Vec<Operand> = inst.explicit_operands().collect();
        if !operands.is_empty() {
            all.push(operands);
        }
    }
    all
}

/// While an `s_set_vgpr_msb` is in force, a new instruction's vector registers would be others.
pub(super) fn keeps_banks(site: &Site<'_>) -> Result<(), Refusal> {
    if !site.body().insts[mode_range(site)].iter().any(Inst::is_banked) {
        return Ok(());
    }
    // One that was made from an old one, by another mnemonic or operand, has its banks with it.
    for new in site.changed().filter(|new| !new.inst.is_banked()) {
        if registers_of(slice::from_ref(new.inst)).any(Register::is_per_lane) {
            return Err(Refusal::BankedRegisters(new.instruction()));
        }
    }
    Ok(())
}

/// A condition saw the function as it was, and not the other sites' replacements.
pub(super) fn keeps_dead_registers_dead(site: &Site<'_>) -> Result<(), Refusal> {
    match site.replacement.dead.iter().find(|&&register| site.context.is_newly_live(register)) {
        Some(&register) => Err(Refusal::NoLongerDead(register)),
        None => Ok(()),
    }
}
