//! Multiply-adds whose sources are each a 16-bit or a 32-bit float.
//!
//! gfx900's round the product and have no 32-bit denormals. gfx906's are fused, and obey the mode.

use crate::isa::Modifier;
use crate::isa::Op::{self, *};
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::mode::Setting;
use crate::lower::recipe::{Operands, Recipe};
use crate::lower::term::Term;

const FUSED: [Op; 3] = [VFmaMixF32, VFmaMixloF16, VFmaMixhiF16];
const UNFUSED: [Op; 3] = [VMadMixF32, VMadMixloF16, VMadMixhiF16];

pub(super) const RECIPES: &[Recipe] = &[
    Recipe::steps(&FUSED, with_other_kind),
    Recipe::steps(&UNFUSED, with_other_kind),
    Recipe::steps(&FUSED, widened),
    Recipe::steps(&UNFUSED, widened),
];

/// The inline floats, as 16 bits and as 32.
#[rustfmt::skip]
const INLINE_FLOATS: [(u16, f32); 9] = [
    (0x3800, 0.5), (0xb800, -0.5), (0x3c00, 1.0), (0xbc00, -1.0), (0x4000, 2.0), (0xc000, -2.0),
    (0x4400, 4.0), (0xc400, -4.0), (0x3118, std::f32::consts::TAU.recip()),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    LowHalf,
    HighHalf,
    Whole,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MixedSource {
    pub term: Term,
    pub width: Width,
}

impl MixedSource {
    pub fn whole(term: Term) -> Self {
        Self { term, width: Width::Whole }
    }

    pub fn half(term: Term, is_high: bool) -> Self {
        Self { term, width: if is_high { Width::HighHalf } else { Width::LowHalf } }
    }
}

/// Adds one of these instructions. `clamp` is that modifier, or nothing.
pub(super) fn multiply_add(
    code: &mut Code<'_>,
    op: Op,
    result: Term,
    sources: [MixedSource; 3],
    clamp: &str,
) -> Attempt {
    let [a, b, c] = sources.map(|source| source.term);
    let are_high = sources.map(|source| u8::from(source.width == Width::HighHalf));
    let are_halves = sources.map(|source| u8::from(source.width != Width::Whole));
    code.assemble(&format!(
        "{} {result}, {a}, {b}, {c} op_sel:{are_high:?} op_sel_hi:{are_halves:?} {clamp}",
        op.name()
    ))
}

fn take_sources(operands: &mut Operands) -> Attempt<[MixedSource; 3]> {
    let terms: [Term; 3] = operands.first_sources()?;
    let are_high = operands.take_flags(Modifier::OpSel).unwrap_or_default();
    let are_halves = operands.take_flags(Modifier::OpSelHi).unwrap_or_default();
    Ok([0, 1, 2].map(|index| {
        let term = terms[index];
        if are_halves[index] {
            MixedSource::half(term, are_high[index])
        } else if operands.are_inline[index]
            && let Some(half) = term.bits()
        {
            let whole = Term::constant(widened_inline(half as u16).into());
            MixedSource::whole(whole.modified_like(term))
        } else {
            MixedSource::whole(term)
        }
    }))
}

/// The decoder gives every inline constant of these instructions in its 16-bit form.
fn widened_inline(half: u16) -> u32 {
    match INLINE_FLOATS.iter().find(|(bits, _)| *bits == half) {
        Some((_, value)) => value.to_bits(),
        None => i32::from(half.cast_signed()).cast_unsigned(),
    }
}

/// A product of two 16-bit floats is exact in 32 bits, and is no denormal there. So the two kinds agree
/// on it, unless the addend can be a denormal that the mode keeps.
fn with_other_kind(code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    let sources @ [a, b, addend] = take_sources(operands)?;
    let may_be_denormal = addend.width == Width::Whole && addend.term.bits() != Some(0);
    if a.width == Width::Whole
        || b.width == Width::Whole
        || (may_be_denormal && !code.mode.has(Setting::FLUSHED_SINGLES))
    {
        return Err(Unfit);
    }
    let other = other_kind(operands.op).ok_or(Unfit)?;
    multiply_add(code, other, operands.result, sources, &operands.take_clamp())
}

/// The unfused operation for a fused one, and the reverse.
fn other_kind(op: Op) -> Option<Op> {
    for (fused, unfused) in FUSED.into_iter().zip(UNFUSED) {
        if op == fused {
            return Some(unfused);
        }
        if op == unfused {
            return Some(fused);
        }
    }
    None
}

/// Converts each 16-bit source, and computes in 32 bits.
fn widened(code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    let result = operands.result;
    let sources = take_sources(operands)?;
    let clamp = operands.take_clamp();
    let result_part = match operands.op {
        VFmaMixloF16 | VMadMixloF16 => Some("WORD_0"),
        VFmaMixhiF16 | VMadMixhiF16 => Some("WORD_1"),
        _ => None,
    };
    let sum = if result_part.is_some() { code.vector() } else { result };
    // The sum's register holds the first source that is converted, unless it is a source itself.
    let is_source = sources.iter().any(|source| source.term.overlaps(sum));
    let mut spare = if is_source { None } else { Some(sum) };

    let mut wide = sources.map(|source| source.term);
    for (term, source) in wide.iter_mut().zip(sources) {
        let select = match source.width {
            Width::LowHalf => "",
            Width::HighHalf => "src0_sel:WORD_1",
            Width::Whole => continue,
        };
        let converted = spare.take().unwrap_or_else(|| code.vector());
        code.assemble(&format!("v_cvt_f32_f16 {converted}, {} {select}", term.plain()))?;
        *term = converted.modified_like(*term);
    }

    let [a, b, c] = wide;
    let op = if FUSED.contains(&operands.op) { VFmaF32.name() } else { VMadF32.name() };
    match result_part {
        None => code.assemble(&format!("{op} {result}, {a}, {b}, {c} {clamp}")),
        Some(part) => code.assemble(&format!(
            "{op} {sum}, {a}, {b}, {c}
             v_cvt_f16_f32 {result}, {sum} {clamp} dst_sel:{part} dst_unused:UNUSED_PRESERVE"
        )),
    }
}
