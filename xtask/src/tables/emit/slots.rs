//! The source of register fields, and their names.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;

use super::definitions::Definitions;
use super::source::{bits, bits_name, constant, lower};
use crate::tables::model::{Access, Kind, Slot, Type, Width};
use crate::tables::register::{self, ACCUMULATOR};
use crate::tables::word::{Field, Word};

/// What a scalar source field holds besides constants.
const SCALAR_KINDS: [Kind; 6] =
    [Kind::Sgpr, Kind::Vcc, Kind::Exec, Kind::M0, Kind::Null, Kind::Special];

/// What a register field is, in a form's name. `v2Out` is a result in two vector registers, `s1` one
/// scalar register, and `f32Neg` a source that takes constants too, and can be negated.
pub fn outline(slot: &Slot) -> String {
    let mut name = contents(slot);
    let is_even_only = slot.takes(Kind::Vector) && !slot.takes(Kind::Odd);
    let suffixes = [
        (slot.is_half, "Half"),
        (slot.short_class.is_some(), "Lo"),
        (is_even_only, "Even"),
        (slot.modifiers.neg.is_some() || slot.modifiers.abs.is_some(), "Neg"),
        (slot.modifiers.sext.is_some(), "Sext"),
        (slot.access == Access::Write, "Out"),
        (slot.access == Access::Both, "Io"),
    ];
    for (applies, suffix) in suffixes {
        if applies {
            name.push_str(suffix);
        }
    }
    name
}

fn contents(slot: &Slot) -> String {
    if slot.code.width() == 0 && slot.flip == register::VCC {
        return "vcc".into();
    }
    if slot.width == Width::Wave {
        return "lanes".into();
    }
    let is_accumulator = slot.flip & ACCUMULATOR != 0;
    let value = lower(slot.value).replace("packed", "pk");
    if slot.takes(Kind::Inline) && !is_accumulator {
        let usual_width = if matches!(slot.value, Type::I64 | Type::F64) { 2 } else { 1 };
        if slot.width == Width::Fixed(usual_width) {
            return value;
        }
        return format!("{value}x{}", width_name(&slot.width));
    }
    let file = match (is_accumulator, slot.takes(Kind::Vector)) {
        (true, _) => 'a',
        (false, true) => 'v',
        (false, false) => 's',
    };
    let value = if slot.value == Type::I32 { "" } else { &value };
    format!("{file}{}{value}", width_name(&slot.width))
}

/// `1to5` is a width that modifiers decide.
fn width_name(width: &Width) -> String {
    match width {
        Width::Fixed(width) => width.to_string(),
        Width::Wave => "lanes".into(),
        Width::By(_, widths) => {
            let least = widths.iter().min().unwrap_or(&0);
            let most = widths.iter().max().unwrap_or(&0);
            format!("{least}to{most}")
        }
    }
}

/// The outline, then the field's bits, what it takes, and the bits of its modifiers.
pub fn name(slot: &Slot) -> Result<String> {
    let mut name = outline(slot);
    if slot.code.width() == 0 {
        write!(name, "_x{}", width_name(&slot.width))?;
    } else {
        write!(name, "_{}", bits_name(&slot.code.runs()))?;
    }
    // The field of a pair's second result has its lowest bit inverted.
    if slot.flip & 1 != 0 {
        name.push_str("_inverted");
    }
    if let Width::By(field, widths) = &slot.width {
        let with_all_set = widths.last().unwrap_or(&0);
        write!(name, "_by{}_last{with_all_set}", bits_name(&field.runs()))?;
    }
    write!(name, "_{}", class_name(slot))?;
    for (word, number) in optional_numbers(slot) {
        write!(name, "_{word}{number}")?;
    }
    if let Some(bit) = slot.high_bit {
        write!(name, "_high{bit}")?;
    }
    Ok(name)
}

/// The bits of its modifiers and its bank, each with the builder method that sets it.
fn optional_numbers(slot: &Slot) -> Vec<(&'static str, u8)> {
    let all = [
        ("neg", slot.modifiers.neg),
        ("abs", slot.modifiers.abs),
        ("sext", slot.modifiers.sext),
        ("bank", slot.bank),
    ];
    all.into_iter().filter_map(|(method, number)| Some((method, number?))).collect()
}

