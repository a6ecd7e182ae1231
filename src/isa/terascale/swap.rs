//! Changing an ALU instruction's opcode and no other bit, where the hardware allows it.

use super::alu::{Alu, Slot, UPDATE_EXEC_MASK, UPDATE_PRED};
use super::group::Group;
use super::opcode::{AluOpcode, Form, Kind, Slots};
use super::reorder::{Order, SAME_ORDER, reordered};
use crate::target::Gpu;

/// Says how the operands of two opcodes differ, if they do.
pub(crate) fn check_same_operands(old: AluOpcode, new: AluOpcode) -> Result<(), String> {
    let shape = |opcode: AluOpcode| {
        let is_wide = matches!(opcode.row().kind, Kind::Double | Kind::DoublePredicate);
        let writes = match (opcode.form(), opcode.row().kind) {
            (Form::Lds, _) if opcode.name().ends_with("_RET") => "the LDS queue",
            (Form::Lds, _) => "LDS alone",
            (_, Kind::Address) => "an index register",
            _ => "a register",
        };
        (opcode.row().sources, is_wide, writes)
    };
    if shape(old) == shape(new) {
        return Ok(());
    }
    let describe = |opcode: AluOpcode| {
        let (sources, is_wide, writes) = shape(opcode);
        let bits = if is_wide { 64 } else { 32 };
        let plural = if sources == 1 { "" } else { "s" };
        format!("{} reads {sources} {bits}-bit source{plural} and writes {writes}", opcode.name())
    };
    Err(format!("{}, but {}", describe(old), describe(new)))
}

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
) -> (Group, PerInstruction<String>) {
    let mut refusals = PerInstruction::default();
    // Some opcodes need their twins in other slots, so leaving one out can spoil the rest.
    loop {
        let mut result = *group;
        let reorder = |index: usize, order| reordered(group.words[index], group.slot(index), order);
        for (index, (opcode, order)) in
            new.into_iter().enumerate().filter_map(|(index, new)| Some((index, new?)))
        {
            let word = if order == SAME_ORDER {
                group.words[index]
            } else {
                reorder(index, order).unwrap_or(group.words[index])
            };
            result.words[index] = opcode.put_into(word);
        }
        let refusal = |index: usize| {
            let (opcode, order) = new[index]?;
            let disorder = || (order != SAME_ORDER).then(|| reorder(index, order).err()).flatten();
            Some((index, check_swap(group, &result, index, opcode, gpu).err().or_else(disorder)?))
        };
        let Some((index, reason)) = (0..group.len()).find_map(refusal) else {
            return (result, refusals);
        };
        (new[index], refusals[index]) = (None, Some(reason));
    }
}

fn check_swap(
    before: &Group,
    after: &Group,
    index: usize,
    opcode: AluOpcode,
    gpu: Gpu,
) -> Result<(), String> {
    let name = opcode.name();
    let slot = before.slot(index);
    let word = before.words[index];
    if !opcode.exists_on(gpu) {
        return Err(format!("{gpu} has no {name}"));
    }
    check_slot(after, opcode, slot)?;
    let new_slot = after.slot(index);
    if new_slot != slot {
        return Err(format!(
            "{name} would run in slot {new_slot} instead of slot {slot}, and the next group reads results by slot"
        ));
    }
    let updates =
        opcode.form() == Form::Op2 && (UPDATE_PRED.is_set(word) || UPDATE_EXEC_MASK.is_set(word));
    if updates && !matches!(opcode.row().kind, Kind::Predicate | Kind::DoublePredicate) {
        return Err(format!(
            "the instruction updates the predicate or execute mask, which {name} cannot"
        ));
    }
    Ok(())
}

fn check_slot(group: &Group, opcode: AluOpcode, slot: Slot) -> Result<(), String> {
    use Slot::{Trans, W, X, Y, Z};
    let fills = |wanted: &[Slot]| {
        let holds = |slot: &Slot| {
            group
                .opcodes()
                .zip((0..).map(|index| group.slot(index)))
                .any(|found| found == (opcode, *slot))
        };
        slot != Trans && wanted.iter().all(holds)
    };
    let (is_legal, rule) = match opcode.slots(group.dialect) {
        Slots::Any => return Ok(()),
        Slots::Absent => (false, "does not exist"),
        Slots::Vector => (slot != Trans, "runs only in slots x, y, z and w"),
        Slots::Trans => (slot == Trans, "runs only in slot t"),
        Slots::LowHalf => (matches!(slot, X | Y), "runs only in slots x and y"),
        Slots::Pair => {
            let pair = if matches!(slot, X | Y) { [X, Y] } else { [Z, W] };
            (fills(&pair), "must fill slots x and y, or z and w")
        }
        Slots::Triple => (fills(&[X, Y, Z]), "must fill slots x, y and z"),
        Slots::Quad => (fills(&[X, Y, Z, W]), "must fill slots x, y, z and w"),
    };
    if is_legal {
        Ok(())
    } else {
        Err(format!("{} {rule}, and this is slot {slot}", opcode.name()))
    }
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
            let group = Group::read(&words, 0, super::Dialect::of(gpu).unwrap()).unwrap();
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
