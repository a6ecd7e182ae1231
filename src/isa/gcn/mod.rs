//! GCN, CDNA and RDNA: gfx6 to gfx12.
//!
//! One description of each instruction, a `Form` in `tables/`, drives decoding, printing, parsing
//! and encoding. Between bits and text stand values: an `Op`, and an `Argument` for each operand
//! and modifier.
//!
//! ```text
//!           decode            text::print
//!     bits --------> values --------------> text
//!     bits <-------- values <-------------- text
//!           encode            text::parse
//! ```

mod argument;
mod decode;
mod edit;
mod effects;
mod encode;
mod immediate;
mod machine;
mod mnemonic;
pub mod modifier;
mod named_enum;
mod number;
mod port;
pub(crate) mod read_only;
mod sequence;
mod tables;
#[cfg(test)]
mod tests;
mod text;
#[cfg(test)]
pub(crate) mod vectors;

pub(crate) use argument::{Argument, Content, Plain};
pub(crate) use decode::branches::{Branch, DISTANCE_BITS, near_target};
pub(crate) use decode::constant::Constant;
pub(crate) use decode::finder::Finder;
pub(crate) use decode::inst::Inst;
pub(crate) use decode::operands::RegisterOperand;
pub(crate) use decode::register::LDS_DIRECT;
pub(crate) use decode::syntax::{Syntax, SyntaxOperand};
pub(crate) use decode::validity::{ValidInsts, slot_of};
pub(crate) use decode::walk::Walk;
pub(crate) use edit::error::EditError;
pub(crate) use effects::errata::Erratum;
pub(crate) use encode::encoder::encode;
pub(crate) use encode::from_op::{Operation, encode_operands};
pub(crate) use immediate::delay::{Delay, Dependency};
pub(crate) use immediate::hardware_register::HardwareRegister;
#[cfg(feature = "emulator")]
pub(crate) use immediate::message::MSG_DEALLOC_VGPRS;
pub(crate) use immediate::wait::{WaitCount, WaitCounter};
pub(crate) use machine::Machine;
pub(crate) use mnemonic::{Absent, PAIR_JOIN, mnemonics, rows_named};
pub use modifier::Modifier;
pub(crate) use number::Number;
pub(crate) use port::{Obstacle, Porter};
pub(crate) use sequence::{Aim, Lineage, Sequence, Temporary, registers_of};
pub use tables::Op;
pub use tables::form::Class;
pub(crate) use tables::form::Row;
pub(crate) use tables::{Encoding, Extension, Fact};
pub(crate) use text::opcode_set::{OpcodeSet, names};
pub(crate) use text::parse::{SyntaxError, SyntaxFault};
pub(crate) use text::shape::RuleWord;
pub(crate) use text::template::Templates;
pub(crate) use text::tokens;
