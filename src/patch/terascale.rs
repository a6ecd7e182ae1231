//! Finding the sites of a TeraScale kernel.

use super::report::KernelSites;
use crate::error::Result;
use crate::isa::Instruction;
use crate::isa::terascale::{AluOpcode, Code, Dialect, Group, Inst, OpcodeSet, swap_opcodes};
use crate::rule::{Rule, Swap};

/// Adds the sites of `rules`, each given with its index. Error offsets count from the code's start.
pub(super) fn find_sites(
    code: &[u8],
    dialect: Dialect,
    rules: &[(usize, &Rule)],
    sites: &mut KernelSites,
) -> Result<()> {
    let code = Code::new(code, dialect)?;
    let wanted = rules
        .iter()
        .filter_map(|(_, rule)| rule.swap.as_ref())
        .flat_map(|swap| swap.old.iter())
        .collect();
    if code.search(&wanted, |group| add_group(group, &wanted, rules, sites))?.has_unknown_word {
        sites.refuse_all(
            "the kernel has words that are no instruction, so literals cannot be told from code",
        );
    }
    Ok(())
}

fn swaps(rule: &Rule, opcode: AluOpcode) -> bool {
    rule.swap.as_ref().is_some_and(|swap| swap.old.contains(opcode))
}

/// The one rule that matches an instruction of the group, with its index.
#[inline]
fn claim<'r>(
    old: &[Instruction; 1],
    opcode: AluOpcode,
    rules: &[(usize, &'r Rule)],
) -> Result<Option<(usize, &'r Swap)>> {
    let mut found: Option<(usize, &Rule)> = None;
    for &(index, rule) in rules {
        if swaps(rule, opcode)
            && (rule.pattern.is_one_mnemonic() || rule.pattern.matches(old).is_some())
            && let Some((_, first)) = found.replace((index, rule))
        {
            return Err(super::both_claim(first, rule, &old[0]));
        }
    }
    Ok(found.and_then(|(index, rule)| Some((index, rule.swap.as_ref()?))))
}

#[inline]
fn add_group(
    group: &Group,
    wanted: &OpcodeSet,
    rules: &[(usize, &Rule)],
    sites: &mut KernelSites,
) -> Result<()> {
    let start = sites.address;
    let gpu = sites.target.gpu();
    let first_site = sites.records.len();
    let placed = |index: usize, alu| {
        [Instruction::terascale(start.plus(group.offset(index)), Inst::Alu(alu))]
    };
    let mut swaps = [None; Group::MOST_INSTRUCTIONS];
    let mut is_plain = true;
    for (index, opcode) in
        group.opcodes().enumerate().filter(|&(_, opcode)| wanted.contains(opcode))
    {
        let alu = group.instruction(index);
        let old = placed(index, alu);
        if let Some((rule, swap)) =
            claim(&old, opcode, rules).map_err(|error| error.at(group.offset(index)))?
        {
            let new = alu.plainly_swapped(swap.new, swap.order, gpu);
            is_plain &= new.is_some();
            swaps[index] = Some(swap);
            sites.push(rule, &old, Ok(&placed(index, new.unwrap_or(alu))), None);
        }
    }
    if !is_plain {
        let (swapped, refusals) =
            swap_opcodes(group, swaps.map(|swap| swap.map(|swap| (swap.new, swap.order))), gpu);
        for (site, index) in
            (first_site..).zip((0..group.len()).filter(|&index| swaps[index].is_some()))
        {
            let [new] = placed(index, swapped.instruction(index));
            match refusals[index] {
                Some(refusal) => sites.revise(site, Err(&refusal.to_string())),
                None => sites.revise(site, Ok(new)),
            }
        }
    }
    Ok(())
}
