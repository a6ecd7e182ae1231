//! The float modes that a trial runs in.

use crate::container::launch::StartUp;
use crate::emulate::dispatch::mode_of;
use crate::emulate::float::Mode;
use crate::isa::gcn::Inst;
use crate::isa::{Class, Register, RegisterFile};
use crate::program::Kernel;

/// The float modes that some code may run in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Modes {
    pub(super) usual: u32,
    /// The bits that may be otherwise.
    pub(super) varying: u32,
}

impl Modes {
    /// A kernel runs in the mode of its descriptor, and a helper with any denormal mode. One of whose
    /// instructions sets the mode may run in any.
    pub fn of(function: Kernel<'_>, insts: &[Inst]) -> Self {
        const ROUNDING: u32 = 0xf << Mode::ROUND_SHIFT;
        const DENORMALS: u32 = 0xf << Mode::DENORM_SHIFT;
        let object = function.object;
        let mut modes =
            Self { usual: DENORMALS | Mode::DX10_CLAMP | Mode::IEEE, varying: DENORMALS };
        if let Some(descriptor) = function.function.descriptor
            && let Some(version) = object.code_object_version()
            && let Some(target) = object.target()
        {
            let start_up = StartUp::read(&object.buffer()[descriptor..], version, target.gpu());
            modes = Self { usual: mode_of(&start_up).0, varying: 0 };
        }
        let is_scalar = |inst: &&Inst| matches!(inst.class(), Some(Class::Control | Class::Scalar));
        let is_mode = |register: &Register| register.file == RegisterFile::Mode;
        let may_set_mode = |inst: &Inst| {
            inst.operands()
                .any(|operand| operand.is_written && operand.register().iter().any(is_mode))
        };
        if insts.iter().filter(is_scalar).any(may_set_mode) {
            modes.varying = ROUNDING | DENORMALS;
        }
        modes
    }
}
