//! Changing an ALU instruction's opcode and no other bit, where the hardware allows it.

use super::group::Group;
use super::inst::{Alu, Slot, UPDATE_EXEC_MASK, UPDATE_PRED};
use super::opcode::{AluOpcode, Form, Kind, Slots};
use super::refusal::SwapRefusal;
use super::reorder::{Order, SAME_ORDER, reordered};
use crate::target::Gpu;

type PerInstruction<T> = [Option<T>; Group::MOST_INSTRUCTIONS];

impl Alu {
    /// With another opcode, if that is sure to pass every check of `swap_opcodes`.
    #[inline]
    pub fn plainly_swapped(self, new: AluOpcode, order: Order, gpu: Gpu) -> Option<Self> {
        let is_plain =
            order == SAME_ORDER && self.slot != Slot::Trans && self.opcode().is_like(new, gpu);
        is_plain.then(|| Self { word: new.put_into(self.word), ..self })
    }
}

/// `group` with those of the `new` opcodes that the hardware would run as meant, and the reason for
/// leaving out each of the others.
pub(crate) fn swap_opcodes(
    group: &Group,
    mut new: PerInstruction<(AluOpcode, Order)>,
    gpu: Gpu,
) -> (Group, PerInstruction<SwapRefusal>) {
    let mut refusals = PerInstruction::default();
    // Some opcodes need their twins in other slots, so leaving one out can spoil the rest.
    loop {
        let swapped = apply_swaps(group, &new);
        let Some((index, refusal)) = first_refusal(group, &swapped, &new, gpu) else {
            return (swapped, refusals);
        };
        new[index] = None;
        refusals[index] = Some(refusal);
    }
}

/// Sources that cannot be reordered stay as they are, for `first_refusal` to report.
fn apply_swaps(group: &Group, swaps: &PerInstruction<(AluOpcode, Order)>) -> Group {
    let mut swapped = *group;
    for (index, swap) in swaps.iter().enumerate() {
        let Some((opcode, order)) = *swap else { continue };
        let mut word = group.words[index];
        if order != SAME_ORDER {
            word = reordered(word, group.slot(index), order).unwrap_or(word);
        }
        swapped.words[index] = opcode.put_into(word);
    }
    swapped
}

fn first_refusal(
    before: &Group,
    after: &Group,
    swaps: &PerInstruction<(AluOpcode, Order)>,
    gpu: Gpu,
) -> Option<(usize, SwapRefusal)> {
    for (index, swap) in swaps.iter().enumerate() {
        if let Some((opcode, order)) = *swap
            && let Err(refusal) = check_swap(before, after, index, opcode, order, gpu)
        {
            return Some((index, refusal));
        }
    }
    None
}

fn check_swap(
    before: &Group,
    after: &Group,
    index: usize,
    opcode: AluOpcode,
    order: Order,
    gpu: Gpu,
) -> Result<(), SwapRefusal> {
    let slot = before.slot(index);
    let word = before.words[index];
    if !opcode.exists_on(gpu) {
        return Err(SwapRefusal::NotOnGpu { opcode, gpu });
    }
    check_slot(after, opcode, slot)?;
    let new_slot = after.slot(index);
    if new_slot != slot {
        return Err(SwapRefusal::ChangesSlot { opcode, old: slot, new: new_slot });
    }
    let updates =
        opcode.form() == Form::Op2 && (UPDATE_PRED.is_set(word) || UPDATE_EXEC_MASK.is_set(word));
    if updates && !matches!(opcode.row().kind, Kind::Predicate | Kind::DoublePredicate) {
        return Err(SwapRefusal::LosesPredicateUpdate { opcode });
    }
    if order != SAME_ORDER {
        reordered(word, slot, order)?;
    }
    Ok(())
}

fn check_slot(group: &Group, opcode: AluOpcode, slot: Slot) -> Result<(), SwapRefusal> {
    use Slot::{Trans, W, X, Y, Z};
    let fills = |wanted: &[Slot]| {
        slot != Trans && wanted.iter().all(|&other| has_in_slot(group, opcode, other))
    };
    let allowed = opcode.slots(group.dialect);
    let is_legal = match allowed {
        Slots::Any => true,
        Slots::Absent => false,
        Slots::Vector => slot != Trans,
        Slots::Trans => slot == Trans,
        Slots::LowHalf => matches!(slot, X | Y),
        Slots::Pair if matches!(slot, X | Y) => fills(&[X, Y]),
        Slots::Pair => fills(&[Z, W]),
        Slots::Triple => fills(&[X, Y, Z]),
        Slots::Quad => fills(&[X, Y, Z, W]),
    };
    if !is_legal {
        return Err(SwapRefusal::WrongSlot { opcode, allowed, slot });
    }
    Ok(())
}

fn has_in_slot(group: &Group, opcode: AluOpcode, slot: Slot) -> bool {
    group.opcodes().enumerate().any(|(index, own)| own == opcode && group.slot(index) == slot)
}

#[cfg(test)]
#[test]
fn a_plain_swap_is_what_the_full_checks_give() {
    let mut plain = 0;
    for (gpu, old, new) in ["cedar", "cypress", "cayman"].into_iter().flat_map(|gpu| {
        let op3 = || AluOpcode::all().filter(|opcode| opcode.form() == Form::Op3);
        op3().flat_map(move |old| op3().map(move |new| (gpu.parse().unwrap(), old, new)))
    }) {
        // The second instruction takes each channel, and so the trans slot too.
        for channel in 0..4 {
            let words = [0, old.put_into(channel << 61 | 1 << 31)].map(u64::to_le_bytes);
            let group =
                Group::read(&words, 0, crate::isa::terascale::dialect::Dialect::of(gpu).unwrap())
                    .unwrap();
            if let Some(quick) = group.instruction(1).plainly_swapped(new, SAME_ORDER, gpu) {
                let (swapped, refusals) =
                    swap_opcodes(&group, [None, Some((new, SAME_ORDER)), None, None, None], gpu);
                assert_eq!((swapped.instruction(1), &refusals[1]), (quick, &None));
                plain += 1;
            }
        }
    }
    assert!(plain > 1000);
}
