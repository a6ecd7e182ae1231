//! Checks on registers that the code around a site reads or selects.

use super::Site;
use super::counting::is_vector;
use super::refusal::Refusal;
use crate::isa::gcn::Flow;
use crate::isa::{Instruction, Operand, Register, RegisterFile};
use crate::patch::body::Body;

pub(super) fn keeps_results_that_are_read(site: &Site<'_>) -> Result<(), Refusal> {
    let is_last = site.range.end == site.around.body.words.len();
    let may_branch = site
        .new
        .iter()
        .filter_map(Instruction::as_gcn)
        .any(|word| word.llvm_flow() != Flow::Continues);
    for &register in site.reordered {
        let is_read_inside = site.new.iter().flat_map(Instruction::operands).any(|operand| {
            operand.is_read && operand.register().is_some_and(|read| read.overlaps(register))
        });
        if is_last
            || may_branch
            || is_read_inside
            || site.around.body.may_read(site.range.end, register)
        {
            return Err(Refusal::ReordersLiveResult(register));
        }
    }
    Ok(())
}

const SCC: Register = Register::new(RegisterFile::Scc, 0, 1);

fn writes(instruction: &Instruction, register: Register) -> bool {
    let mut written = instruction.operands().filter(|operand| operand.is_written);
    written.any(|operand| operand.register().is_some_and(|own| own.overlaps(register)))
}

/// The destination that its text names. For an instruction that has one, SCC is only a by-product.
fn named_result(instruction: &Instruction) -> Option<Register> {
    instruction.operands().find(|operand| operand.is_written && !operand.is_implicit)?.register()
}

/// `s_mul_i32` leaves SCC alone, and `s_lshl_b32` sets it. A rule between them shows neither.
pub(super) fn keeps_scc_that_is_read(site: &Site<'_>) -> Result<(), Refusal> {
    let is_in = |side: &[Instruction], one: &Instruction| {
        side.iter().any(|other| other.words().eq(one.words()))
    };
    let old = site.old.iter().rfind(|old| writes(old, SCC));
    let new = site.new.iter().rfind(|new| writes(new, SCC));
    if let Some(&writer) = new
        && named_result(&writer).is_some()
        && !is_in(site.old, &writer)
        && old.is_none_or(|old| is_in(site.new, old))
        && let Some(reader) = next_scc_reader(site)
    {
        return Err(Refusal::AddsSccWrite { writer, reader });
    }
    if new.is_none()
        && let Some(&writer) = old
        && let Some(result) = named_result(&writer)
        && site.new.iter().any(|new| writes(new, result))
        && let Some(reader) = next_scc_reader(site)
    {
        return Err(Refusal::DropsSccWrite { writer, reader });
    }
    Ok(())
}

/// The instruction that reads SCC as the site leaves it, if one does.
fn next_scc_reader(site: &Site<'_>) -> Option<Instruction> {
    let body = site.around.body;
    let index = body.find_reader(site.range.end, SCC)?;
    Some(body.instruction(index))
}

/// For each instruction, whether an `s_set_gpr_idx_on` may be in force.
fn survey_indexing(body: &Body) -> Vec<bool> {
    let mut indexed = Vec::with_capacity(body.words.len());
    let mut is_on = false;
    for word in &body.words {
        // Compilers turn it off again at once. If a branch comes first, it may be on anywhere.
        if is_on && word.llvm_flow() != Flow::Continues {
            return vec![true; body.words.len()];
        }
        indexed.push(is_on);
        match word.mnemonic() {
            Some("s_set_gpr_idx_on") => is_on = true,
            Some("s_set_gpr_idx_off") => is_on = false,
            _ => {}
        }
    }
    indexed
}

/// In that mode, M0 is added to the registers at some places in each vector instruction.
pub(super) fn keeps_indexed_operands(site: &Site<'_>) -> Result<(), Refusal> {
    let indexed = site.around.indexed.get_or_init(|| survey_indexing(site.around.body));
    let vector_operands = |side: &[Instruction]| -> Vec<Vec<Operand>> {
        let vectors =
            side.iter().filter_map(Instruction::as_gcn).filter(|word| is_vector(word.class()));
        vectors
            .map(|word| word.operands().filter(|operand| !operand.is_implicit).collect())
            .collect()
    };
    if indexed[site.range.clone()].contains(&true)
        && vector_operands(site.old) != vector_operands(site.new)
    {
        return Err(Refusal::IndexedOperands);
    }
    Ok(())
}
