//! Vector and scalar arithmetic.

use super::harness::{DENORMALS, FLUSHED, UNUSUAL};
use super::trial::Trial;
use super::values::{self, Place};
use crate::random::Random;

const INTEGER_DOTS: &[&str] = &[
    "v_dot4_<i32_i8|u32_u8> {v}, {bits}, {bits}, {bits} <|clamp>",
    "v_dot8_<i32_i4|u32_u4> {v}, {bits}, {bits}, {bits} <|clamp>",
    "v_dot2_i32_i16 {v}, {bits}, {bits}, {bits} <|op_sel:{2}> <|op_sel_hi:{3}> <|clamp>",
    "v_dot2_u32_u16 {v}, {bits}, {bits}, {bits} <|op_sel:{2}> <|op_sel_hi:{3}> <|clamp>",
];

/// Whole numbers, so that no sum is rounded. v6 and v7 have addends, and the others pairs of factors.
fn exact_halves(place: Place, random: &mut Random) -> u32 {
    if place.register < 6 { values::small_halves(random) } else { values::small(random).to_bits() }
}

fn exact_brain_floats(place: Place, random: &mut Random) -> u32 {
    if place.register < 6 {
        values::small_brain_floats(random)
    } else {
        values::small(random).to_bits()
    }
}

const DOT_OF_HALVES: &str = "v_dot2_f32_f16 <{v}|v6>, <{v}|{v}|s8|1.0|0x40003c00>, <{v}|{v}|s9|-2.0>, <v6|v7|0|4.0> \
     <|op_sel:{2}> <|op_sel_hi:{3}> <|neg_lo:{3}> <|neg_hi:{2}> <||clamp>";

