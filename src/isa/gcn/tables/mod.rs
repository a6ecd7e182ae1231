//! The opcode tables. `cargo xtask tables` writes the other files here.
#![allow(non_camel_case_types, non_upper_case_globals)]

use super::form::Access::*;
use super::form::Flow::*;
use super::form::Type::*;
use super::form::implicit::*;
use super::form::{Bits, Class, Form, Opcode, Part, Row, Run, Style, Width, form, slot, takes};
use crate::target::WaveSize::*;

/// An array, and an enum of its indexes. Indexes need no relocation, so the program starts sooner.
macro_rules! table {
    ($index:ident, $table:ident: $item:ty; $($name:ident = $value:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum $index { $($name),* }
        pub(super) static $table: [$item; [$($index::$name),*].len()] = [$($value),*];
    };
}

include!("gpus.rs");
include!("texts.rs");
include!("parts.rs");
include!("forms.rs");
include!("opcodes.rs");
