//! Putting an ALU instruction's sources in another order.
//!
//! A group reads its GPRs over three cycles, and each instruction's bank swizzle says in which
//! cycle each of its sources is read. This file assumes that the compiler shared out the read ports
//! without a conflict. It guarantees that each source keeps its cycle, so that none can arise.

use super::layout::{BANK_SWIZZLE, MOST_SOURCES, SOURCES, SRC_ABS, SRC_PLACE};
use super::opcode::AluOpcode;
use super::refusal::SwapRefusal;
use super::row::Form;
use super::slot::Slot;

/// Which of the old sources each new one is.
pub(crate) type Order = [usize; MOST_SOURCES];
pub(crate) const SAME_ORDER: Order = [0, 1, 2];

/// `word`, which runs in `slot`, with its sources in `order`.
pub(super) fn reordered(word: u64, slot: Slot, order: Order) -> Result<u64, SwapRefusal> {
    let opcode = AluOpcode::of(word);
    if opcode.form() == Form::Lds {
        return Err(SwapRefusal::ReordersLds);
    }
    let order = &order[..opcode.sources()];
    let swizzle = swizzle_keeping_cycles(word, slot, order).ok_or(SwapRefusal::NoBankSwizzle)?;
    let mut new = BANK_SWIZZLE.with(word, swizzle);
    for (to, &from) in order.iter().enumerate() {
        new = SOURCES[to].with(new, SOURCES[from].get(word));
        if opcode.form() == Form::Op2 {
            new = SRC_ABS[to].with(new, SRC_ABS[from].get(word));
        }
    }
    Ok(new)
}

/// The bank swizzle that reads each source, once it has moved, in the cycle that it had.
fn swizzle_keeping_cycles(word: u64, slot: Slot, order: &[usize]) -> Option<u32> {
    // A second source that equals the first shares its read, and has no port of its own.
    if SRC_PLACE.get(SOURCES[0].get(word)) == SRC_PLACE.get(SOURCES[1].get(word)) {
        return None;
    }
    let swizzles = slot.bank_swizzles();
    let old = swizzles.get(BANK_SWIZZLE.get(word) as usize)?;
    for (swizzle, new) in (0..).zip(swizzles) {
        if order.iter().enumerate().all(|(to, &from)| new[to] == old[from]) {
            return Some(swizzle);
        }
    }
    None
}
