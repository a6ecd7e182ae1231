//! `patch --verify`. Each difference is paired with the nearest rewrite that has none.

use amdpatch::{Plan, Program, Rules, Verification};

use crate::linting::kernel_for;
use crate::support::*;

const STORE: &str = "global_store_dword v1, v2, s[4:5]";

/// What came of the one site, with its refusal.
fn verify(gpu: &str, code: &str, rule: &str) -> (Option<Verification>, String) {
    let file = kernel_for(gpu, code);
    let plan = Plan::survey(&Program::parse(&file).unwrap(), &rules(rule).verify(true)).unwrap();
    let [site] = Vec::from_iter(plan.report().sites())[..] else { panic!("not one site") };
    assert_eq!(plan.check().is_ok(), site.refusal().is_none());
    (site.verification().cloned(), site.refusal().unwrap_or_default().into())
}

#[track_caller]
fn passes(gpu: &str, code: &str, rule: &str) {
    assert_eq!(verify(gpu, code, rule), (Some(Verification::Passed), String::new()));
}

#[track_caller]
fn differs(gpu: &str, code: &str, rule: &str) -> String {
    let (verification, refusal) = verify(gpu, code, rule);
    assert_eq!(verification, Some(Verification::Differs), "{refusal}");
    refusal
}

/// The numbers that follow an equals sign.
fn values_in(counterexample: &str) -> Vec<u32> {
    let digits =
        counterexample.split("=0x").skip(1).map(|rest| rest.split([' ', ',']).next().unwrap());
    digits.map(|digits| u32::from_str_radix(digits, 16).unwrap()).collect()
}

#[test]
fn a_narrower_product_is_refused_with_a_counterexample() {
    let code = format!("v_mul_lo_u32 v2, v0, v3; {STORE}");
    for gpu in ["gfx906", "gfx1030"] {
        let refusal = differs(gpu, &code, "v_mul_lo_u32 => v_mul_u32_u24");
        let [a, b, old, new] = values_in(&refusal)[..] else { panic!("{refusal}") };
        assert_eq!([old, new], [a.wrapping_mul(b), (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff)]);
        assert_ne!(old, new);
        passes(gpu, &code, "v_mul_lo_u32 $d, $a, $b => v_mul_lo_u32 $d, $b, $a");
    }
}

#[test]
fn edge_values_are_tried() {
    let cases = [
        ("v_mul_f32 v2, 2.0, v0", "v_add_f32 v2, v0, v0", "v_fma_f32 v2, 2.0, v0, 0"),
        ("v_min_i32 v2, 0, v0", "v_min3_i32 v2, 0, v0, v0", "v_min_u32 v2, 0, v0"),
        (
            "v_ffbl_b32 v2, v0",
            "v_bfrev_b32 v2, v0; v_ffbh_u32 v2, v2",
            "v_ffbl_b32 v2, v0; v_and_b32 v2, 31, v2",
        ),
        (
            "v_sub_f32 v2, v0, v3",
            "v_subrev_f32 v2, v3, v0",
            "v_sub_f32 v2, v3, v0; v_mul_f32 v2, -1.0, v2",
        ),
        (
            "v_min_u32 v2, 0x12345678, v0",
            "v_min_u32 v2, 0x12345678, v0; v_nop",
            "v_min_u32 v2, 0x12345679, v0",
        ),
    ];
    for (old, right, wrong) in cases {
        passes("gfx906", &format!("{old}; {STORE}"), &format!("{old} => {right}"));
        differs("gfx906", &format!("{old}; {STORE}"), &format!("{old} => {wrong}"));
    }
}

#[test]
fn only_what_is_live_is_compared() {
    let rule = "v_add_u32 $d, $a, $b => v_sub_u32 $d, $a, $b";
    passes("gfx906", &format!("v_add_u32 v3, v0, v1; {STORE}"), rule);
    differs("gfx906", &format!("v_add_u32 v2, v0, v1; {STORE}"), rule);

    // The two differ only in SCC.
    let rule = "s_add_u32 => s_add_i32";
    passes("gfx906", &format!("s_add_u32 s0, s1, s2; v_mov_b32 v2, s0; {STORE}"), rule);
    let carried = format!("s_add_u32 s0, s1, s2; s_addc_u32 s0, 0, 0; v_mov_b32 v2, s0; {STORE}");
    assert!(differs("gfx906", &carried, rule).contains("leaves scc="));

    let through_temporary = "v_not_b32 $d, $a => v_mov_b32 %v0, -1; v_xor_b32 $d, $a, %v0";
    passes("gfx906", &format!("v_not_b32 v2, v0; {STORE}"), through_temporary);
}

