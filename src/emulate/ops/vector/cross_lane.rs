//! Moves between lanes, between a lane and a scalar register, and between two registers at once.

use super::lanewise::Field;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::{Action, action, nothing};
use crate::emulate::registers::{MOST_LANES, Registers, each_lane, joined};
use crate::isa::Op::*;
use crate::isa::{Half, SourceModifiers};

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    let has_modifiers = decoded.operands.iter().any(|one| one.modifiers != SourceModifiers::NONE);
    if has_modifiers || decoded.inst.extension().is_some() {
        return None;
    }
    match decoded.op {
        VReadlaneB32 | VReadfirstlaneB32 => plan_read(decoded),
        VWritelaneB32 => {
            let row = decoded.row(0)?;
            let value = decoded.place(1)?;
            let lane = decoded.place(2)?;
            action(move |context| {
                let registers = context.registers();
                let lane = lane.get(registers) as usize % registers.lanes;
                registers.rows[row][lane] = value.get(registers) as u32;
                Ok(())
            })
        }
        VPermlane64B32 if decoded.processor.lanes() < MOST_LANES => nothing(),
        VPermlane64B32 => plan_permutation(decoded, |_, lane| lane ^ 32),
        VPermlane16B32 | VPermlanex16B32 => {
            let other_row = if decoded.op == VPermlanex16B32 { 16 } else { 0 };
            let low = decoded.place(2)?;
            let high = decoded.place(3)?;
            plan_permutation(decoded, move |registers, lane| {
                let selects = joined(low.get(registers) as u32, high.get(registers) as u32);
                ((lane / 16 * 16) ^ other_row) + (selects >> (lane % 16 * 4)) as usize % 16
            })
        }
        VPermlane16VarB32 | VPermlanex16VarB32 => {
            let other_row = if decoded.op == VPermlanex16VarB32 { 16 } else { 0 };
            let selects = decoded.place(2)?;
            plan_permutation(decoded, move |registers, lane| {
                ((lane / 16 * 16) ^ other_row) + selects.in_lane(registers, lane) as usize % 16
            })
        }
        VPermlane16SwapB32 => plan_exchange_of_lanes(decoded, 16),
        VPermlane32SwapB32 => plan_exchange_of_lanes(decoded, 32),
        VSwapB32 | VSwapB16 => plan_swap(decoded),
        _ => None,
    }
}

fn plan_read(decoded: &Decoded) -> Option<Action> {
    let destination = decoded.place(0)?;
    let source = decoded.place(1)?;
    let chosen = if decoded.op == VReadlaneB32 { Some(decoded.place(2)?) } else { None };
    action(move |context| {
        let registers = context.registers();
        let lane = match chosen {
            Some(lane) => lane.get(registers) as usize % registers.lanes,
            None => each_lane(registers.exec()).next().unwrap_or(0),
        };
        destination.set(registers, source.in_lane(registers, lane));
        Ok(())
    })
}

/// The two flags of `op_sel` are what DPP calls `fi` and `bound_ctrl`.
fn plan_permutation(
    decoded: &Decoded,
    source_of: impl Fn(&Registers, usize) -> usize + Send + Sync + 'static,
) -> Option<Action> {
    let destination = decoded.row(0)?;
    let source = decoded.row(1)?;
    let flags = decoded.modifiers.op_sel.unwrap_or_default();
    let fetches_inactive = flags.has(0) || decoded.op == VPermlane64B32;
    let reads_zero = flags.has(1);
    action(move |context| {
        let registers = context.registers();
        let exec = registers.exec();
        let mut values = registers.rows[destination];
        for lane in each_lane(exec) {
            let from = source_of(registers, lane);
            if fetches_inactive || exec >> from & 1 != 0 {
                values[lane] = registers.rows[source][from];
            } else if reads_zero {
                values[lane] = 0;
            }
        }
        registers.rows[destination] = values;
        Ok(())
    })
}

/// Each odd group of so many lanes of the first operand changes places with the even group before it, of
/// the second.
fn plan_exchange_of_lanes(decoded: &Decoded, group: usize) -> Option<Action> {
    let first = decoded.row(0)?;
    let second = decoded.row(1)?;
    let fetches_inactive = decoded.modifiers.fetches_inactive;
    let reads_zero = decoded.modifiers.has_bound_ctrl;
    action(move |context| {
        let registers = context.registers();
        let exec = registers.exec();
        let before = [registers.rows[first], registers.rows[second]];
        for lane in each_lane(exec) {
            let (row, values) =
                if lane & group == 0 { (second, &before[0]) } else { (first, &before[1]) };
            let from = lane ^ group;
            if fetches_inactive || exec >> from & 1 != 0 {
                registers.rows[row][lane] = values[from];
            } else if reads_zero {
                registers.rows[row][lane] = 0;
            }
        }
        Ok(())
    })
}

fn plan_swap(decoded: &Decoded) -> Option<Action> {
    let part_of = |index: usize| {
        let is_high = decoded.operands.get(index)?.register()?.half == Some(Half::High);
        let field = if decoded.op == VSwapB16 { Field::half(is_high) } else { Field::WHOLE };
        Some((decoded.row(index)?, field))
    };
    let parts = [part_of(0)?, part_of(1)?];
    action(move |context| {
        let registers = context.registers();
        for lane in each_lane(registers.exec()) {
            let [first, second] = parts.map(|(row, field)| field.of(registers.rows[row][lane]));
            for ((row, field), value) in parts.into_iter().zip([second, first]) {
                let word = &mut registers.rows[row][lane];
                *word = *word & !field.mask() | value << field.shift;
            }
        }
        Ok(())
    })
}
