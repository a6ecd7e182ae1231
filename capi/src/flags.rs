//! The bits of a `flags` argument. Each has the meaning of the command's flag of the same name.

use crate::error::{Failure, Result};

/// For rules: refuse a site that would move code, or give a kernel more registers.
/// For check and retarget: only relabel and re-encode, and so move no code.
pub const AMDPATCH_KEEP_SIZE: u32 = 0x01;
/// For rules: skip a refused site, instead of failing the whole patch. An OpenCL build ignores this.
pub const AMDPATCH_ALLOW_PARTIAL: u32 = 0x02;
/// For rules: write each replacement as it is given, without the waits that it needs.
pub const AMDPATCH_ALLOW_HAZARDS: u32 = 0x04;
/// For check and retarget: translate for the new GPU, but keep the old one's name on the code.
pub const AMDPATCH_KEEP_LABEL: u32 = 0x08;
/// For check and retarget: add the new GPU's code to each bundle, beside the old one's.
pub const AMDPATCH_KEEP_SOURCE: u32 = 0x10;
/// For check and retarget: let retarget go ahead when the verdict is unproven.
pub const AMDPATCH_ACCEPT_UNPROVEN: u32 = 0x20;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Flags {
    bits: u32,
}

impl Flags {
    pub(crate) fn for_rules(bits: u32) -> Result<Self> {
        Self::within(bits, AMDPATCH_KEEP_SIZE | AMDPATCH_ALLOW_PARTIAL | AMDPATCH_ALLOW_HAZARDS)
    }

    pub(crate) fn for_port(bits: u32) -> Result<Self> {
        let keeping = AMDPATCH_KEEP_SIZE | AMDPATCH_KEEP_LABEL | AMDPATCH_KEEP_SOURCE;
        Self::within(bits, keeping | AMDPATCH_ACCEPT_UNPROVEN)
    }

    /// A flag that was ignored could give a result that the caller has ruled out, so it is an error.
    fn within(bits: u32, allowed: u32) -> Result<Self> {
        let others = bits & !allowed;
        if others != 0 {
            let problem = format!("has the bits {others:#x}, which are not for this call");
            return Err(Failure::Argument { name: "flags", problem });
        }
        Ok(Self { bits })
    }

    pub(crate) fn has(self, flag: u32) -> bool {
        self.bits & flag != 0
    }
}
