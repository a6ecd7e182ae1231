//! The generated rows, forms and parts, and the macros that turn them into arrays.
//!
//! Each name becomes the variant of an enum, and the arrays refer to each other by its number. They hold
//! numbers rather than enums, because the compiler checks an enum's value by going through all of its
//! variants, and rather than references, because the loader would have to rewrite those at each start.
#![allow(non_camel_case_types, non_upper_case_globals, clippy::enum_variant_names)]

use super::encoding::{Encoding, Extension};
use super::form::Access::*;
use super::form::Flow::*;
use super::form::Type::*;
use super::form::Width::*;
use super::form::implicit::*;
use super::form::{Bits, Class, Form, FormId, Opcode, Part, Row, Run, Style, form, slot, takes};
use super::gpus::GpuSet;
use super::op::Op;
use crate::target::WaveSize::*;

/// `32..40` is eight bits of the instruction. With `=> 9` they go to bit 9 of the value and up.
macro_rules! run {
    ($low:literal..$end:literal) => {
        Run { low: $low, width: $end - $low, place: 0 }
    };
    ($low:literal..$end:literal => $place:literal) => {
        Run { low: $low, width: $end - $low, place: $place }
    };
}

/// A field, as a list of runs.
macro_rules! bits {
    ($($low:literal..$end:literal $(=> $place:literal)?),*) => {
        Bits(&[$(run!($low..$end $(=> $place)?)),*])
    };
}

/// The field of the opcode's number, which has at most two runs.
macro_rules! opcode {
    () => {
        [Run::EMPTY; 2]
    };
    ($low:literal..$end:literal) => {
        [run!($low..$end), Run::EMPTY]
    };
    ($low:literal..$end:literal, $($second:tt)*) => {
        [run!($low..$end), run!($($second)*)]
    };
}

/// For each class, a constant with the kinds of value that it takes.
macro_rules! operand_classes {
    ($($name:ident = [$($kind:ident),*];)*) => {
        $(const $name: u16 = 0 $(| takes::$kind)*;)*
    };
}

/// Lists with a text for each value of a field.
macro_rules! texts {
    ($($name:ident = $texts:expr;)*) => {
        mod texts {
            $(pub(super) static $name: &[&str] = &$texts;)*
        }
    };
}

/// Lists of the values of a field that have a name.
macro_rules! named_values {
    ($($name:ident = $pairs:expr;)*) => {
        mod named_values {
            $(pub(super) static $name: &[(u16, &str)] = &$pairs;)*
        }
    };
}

macro_rules! all_parts {
    ($($name:ident = $part:expr;)*) => {
        enum PartName { $($name,)* Count }
        pub(crate) static PARTS: [Part; PartName::Count as usize] = [$($part),*];
    };
}

macro_rules! parts {
    ($($name:ident),*) => { &[$(PartName::$name as u16),*] };
}

/// The forms of one family, with an enum that names their indexes in it.
macro_rules! forms {
    ($family:ident; $($name:ident = $form:expr;)*) => {
        enum $family { $($name),* }

        impl $family {
            const FORMS: &[Form] = &[$($form),*];
            /// Where they start in the array of all forms.
            const START: u16 = total_length(FORM_FAMILIES.split_at(FormFamily::$family as usize).0) as u16;
        }
    };
}

macro_rules! all_forms {
    ($($family:ident,)*) => {
        enum FormFamily { $($family),* }
        const FORM_FAMILIES: &[&[Form]] = &[$($family::FORMS),*];
        pub(super) static FORMS: [Form; total_length(FORM_FAMILIES)] = joined(FORM_FAMILIES);
    };
}

/// The opcodes of one family. Each mnemonic has one or more operations, and each of those has rows of
/// GPUs, the opcode's number on them, and a form. A pair also names the operations of its halves.
macro_rules! opcodes {
    ($family:ident; $(
        $mnemonic:literal $(($first:ident, $second:ident))?
        $(=> $op:ident: $($gpus:ident $number:literal $forms:ident::$form:ident;)+)+
    )*) => {
        const $family: &[Opcode] = &[$(Opcode {
            mnemonic: $mnemonic,
            halves: halves!($($first, $second)?),
            rows: &[$($(Row {
                gpus: GpuSet::$gpus as u8,
                op: Op::$op as u16,
                number: $number,
                form_id: FormId($forms::START + $forms::$form as u16),
            },)+)+],
        }),*];
    };
}

macro_rules! halves {
    () => {
        None
    };
    ($first:ident, $second:ident) => {
        Some([Op::$first as u16, Op::$second as u16])
    };
}

macro_rules! all_opcodes {
    ($($family:ident,)*) => {
        const OPCODE_FAMILIES: &[&[Opcode]] = &[$($family),*];
        /// Sorted by mnemonic.
        pub(crate) static OPCODES: [Opcode; total_length(OPCODE_FAMILIES)] = joined(OPCODE_FAMILIES);
    };
}

const fn total_length<T>(mut lists: &[&[T]]) -> usize {
    let mut length = 0;
    while let [list, rest @ ..] = lists {
        length += list.len();
        lists = rest;
    }
    length
}

/// The items of all the lists, of which there must be `N`.
const fn joined<T: Copy, const N: usize>(mut lists: &[&[T]]) -> [T; N] {
    let mut all = [lists[0][0]; N];
    let mut unfilled = all.as_mut_slice();
    while let [list, rest @ ..] = lists {
        let (next, after) = unfilled.split_at_mut(list.len());
        next.copy_from_slice(list);
        unfilled = after;
        lists = rest;
    }
    all
}

include!("generated/classes.rs");
include!("generated/texts.rs");
include!("generated/parts.rs");
include!("generated/families.rs");
