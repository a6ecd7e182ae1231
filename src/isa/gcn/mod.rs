//! GCN, CDNA and RDNA: gfx6 to gfx12.
//!
//! One description of each instruction, a `Form` in `tables/`, drives decoding, printing,
//! parsing and encoding.

mod decode;
mod effects;
mod encode;
mod immediate;
mod machine;
pub mod modifier;
mod named_enum;
mod number;
mod tables;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use decode::constant::Constant;
pub(crate) use decode::finder::Finder;
pub(crate) use decode::inst::{Inst, Walk};
pub(crate) use effects::errata::Erratum;
pub(crate) use encode::branch::BranchError;
pub(crate) use encode::edit_error::EditError;
pub(crate) use encode::port::{Obstacle, Porter};
pub(crate) use immediate::delay::{Delay, Dependency};
pub(crate) use immediate::hardware_register::HardwareRegister;
pub(crate) use immediate::wait::{WaitCount, WaitCounter};
pub(crate) use machine::Machine;
pub use modifier::Modifier;
pub use tables::Op;
pub use tables::form::Class;
pub(crate) use tables::form::Flow;
pub(crate) use tables::{Encoding, Extension, Fact};
pub(crate) use text::opcode_set::{OpcodeSet, names};
pub(crate) use text::parse::{SyntaxError, mnemonics};
pub(crate) use text::tokens;
