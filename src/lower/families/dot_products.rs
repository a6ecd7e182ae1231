//! Dot products of the elements that two registers pack, added to a third.

use super::floats::unpack_brain_float;
use super::mixed::{MixedSource, Width, multiply_add};
use crate::isa::Op::{self, *};
use crate::isa::{Half, Modifier};
use crate::lower::caveat::Caveat;
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::recipe::{Operands, Recipe};
use crate::lower::term::Term;

const OF_HALVES: &[Op] = &[VDot2F32F16, VDot2cF32F16];

#[rustfmt::skip]
pub(super) const RECIPES: &[Recipe] = &[
    // Some GPUs lack only the forms that add to their result.
    Recipe::assembly(&[VDot2cF32F16], "v_dot2_f32_f16 $d, $a, $b, $c $clamp"),
    Recipe::assembly(&[VDot2cI32I16], "v_dot2_i32_i16 $d, $a, $b, $c $clamp"),
    Recipe::assembly(&[VDot4cI32I8], "v_dot4_i32_i8 $d, $a, $b, $c $clamp"),
    Recipe::assembly(&[VDot8cI32I4], "v_dot8_i32_i4 $d, $a, $b, $c $clamp"),

    Recipe::steps(&[VDot2I32I16, VDot2cI32I16], |code, operands| of_shorts(code, operands, SIGNED)),
    Recipe::steps(&[VDot2U32U16], |code, operands| of_shorts(code, operands, UNSIGNED)),
    Recipe::steps(&[VDot4I32I8, VDot4cI32I8], |code, operands| of_small_integers(code, operands, Element::Byte, SIGNED)),
    Recipe::steps(&[VDot4U32U8], |code, operands| of_small_integers(code, operands, Element::Byte, UNSIGNED)),
    Recipe::steps(&[VDot8I32I4, VDot8cI32I4], |code, operands| of_small_integers(code, operands, Element::Nibble, SIGNED)),
    Recipe::steps(&[VDot8U32U4], |code, operands| of_small_integers(code, operands, Element::Nibble, UNSIGNED)),

    Recipe::steps(OF_HALVES, |code, operands| of_halves(code, operands, VFmaMixF32))
        .with_caveat(Caveat::DotProductRounding),
    Recipe::steps(OF_HALVES, |code, operands| of_halves(code, operands, VMadMixF32))
        .with_caveat(Caveat::DotProductRounding),
    Recipe::steps(&[VDot2F32Bf16, VDot2cF32Bf16], of_brain_floats).with_caveat(Caveat::DotProductRounding),
];

/// The instructions for elements with a sign, or without one.
#[derive(Clone, Copy)]
struct Signedness {
    is_signed: bool,
    multiply: &'static str,
    multiply_add: &'static str,
    extract: &'static str,
    /// It saturates with `clamp`.
    add: &'static str,
}

const SIGNED: Signedness = Signedness {
    is_signed: true,
    multiply: "v_mul_i32_i24",
    multiply_add: "v_mad_i32_i24",
    extract: "v_bfe_i32",
    add: "v_add_i32",
};
const UNSIGNED: Signedness = Signedness {
    is_signed: false,
    multiply: "v_mul_u32_u24",
    multiply_add: "v_mad_u32_u24",
    extract: "v_bfe_u32",
    add: "v_add_u32",
};

impl Signedness {
    /// Multiplies one part of each factor, such as `BYTE_2`.
    fn product(
        self,
        code: &mut Code<'_>,
        result: Term,
        factors: [Term; 2],
        parts: [&str; 2],
    ) -> Attempt {
        let [a, b] = factors.map(|factor| factor.extended(self.is_signed));
        let [of_a, of_b] = parts;
        code.assemble(&format!(
            "{} {result}, {a}, {b} src0_sel:{of_a} src1_sel:{of_b}",
            self.multiply
        ))
    }
}

/// Where a sum grows while the factors are still needed.
fn partial_sum(code: &mut Code<'_>, operands: &Operands) -> Attempt<Term> {
    let factors: [Term; 2] = operands.first_sources()?;
    let is_factor = factors.iter().any(|factor| factor.overlaps(operands.result));
    Ok(if is_factor { code.vector() } else { operands.result })
}

/// The integers whose products cannot overflow.
#[derive(Clone, Copy)]
enum Element {
    Byte,
    Nibble,
}

