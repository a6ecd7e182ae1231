//! Why two sequences were not compared.

use crate::isa::Instruction;
use crate::limits::TRIAL_STEPS;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Untested {
    #[error("the emulator runs only code for gfx801 to gfx1201")]
    OtherGpu,
    #[error("the emulator does not model `{0}`")]
    NotModelled(Instruction),
    #[error("`{0}` depends on other code, or on where it lies")]
    NotSelfContained(Instruction),
    #[error("`{0}` reads a value that only a GPU has")]
    Unpredictable(Instruction),
    #[error("it has a field that a relocation fills in")]
    Relocated,
    #[error("`s_set_gpr_idx_on` may change the registers that it names")]
    Indexed,
    #[error("the original faults or does not end on all the values that were tried")]
    OriginalNeverRuns,
    #[error("the replacement does not end within {TRIAL_STEPS} instructions")]
    Endless,
}
