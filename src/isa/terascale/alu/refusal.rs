//! Why an ALU instruction cannot take another opcode, or its sources another order.

use super::opcode::AluOpcode;
use super::row::Slots;
use super::slot::Slot;
use crate::target::Gpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SwapRefusal {
    #[error("{gpu} has no {}", .opcode.name())]
    NotOnGpu { opcode: AluOpcode, gpu: Gpu },
    #[error("{} {}, and this is slot {slot}", .opcode.name(), describe(*.allowed))]
    WrongSlot { opcode: AluOpcode, allowed: Slots, slot: Slot },
    #[error(
        "{} would run in slot {new} instead of slot {old}, and the next group reads results by slot",
        .opcode.name()
    )]
    ChangesSlot { opcode: AluOpcode, old: Slot, new: Slot },
    #[error("the instruction updates the predicate or execute mask, which {} cannot", .opcode.name())]
    LosesPredicateUpdate { opcode: AluOpcode },
    #[error("an LDS instruction keeps its offset among its sources' bits")]
    ReordersLds,
    #[error("no bank swizzle reads the sources in this order in the same cycles")]
    NoBankSwizzle,
}

/// Where an opcode may stand, as the rest of a sentence that starts with its name.
fn describe(allowed: Slots) -> &'static str {
    match allowed {
        Slots::Any => "runs in any slot",
        Slots::Absent => "does not exist",
        Slots::Vector => "runs only in slots x, y, z and w",
        Slots::Trans => "runs only in slot t",
        Slots::LowHalf => "runs only in slots x and y",
        Slots::Pair => "must fill slots x and y, or z and w",
        Slots::Triple => "must fill slots x, y and z",
        Slots::Quad => "must fill slots x, y, z and w",
    }
}