/// The kinds of value that a field takes: a base, then what it lacks of that, then what it adds. The base
/// `reg` is every register, `scalar` every scalar one, and `vgpr` the vector ones.
fn class_name(slot: &Slot) -> String {
    let mut words = Vec::new();
    let mut base = Vec::new();
    match (slot.takes(Kind::Vector), slot.takes(Kind::Sgpr)) {
        (true, true) => words.push("reg".to_string()),
        (true, false) => words.push("vgpr".into()),
        (false, true) => words.push("scalar".into()),
        (false, false) => words.push("only".into()),
    }
    if slot.takes(Kind::Vector) {
        base.extend([Kind::Vector, Kind::Odd]);
    }
    if slot.takes(Kind::Sgpr) {
        base.extend(SCALAR_KINDS);
    }
    for &kind in base.iter().filter(|&&kind| !slot.takes(kind)) {
        words.push(format!("no{kind:?}"));
    }
    for &kind in slot.kinds.iter().filter(|kind| !base.contains(kind)) {
        words.push(match kind {
            Kind::LdsDirect => "lds".into(),
            Kind::Inline => "inl".into(),
            Kind::Literal => "lit".into(),
            _ => lower(kind),
        });
    }
    words.join("_")
}

/// `classes` gets the definition of the slot's operand class.
pub fn source(slot: &Slot, classes: &mut Definitions) -> Result<String> {
    let kinds: Vec<_> = slot.kinds.iter().map(constant).collect();
    let class = classes.define(class_name(slot), format!("[{}]", kinds.join(", ")))?;
    let width = match &slot.width {
        Width::By(field, widths) => format!("By({}, &{widths:?})", bits(&field.runs())),
        other => format!("{other:?}"),
    };
    let mut source = format!(
        "slot({}, {:#x}, {width}, {:?}, {class}, {:?})",
        bits(&slot.code.runs()),
        slot.flip,
        slot.value,
        slot.access
    );
    for (method, number) in optional_numbers(slot) {
        write!(source, ".{method}({number})")?;
    }
    if let Some(class) = &slot.short_class {
        write!(source, ".short({class:?})")?;
    }
    if slot.is_half {
        write!(source, ".half({:?})", slot.high_bit)?;
    }
    Ok(source)
}

/// An image's addresses, by the number of their fields and of the registers in them. Where `dim` and
/// `a16` decide that, there is a digit for each of their values, as in `address4x1233233411221222`.
pub fn list_outline(slots: &[Slot]) -> String {
    let deciding = deciding_bits(slots);
    let mut name = format!("address{}x", slots.len());
    for value in 0..deciding.values() {
        let word = Word::default().with(&deciding, value);
        let registers: u8 = slots.iter().map(|slot| width_in(slot, word)).sum();
        name.push(char::from_digit(registers.into(), 36).unwrap_or('z'));
    }
    name
}

/// Every bit that the width of one of the slots depends on.
fn deciding_bits(slots: &[Slot]) -> Field {
    let mut bits = BTreeSet::new();
    for slot in slots {
        if let Width::By(field, _) = &slot.width {
            bits.extend(field.bits());
        }
    }
    Field::of(bits)
}

fn width_in(slot: &Slot, word: Word) -> u8 {
    match &slot.width {
        Width::Fixed(width) => *width,
        Width::Wave => 0,
        Width::By(field, widths) => widths[word.get(field) as usize],
    }
}

/// The outline, then the first and the last field, and the bits that decide the widths.
pub fn list_name(slots: &[Slot]) -> Result<String> {
    let mut name = format!("{}_{}", list_outline(slots), self::name(&slots[0])?);
    let last = &slots[slots.len() - 1];
    if slots.len() > 1 {
        write!(name, "_to_{}_{}", outline(last), bits_name(&last.code.runs()))?;
    }
    let deciding = deciding_bits(&slots[1..]);
    if deciding.width() > 0 {
        write!(name, "_by{}", bits_name(&deciding.runs()))?;
    }
    Ok(name)
}
