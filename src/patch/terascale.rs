//! Finding the sites of a TeraScale kernel.

use super::report::KernelSites;
use crate::error::Result;
use crate::isa::Instruction;
use crate::isa::terascale::{AluOpcode, Code, Dialect, Group, Word, swap_opcodes};
use crate::rule::Rule;

/// Adds the sites of `rules`, each given with its index. Error offsets count from the code's start.
pub(super) fn find_sites(
    code: &[u8],
    dialect: Dialect,
    rules: &[(usize, &Rule)],
    sites: &mut KernelSites,
) -> Result<()> {
    let code = Code::new(code, dialect)?;
    let mut has_unknown = code.has_unknown_control();
    let mut outcome = Ok(());
    code.for_each_group(|group| {
        has_unknown |= group.has_unknown();
        let is_wanted = |opcode| rules.iter().any(|(_, rule)| swaps(rule, opcode));
        if group.opcodes().any(is_wanted) && outcome.is_ok() {
            outcome = add_group(group, rules, sites);
        }
    })?;
    if has_unknown {
        sites.refuse_all(
            "the kernel has words that are no instruction, so literals cannot be told from code",
        );
    }
    outcome
}

fn swaps(rule: &Rule, opcode: AluOpcode) -> bool {
    rule.swap.as_ref().is_some_and(|swap| swap.old.contains(opcode))
}

fn add_group(group: &Group, rules: &[(usize, &Rule)], sites: &mut KernelSites) -> Result<()> {
    let mut claims = [None; Group::MOST_INSTRUCTIONS];
    for (index, opcode) in group.opcodes().enumerate() {
        let instruction =
            || Instruction::terascale(Default::default(), Word::Alu(group.instruction(index)));
        let is_match = |rule: &Rule| {
            rule.pattern.is_one_mnemonic() || rule.pattern.matches(&[instruction()]).is_some()
        };
        let mut matching = rules.iter().filter(|(_, rule)| swaps(rule, opcode) && is_match(rule));
        claims[index] = matching.next();
        if let (Some((_, first)), Some((_, second))) = (claims[index], matching.next()) {
            return Err(super::both_claim(first, second, &instruction()).at(group.offset(index)));
        }
    }
    let new = claims.map(|claim| claim?.1.swap.as_ref().map(|swap| (swap.new, swap.order)));
    let (swapped, refusals) = swap_opcodes(group, new, sites.target.gpu());
    for (index, claim) in claims.into_iter().enumerate() {
        let Some(&(rule, _)) = claim else { continue };
        let address = sites.address.plus(group.offset(index));
        let instruction =
            |group: &Group| [Instruction::terascale(address, Word::Alu(group.instruction(index)))];
        match &refusals[index] {
            None => sites.push(rule, &instruction(group), Ok(&instruction(&swapped)), None),
            Some(reason) => sites.push(rule, &instruction(group), Err(reason), None),
        }
    }
    Ok(())
}
