//! What each operation does. An instruction is planned once, into an action that any wave can then run.
//!
//! | File | Has |
//! |---|---|
//! | `scalar.rs` | Scalar integers and bits |
//! | `control.rs`, `hardware_registers.rs` | Branches, barriers and messages; the mode and the clocks |
//! | `indexed.rs` | Moves to and from the registers that M0 counts to |
//! | `vector/` | Vector arithmetic, as formulas for one lane; moves between lanes |
//! | `matrix/` | MFMA and WMMA |
//! | `memory/` | Loads, stores and atomics, in every kind of memory |
//!
//! The source of the semantics is the pseudocode of AMD's manuals for CDNA 4, RDNA 3.5 and RDNA 4, unless a
//! comment names another. The families with hundreds of members (comparisons, memory and matrices) are
//! regular, so there each part of an `Op`'s name is given its meaning once.

mod control;
mod decoded;
mod hardware_registers;
mod indexed;
mod matrix;
mod memory;
mod place;
mod scalar;
mod vector;

pub(super) use decoded::Processor;
pub(super) use indexed::is_indexed;

use super::fault::Outcome;
use super::wave::Context;
use crate::isa::Class;
use crate::isa::gcn::Inst;
use decoded::Decoded;

/// When it runs, the wave's program counter is already at the next instruction.
pub(crate) type Action = Box<dyn Fn(&mut Context<'_>) -> Outcome + Send + Sync>;

fn action(run: impl Fn(&mut Context<'_>) -> Outcome + Send + Sync + 'static) -> Option<Action> {
    Some(Box::new(run))
}

fn nothing() -> Option<Action> {
    action(|_| Ok(()))
}

/// `None` if the operation, or one of its operands or modifiers, is not modelled. `inst` is valid.
pub(super) fn plan(inst: &Inst, processor: Processor) -> Option<Action> {
    let decoded = Decoded::new(inst, processor)?;
    if is_indexed(decoded.op) {
        return indexed::plan(&decoded);
    }
    match inst.class()? {
        Class::Control | Class::Scalar => control::plan(&decoded)
            .or_else(|| hardware_registers::plan(&decoded))
            .or_else(|| scalar::plan(&decoded))
            .or_else(|| vector::plan_scalar_float(&decoded)),
        Class::Vector | Class::Transcendental | Class::Matrix => {
            vector::plan(&decoded).or_else(|| matrix::plan(&decoded))
        }
        Class::ScalarMemory | Class::Lds | Class::Buffer | Class::Flat => {
            hardware_registers::plan(&decoded).or_else(|| memory::plan(&decoded))
        }
        Class::Interpolation | Class::Image | Class::Export => None,
    }
}
