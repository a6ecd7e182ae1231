//! Finding the sites of a TeraScale kernel.

use std::slice;

use super::claim::both_claim;
use super::report::KernelSites;
use crate::error::Result;
use crate::isa::Instruction;
use crate::isa::terascale::{
    Alu, AluOpcode, Change, Code, Dialect, Group, Inst, OpcodeSet, PerInstruction, swap_opcodes,
};
use crate::position::Address;
use crate::rule::{Rule, Rules};

/// Adds the sites of `rules`, each given with its index among `all`.
/// Error offsets count from the code's start.
pub(super) fn find_sites(
    code: &[u8],
    dialect: Dialect,
    all: &Rules,
    rules: &[(usize, &Rule)],
    sites: &mut KernelSites,
) -> Result<()> {
    let code = Code::new(code, dialect)?;
    let mut wanted = OpcodeSet::default();
    for (_, rule) in rules {
        if let Some(swap) = &rule.swap {
            wanted.insert_all(&swap.old);
        }
    }
    let searched = code.search(&wanted, |group| add_group(group, &wanted, all, rules, sites))?;
    if searched.has_unknown_word {
        sites.refuse_all(
            "the kernel has words that are no instruction, so literals cannot be told from code",
        );
    }
    Ok(())
}

/// Adds the sites of one group. Most changes are plain, and need no look at the rest of the group.
#[inline]
fn add_group(
    group: &Group,
    wanted: &OpcodeSet,
    all: &Rules,
    rules: &[(usize, &Rule)],
    sites: &mut KernelSites,
) -> Result<()> {
    let first_site = sites.records.len();
    let mut changes = PerInstruction::default();
    let mut are_all_plain = true;
    for (index, opcode) in group.opcodes().enumerate() {
        if !wanted.contains(opcode) {
            continue;
        }
        let offset = group.offset(index);
        if !all.allows_site_at(sites.address.plus(offset)) {
            continue;
        }
        let alu = group.instruction(index);
        let old = placed(alu, sites.address.plus(offset));
        let Some(claim) = claim(&old, opcode, rules).map_err(|error| error.at(offset))? else {
            continue;
        };
        changes[index] = Some(claim.change);
        let swapped = alu.plainly_swapped(claim.change, sites.target.gpu());
        are_all_plain &= swapped.is_some();
        // Where the change is not plain, the old instruction holds the place of the new one.
        let new = placed(swapped.unwrap_or(alu), old.address());
        sites.push(claim.rule_index, slice::from_ref(&old), Ok(slice::from_ref(&new)), None);
    }
    if !are_all_plain {
        revise_group(group, changes, first_site, sites);
    }
    Ok(())
}

/// Puts a group's changes through the full checks. Its sites are those from `first_site` on.
fn revise_group(
    group: &Group,
    changes: PerInstruction<Change>,
    first_site: usize,
    sites: &mut KernelSites,
) {
    let swapped = swap_opcodes(group, changes, sites.target.gpu());
    let changed = (0..group.len()).filter(|&index| changes[index].is_some());
    for (site, index) in (first_site..).zip(changed) {
        match swapped.refusals[index] {
            Some(refusal) => sites.revise(site, Err(&refusal.to_string())),
            None => {
                let address = sites.address.plus(group.offset(index));
                sites.revise(site, Ok(placed(swapped.group.instruction(index), address)));
            }
        }
    }
}

#[inline]
fn placed(alu: Alu, address: Address) -> Instruction {
    Instruction::terascale(address, Inst::Alu(alu))
}

/// A rule that matches an instruction, and what it makes of it.
struct Claim<'r> {
    rule_index: usize,
    rule: &'r Rule,
    change: Change,
}

/// The one rule that matches `old`, which has `opcode`. It is an error if two do.
#[inline]
fn claim<'r>(
    old: &Instruction,
    opcode: AluOpcode,
    rules: &[(usize, &'r Rule)],
) -> Result<Option<Claim<'r>>> {
    let mut found: Option<Claim<'r>> = None;
    for &(rule_index, rule) in rules {
        let Some(swap) = &rule.swap else { continue };
        let is_match = swap.old.contains(opcode)
            && (rule.pattern.is_one_mnemonic()
                || rule.pattern.matches(slice::from_ref(old)).is_some());
        if !is_match {
            continue;
        }
        if let Some(first) = found {
            return Err(both_claim(first.rule, rule, old));
        }
        let change = Change { opcode: swap.new, order: swap.order };
        found = Some(Claim { rule_index, rule, change });
    }
    Ok(found)
}
