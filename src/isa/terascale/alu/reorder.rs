//! Putting an ALU instruction's sources in another order.

use super::inst::{BANK_SWIZZLE, SOURCES, SRC_ABS, Slot};
use super::opcode::{AluOpcode, Form};
use super::refusal::SwapRefusal;

/// For each bank swizzle, the cycle in which each source is read.
const VECTOR_CYCLES: [[u8; 3]; 6] =
    [[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]];
const TRANS_CYCLES: [[u8; 3]; 4] = [[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]];
/// SEL, REL and CHAN.
const REGISTER: u32 = 0xfff;

/// Which of the old sources each new one is.
pub(crate) type Order = [usize; 3];
pub(crate) const SAME_ORDER: Order = [0, 1, 2];

/// The group's read ports were shared out by the compiler, so each source must keep its cycle.
pub(super) fn reordered(word: u64, slot: Slot, order: Order) -> Result<u64, SwapRefusal> {
    let opcode = AluOpcode::of(word);
    let count = usize::from(opcode.row().sources);
    if opcode.form() == Form::Lds {
        return Err(SwapRefusal::ReordersLds);
    }
    // A second source that equals the first shares its read, and has no port of its own.
    let [first, second, _] = SOURCES.map(|source| source.get(word) & REGISTER);
    let cycles: &[[u8; 3]] = if slot == Slot::Trans { &TRANS_CYCLES } else { &VECTOR_CYCLES };
    let mut swizzle = None;
    if first != second
        && let Some(old) = cycles.get(BANK_SWIZZLE.get(word) as usize)
    {
        swizzle =
            cycles.iter().position(|new| (0..count).all(|index| new[index] == old[order[index]]));
    }
    let swizzle = swizzle.ok_or(SwapRefusal::NoBankSwizzle)?;
    let mut new = BANK_SWIZZLE.with(word, swizzle as u32);
    for (index, &from) in order.iter().enumerate().take(count) {
        new = SOURCES[index].with(new, SOURCES[from].get(word));
        if opcode.form() == Form::Op2 {
            new = SRC_ABS[index].with(new, SRC_ABS[from].get(word));
        }
    }
    Ok(new)
}
