//! Finding the labels of a listing. Only a function that jumps or calls through registers is lifted for that.

use super::function::Function;
use crate::error::Result;
use crate::isa::gcn::Branch;
use crate::isa::{FarBranch, Labels};
use crate::program::Kernel;

impl Labels {
    /// Those of a kernel or helper. One for TeraScale has none.
    pub fn of(kernel: Kernel<'_>) -> Result<Self> {
        let instructions = kernel.instructions()?;
        let branches = instructions.branches();
        let far = far_branches(kernel, &branches)?;
        Ok(Self::new(instructions, kernel.code().len(), &branches, &far))
    }
}

fn far_branches(kernel: Kernel<'_>, branches: &[Branch]) -> Result<Vec<FarBranch>> {
    let mut far = Vec::new();
    if !branches.iter().any(|branch| branch.is_far()) {
        return Ok(far);
    }
    let function = Function::lift(kernel)?;
    for &branch in branches.iter().filter(|branch| branch.is_far()) {
        if let Some(destination) = function.destination(kernel.address().plus(branch.offset))
            && let &[target] = destination.addresses()
        {
            far.push(FarBranch { branch, target });
        }
    }
    Ok(far)
}
