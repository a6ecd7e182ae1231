//! Rounding, against the port of LLVM's APFloat.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float as Soft, FloatConvert, Round};

use super::{Bf16, Direction, F16, Float, Format, Rounding};
use crate::emulate::junk::mixed;

const DIRECTIONS: [(Direction, Round); 4] = [
    (Direction::NearestEven, Round::NearestTiesToEven),
    (Direction::Up, Round::TowardPositive),
    (Direction::Down, Round::TowardNegative),
    (Direction::TowardZero, Round::TowardZero),
];

fn assert_same<S: Soft>(ours: u64, theirs: S, format: Format, what: impl std::fmt::Debug) {
    if theirs.is_nan() {
        assert!(format.decode(ours).is_nan(), "{what:x?}");
    } else {
        assert_eq!(u128::from(ours), theirs.to_bits(), "{what:x?}");
    }
}

/// Each value of the format, those halfway between two, and the doubles next to all of them.
fn check_every_code<S: Soft + FloatConvert<Double>>(
    format: Format,
    directions: &[(Direction, Round)],
) where
    Double: FloatConvert<S>,
{
    for code in 0..1 << format.bits() {
        let value = format.decode(code);
        let wide: Double = S::from_bits(code.into()).convert(&mut false).value;
        assert!(
            value.to_bits() == wide.to_bits() as u64 || (value.is_nan() && wide.is_nan()),
            "{code:#x}"
        );
        let step = value - format.decode(code.saturating_sub(1));
        for near in [value, value + step / 2.0, value + step] {
            for input in [near.next_down(), near, near.next_up()] {
                for &(direction, round) in directions {
                    let ours = format.encode(input, Rounding { direction, saturates: false });
                    let theirs: S = Double::from_bits(input.to_bits().into())
                        .convert_r(round, &mut false)
                        .value;
                    assert_same(ours, theirs, format, (input, direction));
                }
            }
        }
    }
}

#[test]
fn narrow_formats_round_as_apfloat_does() {
    check_every_code::<Half>(Format::F16, &DIRECTIONS);
    check_every_code::<BFloat>(Format::BF16, &DIRECTIONS);
    check_every_code::<Float8E5M2>(Format::BF8, &DIRECTIONS[..1]);
    check_every_code::<Float8E4M3FN>(Format::FP8, &DIRECTIONS[..1]);
}

fn check_arithmetic<F: Float, S: Soft>() {
    let format = F::FORMAT;
    for seed in 0..40_000 {
        let [a, b, mut c] = [0, 1, 2].map(|index| mixed(3 * seed + index) >> (64 - format.bits()));
        // A random addend seldom cancels the product.
        if seed % 2 == 0 {
            let product = F::product(F::with_bits(a), F::with_bits(b), Rounding::NEAREST);
            c = product.negated().bits() ^ (c % 4);
        }
        let [x, y, z] = [a, b, c].map(F::with_bits);
        let [p, q, r] = [a, b, c].map(|bits| S::from_bits(bits.into()));
        for (direction, round) in DIRECTIONS {
            let rounding = Rounding { direction, saturates: false };
            let what = (a, b, c, direction);
            assert_same(F::sum(x, z, rounding).bits(), p.add_r(r, round).value, format, what);
            assert_same(F::product(x, y, rounding).bits(), p.mul_r(q, round).value, format, what);
            assert_same(
                F::fused(x, y, z, rounding).bits(),
                p.mul_add_r(q, r, round).value,
                format,
                what,
            );
        }
    }
}

#[test]
fn sums_and_products_are_rounded_once() {
    check_arithmetic::<F16, Half>();
    check_arithmetic::<Bf16, BFloat>();
    check_arithmetic::<f32, Single>();
}

/// The sums of the magnitudes of each format's finite values, and its largest, from ml_dtypes 0.7.0.
#[test]
fn the_other_small_formats_have_the_values_of_ml_dtypes() {
    let expected = [
        (Format::FP8_FNUZ, 5887.875, 240.0),
        (Format::BF8_FNUZ, 720895.9997558594, 57344.0),
        (Format::FP6, 168.0, 7.5),
        (Format::BF6, 350.0, 28.0),
        (Format::FP4, 36.0, 6.0),
    ];
    for (format, sum, largest) in expected {
        let finite =
            Vec::from_iter((0..1 << format.bits()).filter(|&code| format.decode(code).is_finite()));
        let magnitudes = Vec::from_iter(finite.iter().map(|&code| format.decode(code).abs()));
        assert_eq!(magnitudes.iter().sum::<f64>(), sum);
        assert_eq!(magnitudes.into_iter().fold(0.0, f64::max), largest);
        for code in finite {
            assert_eq!(format.encode(format.decode(code), Rounding::NEAREST), code);
        }
    }
    // As in ml_dtypes, what overflows is NaN, and there is no -0.
    assert_eq!(Format::FP8_FNUZ.encode(248.0, Rounding::NEAREST), 0x80);
    assert_eq!(Format::FP8_FNUZ.encode(247.0, Rounding::NEAREST), 0x7f);
    assert_eq!(Format::BF8_FNUZ.encode(-1e-9, Rounding::NEAREST), 0);
}
