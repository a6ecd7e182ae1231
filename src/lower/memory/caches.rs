//! From the memory model of gfx942 to that of gfx90a. Both are in LLVM's AMDGPUUsage.
//!
//! gfx942 gives each access and cache operation a scope, in `sc0` and `sc1`: the work-group, the agent or,
//! with both, the system. gfx90a has one L2 cache for the agent, and its stores always reach that.

use crate::isa::gcn::Fact;
use crate::isa::{Modifier, Op};
use crate::lower::code::Code;
use crate::lower::line::Attempt;

pub(super) fn is_cache_operation(op: Op) -> bool {
    matches!(op, Op::BufferWbl2 | Op::BufferInv)
}

/// One that gfx90a does not need becomes a wait, since later waits may have counted it.
pub(super) fn lower_operation(code: &mut Code<'_>, op: Op, modifiers: &[Modifier]) -> Attempt {
    let scope = [Modifier::Sc0, Modifier::Sc1].map(|bit| modifiers.contains(&bit));
    match (op, scope) {
        (Op::BufferWbl2, [true, true]) => code.assemble("buffer_wbl2"),
        (Op::BufferInv, [true, true]) => code.assemble(
            "buffer_invl2
             buffer_wbinvl1_vol",
        ),
        (Op::BufferInv, [true, _] | [_, true]) => code.assemble("buffer_wbinvl1_vol"),
        _ => code.wait(),
    }
}

/// A load of any scope misses L1. For a work-group, gfx90a needs that only where its waves are split over
/// compute units, and it does no harm elsewhere.
pub(super) fn translated_bits(op: Op, modifiers: &[Modifier]) -> Vec<Modifier> {
    use Modifier::{Glc, Nt, Sc0, Sc1, Slc};
    let [sc0, sc1, nt] = [Sc0, Sc1, Nt].map(|bit| modifiers.contains(&bit));
    let is_store = op.has(Fact::Stores) && !op.has(Fact::Loads);
    let has_glc = if op.has(Fact::Atomic) {
        // It asks for the old value.
        sc0
    } else if is_store {
        nt
    } else {
        sc0 || sc1 || nt
    };
    let mut translated = modifiers.to_vec();
    translated.retain(|modifier| !matches!(modifier, Sc0 | Sc1 | Nt));
    if has_glc {
        translated.push(Glc);
    }
    if nt {
        translated.push(Slc);
    }
    translated
}
