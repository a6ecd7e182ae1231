//! The targets of jumps and calls through registers.

use std::collections::BTreeMap;

use amdpatch::{Address, Function, Instruction, Kernel, Op};
use anyhow::Result;

/// Whether its target has to be found by following registers.
#[inline(always)]
pub fn is_far(instruction: &Instruction) -> bool {
    matches!(instruction.op(), Some(Op::SSetpcB64 | Op::SSwappcB64 | Op::SAddPcI64))
}

/// The target of each of these instructions of `kernel` that has just one, by its address.
pub fn find_targets(kernel: Kernel<'_>, jumps: &[Address]) -> Result<BTreeMap<Address, Address>> {
    let mut targets = BTreeMap::new();
    if jumps.is_empty() {
        return Ok(targets);
    }
    let function = Function::lift(kernel)?;
    for &jump in jumps {
        if let Some(destination) = function.destination(jump)
            && let &[target] = destination.addresses()
        {
            targets.insert(jump, target);
        }
    }
    Ok(targets)
}
