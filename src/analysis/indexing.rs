//! Where `s_set_gpr_idx_on` is in force. There, M0 is added to the numbers of some of each vector
//! instruction's registers.

use crate::graph::Body;
use crate::isa::{Flow, Op};

/// For each instruction, whether the mode may be on.
pub(crate) fn find_indexed(body: &Body) -> Vec<bool> {
    let mut indexed = Vec::with_capacity(body.len());
    let mut is_on = false;
    for inst in &body.insts {
        // Compilers turn it off again at once. If a branch comes first, it may be on anywhere.
        if is_on && inst.flow() != Flow::Next {
            return vec![true; body.len()];
        }
        indexed.push(is_on);
        match inst.op() {
            Some(Op::SSetGprIdxOn) => is_on = true,
            Some(Op::SSetGprIdxOff) => is_on = false,
            _ => {}
        }
    }
    indexed
}
