//! Minima, maxima and medians of floats. In all of them, -0 is less than +0.

use super::formula::{Denormals, Formula, Real, formula};
use crate::emulate::float::{F16, Float, Mode};
use crate::emulate::ops::decoded::Decoded;
use crate::isa::Op::{self, *};
use crate::target::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extreme {
    Least,
    Greatest,
}

/// Which NaNs are the result, when the other source is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NanRule {
    None,
    /// Signalling ones, if the mode has its IEEE bit.
    Signalling,
    All,
}

use Extreme::{Greatest, Least};
use NanRule::{All, Signalling};

#[rustfmt::skip]
pub(super) fn formula_of(op: Op, decoded: &Decoded) -> Option<Formula> {
    let formula = match op {
        VMinF16 => of_two::<F16>(Least, Signalling), VMaxF16 => of_two::<F16>(Greatest, Signalling),
        VMinF32 => of_two::<f32>(Least, Signalling), VMaxF32 => of_two::<f32>(Greatest, Signalling),
        VMinF64 => of_two::<f64>(Least, Signalling), VMaxF64 => of_two::<f64>(Greatest, Signalling),
        VMinimumF16 => of_two::<F16>(Least, All), VMaximumF16 => of_two::<F16>(Greatest, All),
        VMinimumF32 => of_two::<f32>(Least, All), VMaximumF32 => of_two::<f32>(Greatest, All),
        VMinimumF64 => of_two::<f64>(Least, All), VMaximumF64 => of_two::<f64>(Greatest, All),

        VMin3F16 => of_three::<F16>(Least, Least, Signalling), VMax3F16 => of_three::<F16>(Greatest, Greatest, Signalling),
        VMin3F32 => of_three::<f32>(Least, Least, Signalling), VMax3F32 => of_three::<f32>(Greatest, Greatest, Signalling),
        VMinmaxF16 => of_three::<F16>(Least, Greatest, Signalling), VMaxminF16 => of_three::<F16>(Greatest, Least, Signalling),
        VMinmaxF32 => of_three::<f32>(Least, Greatest, Signalling), VMaxminF32 => of_three::<f32>(Greatest, Least, Signalling),
        VMinimum3F16 => of_three::<F16>(Least, Least, All), VMaximum3F16 => of_three::<F16>(Greatest, Greatest, All),
        VMinimum3F32 => of_three::<f32>(Least, Least, All), VMaximum3F32 => of_three::<f32>(Greatest, Greatest, All),
        VMinimummaximumF16 => of_three::<F16>(Least, Greatest, All), VMaximumminimumF16 => of_three::<F16>(Greatest, Least, All),
        VMinimummaximumF32 => of_three::<f32>(Least, Greatest, All), VMaximumminimumF32 => of_three::<f32>(Greatest, Least, All),

        VMed3F16 => formula(median::<F16>),
        VMed3F32 => formula(median::<f32>),
        _ => return None,
    };
    // Source: LLVM's `supportsMinMaxDenormModes`.
    let denormals = if decoded.family == Family::Gfx8 { Denormals::Kept } else { Denormals::ByMode };
    Some(formula.with(denormals).with_own_nans())
}

fn of_two<F: Real>(which: Extreme, rule: NanRule) -> Formula {
    formula(move |mode: Mode, a: F, b: F| extreme(which, rule.in_mode(mode), a, b))
}

fn of_three<F: Real>(first: Extreme, second: Extreme, rule: NanRule) -> Formula {
    formula(move |mode: Mode, a: F, b: F, c: F| {
        let rule = rule.in_mode(mode);
        extreme(second, rule, extreme(first, rule, a, b), c)
    })
}

impl NanRule {
    fn in_mode(self, mode: Mode) -> Self {
        if self == Signalling && !mode.has(Mode::IEEE) { Self::None } else { self }
    }
}

#[inline]
pub(crate) fn extreme<F: Float>(which: Extreme, rule: NanRule, a: F, b: F) -> F {
    match (a.value().is_nan(), b.value().is_nan()) {
        (false, false) => {
            let is_less = a.value().total_cmp(&b.value()).is_lt();
            if is_less == (which == Least) { a } else { b }
        }
        _ if rule != NanRule::None && a.is_signalling() => a.quieted(),
        _ if rule != NanRule::None && b.is_signalling() => b.quieted(),
        (true, true) => a.quieted(),
        (true, false) if rule == All => a,
        (false, true) if rule == All => b,
        (true, false) => b,
        (false, true) => a,
    }
}

fn median<F: Float>(mode: Mode, a: F, b: F, c: F) -> F {
    let rule = Signalling.in_mode(mode);
    let min = |a, b| extreme(Least, rule, a, b);
    let max = |a, b| extreme(Greatest, rule, a, b);
    if [a, b, c].iter().any(|source| source.value().is_nan()) {
        return min(min(a, b), c);
    }
    let greatest = max(max(a, b), c).value();
    if greatest == a.value() {
        max(b, c)
    } else if greatest == b.value() {
        max(a, c)
    } else {
        max(a, b)
    }
}
