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
fn a_comparison_is_tried_at_its_constant() {
    let select = format!("v_cndmask_b32 v2, 0, 1, vcc; {STORE}");
    let cases = [
        ("v_cmp_lt_f64 vcc, 4.0, v[2:3]", "v_cmp_lt_f64 => v_cmp_le_f64"),
        ("v_cmp_lt_f64 vcc, 0x40590000, v[2:3]", "v_cmp_lt_f64 => v_cmp_le_f64"),
        ("v_cmp_lt_i64 vcc, -13, v[2:3]", "v_cmp_lt_i64 => v_cmp_le_i64"),
        ("v_cmp_lt_f32 vcc, 4.0, -v1", "v_cmp_lt_f32 => v_cmp_le_f32"),
        ("v_cmp_lt_f16 vcc, 4.0, -v1", "v_cmp_lt_f16 => v_cmp_le_f16"),
        ("s_cmpk_lt_u32 s0, 1000; s_cselect_b64 vcc, -1, 0", "s_cmpk_lt_u32 => s_cmpk_le_u32"),
        ("s_cmpk_lt_i32 s0, -1000; s_cselect_b64 vcc, -1, 0", "s_cmpk_lt_i32 => s_cmpk_le_i32"),
    ];
    for (code, rule) in cases {
        differs("gfx906", &format!("{code}; {select}"), rule);
    }
    let rule = "v_cmp_lt_f64 vcc, $a, $b => v_cmp_gt_f64 vcc, $b, $a";
    passes("gfx906", &format!("{}; {select}", cases[0].0), rule);
}

#[test]
fn a_condition_can_hold_in_all_lanes() {
    let any = "v_cmp_ne_u32 vcc, v0, v1; s_cmp_eq_u64 vcc, 0";
    let code = format!("{any}; s_cselect_b32 s0, 1, 0; v_mov_b32 v2, s0; {STORE}");
    passes("gfx906", &code, &format!("{any} => v_cmp_ne_u32 vcc, v1, v0; s_cmp_eq_u64 vcc, 0"));
    differs("gfx906", &code, &format!("{any} => v_cmp_ne_u32 vcc, v1, v0; s_cmp_eq_u64 exec, 0"));
}

#[test]
fn memory_can_equal_a_register_or_a_constant() {
    for swap in [
        "global_atomic_cmpswap v1, v[2:3], s[4:5]",
        "global_atomic_cmpswap_x2 v1, v[0:3], s[4:5]",
        "ds_cmpst_b32 v1, v2, v3",
    ] {
        passes("gfx906", swap, &format!("{swap} => $&; s_nop 0"));
        differs("gfx906", swap, &format!("{swap} => s_nop 0"));
    }
    let load = "global_load_dword v2, v1, s[4:5]; s_waitcnt vmcnt(0)";
    let test = format!("{load}; v_cmp_eq_u32 vcc, 0x1234, v2");
    let code = format!("{test}; v_cndmask_b32 v2, 0, 1, vcc; {STORE}");
    differs("gfx906", &code, &format!("{test} => {load}; s_mov_b64 vcc, 0"));
}

#[test]
fn the_operands_of_lds_instructions_have_any_value() {
    let swap = "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,1); s_waitcnt lgkmcnt(0)";
    let cases = [
        (format!("{swap}; v_max_u32 v2, v0, v1"), format!("{swap}; v_max_i32 v2, v0, v1")),
        ("ds_read_b32 v2, v1".into(), "v_and_b32 v2, -16, v1; ds_read_b32 v2, v2".into()),
        (
            "v_mul_lo_u32 v2, v0, v1; ds_read_b32 v2, v2".into(),
            "v_mul_u32_u24 v2, v0, v1; ds_read_b32 v2, v2".into(),
        ),
    ];
    for (old, new) in cases {
        let code = format!("{old}; s_waitcnt lgkmcnt(0); {STORE}");
        passes("gfx906", &code, &format!("{old} => $&; s_nop 0"));
        differs("gfx906", &code, &format!("{old} => {new}"));
    }
}

#[test]
fn lanes_meet_in_an_atomic_but_not_in_a_store() {
    let wide = "global_store_dwordx2 v1, v[2:3], s[4:5]";
    passes(
        "gfx906",
        wide,
        &format!("{wide} => global_store_dword v1, v3, s[4:5] offset:4; {STORE}"),
    );
    let by_steps =
        "ds_read_b32 %v0, v1; s_waitcnt lgkmcnt(0); v_add_u32 %v0, %v0, v2; ds_write_b32 v1, %v0";
    differs("gfx906", "ds_add_u32 v1, v2", &format!("ds_add_u32 v1, v2 => {by_steps}"));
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
    // Only the bits that the kernel sets vary.
    passes("gfx1030", &format!("s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s0; {code}"), rule);
    let rule = "v_add_f32 v2, v0, v0 mul:2 => v_add_f32_e64 v2, v0, v0";
    let code = format!("s_denorm_mode 0; v_add_f32 v2, v0, v0 mul:2; {STORE}");
    passes("gfx1030", &code, rule);
    differs("gfx1030", &format!("s_setreg_b32 hwreg(HW_REG_MODE, 9, 1), s0; {code}"), rule);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_mode_that_another_function_sets_is_tried() {
    let call = "s_call_b64 s[4:5], leaf";
    let site = format!("v_mul_f32_e64 v2, 1.0, v0\n{STORE}");
    let rules = rules("v_mul_f32 $d, 1.0, $a => v_add_f32 $d, 0x80000000, $a").verify(true);
    for (setter, expected) in
        [("s_nop 0", Verification::Passed), ("s_round_mode 2", Verification::Differs)]
    {
        for (before, inside, after) in [("", setter, &*site), (setter, &*site, "")] {
            let code = format!(
                "{before}\n{call}\n{after}\ns_endpgm\n.type leaf,@function\nleaf:\n{inside}\ns_setpc_b64 s[4:5]"
            );
            let file = crate::llvm::assembled("gfx1030", &code, "");
            let plan = Plan::survey(&Program::parse(&file).unwrap(), &rules).unwrap();
            assert_eq!(
                plan.report().sites().next().unwrap().verification(),
                Some(&expected),
                "{code}"
            );
        }
    }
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
        ("s_memtime s[0:1]", "s_memtime $d => s_mov_b64 $d, 1", "only a GPU has"),
        (
            "s_getreg_b32 s0, hwreg(HW_REG_HW_ID)",
            "s_getreg_b32 $d, _ => s_mov_b32 $d, 0",
            "only a GPU has",
        ),
        (
            "s_set_gpr_idx_on s0, gpr_idx(SRC0); v_max_u32 v2, v3, v3; s_set_gpr_idx_off",
            "v_max_u32 => v_min_u32",
            "s_set_gpr_idx_on",
        ),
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
