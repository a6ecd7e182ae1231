//! Instruction sets. They see only the bytes of one function, and know nothing of files.

mod assemble;
mod channel;
mod columns;
mod digits;
mod effects;
mod field;
pub(crate) mod gcn;
mod instruction;
mod instructions;
mod labels;
mod listing;
mod operand;
mod page;
mod printer;
mod register_text;
pub(crate) mod terascale;

pub use channel::{Channel, ChannelSelect, Channels, IndexMode};
pub(crate) use effects::{Access, Event, Use};
pub use effects::{Counter, Effects, Flow, Wait};
pub use gcn::{Class, Modifier, Op, modifier};
pub use instruction::{Instruction, Role};
pub use instructions::Instructions;
pub(crate) use labels::FarBranch;
pub use labels::Labels;
pub use operand::{Half, Operand, Register, RegisterFile, SourceModifiers, Value};
pub use printer::Printer;
pub use terascale::{AluModifier, Slot};
