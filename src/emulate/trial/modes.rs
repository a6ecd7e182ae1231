//! The float modes that a trial runs in.

use std::cell::OnceCell;

use crate::container::launch::StartUp;
use crate::emulate::dispatch::mode_of;
use crate::emulate::float::Mode;
use crate::isa::gcn::{HardwareRegister, Inst};
use crate::isa::{Flow, Op};
use crate::program::{Kernel, Object};

pub(super) const FLOAT_MODES: u32 =
    Mode::ROUNDING | Mode::DENORMALS | Mode::DX10_CLAMP | Mode::IEEE | Mode::FP16_OVFL;
/// What LLVM takes a helper to be called with.
const USUAL_IN_HELPERS: u32 = Mode::DENORMALS | Mode::DX10_CLAMP | Mode::IEEE;

/// The float modes that some code may run in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Modes {
    pub(super) usual: u32,
    /// The bits that may be otherwise.
    pub(super) varying: u32,
}

/// The bits of the mode that one object's functions can change for each other, found when first needed.
#[derive(Debug, Default)]
pub(crate) struct ObjectModes {
    by_helpers: OnceCell<u32>,
    by_kernels: OnceCell<u32>,
}

impl ObjectModes {
    /// A kernel starts in the mode of its descriptor, and a helper in that of any kernel, or with any denormal
    /// mode. Each bit that the function or one that it may meet can set may then have any value.
    pub fn of(&self, function: Kernel<'_>, insts: &[Inst]) -> Modes {
        let object = function.object;
        let by_helpers =
            || *self.by_helpers.get_or_init(|| changed_by_helpers(object).unwrap_or(FLOAT_MODES));
        let Some(usual) = first_mode(function) else {
            let by_kernels =
                self.by_kernels.get_or_init(|| changed_by_kernels(object).unwrap_or(FLOAT_MODES));
            return Modes {
                usual: USUAL_IN_HELPERS,
                varying: Mode::DENORMALS | by_helpers() | by_kernels,
            };
        };
        let mut varying = 0;
        for inst in insts {
            varying |= if inst.flow() == Flow::Call { by_helpers() } else { set_by(inst) };
        }
        Modes { usual, varying }
    }
}

/// `None` if it has no descriptor.
fn first_mode(kernel: Kernel<'_>) -> Option<u32> {
    let object = kernel.object;
    let descriptor = &object.buffer()[kernel.function.descriptor?..];
    let start_up = StartUp::read(descriptor, object.code_object_version()?, object.target()?.gpu());
    Some(mode_of(&start_up).0)
}

/// `None` if their code cannot be read.
fn changed_by_helpers(object: &Object<'_>) -> Option<u32> {
    let mut bits = 0;
    for helper in object.helpers().ok()? {
        bits |= set_in(helper)?;
    }
    Some(bits)
}

fn changed_by_kernels(object: &Object<'_>) -> Option<u32> {
    let mut bits = 0;
    for kernel in object.kernels().ok()? {
        bits |= set_in(kernel)? | first_mode(kernel).map_or(0, |mode| mode ^ USUAL_IN_HELPERS);
    }
    Some(bits)
}

fn set_in(function: Kernel<'_>) -> Option<u32> {
    let mut bits = 0;
    for instruction in function.instructions().ok()? {
        bits |= set_by(instruction.as_gcn()?);
    }
    Some(bits)
}

fn set_by(inst: &Inst) -> u32 {
    match inst.op() {
        Some(Op::SRoundMode) => Mode::ROUNDING,
        Some(Op::SDenormMode) => Mode::DENORMALS,
        Some(Op::SSetregB32 | Op::SSetregImm32B32) => match inst.hardware_register() {
            Some(HardwareRegister { id: HardwareRegister::MODE, offset, width }) => {
                u32::MAX >> (32 - width) << offset & FLOAT_MODES
            }
            _ => 0,
        },
        _ => 0,
    }
}
