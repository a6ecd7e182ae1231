//! Checks on the addresses that relocations fill in, and that a function computes.

use std::ops::Range;

use crate::analysis::{Dependency, Purpose};
use crate::isa::Value;
use crate::isa::gcn::Inst;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Placed, Site};

pub(super) fn keeps_relocations(site: &Site<'_>) -> Result<(), Refusal> {
    for old in site.placed_old() {
        let index = site.range.start + old.position;
        if let Some(relocation) = site.body().relocation_of(index)
            && !carries_relocation(site, old)
        {
            return Err(Refusal::ChangesRelocatedField(relocation.address));
        }
    }
    Ok(())
}

/// Whether the heir of an instruction, and no other, has the field that a relocation fills in.
fn carries_relocation(site: &Site<'_>, old: Placed<'_>) -> bool {
    let Some(heir) = site.placed_new().find(|new| Some(new.position) == site.heirs[old.position])
    else {
        return false;
    };
    let is_copy = |new: &Placed<'_>| site.lineage(new.position).original == Some(old.position);
    let copies = site.placed_new().filter(is_copy).count();
    if copies > 0 {
        return copies == 1;
    }
    (site.grows() || heir.address == old.address)
        && !mixes_literals(site)
        && FieldHolder::of(heir.inst) == FieldHolder::of(old.inst)
}

/// Placeholders look alike, so in a sequence none can be followed to another instruction.
fn mixes_literals(site: &Site<'_>) -> bool {
    let new_literals = site.new.iter().filter(|new| has_literal(new)).count();
    let is_sequence = site.old.len() > 1 || new_literals > 1;
    is_sequence && site.placed_new().any(|new| has_literal(new.inst) && !site.had_in_place(new))
}

/// What must stay the same of the instruction that holds a relocated field: a literal must stay a
/// literal, and a branch's offset a branch's.
#[derive(PartialEq)]
struct FieldHolder {
    size: usize,
    literals: Vec<Value>,
    branch_distance: Option<i64>,
    /// All its words if it has neither, since the field's meaning is then unknown.
    words: Vec<u32>,
}

impl FieldHolder {
    fn of(inst: &Inst) -> Self {
        let literals: Vec<Value> = literals(inst).collect();
        let branch_distance = inst.branch_distance();
        let mut words = Vec::new();
        if literals.is_empty() && branch_distance.is_none() {
            words.extend(inst.words());
        }
        Self { size: inst.size(), literals, branch_distance, words }
    }
}

fn literals(inst: &Inst) -> impl Iterator<Item = Value> {
    let values = inst.operands().map(|operand| operand.value);
    values.filter(|value| matches!(value, Value::Literal(_)))
}

fn has_literal(inst: &Inst) -> bool {
    literals(inst).next().is_some()
}

/// What computes an address stays as it is and in its order, and nothing new overwrites a part of one.
pub(super) fn keeps_computed_addresses(site: &Site<'_>) -> Result<(), Refusal> {
    let slices = site.context.slices();
    if slices.is_empty() {
        return Ok(());
    }
    let mut previous = None;
    for dependency in slices.computed_in(site.range.clone()) {
        let Some(position) = site.survivor(dependency.index - site.range.start) else {
            return Err(refusal_for(site, dependency));
        };
        if previous.is_some_and(|previous| position <= previous) {
            return Err(refusal_for(site, dependency));
        }
        previous = Some(position);
    }
    for new in site.changed() {
        let overwritten = if site.grows() {
            slices.overwritten_before(new.inst, surroundings(site, new))
        } else {
            slices.overwritten_by(new.inst, site.range.clone())
        };
        if let Some(dependency) = overwritten {
            return Err(refusal_for(site, dependency));
        }
    }
    Ok(())
}

/// The old instructions that a new one may be said to come just before: those after the last survivor
/// ahead of it, up to the first one behind it or the one after the site.
fn surroundings(site: &Site<'_>, new: Placed<'_>) -> Range<usize> {
    let all = 0..site.old.len();
    let ahead = all.clone().rfind(|&old| site.survivor(old).is_some_and(|at| at < new.position));
    let behind = all.clone().find(|&old| site.survivor(old).is_some_and(|at| at > new.position));
    let first = ahead.map_or(0, |old| old + 1);
    let last = behind.unwrap_or(all.end);
    site.range.start + first.min(last)..site.range.start + first.max(last) + 1
}

fn refusal_for(site: &Site<'_>, dependency: Dependency) -> Refusal {
    let body = site.body();
    let step = body.instruction(dependency.index);
    match dependency.purpose {
        Purpose::Reference(start) => {
            Refusal::ChangesPcArithmetic { step, start: body.instruction(start) }
        }
        Purpose::Jump(jump) => Refusal::ChangesJumpAddress { step, jump: body.instruction(jump) },
    }
}
