//! Reading the text of one operand.

use std::borrow::Cow;

use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::constant::Number;
use crate::isa::gcn::decode::register::{ACCUMULATOR, Named, VECTOR, scalar_alignment};
use crate::isa::gcn::tables::form::{Type, takes};

/// Why some text does not fit, in words.
pub(crate) type Why = Cow<'static, str>;

/// An operand without what is around it, and whether that was `sext`, negation and absolute value.
pub(crate) fn unwrapped(mut text: &str) -> (&str, [bool; 3]) {
    let forms: [&[(&str, &str)]; 3] =
        [&[("sext(", ")")], &[("neg(", ")"), ("-", "")], &[("abs(", ")"), ("|", "|")]];
    let found = forms.map(|forms| {
        for (before, after) in forms {
            if let Some(rest) = text.strip_prefix(before)
                && let Some(inner) = rest.strip_suffix(after)
                && Number::parse(text).is_none()
            {
                text = inner;
                return true;
            }
        }
        false
    });
    (text, found)
}

pub(crate) fn without_literal_mark(text: &str) -> (&str, Option<usize>) {
    let inner = |(mark, words): (&str, usize)| {
        Some((text.strip_prefix(mark)?.strip_suffix(')')?, Some(words)))
    };
    [("lit(", 1), ("lit64(", 2)].into_iter().find_map(inner).unwrap_or((text, None))
}

pub(crate) fn literal_value(
    kind: Type,
    number: Number,
    forced: Option<usize>,
    machine: Machine,
) -> Option<u64> {
    match (kind, number) {
        // A short integer for a double is its high half.
        (Type::F64, Number::Integer(high @ -0x8000_0000..=0xffff_ffff)) if forced != Some(2) => {
            Some((high as u64) << 32)
        }
        // LLVM prints some 16-bit literals with the whole word.
        (Type::I16 | Type::F16 | Type::Bf16, Number::Integer(word @ 0x1_0000..=0xffff_ffff))
            if forced.is_some() || kind == Type::Bf16 =>
        {
            Some(word as u64)
        }
        _ => kind.convert(number, machine),
    }
}

/// A register's code, its width unless it has any, and the kind of field that it needs.
pub(crate) fn register(text: &str, machine: Machine) -> Result<(u16, Option<u8>, u16), Why> {
    let is_named = |name: &&str| *name == text || name.strip_prefix("src_") == Some(text);
    if let Some((named, index)) = Named::all_on(machine)
        .find_map(|named| Some((named, named.names.iter().position(is_named)?)))
    {
        return Ok((
            named.code,
            (named.names[0] != named.names[1]).then_some(index as u8 + 1),
            named.kind,
        ));
    }
    let first_trap = machine.first_trap_temporary();
    let files = [
        ("v", VECTOR, 256),
        ("a", VECTOR | ACCUMULATOR, 256),
        ("acc", VECTOR | ACCUMULATOR, 256),
        ("s", 0, machine.scalar_registers()),
        ("ttmp", first_trap, 124 - first_trap),
    ];
    let numbered = |&(prefix, base, count): &(&str, u16, u16)| {
        let numbers = text.strip_prefix(prefix)?;
        let range = numbers.strip_prefix('[').and_then(|range| range.strip_suffix(']'));
        let (first, last) = range
            .and_then(|range| range.split_once(':'))
            .unwrap_or((range.unwrap_or(numbers), range.unwrap_or(numbers)));
        Some((base, count, first.parse::<u16>().ok()?, last.parse::<u16>().ok()?))
    };
    let (base, count, first, last) = files
        .iter()
        .find_map(numbered)
        .ok_or_else(|| format!("this is no register or constant of {}", machine.gpu))?;
    if first > last || last >= count || last - first >= 32 {
        return Err(format!("there are no such registers; they run from 0 to {}", count - 1).into());
    }
    let width = (last - first + 1) as u8;
    match base {
        VECTOR.. => Ok((
            base + first,
            Some(width),
            takes::VECTOR | if first % 2 == 1 && width > 1 { takes::ODD } else { 0 },
        )),
        _ if first % scalar_alignment(width) != 0 => Err(format!(
            "{width} scalar registers must start at a multiple of {}",
            scalar_alignment(width)
        )
        .into()),
        _ => Ok((base + first, Some(width), takes::SGPR)),
    }
}
