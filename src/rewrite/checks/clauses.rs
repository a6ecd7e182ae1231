//! Checks on the instructions that an `s_clause` takes in.

use crate::analysis::ClauseKind;
use crate::isa::{Instruction, Op};
use crate::rewrite::growth::Growth;
use crate::rewrite::refusal::{InvalidMember, Refusal};
use crate::rewrite::site::{Placed, Site, has};

pub(super) fn keeps_clauses(site: &Site<'_>) -> Result<(), Refusal> {
    let Some(clause) = kept_clause(site) else { return Ok(()) };
    if site.old.iter().map(ClauseKind::of).eq(site.new.iter().map(ClauseKind::of)) {
        return Ok(());
    }
    Err(Refusal::ChangesClause(site.body().address_of(clause)))
}

/// The index of an `s_clause` that stays, and that counts instructions of the site. One that is
/// rewritten is checked as a new one.
fn kept_clause(site: &Site<'_>) -> Option<usize> {
    let insts = &site.body().insts;
    for counted in &site.context.counted()[site.range.clone()] {
        if let Some(clause) = counted.clause
            && (!site.range.contains(&clause) || has(site.new, &insts[clause]))
        {
            return Some(clause);
        }
    }
    // Even one that ends the match counts whatever is put after it.
    let mut own = site.range.clone();
    own.find(|&index| insts[index].op() == Some(Op::SClause) && has(site.new, &insts[index]))
}

pub(super) fn new_clauses_have_one_kind(site: &Site<'_>) -> Result<(), Refusal> {
    for (position, new) in site.placed_new().enumerate() {
        let Some(length) = new.inst.clause_length() else { continue };
        // The layout counts the members of one that stays.
        let may_move = site.context.object.growth == Growth::Allowed;
        let stays = site.heirs.contains(&Some(position)) && has(site.old, new.inst);
        if site.had(new) || (may_move && stays) {
            continue;
        }
        let own_members = site.placed_new().skip(position + 1).take(length);
        let own_members = own_members.map(Placed::instruction).collect();
        if let Some(member) = first_invalid_member(site, own_members, length) {
            return Err(Refusal::InvalidNewClause { clause: new.instruction(), member });
        }
    }
    Ok(())
}

/// What does not belong in a new clause of `length` instructions, of which the replacement has
/// `members`, and the code after the site has the rest.
fn first_invalid_member(
    site: &Site<'_>,
    mut members: Vec<Instruction>,
    length: usize,
) -> Option<InvalidMember> {
    let body = site.body();
    let beyond = site.range.end..site.range.end + length - members.len();
    if beyond.end > body.len() {
        return Some(InvalidMember::EndOfFunction);
    }
    if let Some(index) = beyond.clone().find(|&index| site.context.grows_at(index)) {
        return Some(InvalidMember::Rewritten(body.instruction(index)));
    }
    if members.is_empty() && beyond.clone().all(|index| was_member(site, index)) {
        return None;
    }
    for index in beyond {
        if !was_member(site, index) && site.context.claim_on(index).is_some() {
            return Some(InvalidMember::Rewritten(body.instruction(index)));
        }
        members.push(body.instruction(index));
    }

    let kind = ClauseKind::of(members.first()?.as_gcn()?);
    for (position, member) in members.iter().enumerate() {
        let inst = member.as_gcn()?;
        // LLVM lets `s_nop` stand between two instructions of a clause.
        let is_filler = inst.op() == Some(Op::SNop) && (1..length - 1).contains(&position);
        let belongs = kind.has_clauses() && ClauseKind::of(inst) == kind;
        if !is_filler && !belongs {
            return Some(InvalidMember::OtherKind(*member));
        }
    }
    None
}

/// Whether the instruction at `index` was in a clause that the site started.
fn was_member(site: &Site<'_>, index: usize) -> bool {
    site.context.counted()[index].clause.is_some_and(|clause| site.range.contains(&clause))
}
