//! Branches, computed addresses, aligned loops and the padding at the end.

use super::addresses::{compute, number};
use super::pairing::{Pair, Pairing};
use super::tables::KERNEL_ALIGNMENT;
use super::{Fault, Line, Listing, Tally};

const LOOP_ALIGNMENT: u64 = 64;
const OPPOSITES: [[&str; 2]; 3] = [
    ["s_cbranch_scc0", "s_cbranch_scc1"],
    ["s_cbranch_vccz", "s_cbranch_vccnz"],
    ["s_cbranch_execz", "s_cbranch_execnz"],
];

pub fn check_branches(pairing: &Pairing<'_>, tally: &mut Tally) -> Result<(), Fault> {
    for (index, line) in pairing.old.lines.iter().enumerate() {
        let Some(old_target) = line.branch_target() else { continue };
        let address = line.address;
        let pair = pairing.pair_from(index);
        let twin = &pairing.new.lines[pair.own];
        let new_target = if twin.mnemonic() == line.mnemonic() {
            twin.branch_target()
        } else {
            tally.relaxed_branches += 1;
            far_target(line, pairing.new, pair)
        };
        let new_target = new_target.ok_or(Fault::Branch { address })?;
        if !pairing.is_same_code(old_target, new_target) {
            return Err(Fault::Branch { address });
        }
        if pairing.new.misreads_offset_3f && twin.branch_offset() == Some(0x3f) {
            return Err(Fault::Offset3f { address });
        }
        tally.branches += 1;
        if old_target <= address && is_aligned_loop(pairing.old, old_target) {
            if !new_target.is_multiple_of(LOOP_ALIGNMENT) {
                return Err(Fault::LoopAlignment { address: old_target });
            }
            tally.aligned_loops += 1;
        }
    }
    Ok(())
}

/// Where the far jump that stands for `branch` goes, if it is taken exactly when that was.
fn far_target(branch: &Line, new: &Listing, pair: &Pair) -> Option<u64> {
    let first = &new.lines[pair.group.start];
    let jump = &new.lines[pair.group.end - 1];
    if branch.mnemonic().starts_with("s_cbranch_") {
        let is_opposite = OPPOSITES.contains(&[branch.mnemonic(), first.mnemonic()])
            || OPPOSITES.contains(&[first.mnemonic(), branch.mnemonic()]);
        let skips_to = first.branch_target()?;
        // Padding for a loop may come between the jump and where the condition leads.
        let lands_at = new.index_at(skips_to)?;
        let skipped = new.lines.get(pair.group.end..lands_at)?;
        if !is_opposite || !skipped.iter().all(Line::is_padding) {
            return None;
        }
    } else if first.branch_target().is_some() {
        return None;
    }
    if jump.mnemonic() == "s_add_pc_i64" {
        let distance = number(jump.operands()[0])? as i32;
        return Some(jump.end().wrapping_add_signed(distance.into()));
    }
    let reader = pair.group.clone().find(|&index| new.lines[index].reads_pc())?;
    if jump.operands().last() != new.lines[reader].operands().first() {
        return None;
    }
    Some(compute(new, reader)?.address)
}

/// Before gfx10 a loop starts a cache line only by chance, unless padding brings it there.
fn is_aligned_loop(listing: &Listing, head: u64) -> bool {
    let index = listing.index_at(head).unwrap();
    let is_padded = index > 0 && listing.lines[index - 1].is_padding();
    head.is_multiple_of(LOOP_ALIGNMENT) && (listing.aligns_loops || is_padded)
}

pub fn check_computed_addresses(pairing: &Pairing<'_>, tally: &mut Tally) -> Result<(), Fault> {
    for (index, line) in pairing.old.lines.iter().enumerate() {
        if !line.reads_pc() {
            continue;
        }
        let old = compute(pairing.old, index).unwrap().address;
        let new = compute(pairing.new, pairing.pair_from(index).own);
        if !new.is_some_and(|new| pairing.is_same_place(old, new.address)) {
            return Err(Fault::ComputedAddress { address: line.address });
        }
        if pairing.old.index_at(old).is_some() {
            tally.code_addresses += 1;
        } else {
            tally.data_addresses += 1;
        }
    }
    Ok(())
}

/// The GPU prefetches past the last instruction, so no whole cache line of padding may be lost.
pub fn check_end_padding(pairing: &Pairing<'_>) -> Result<(), Fault> {
    if lines_of_end_padding(pairing.new) < lines_of_end_padding(pairing.old) {
        return Err(Fault::EndPadding);
    }
    Ok(())
}

fn lines_of_end_padding(listing: &Listing) -> u64 {
    let words = listing.lines.iter().rev().take_while(|line| line.is_padding()).count();
    // Before an empty kernel at the very end, the linker's fill may only be there to align that.
    let end = listing.address_of(listing.lines.len());
    let ends_in_kernel =
        listing.symbols.iter().any(|one| one.section == ".text" && one.value == end);
    let is_fill = listing.lines.last().is_some_and(|line| line.words == [0]);
    let unit = if ends_in_kernel && is_fill { KERNEL_ALIGNMENT } else { listing.cache_line };
    4 * words as u64 / unit
}
