//! Checks on what depends on an instruction's place.

use super::Site;
use crate::isa::gcn::Flow;
use crate::isa::{Instruction, Value};
use crate::patch::body::PC_REACH;
use crate::position::Address;

impl Site<'_> {
    /// The index of the first of `sorted` that lies inside the site, or after.
    fn within<'s>(&self, sorted: &'s [Address]) -> &'s [Address] {
        let [start, end] = [self.range.start, self.range.end].map(|index| {
            sorted.partition_point(|&address| address < self.around.body.address_of(index))
        });
        &sorted[start..end.max(start)]
    }
}

pub(super) fn no_branch_lands_inside(site: &Site<'_>) -> Result<(), String> {
    let targets = if site.old.len() > 1 {
        site.within(site.around.all_targets.get_or_init(site.around.find_targets))
    } else {
        &[]
    };
    targets
        .iter()
        .find(|&&target| target != site.old[0].address())
        .map_or(Ok(()), |target| Err(format!("a branch lands inside the match, at {target:#x}")))
}

pub(super) fn stays_in_one_function(site: &Site<'_>) -> Result<(), String> {
    let leaves = |instruction: &&Instruction| {
        instruction.as_gcn().is_some_and(|word| word.flow() == Flow::Leaves)
    };
    site.old[..site.old.len() - 1].iter().find(leaves).map_or(Ok(()), |end| {
        Err(format!("the match crosses the end of a function or block, at `{end}`"))
    })
}

pub(super) fn keeps_relocations(site: &Site<'_>) -> Result<(), String> {
    for &field in site.within(&site.around.relocated) {
        // A literal must stay a literal, and a branch's offset a branch's.
        let holder = |side: &[Instruction]| {
            let holder = side.iter().find(|instruction| {
                field.distance_from(instruction.address()) < instruction.size()
            })?;
            let word = field.distance_from(holder.address()) / 4;
            let literals: Vec<_> = holder
                .operands()
                .enumerate()
                .filter(|(_, operand)| matches!(operand.value, Value::Literal(_)))
                .collect();
            let others = if literals.is_empty() && holder.branch_target().is_none() {
                holder.words().collect()
            } else {
                Vec::new()
            };
            Some((
                holder.address(),
                holder.size(),
                word,
                literals.into_iter().map(|(_, operand)| operand.value).collect::<Vec<_>>(),
                holder.branch_target(),
                others,
            ))
        };
        if holder(site.old) != holder(site.new) {
            return Err(format!(
                "a relocation fills in the field at {field:#x}, which the replacement would move or change"
            ));
        }
    }
    Ok(())
}

pub(super) fn keeps_branch_targets(site: &Site<'_>) -> Result<(), String> {
    let (body, distance) =
        (site.around.body, |instruction: &Instruction| instruction.as_gcn()?.branch_distance());
    for (branch, target) in
        site.new.iter().filter_map(|instruction| Some((instruction, instruction.branch_target()?)))
    {
        if site.old.iter().any(|old| old.branch_target() == Some(target)) {
            continue;
        } else if site.old.iter().any(|old| distance(old) == distance(branch)) {
            return Err(format!(
                "the branch would move but keep its offset, and so go to {target:#x} instead"
            ));
        }
        let is_outside = body
            .index_at(target)
            .is_some_and(|index| body.contains(target) && !site.range.contains(&index));
        if !is_outside && site.new.iter().all(|new| new.address() != target) {
            return Err(format!(
                "the new branch goes to {target:#x}, where no instruction of this function starts"
            ));
        }
    }
    Ok(())
}

pub(super) fn keeps_pc_arithmetic(site: &Site<'_>) -> Result<(), String> {
    let body = site.around.body;
    let is_kept = |index: usize| {
        site.new.contains(&body.instruction(index))
            || site.new.iter().any(|new| {
                new.address() == body.address_of(index)
                    && new.words().eq(body.instruction(index).words())
            })
    };
    for start in site.range.start.saturating_sub(PC_REACH)..site.range.end {
        let is_relative = body.words[start].mnemonic() == Some("s_add_pc_i64");
        let chain = body.pc_additions(start).map(Iterator::collect).or(is_relative.then(Vec::new));
        let Some(chain): Option<Vec<usize>> = chain else { continue };
        if let Some(index) = [start]
            .into_iter()
            .chain(chain)
            .find(|index| site.range.contains(index) && !is_kept(*index))
        {
            return Err(format!(
                "`{}` is part of the address calculation of the `{}` at {:#x}",
                body.instruction(index),
                body.words[start].mnemonic().unwrap_or_default(),
                body.address_of(start)
            ));
        }
    }
    Ok(())
}
