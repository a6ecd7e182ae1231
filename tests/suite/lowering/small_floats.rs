//! gfx942's conversions of 8-bit floats.

use amdpatch::Program;
use amdpatch::emulate::{Argument, Launch};

use super::harness::{DENORMALS, Mode, UNUSUAL};
use super::translated;
use super::trial::Trial;
use super::values::Place;
use crate::llvm::{assembled, linked};
use crate::random::Random;

#[test]
#[ignore = "needs LLVM 22"]
fn every_operand_form() {
    for to in ["gfx90a", "gfx950"] {
        Trial::of("gfx942", to).check(&[
            "v_cvt_f32_<fp8|bf8> {v}, {bits} <|src0_sel:{part}|{dpp}>",
            "v_cvt_pk_f32_<fp8|bf8> {pair}, {bits} <|src0_sel:<WORD_0|WORD_1|DWORD>|{dpp}>",
            "v_cvt_pk_<fp8|bf8>_f32 {v}, {float}, {float} <|op_sel:[0,0,1]>",
            "v_cvt_sr_<fp8|bf8>_f32 {v}, {float}, {bits} op_sel:[0,0,<0|1>,<0|1>]",
        ]);
    }
}

fn exhaustive(waves: u32, values: super::values::Values) -> Trial {
    let modes = &[DENORMALS, UNUSUAL, Mode::Random];
    Trial {
        waves,
        values,
        modes,
        has_all_lanes: true,
        cases_per_pattern: 1,
        ..Trial::of("gfx942", "gfx90a")
    }
}

/// Each pattern three times, so that it runs in each mode.
fn in_each_mode(patterns: &[&'static str]) -> Vec<&'static str> {
    patterns.iter().flat_map(|&pattern| [pattern; 3]).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_code_is_widened() {
    let counting = |Place { wave, lane, .. }, _: &mut Random| (64 * wave + lane) * 0x0101_0101;
    exhaustive(4, counting).check_as_it_is(&in_each_mode(&[
        "v_cvt_f32_fp8 v2, v3 src0_sel:BYTE_0",
        "v_cvt_f32_bf8 v2, v3 src0_sel:BYTE_3",
        "v_cvt_pk_f32_fp8 v[2:3], v2",
        "v_cvt_pk_f32_bf8 v[2:3], v3 src0_sel:WORD_1",
    ]));
}

/// Every sign, exponent and top five bits of a fraction, with nothing, the least and the most below them.
/// So it has each 8-bit value, each point half way between two, and the neighbours of those.
#[test]
#[ignore = "needs LLVM 22"]
fn every_boundary_is_narrowed() {
    let boundaries = |Place { wave, register, lane }, random: &mut Random| {
        let top = (64 * wave + lane) << 18;
        match register {
            2 => top,
            3 => top | 1,
            4 => top | ((1 << 18) - 1),
            _ => random.bits() as u32,
        }
    };
    exhaustive(256, boundaries).check_as_it_is(&in_each_mode(&[
        "v_cvt_pk_fp8_f32 v6, v2, v3; v_cvt_pk_fp8_f32 v6, v4, v5 op_sel:[0,0,1]",
        "v_cvt_pk_bf8_f32 v6, v2, v3; v_cvt_pk_bf8_f32 v6, v4, v5 op_sel:[0,0,1]",
        "v_cvt_sr_fp8_f32 v6, v2, v5; v_cvt_sr_bf8_f32 v6, v3, v5 op_sel:[0,0,1,0]",
    ]));
}

/// Each lane narrows 2^19 pairs of floats, and keeps a hash of the results.
#[test]
#[ignore = "needs LLVM 22, and takes minutes"]
fn large_every_single_is_narrowed() {
    const ITEMS: u32 = 4096;
    let code = "s_load_dwordx2 s[4:5], s[0:1], 0
        v_lshl_add_u32 v0, s2, 6, v0
        v_lshlrev_b32 v1, 19, v0
        v_mov_b32 v3, 0
        v_mov_b32 v4, 0
        s_mov_b32 s3, 0x80000
        again:
        v_or_b32 v2, 0x80000000, v1
        v_cvt_pk_fp8_f32 v3, v1, v2
        v_cvt_pk_bf8_f32 v3, v1, v2 op_sel:[0,0,1]
        v_lshl_add_u32 v4, v4, 5, v4
        v_xor_b32 v4, v3, v4
        v_add_u32 v1, 1, v1
        s_sub_u32 s3, s3, 1
        s_cmp_lg_u32 s3, 0
        s_cbranch_scc1 again
        v_lshlrev_b32 v0, 2, v0
        s_waitcnt 0
        global_store_dword v0, v4, s[4:5]";
    let fields = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 8";
    let old = linked(&assembled("gfx942", code, fields), "");
    let new = translated(&old, "gfx90a").unwrap();
    let [expected, found] = [old, new].map(|file| {
        let mut options = amdpatch::ReadOptions::default();
        options.limits.instructions = u64::MAX;
        options.limits.group_instructions = u64::MAX;
        let object =
            Program::parse_with(&file, &options).unwrap().objects().next().unwrap().unwrap();
        let mut hashes = vec![0; 4 * ITEMS as usize];
        let launch =
            Launch::new(object.kernels().unwrap().next().unwrap(), [ITEMS, 1, 1], [64, 1, 1]);
        launch.run(&mut [Argument::Buffer(&mut hashes)]).unwrap();
        hashes
    });
    assert!(expected == found && expected.iter().any(|&byte| byte != 0));
}