fn with_exact_sums(trial: Trial, values: values::Values) -> Trial {
    Trial { values, modes: &[DENORMALS, FLUSHED], ..trial }
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx906_to_gfx900() {
    let trial = Trial::of("gfx906", "gfx900");
    trial.check(INTEGER_DOTS);
    trial.check(&[
        "v_fmac_f32 {v}, {bits}, {v}",
        "v_fmac_f32_e64 {v}, {float}, {float} {out}",
        "v_fmac_f32 {v}, {vfloat}, {vfloat} {dpp}",
        "v_xnor_b32 {v}, {bits}, {bits}",
        "v_xnor_b32 {v}, {v}, {v} {dpp}",
        "v_xnor_b32 {v}, <{bits}|sext({v})>, <{bits}|sext({v})> {dst_sel} src0_sel:{part} src1_sel:{part}",
    ]);
    Trial { cases_per_pattern: 120, ..trial }.check(&[
        "v_fma_mix<_f32|lo_f16|hi_f16> {v}, {float}, {float}, {float} op_sel:{3} op_sel_hi:{3} <||clamp>",
        "v_fma_mix<_f32|lo_f16|hi_f16> {v}, {float}, {float}, {float} op_sel:{3} op_sel_hi:[1,1,<0|1>]",
    ]);
    with_exact_sums(trial, exact_halves).check(&[DOT_OF_HALVES]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx900_to_gfx906() {
    Trial { cases_per_pattern: 80, ..Trial::of("gfx900", "gfx906") }.check(&[
        "v_mad_mix<_f32|lo_f16|hi_f16> {v}, {float}, {float}, {float} op_sel:{3} op_sel_hi:{3} <||clamp>",
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx908_to_older_gpus() {
    for to in ["gfx906", "gfx900"] {
        let trial = Trial::of("gfx908", to);
        trial.check(&[
            "v_dot<2c_i32_i16|4c_i32_i8|8c_i32_i4> {v}, {bits}, {bits} <|clamp>",
            "v_dot<2c_i32_i16|4c_i32_i8|8c_i32_i4> {v}, {v}, {v} {dpp}",
            "v_pk_fmac_f16_e32 {v}, {bits}, {v}",
        ]);
        with_exact_sums(trial, exact_halves)
            .check(&["v_dot2c_f32_f16 v6, <{vfloat}|s8|2.0>, {vfloat} <|clamp|{dpp}>"]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx1030_to_gfx1010() {
    let narrow = Trial::of("gfx1030", "gfx1010");
    for trial in [narrow, narrow.in_wave64()] {
        trial.check(INTEGER_DOTS);
        trial.check(&[
            "v_dot4c_i32_i8 {v}, {bits}, {v}",
            "v_dot4c_i32_i8 {v}, {v}, {v} <{dpp}|{dpp8}>",
            "v_fma_legacy_f32 {v}, {float}, {float}, {float} {out}",
            "v_fmac_legacy_f32 {v}, {float}, {float} {out}",
        ]);
        with_exact_sums(trial, exact_halves).check(&[
            DOT_OF_HALVES,
            "v_dot2c_f32_f16 v6, <{v}|s8|2.0|0x44004200>, {v}",
            "v_dot2c_f32_f16 v6, {vfloat}, {vfloat} <{dpp}|{dpp8}>",
        ]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn unfused_multiply_adds() {
    let shared = [
        "v_mad_<f32|legacy_f32> {v}, {float}, {float}, {float} <|clamp>",
        "v_mac_f32 {v}, {float}, {float} <|clamp>",
        "v_mac_f32 {v}, {vfloat}, {vfloat} {dpp}",
        "v_madak_f32 {v}, {bits}, {v}, 0x3fc12345",
        "v_madmk_f32 {v}, {bits}, 0xbf012345, {v}",
    ];
    Trial::of("gfx90a", "gfx942").check(&shared);
    let trial = Trial::of("gfx1010", "gfx1030");
    trial.check(&shared);
    trial.check(&["v_mac_legacy_f32 {v}, {float}, {float}", "v_mul_lo_i32 {v}, {bits}, {bits}"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx942_to_gfx90a() {
    let trial = Trial::of("gfx942", "gfx90a");
    trial.check(&[
        "v_mov_b64 {pair}, <{wide}|src_shared_base>",
        "v_mov_b64 {pair}, {pair} {dpp}",
        "v_fmaak_f32 {v}, {bits}, {v}, <0x3fc12345|0x3f800000>",
        "v_fmamk_f32 {v}, {bits}, <0xbf012345|0x4f800000>, {v}",
    ]);
    Trial { cases_per_pattern: 200, ..trial }
        .check(&["v_lshl_add_u64 {pair}, {wide}, <0|0|1|2|3|4|7|{v}|s12>, {wide}"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx950_to_gfx942() {
    let trial = Trial::of("gfx950", "gfx942");
    trial.check(&[
        "v_bitop3_b32 {v}, {bits}, {bits}, {bits} bitop3:0x<1|3|6|9|c|e><0|2|4|7|8|a|c>",
        "v_bitop3_b16 {v}, <{v}|{s}|-3>, <{v}|{s}|7>, <{v}|{s}|src_scc> bitop3:0x<1|3|6|9|c|e><0|2|4|7|8|a|c> op_sel:[<0|1>,<0|1>,<0|1>,<0|1>]",
        "v_cvt_pk_f16_f32 {v}, {float}, {float}",
        "v_ashr_pk_<i8|u8>_i32 {v}, {bits}, {bits}, {bits} <|op_sel:[0,0,0,1]>",
    ]);
    // No manual says which of a mode's two bits for denormals it obeys.
    Trial { modes: &[DENORMALS, FLUSHED, UNUSUAL], ..trial }
        .check(&["v_cvt_pk_bf16_f32 {v}, {float}, {float}"]);
    // The emulator drops a NaN's payload, and AMD's pseudocode keeps it.
    let finite = |place, random: &mut Random| values::any(place, random) & 0xbfff_bfff;
    Trial { values: finite, ..trial }
        .check(&["v_cvt_f32_bf16 {v}, <{vfloat}|neg(s8)|1.0|7> <|src0_sel:{part}|{dpp}>"]);
    with_exact_sums(trial, exact_brain_floats).check(&[
        "v_dot2_f32_bf16 <{v}|v6>, <{v}|s8|1.0>, {v}, <v6|v7|0|4.0> <|neg_lo:{3}> <|neg_hi:{2}> <||clamp>",
        "v_dot2c_f32_bf16 v6, {vfloat}, {vfloat} <|{dpp}>",
    ]);
}

/// No manual promises which NaN comes out, so only the usual one goes in.
#[test]
#[ignore = "needs LLVM 22"]
fn minimum_and_maximum() {
    let trial = Trial::of("gfx950", "gfx942");
    let singles = |place, random: &mut Random| {
        let bits = values::any(place, random);
        if f32::from_bits(bits).is_nan() { 0x7fc0_0000 } else { bits }
    };
    let halves = |place, random: &mut Random| {
        let bits = values::any(place, random);
        let [low, high] = [bits & 0xffff, bits >> 16]
            .map(|half| if half & 0x7fff > 0x7c00 { 0x7e00 } else { half });
        high << 16 | low
    };
    Trial { values: singles, ..trial }.check(&[
        "v_<minimum|maximum>3_f32 {v}, <{v}|abs({v})|neg(2.0)>, <{v}|s8|0>, <{v}|abs(s9)> {out}",
    ]);
    Trial { values: halves, ..trial }.check(&[
        "v_pk_<minimum|maximum>3_f16 {v}, {v}, <{v}|s8>, <{v}|1.0> op_sel:{3} op_sel_hi:{3} <||clamp>",
        "v_pk_<minimum|maximum>3_f16 {v}, {v}, {v}, 2.0 op_sel_hi:[1,1,0] neg_lo:[0,0,<0|1>] neg_hi:[0,0,1]",
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_truth_table() {
    let patterns: Vec<String> =
        (0..=255).map(|table| format!("v_bitop3_b32 {{v}}, v2, v3, v4 bitop3:{table}")).collect();
    let patterns: Vec<&str> = patterns.iter().map(String::as_str).collect();
    Trial { cases_per_pattern: 1, waves: 3, ..Trial::of("gfx950", "gfx942") }
        .check_as_it_is(&patterns);
}

#[test]
#[ignore = "needs LLVM 22"]
fn scalar_floats() {
    let mut patterns = vec![
        "s_fmaak_f32 {s}, {scalar}, {scalar}, 0x3fc12345".to_owned(),
        "s_fmamk_f32 {s}, {scalar}, 0xbf012345, {scalar}".to_owned(),
        "s_cvt_pk_rtz_f16_f32 {s}, {scalar}, {scalar}".to_owned(),
    ];
    for kind in ["f32", "f16"] {
        for name in "add sub mul min max fmac".split(' ') {
            patterns.push(format!("s_{name}_{kind} {{s}}, {{scalar}}, {{scalar}}"));
        }
        for name in "ceil floor trunc rndne".split(' ') {
            patterns.push(format!("s_{name}_{kind} {{s}}, {{scalar}}"));
        }
        for name in "eq neq lt nlt le nle gt ngt ge nge lg nlg o u".split(' ') {
            patterns.push(format!("s_cmp_{name}_{kind} <s8|{{scalar}}>, <s8|{{scalar}}>"));
        }
    }
    for name in "f32_i32 f32_u32 i32_f32 u32_f32 f16_f32 f32_f16 hi_f32_f16".split(' ') {
        patterns.push(format!("s_cvt_{name} {{s}}, {{scalar}}"));
    }
    let patterns: Vec<&str> = patterns.iter().map(String::as_str).collect();
    // A wave has only one value of each scalar register.
    let trial = Trial { cases_per_pattern: 6, waves: 64, ..Trial::of("gfx1151", "gfx1100") };
    trial.check(&patterns);
    Trial { cases_per_pattern: 2, ..trial.in_wave64() }.check_as_it_is(&patterns);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_gfx1100_gets_wrong_or_does_not_take() {
    Trial::of("gfx1151", "gfx1100").check(&[
        "v_mad_<u64_u32|i64_i32> {pair}, <null|s12>, {bits}, {bits}, {wide} <|clamp>",
        "v_<add_f32|mul_f32|max_f32>_e64_dpp {v}, {vfloat}, <s8|neg(s9)|1.0> {out} <{dpp}|{dpp8}>",
        "v_add_f16_e64_dpp v2.l, v3.h, <s8|neg(s9)> {dpp}",
        "v_cmp_lt_i32_e64_dpp s12, {v}, <s8|7> {dpp}",
    ]);
}
