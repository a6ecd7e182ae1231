//! Matrix products. Their factors are in the first 16 registers of each kind, and their addends in the others.

use super::harness::{DENORMALS, Harness, Mode, UNUSUAL};
use super::trial::Trial;
use super::values::{self, Place, Values};
use crate::random::Random;

const FIRST_ADDEND: u32 = 16;

fn trial(from: &str, to: &'static str, values: Values) -> Trial {
    let harness = Harness { vectors: 48, accumulators: 48, ..Harness::new(from) };
    let modes = &[DENORMALS, UNUSUAL, Mode::Random];
    Trial { harness, values, modes, cases_per_pattern: 10, waves: 4, ..Trial::of(from, to) }
}

/// `words` registers for each factor. The result is the addend, or apart from it, or over a factor.
fn patterns(names: &str, words: u32, sums: u32) -> [String; 2] {
    let factor = format!("<v|a>[<4:{}|8:{}>]", 3 + words, 7 + words);
    ["v", "a"].map(|file| {
        let at = |first: u32| format!("{file}[{first}:{}]", first + sums - 1);
        let result = if sums == 4 {
            format!("<{}|{}|{}|{}>", at(16), at(32), at(4), at(8))
        } else {
            format!("<{}|{}>", at(16), at(32))
        };
        format!(
            "v_mfma_{names} {result}, {factor}, {factor}, <{}|{}|0> <||blgp:1|blgp:3>",
            at(16),
            at(16)
        )
    })
}

fn check(trial: Trial, small: &str, large: &str, words: u32) {
    let all = [patterns(small, words, 4), patterns(large, words, 16)].concat();
    trial.check(&all.iter().map(String::as_str).collect::<Vec<_>>());
}

/// Whole numbers, so that no sum is rounded.
fn exact(place: Place, random: &mut Random, factors: fn(&mut Random) -> u32) -> u32 {
    if place.register < FIRST_ADDEND { factors(random) } else { values::small(random).to_bits() }
}

#[test]
#[ignore = "needs LLVM 22"]
fn integers() {
    check(trial("gfx942", "gfx90a", values::any), "i32_16x16x32_i8", "i32_32x32x16_i8", 2);
    for to in ["gfx942", "gfx90a"] {
        check(trial("gfx950", to, values::any), "i32_16x16x64_i8", "i32_32x32x32_i8", 4);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn floats() {
    let singles: Values = |_, random| values::small(random).to_bits();
    for to in ["gfx90a", "gfx950"] {
        check(trial("gfx942", to, singles), "f32_16x16x8_xf32", "f32_32x32x4_xf32", 2);
    }
    let halves: Values = |place, random| exact(place, random, values::small_halves);
    check(trial("gfx950", "gfx942", halves), "f32_16x16x32_f16", "f32_32x32x16_f16", 4);
    let brain_floats: Values = |place, random| exact(place, random, values::small_brain_floats);
    check(trial("gfx950", "gfx942", brain_floats), "f32_16x16x32_bf16", "f32_32x32x16_bf16", 4);
}

#[test]
#[ignore = "needs LLVM 22"]
fn eight_bit_floats() {
    // In either format, these are small multiples of a half.
    let dense: Values = |place, random| {
        exact(place, random, |random| {
            (0..4).fold(0, |word, _| word << 8 | random.pick(&[0, 0x40, 0x44, 0xc0, 0xc4, 0x48]))
        })
    };
    for formats in ["fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"] {
        let trial = Trial { cases_per_pattern: 3, ..trial("gfx942", "gfx90a", dense) };
        check(trial, &format!("f32_16x16x32_{formats}"), &format!("f32_32x32x16_{formats}"), 2);
    }
}

/// v[4:5] has every code in each of its bytes, and v[8:9] has just one 1.0 in each row. So every sum has one
/// product, which is the value of a code.
#[test]
#[ignore = "needs LLVM 22"]
fn every_eight_bit_float_is_a_factor() {
    const ONE: u32 = 0x40;
    let values: Values = |Place { wave, register, lane }, _| {
        let byte = wave / 16;
        match register {
            4 | 5 => (16 * (wave % 16) + lane % 16) * 0x0101_0101,
            8 | 9 if lane / 16 == byte % 4 && register - 8 == byte / 4 => ONE << (8 * (byte % 4)),
            _ => 0,
        }
    };
    Trial { waves: 128, cases_per_pattern: 1, ..trial("gfx942", "gfx90a", values) }.check_as_it_is(
        &[
            "v_mfma_f32_16x16x32_fp8_fp8 v[16:19], v[4:5], v[8:9], 0",
            "v_mfma_f32_16x16x32_fp8_fp8 v[16:19], v[8:9], v[4:5], 0",
            "v_mfma_f32_16x16x32_fp8_fp8 a[16:19], a[8:9], a[4:5], 0",
            "v_mfma_f32_16x16x32_bf8_fp8 v[16:19], v[4:5], v[8:9], 0",
            "v_mfma_f32_16x16x32_fp8_bf8 v[16:19], v[4:5], v[8:9], 0",
            "v_mfma_f32_16x16x32_bf8_bf8 v[16:19], v[8:9], v[4:5], 0",
        ],
    );
}
