//! TeraScale 2 and 3: the Evergreen and Cayman families.
//!
//! ```text
//! control-flow program    64-bit words, from the kernel's start
//! ALU clause              groups of up to five 64-bit words, each followed by its literals
//! fetch clause            128-bit words
//! ```
//!
//! Field positions are those of Mesa's `sb_bc_fmt_def.inc`, and have the manuals' names.

mod alu;
mod attribute;
mod code;
mod control;
mod dialect;
mod fetch;
mod inst;
mod register;
mod swizzle;
mod walk;

pub(crate) use alu::{
    Alu, AluArgument, AluOpcode, Change, DifferentOperands, Group, OpcodeSet, Order,
    PerInstruction, SAME_ORDER, check_same_operands, swap_opcodes,
};
pub use alu::{AluModifier, Slot};
pub(crate) use code::Code;
pub(crate) use dialect::Dialect;
pub(crate) use inst::{Inst, mnemonics};
pub(crate) use register::RegisterName;
pub(crate) use walk::Walk;
