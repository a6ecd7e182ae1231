//! Checks on the addresses that relocations fill in, and that a function computes.

use crate::analysis::{Dependency, Purpose};
use crate::isa::Value;
use crate::isa::gcn::Inst;
use crate::position::Address;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Placed, Site};

pub(super) fn keeps_relocations(site: &Site<'_>) -> Result<(), Refusal> {
    for relocation in site.body().relocations_in(site.range.clone()) {
        let field = relocation.address;
        let old_holder = FieldHolder::find(field, site.placed_old());
        if mixes_literals(site) || old_holder != FieldHolder::find(field, site.placed_new()) {
            return Err(Refusal::ChangesRelocatedField(field));
        }
    }
    Ok(())
}

/// Placeholders look alike, so in a sequence none can be followed to another instruction.
fn mixes_literals(site: &Site<'_>) -> bool {
    let new_literals = site.new.iter().filter(|new| has_literal(new)).count();
    let is_sequence = site.old.len() > 1 || new_literals > 1;
    is_sequence && site.changed().any(|new| has_literal(new.inst))
}

/// What must stay the same of the instruction that holds a relocated field: a literal must stay a
/// literal, and a branch's offset a branch's.
#[derive(PartialEq)]
struct FieldHolder {
    address: Address,
    size: usize,
    literals: Vec<Value>,
    branch_distance: Option<i64>,
    /// All its words if it has neither, since the field's meaning is then unknown.
    words: Vec<u32>,
}

impl FieldHolder {
    fn find<'a>(field: Address, mut side: impl Iterator<Item = Placed<'a>>) -> Option<Self> {
        let Placed { address, inst } =
            side.find(|placed| field.distance_from(placed.address) < placed.inst.size())?;
        let literals: Vec<Value> = literals(inst).collect();
        let branch_distance = inst.branch_distance();
        let mut words = Vec::new();
        if literals.is_empty() && branch_distance.is_none() {
            words.extend(inst.words());
        }
        Some(Self { address, size: inst.size(), literals, branch_distance, words })
    }
}

fn literals(inst: &Inst) -> impl Iterator<Item = Value> {
    let values = inst.operands().map(|operand| operand.value);
    values.filter(|value| matches!(value, Value::Literal(_)))
}

fn has_literal(inst: &Inst) -> bool {
    literals(inst).next().is_some()
}

/// What computes an address stays as and where it is, and nothing new overwrites a part of one.
pub(super) fn keeps_computed_addresses(site: &Site<'_>) -> Result<(), Refusal> {
    let slices = site.context.slices();
    for dependency in slices.computed_in(site.range.clone()) {
        if !site.keeps_in_place(dependency.index) {
            return Err(refusal_for(site, dependency));
        }
    }
    for new in site.changed() {
        if let Some(dependency) = slices.overwritten_by(new.inst, site.range.clone()) {
            return Err(refusal_for(site, dependency));
        }
    }
    Ok(())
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
