//! Comparisons. Their names have the form `v_cmp_CONDITION_TYPE`, `v_cmpx_...` or `s_cmp_...`.

use std::cmp::Ordering;

use super::formula::{Denormals, Formula, Input, Real, formula};
use crate::emulate::float::{F16, Float};
use crate::isa::Op;

/// A condition is the set of the relations for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

fn condition(name: &str) -> Option<u8> {
    Some(match name {
        "f" => 0,
        "lt" => LESS,
        "eq" => EQUAL,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "lg" | "ne" => LESS | GREATER,
        "ge" => GREATER | EQUAL,
        "o" => !UNORDERED,
        "u" => UNORDERED,
        "t" | "tru" => u8::MAX,
        _ => !condition(name.strip_prefix('n')?)?,
    })
}

pub(super) fn formula_of(op: Op) -> Option<Formula> {
    let words = Vec::from_iter(op.name().split('_'));
    let [_, "cmp" | "cmpx", name, kind] = words[..] else { return None };
    if name == "class" {
        let formula = match kind {
            "f16" => formula(|a: F16, classes: u16| is_in(a, classes.into())),
            "f32" => formula(is_in::<f32>),
            _ => formula(is_in::<f64>),
        };
        return Some(formula.with(Denormals::Kept));
    }
    let condition = condition(name)?;
    Some(match kind {
        "f16" => of_floats::<F16>(condition),
        "f32" => of_floats::<f32>(condition),
        "f64" => of_floats::<f64>(condition),
        "i16" => of_integers::<i16>(condition),
        "u16" => of_integers::<u16>(condition),
        "i32" => of_integers::<i32>(condition),
        "u32" => of_integers::<u32>(condition),
        "i64" => of_integers::<i64>(condition),
        "u64" => of_integers::<u64>(condition),
        _ => return None,
    })
}

fn of_floats<F: Real>(condition: u8) -> Formula {
    formula(move |a: F, b: F| condition & relation(a.value().partial_cmp(&b.value())) != 0)
}

fn of_integers<T: Input + Ord + 'static>(condition: u8) -> Formula {
    formula(move |a: T, b: T| condition & relation(Some(a.cmp(&b))) != 0)
}

#[inline(always)]
fn relation(ordering: Option<Ordering>) -> u8 {
    match ordering {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    }
}

/// The bits of `classes` are for the signalling and the quiet NaNs, and then run from -∞ to +∞.
fn is_in<F: Float>(a: F, classes: u32) -> bool {
    const NEGATIVE_ZERO: u32 = 5;
    const POSITIVE_ZERO: u32 = 6;
    let value = a.value();
    let steps_from_zero = if value == 0.0 {
        0
    } else if a.is_denormal() {
        1
    } else if value.is_finite() {
        2
    } else {
        3
    };
    let class = if value.is_nan() {
        u32::from(!a.is_signalling())
    } else if a.is_negative() {
        NEGATIVE_ZERO - steps_from_zero
    } else {
        POSITIVE_ZERO + steps_from_zero
    };
    classes >> class & 1 != 0
}
