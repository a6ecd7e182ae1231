//! The numbers that a function adds to the program counter.

use std::collections::HashMap;

use super::draft::{Draft, Field, Link, Operand, Target};
use crate::analysis::find_distance;
use crate::graph::{Body, Function, NumberField, Reference};
use crate::isa::gcn::Inst;
use crate::position::Address;
use crate::rewrite::refusal::Tie;

impl Operand {
    /// `inst`, with the number that makes this distance.
    pub fn giving(self, inst: &Inst, distance: i64) -> Option<Inst> {
        let number = if self.is_negated { self.bias - distance } else { distance - self.bias };
        let number = i32::try_from(number).ok()?;
        if inst.number_at(self.place) == Some(number) {
            return Some(*inst);
        }
        inst.with_number_at(self.place, number)
    }
}

/// One address that the function computes, as the old code has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Computed {
    /// The index of the instruction that reads the program counter.
    pub reader: usize,
    /// The index of the instruction that has the distance.
    pub holder: usize,
    pub operand: Operand,
    /// `None` if a linker is yet to say.
    pub target: Option<Address>,
}

impl Computed {
    pub fn of(function: &Function, reference: Reference, is_unlinked: bool) -> Option<Self> {
        let body = &function.body;
        let reader = body.index_at(reference.origin)?;
        let NumberField { index, place, is_negated } =
            find_distance(function, body.index_at(reference.addition)?)?;
        let counter = body.address_of(reader + 1);
        let number = number_of(body, index, place, is_unlinked)?;
        let number = if is_negated { -number } else { number };

        let mut target = reference.target;
        // A linker that was asked to keep its relocations has filled the field in all the same.
        if target.is_none() && !is_unlinked && index == body.index_at(reference.addition)? {
            target = Some(counter.offset_by(number));
        }
        let bias = target.map_or(0, |target| target.distance_from(counter) as i64 - number);
        Some(Self { reader, holder: index, operand: Operand { place, is_negated, bias }, target })
    }
}

/// The number that an operand has, or will have once it is linked, where that is known.
fn number_of(body: &Body, index: usize, place: usize, is_unlinked: bool) -> Option<i64> {
    if is_unlinked
        && let Some(relocation) = body.relocation_of(index)
        && let Some(symbol) = relocation.symbol
    {
        return Some(symbol.offset_by(relocation.addend).distance_from(relocation.address) as i64);
    }
    body.insts[index].number_at(place).map(i64::from)
}

/// Adds a link for each address that the function computes, unless a linker is yet to fill it in.
pub(super) fn add_distances(
    function: &Function,
    draft: &mut Draft,
    is_unlinked: bool,
) -> Result<(), Tie> {
    let body = &function.body;
    let mut by_holder: HashMap<usize, Computed> = HashMap::new();
    for reference in function.references() {
        let addition = body.index_at(reference.addition).unwrap_or_default();
        let unknown = || Tie::Distance(body.instruction(addition));
        let computed = Computed::of(function, reference, is_unlinked).ok_or_else(unknown)?;
        // Two additions may share a number only if they make one address of it.
        match by_holder.insert(computed.holder, computed) {
            Some(earlier) if earlier == computed => continue,
            Some(_) => return Err(unknown()),
            None => {}
        }
        if is_unlinked && body.relocation_of(computed.holder).is_some() {
            if computed.operand.is_negated {
                return Err(unknown());
            }
            continue;
        }
        draft.links.push(link_for(body, draft, computed).ok_or_else(unknown)?);
    }
    Ok(())
}

fn link_for(body: &Body, draft: &Draft, computed: Computed) -> Option<Link> {
    Some(Link {
        position: draft.heir_of(computed.holder)?,
        field: Field::Number { reader: draft.heir_of(computed.reader)?, operand: computed.operand },
        target: Target::at(body, computed.target?),
        source: computed.holder,
    })
}
