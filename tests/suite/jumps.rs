//! Jumps through registers, and other ways into the middle of a function.

use amdpatch::{Plan, Program};

use crate::llvm::*;
use crate::safety::FUSE;
use crate::support::*;

/// The two instructions of a match of `FUSE`, with this line between them.
fn nots(between: &str) -> String {
    format!("v_not_b32 v0, v1\n{between}\nv_not_b32 v0, v0")
}

fn kernel(gpu: &str, code: &str) -> Vec<u8> {
    linked(&assembled(gpu, &code.replace(';', "\n"), ""), "")
}

#[track_caller]
fn refuses(file: &[u8], rule: &str, reason: &str) {
    let error = refused(file, &rules(rule)).to_string();
    assert!(error.contains(reason), "{error}");
}

const TENSILE: &str = "s_getpc_b64 s[0:1]; s_add_i32 s2, .Lfar, 4; s_add_u32 s0, s0, s2; s_addc_u32 s1, s1, 0; s_setpc_b64 s[0:1]";

#[test]
#[ignore = "needs LLVM 22"]
fn tensiles_far_branch_may_land_anywhere() {
    let file = kernel("gfx906", &format!("{TENSILE}; s_add_i32 s2, s3, 4; {}", nots(".Lfar:")));
    refuses(&file, FUSE, "lands inside");
    let plan_of = |rule| {
        Plan::survey(&Program::parse(&file).unwrap(), &rules(rule)).unwrap().report().clone()
    };
    let report = plan_of("s_add_i32 => s_sub_i32");
    let refusals: Vec<_> = report.sites().map(|site| site.refusal()).collect();
    assert!(
        matches!(refusals[..], [Some(why), None] if why.contains("address calculation")),
        "{refusals:?}"
    );
    assert_eq!(plan_of("v_not_b32 => v_bfrev_b32").rewritten(), 2);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_jump_whose_targets_are_unknown_refuses_every_sequence_of_its_function() {
    for (gpu, jump) in [
        ("gfx906", "s_setpc_b64 s[0:1]"),
        ("gfx906", "s_setpc_b64 s[30:31]"),
        ("gfx906", "s_load_dwordx2 s[0:1], s[4:5], 0; s_setpc_b64 s[0:1]"),
        ("gfx906", "v_readfirstlane_b32 s0, v2; s_swappc_b64 s[2:3], s[0:1]"),
        ("gfx906", "s_getpc_b64 s[0:1]; s_cselect_b64 s[0:1], s[0:1], s[2:3]; s_setpc_b64 s[0:1]"),
        (
            "gfx906",
            "s_getpc_b64 s[0:1]; .Lagain: s_add_u32 s0, s0, 4; s_cbranch_scc0 .Lagain; s_setpc_b64 s[0:1]",
        ),
        ("gfx906", "s_cbranch_scc0 .Lover; s_getpc_b64 s[0:1]; .Lover: s_setpc_b64 s[0:1]"),
        ("gfx906", "s_getpc_b64 s[4:5]; s_movreld_b32 s2, s3; s_setpc_b64 s[4:5]"),
        ("gfx906", "s_cbranch_g_fork s[0:1], s[2:3]"),
        ("gfx906", "s_cbranch_join s0"),
        ("gfx906", "s_rfe_b64 s[0:1]"),
        ("gfx1250", "s_add_pc_i64 s[0:1]"),
        ("gfx1250", "s_set_pc_i64 s[0:1]"),
    ] {
        let file = kernel(gpu, &format!("{}; {jump}", nots("")));
        refuses(&file, FUSE, "are not known");
        patched(&file, &rules("v_not_b32 => v_bfrev_b32"));
    }
    // Another function's jump is no reason.
    let other = format!("{}; s_endpgm; .type other,@function; other: s_setpc_b64 s[0:1]", nots(""));
    patched(&kernel("gfx906", &other), &rules(FUSE));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_constant_address_is_followed_through_copies_additions_and_branches() {
    let get = "s_getpc_b64 s[0:1]; .Lpc:";
    for (gpu, jump) in [
        (
            "gfx906",
            format!(
                "{get} s_mov_b64 s[2:3], s[0:1]; s_add_u32 s2, s2, .Lfar-.Lpc; s_addc_u32 s3, s3, 0; s_setpc_b64 s[2:3]"
            ),
        ),
        (
            "gfx906",
            format!(
                "{get} s_add_u32 s2, .Lfar-.Lpc, s0; s_addc_u32 s3, s1, 0; s_swappc_b64 s[0:1], s[2:3]"
            ),
        ),
        (
            "gfx906",
            format!(
                "{get} s_add_u32 s0, s0, 400; s_sub_u32 s0, s0, 400-(.Lfar-.Lpc); s_setpc_b64 s[0:1]"
            ),
        ),
        (
            "gfx906",
            format!(
                "{get} .fill 300, 4, 0xbf800000; s_add_u32 s0, s0, .Lfar-.Lpc; s_setpc_b64 s[0:1]"
            ),
        ),
        (
            "gfx906",
            format!(
                "s_branch .Lget; .Ladd: s_add_u32 s0, s0, .Lfar-.Lpc; s_setpc_b64 s[0:1]; .Lget: {get} s_branch .Ladd"
            ),
        ),
        (
            "gfx906",
            format!(
                "{get} v_writelane_b32 v2, s0, 3; v_writelane_b32 v2, s1, 4; v_readlane_b32 s4, v2, 3; s_add_u32 s4, s4, .Lfar-.Lpc; s_setpc_b64 s[4:5]"
            ),
        ),
        (
            "gfx906",
            "s_call_b64 s[0:1], .Lpc; .Lpc: s_add_u32 s0, s0, .Lfar-.Lpc; s_setpc_b64 s[0:1]"
                .into(),
        ),
        (
            "gfx1201",
            format!(
                "{get} s_sext_i32_i16 s1, s1; s_add_co_u32 s2, s0, .Lfar-.Lpc-4; s_add_nc_u64 s[2:3], s[2:3], 4; s_setpc_b64 s[2:3]"
            ),
        ),
    ] {
        refuses(
            &kernel(gpu, &format!("{jump}; {}", nots(".Lfar:"))),
            FUSE,
            "a branch lands inside the match, at",
        );
        patched(&kernel(gpu, &format!("{jump}; .Lfar: {}", nots(""))), &rules(FUSE));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn all_that_goes_into_a_jumps_address_stays() {
    let code = "s_movk_i32 s6, 8; s_cbranch_scc0 .Lon; s_lshl_b32 s6, s6, 1; .Lon: s_brev_b32 s7, s7; s_getpc_b64 s[0:1]; s_mov_b64 s[2:3], s[0:1]; \
        s_add_u32 s2, s2, s6; s_sleep 1; s_addc_u32 s3, s3, 0; s_sleep 2; s_setpc_b64 s[2:3]";
    let file = kernel("gfx906", code);
    for rule in [
        "s_movk_i32 $d, 8 => s_movk_i32 $d, 12",
        "s_lshl_b32 => s_lshr_b32",
        "s_mov_b64 => s_brev_b64",
        "s_add_u32 => s_sub_u32",
        "s_addc_u32 => s_subb_u32",
        "s_sleep 1 => s_not_b32 s7, s7",
        "s_brev_b32 $d, $s => s_brev_b32 s6, $s",
        "s_sleep 2 => s_mov_b32 s2, 0",
    ] {
        refuses(&file, rule, "address calculation");
    }
    for rule in ["s_brev_b32 => s_not_b32", "s_sleep 2 => s_not_b32 s7, s7"] {
        patched(&file, &rules(rule));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_offset_is_followed_through_a_vector_register() {
    let code = "v_mov_b32 v2, 8; v_readfirstlane_b32 s2, v2; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, s2; s_setpc_b64 s[0:1]";
    refuses(&kernel("gfx906", code), "v_mov_b32 $d, 8 => v_mov_b32 $d, 12", "address calculation");
}

#[test]
#[ignore = "needs LLVM 22"]
fn tensiles_far_branch_may_leave_its_function() {
    let file = |other: String| {
        kernel("gfx906", &format!("{TENSILE}; .type other,@function; other: {other}"))
    };
    refuses(&file(nots(".Lfar:")), FUSE, "a branch lands inside the match");
    patched(&file(format!(".Lfar: {}", nots(""))), &rules(FUSE));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_calls_and_returns_that_clang_makes_are_known() {
    let body = r#"void k(global int *p);
        __attribute__((noinline)) int leaf(int x) { __asm volatile("v_not_b32 v0, v1\nv_not_b32 v0, v0"); return x * 3; }
        __attribute__((noinline)) int middle(int x) { __asm volatile("v_not_b32 v0, v1\nv_not_b32 v0, v0"); return leaf(x) + leaf(x + 1); }
        kernel void k(global int *p) { for (int i = 0; i < p[1]; i++) p[i] = middle(p[i]); }"#;
    for flags in
        ["-mcpu=gfx906", "-mcpu=gfx1201", "-mcpu=gfx906 -c", "-mcpu=gfx1250", "-mcpu=gfx906 -O0"]
    {
        let rule = "v_not_b32 $t, $a; v_not_b32 $t, $t => v_bfrev_b32 $t, $a; v_bfrev_b32 $t, $t";
        patched(&compiled("clang-22", flags, body), &rules(rule).expect(2));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_with_preloaded_arguments_has_a_second_entry() {
    let file = |words_before: usize, fields: &str| {
        assembled("gfx942", &format!(".fill {words_before}, 4, 0xbf800000\n{}", nots("")), fields)
    };
    let preloads =
        ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 2";
    refuses(&file(63, preloads), FUSE, "second entry");
    for safe in [file(63, ""), file(62, preloads), file(64, preloads)] {
        patched(&safe, &rules(FUSE));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_global_label_is_an_entry() {
    refuses(&kernel("gfx906", &nots(".globl inner\ninner:")), FUSE, "second entry");
    patched(&kernel("gfx906", &nots("inner:")), &rules(FUSE));
}