fn of_small_integers(
    code: &mut Code<'_>,
    operands: &mut Operands,
    element: Element,
    kind: Signedness,
) -> Attempt {
    let result = operands.result;
    let [a, b, addend] = operands.first_sources()?;
    let clamp = operands.take_clamp();
    // Only the whole sum saturates, so the addend then comes last.
    let is_clamped = !clamp.is_empty();
    let partial = if is_clamped { code.vector() } else { partial_sum(code, operands)? };
    let mut sum = if is_clamped { Term::constant(0) } else { addend };
    let [first, second] = [code.vector(), code.vector()];

    let steps = match element {
        Element::Byte => 2,
        Element::Nibble => 8,
    };
    for step in 0..steps {
        let next = if step + 1 == steps && !is_clamped { result } else { partial };
        match element {
            Element::Byte => {
                for (product, byte) in [(first, 2 * step), (second, 2 * step + 1)] {
                    let part = format!("BYTE_{byte}");
                    kind.product(code, product, [a, b], [&part, &part])?;
                }
                code.assemble(&format!("v_add3_u32 {next}, {first}, {second}, {sum}"))?;
            }
            Element::Nibble => {
                let Signedness { extract, multiply_add, .. } = kind;
                let offset = 4 * step;
                code.assemble(&format!(
                    "{extract} {first}, {a}, {offset}, 4
                     {extract} {second}, {b}, {offset}, 4
                     {multiply_add} {next}, {first}, {second}, {sum}"
                ))?;
            }
        }
        sum = next;
    }
    if is_clamped {
        code.assemble(&format!("{} {result}, {sum}, {addend} clamp", kind.add))?;
    }
    Ok(())
}

/// For each of the two products, whether each source gives it its high half.
fn take_halves(operands: &mut Operands) -> Attempt<[[bool; 2]; 2]> {
    let [low_a, low_b, of_addend] = operands.take_flags(Modifier::OpSel).unwrap_or_default();
    let [high_a, high_b, _] = operands.take_flags(Modifier::OpSelHi).unwrap_or([true; 3]);
    if of_addend { Err(Unfit) } else { Ok([[low_a, low_b], [high_a, high_b]]) }
}

fn of_shorts(code: &mut Code<'_>, operands: &mut Operands, kind: Signedness) -> Attempt {
    let result = operands.result;
    let [a, b, addend] = operands.first_sources()?;
    let first = code.vector();
    let second = code.vector();
    for (product, are_high) in [first, second].into_iter().zip(take_halves(operands)?) {
        let parts = are_high.map(|is_high| if is_high { "WORD_1" } else { "WORD_0" });
        kind.product(code, product, [a, b], parts)?;
    }
    let lines = if operands.take_clamp().is_empty() {
        format!("v_add3_u32 {result}, {first}, {second}, {addend}")
    } else if kind.is_signed {
        // The sum of the products can be 2^31, but its negative always fits.
        format!(
            "v_add_u32 {first}, {first}, {second}
             v_sub_u32 {first}, 0, {first}
             v_sub_i32 {result}, {addend}, {first} clamp"
        )
    } else {
        format!(
            "v_add_u32 {first}, {first}, {second} clamp
             v_add_u32 {result}, {first}, {addend} clamp"
        )
    };
    code.assemble(&lines)
}

/// The factors of each product of floats, and the addend, with their signs.
fn take_float_factors(operands: &mut Operands) -> Attempt<([[MixedSource; 2]; 2], Term)> {
    let [a, b, addend] = operands.first_sources()?;
    let are_high = take_halves(operands)?;
    let in_low = operands.take_flags(Modifier::NegLo).unwrap_or_default();
    let in_high = operands.take_flags(Modifier::NegHi).unwrap_or_default();
    let are_negated = [in_low, in_high];
    // No manual says what `neg_hi` alone does to the addend.
    if in_high[2] && !in_low[2] {
        return Err(Unfit);
    }
    let factor = |product: usize, source: usize| {
        let term = [a, b][source].negated_if(are_negated[product][source]);
        MixedSource::half(term, are_high[product][source])
    };
    let factors = [0, 1].map(|product| [factor(product, 0), factor(product, 1)]);
    Ok((factors, addend.negated_if(in_low[2])))
}

/// The products are exact, and are added in the order of AMD's pseudocode.
fn of_halves(code: &mut Code<'_>, operands: &mut Operands, op: Op) -> Attempt {
    let ([[low_a, low_b], [high_a, high_b]], addend) = take_float_factors(operands)?;
    let partial = partial_sum(code, operands)?;
    multiply_add(code, op, partial, [low_a, low_b, MixedSource::whole(addend)], "")?;
    let clamp = operands.take_clamp();
    multiply_add(code, op, operands.result, [high_a, high_b, MixedSource::whole(partial)], &clamp)
}

fn of_brain_floats(code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    let (products, mut sum) = take_float_factors(operands)?;
    let partial = partial_sum(code, operands)?;
    let wide = [code.vector(), code.vector()];
    let ends = [(partial, String::new()), (operands.result, operands.take_clamp())];
    for (factors, (next, clamp)) in products.into_iter().zip(ends) {
        for (register, MixedSource { term, width }) in wide.into_iter().zip(factors) {
            let half = if width == Width::HighHalf { Half::High } else { Half::Low };
            unpack_brain_float(code, register, term.plain(), half)?;
        }
        let [a, b] = [0, 1].map(|index| wide[index].modified_like(factors[index].term));
        code.assemble(&format!("v_fma_f32 {next}, {a}, {b}, {sum} {clamp}"))?;
        sum = next;
    }
    Ok(())
}
