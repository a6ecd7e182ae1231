//! The opcode tables. `cargo xtask tables` writes the other files here.
#![allow(non_camel_case_types, non_upper_case_globals)]

pub(super) mod form;

use crate::target::WaveSize::*;
use form::Access::*;
use form::Flow::*;
use form::Type::*;
use form::implicit::*;
use form::{Bits, Class, Form, FormId, Opcode, Part, Row, Run, Style, Width, form, slot, takes};

/// An array, and an enum that names its indexes. The tables hold those as numbers, because the
/// compiler checks an enum's value by going through all of its variants.
macro_rules! table {
    ($index:ident, $table:ident: $item:ty; $($name:ident = $value:expr;)*) => {
        enum $index { $($name,)* Count }
        pub(super) static $table: [$item; $index::Count as usize] = [$($value),*];
    };
}

macro_rules! parts {
    ($($name:ident),*) => { &[$(P::$name as u16),*] };
}

/// Each mnemonic has rows of GPUs, the opcode's bits on them, and a form.
macro_rules! opcodes {
    ($count:literal; $($name:literal: $($gpus:ident $bits:literal $form:ident),*;)*) => {
        pub(super) static OPCODES: [Opcode; $count] =
            [$(Opcode($name, &[$(Row(G::$gpus as u8, $bits, FormId(F::$form as u16))),*])),*];
    };
}

include!("gpus.rs");
include!("texts.rs");
include!("parts.rs");
include!("forms.rs");
include!("opcodes.rs");
