//! Changing ALU instructions' opcodes and the order of their sources, where the hardware allows it.
//!
//! This file assumes that each new opcode has the operands of the old one, as `signature.rs` checks.
//! It guarantees that every instruction that it changes is legal in the slot that it had, with the
//! rest of the group as it ends up.

use super::group::Group;
use super::inst::Alu;
use super::layout::{UPDATE_EXEC_MASK, UPDATE_PRED};
use super::opcode::AluOpcode;
use super::refusal::SwapRefusal;
use super::reorder::{Order, SAME_ORDER, reordered};
use super::row::{Form, Slots};
use super::slot::Slot;
use crate::target::Gpu;

/// Something for each instruction of a group that has it.
pub(crate) type PerInstruction<T> = [Option<T>; Group::MOST_INSTRUCTIONS];

/// What one instruction is to become.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub opcode: AluOpcode,
    pub order: Order,
}

#[derive(Debug)]
pub(crate) struct Swapped {
    /// The group with the changes that the hardware would run as meant.
    pub group: Group,
    /// The reason for leaving out each of the others.
    pub refusals: PerInstruction<SwapRefusal>,
}

impl Alu {
    /// The changed instruction, if the change is sure to pass every check of `swap_opcodes` whatever
    /// else the group has. This is the fast twin of that function.
    #[inline]
    pub fn plainly_swapped(self, change: Change, gpu: Gpu) -> Option<Self> {
        let old = self.opcode();
        let new = change.opcode;
        let slots = old.slots(self.dialect);
        let keeps_its_slot = self.slot != Slot::Trans
            && matches!(slots, Slots::Any | Slots::Vector)
            && new.slots(self.dialect) == slots;
        // The OP3 form has no bits that update the predicate.
        let is_op3 = old.form() == Form::Op3 && new.form() == Form::Op3;
        if change.order == SAME_ORDER && keeps_its_slot && is_op3 && new.exists_on(gpu) {
            return Some(Self { word: new.put_into(self.word), ..self });
        }
        None
    }
}

pub(crate) fn swap_opcodes(
    group: &Group,
    mut changes: PerInstruction<Change>,
    gpu: Gpu,
) -> Swapped {
    let mut refusals = PerInstruction::default();
    // Some opcodes need their twins in other slots, so leaving one out can spoil the rest.
    loop {
        let attempt = Attempt { before: group, after: with_changes(group, &changes), gpu };
        let Some((index, refusal)) = attempt.first_refusal(&changes) else {
            return Swapped { group: attempt.after, refusals };
        };
        changes[index] = None;
        refusals[index] = Some(refusal);
    }
}

/// Sources that cannot be reordered stay as they are, for `first_refusal` to report.
fn with_changes(group: &Group, changes: &PerInstruction<Change>) -> Group {
    let mut changed = *group;
    for (index, change) in changes.iter().enumerate() {
        let Some(Change { opcode, order }) = *change else { continue };
        let mut word = group.words[index];
        if order != SAME_ORDER {
            word = reordered(word, group.slot(index), order).unwrap_or(word);
        }
        changed.words[index] = opcode.put_into(word);
    }
    changed
}

/// A group before and after some changes that are yet to be checked.
struct Attempt<'a> {
    before: &'a Group,
    after: Group,
    gpu: Gpu,
}

impl Attempt<'_> {
    fn first_refusal(&self, changes: &PerInstruction<Change>) -> Option<(usize, SwapRefusal)> {
        for (index, change) in changes.iter().enumerate() {
            if let Some(change) = *change
                && let Err(refusal) = self.check(index, change)
            {
                return Some((index, refusal));
            }
        }
        None
    }

    fn check(&self, index: usize, Change { opcode, order }: Change) -> Result<(), SwapRefusal> {
        let slot = self.before.slot(index);
        let word = self.before.words[index];
        if !opcode.exists_on(self.gpu) {
            return Err(SwapRefusal::NotOnGpu { opcode, gpu: self.gpu });
        }
        check_slot(&self.after, opcode, slot)?;
        let new_slot = self.after.slot(index);
        if new_slot != slot {
            return Err(SwapRefusal::ChangesSlot { opcode, old: slot, new: new_slot });
        }
        let updates_predicate = opcode.form() == Form::Op2
            && (UPDATE_PRED.is_set(word) || UPDATE_EXEC_MASK.is_set(word));
        if updates_predicate && !opcode.kind().can_update_predicate() {
            return Err(SwapRefusal::LosesPredicateUpdate { opcode });
        }
        if order != SAME_ORDER {
            reordered(word, slot, order)?;
        }
        Ok(())
    }
}

fn check_slot(group: &Group, opcode: AluOpcode, slot: Slot) -> Result<(), SwapRefusal> {
    use Slot::{Trans, W, X, Y, Z};
    let allowed = opcode.slots(group.dialect);
    let is_legal = match allowed {
        Slots::Any => true,
        Slots::Absent => false,
        Slots::Trans => slot == Trans,
        _ if slot == Trans => false,
        Slots::Vector => true,
        Slots::LowHalf => matches!(slot, X | Y),
        Slots::Pair if matches!(slot, X | Y) => fills(group, opcode, &[X, Y]),
        Slots::Pair => fills(group, opcode, &[Z, W]),
        Slots::Triple => fills(group, opcode, &[X, Y, Z]),
        Slots::Quad => fills(group, opcode, &[X, Y, Z, W]),
    };
    if !is_legal {
        return Err(SwapRefusal::WrongSlot { opcode, allowed, slot });
    }
    Ok(())
}

/// Whether `group` has `opcode` in each of `slots`.
fn fills(group: &Group, opcode: AluOpcode, slots: &[Slot]) -> bool {
    slots.iter().all(|&slot| has_in_slot(group, opcode, slot))
}

fn has_in_slot(group: &Group, opcode: AluOpcode, slot: Slot) -> bool {
    group.opcodes().enumerate().any(|(index, own)| own == opcode && group.slot(index) == slot)
}

#[cfg(test)]
mod tests {
    use super::super::layout::{DST_CHAN, LAST};
    use super::*;
    use crate::isa::terascale::dialect::Dialect;

    /// Returns in how many channels the swap is plain.
    fn compare_in_each_channel(old: AluOpcode, new: AluOpcode, gpu: Gpu) -> usize {
        let change = Change { opcode: new, order: SAME_ORDER };
        let mut plain = 0;
        // The second instruction takes each channel, and so the trans slot too.
        for channel in 0..4 {
            let second = old.put_into(DST_CHAN.with(LAST.lowest_bit(), channel));
            let words = [0, second].map(u64::to_le_bytes);
            let group = Group::read(&words, 0, Dialect::of(gpu).unwrap()).unwrap();
            if let Some(quick) = group.instruction(1).plainly_swapped(change, gpu) {
                let swapped = swap_opcodes(&group, [None, Some(change), None, None, None], gpu);
                assert_eq!(swapped.group.instruction(1), quick);
                assert_eq!(swapped.refusals[1], None);
                plain += 1;
            }
        }
        plain
    }

    #[test]
    fn a_plain_swap_is_what_the_full_checks_give() {
        let op3: Vec<_> = AluOpcode::all().filter(|opcode| opcode.form() == Form::Op3).collect();
        let mut plain = 0;
        for gpu in ["cedar", "cypress", "cayman"] {
            for &old in &op3 {
                for &new in &op3 {
                    plain += compare_in_each_channel(old, new, gpu.parse().unwrap());
                }
            }
        }
        assert!(plain > 1000);
    }
}