#[test]
fn a_partial_exec_is_tried() {
    let code = format!("v_readfirstlane_b32 s0, v0; v_mov_b32 v2, s0; {STORE}");
    let refusal =
        differs("gfx906", &code, "v_readfirstlane_b32 $d, $a => v_readlane_b32 $d, $a, 0");
    assert!(refusal.contains("with exec=0x"), "{refusal}");

    // The lanes that are off are stored later.
    let code = format!("v_cmpx_lt_u32 vcc, 3, v0; v_not_b32 v2, v0; s_mov_b64 exec, -1; {STORE}");
    let in_all_lanes = "v_not_b32 => s_or_saveexec_b64 %s[0:1], -1; $&; s_mov_b64 exec, %s[0:1]";
    differs("gfx906", &code, in_all_lanes);
    passes("gfx906", &code, &in_all_lanes.replace("-1", "0"));
}

#[test]
fn the_kernels_own_float_mode_is_used() {
    let rule = "v_mul_f32 $d, 1.0, $a => v_ldexp_f32 $d, $a, 0";
    passes("gfx906", &format!("v_mul_f32 v2, 1.0, v0; {STORE}"), rule);
    // `v_mad_f32` has no denormals, and this kernel does.
    let rule = "v_mul_f32 $d, $a, $b; v_add_f32 $d, $d, $c => v_mad_f32 $d, $a, $b, $c";
    differs("gfx906", &format!("v_mul_f32 v2, v0, v1; v_add_f32 v2, v2, v3; {STORE}"), rule);
    // Adding -0 changes nothing, but when rounding down.
    let rule = "v_mul_f32 $d, 1.0, $a => v_add_f32 $d, 0x80000000, $a";
    let code = format!("v_mul_f32 v2, 1.0, v0; {STORE}");
    passes("gfx1030", &code, rule);
    assert!(differs("gfx1030", &format!("s_round_mode 2; {code}"), rule).contains("mode=0x"));
}

#[test]
fn memory_and_branches_are_compared() {
    passes("gfx906", STORE, "global_store_dword => $&; s_waitcnt vmcnt(0)");
    assert!(
        differs("gfx906", STORE, "global_store_dword => global_store_short").contains("of memory")
    );
    let write = "ds_write_b32 v1, v2";
    passes(
        "gfx906",
        write,
        "ds_write_b32 $a, $d => ds_write_b16 $a, $d; ds_write_b16_d16_hi $a, $d offset:2",
    );
    assert!(differs("gfx906", write, "ds_write_b32 => ds_or_b32").contains("of LDS"));
    let read = format!("ds_read_i8 v2, v1; s_waitcnt lgkmcnt(0); {STORE}");
    differs("gfx906", &read, "ds_read_i8 => ds_read_u8");

    let branch = format!("s_cbranch_scc0 2; {STORE}");
    passes("gfx906", &branch, "s_cbranch_scc0 $to => s_cbranch_scc1 .Lover; s_branch $to; .Lover:");
    assert!(
        differs("gfx906", &branch, "s_cbranch_scc0 => s_cbranch_scc1")
            .contains("branches to 12 bytes")
    );
    assert!(differs("gfx906", "v_nop", "v_nop => s_trap 2").contains("the kernel traps"));
}

#[test]
fn what_cannot_be_run_is_untested_and_never_passed() {
    let cases = [
        (
            "image_load v0, v0, s[0:7] dmask:0x1",
            "image_load => $&; s_nop 0",
            "does not model `image_load",
        ),
        ("s_barrier", "s_barrier => s_nop 0", "depends on other code"),
        ("v_nop", "v_nop => .Lagain:; s_branch .Lagain", "does not end"),
        ("s_trap 2", "s_trap => s_nop 0", "the original faults"),
    ];
    for (code, rule, expected) in cases {
        let (verification, refusal) = verify("gfx906", code, rule);
        let Some(Verification::Untested(reason)) = verification else {
            panic!("{code}: {refusal}")
        };
        assert!(reason.contains(expected), "{reason}");
    }
    let file = fixture("catalyst/sha256-cypress.unpatched.bin");
    let plan = Plan::new(&Program::parse(&file).unwrap(), &Rules::bfi_int().verify(true)).unwrap();
    assert!(plan.report().sites().all(|site| site.verification().unwrap().name() == "untested"));
}

#[test]
fn the_command_counts_each_outcome() {
    let file = kernel_for(
        "gfx906",
        &format!("v_xor_b32 v2, v0, v0; v_xor_b32 v1, v0, v3; s_barrier; {STORE}"),
    );
    let sandbox = Sandbox::with(&[("in", &file)]);
    let line = "patch in -e 'v_xor_b32 => v_sub_u32' -e 's_barrier => $&; s_nop 0' -o out";
    let ran = sandbox.run(&format!("{line} --verify")).fails(1, "the two sides differ");
    assert!(ran.stdout.contains("1 passed, 1 differed, 1 untested"), "{}", ran.stdout);
    assert_eq!(sandbox.names(), ["in"]);

    let ran = sandbox.run(&format!("{line} --verify --allow-partial --json"));
    assert!(ran.stderr.contains("1 site went untested"), "{}", ran.stderr);
    let report = ran.json();
    let outcomes = [0, 1, 2].map(|index| report["sites"][index]["verification"].clone());
    assert_eq!(outcomes, ["passed", "differs", "untested"]);
    assert!(sandbox.run(&format!("{line} --json")).json().get("verified").is_none());
}
