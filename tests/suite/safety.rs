//! Each safety check refuses a site, and accepts its near twin.

use amdpatch::{ErrorKind, Program};

use crate::assembly::*;
use crate::support::*;

/// Nothing may grow, so a site that would need a new layout is refused too.
pub fn in_mix(rule: &str) -> amdpatch::Rules {
    rules(rule).select(amdpatch::Selection::all().kernel("mix")).keep_size(true)
}

#[track_caller]
pub fn twins(rule: &str, unsafe_file: &[u8], safe_file: &[u8], reason: &str) {
    let error = refused(unsafe_file, &in_mix(rule));
    assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(reason), "{error}");
    assert!(patched(safe_file, &in_mix(rule)) != safe_file);
}

#[track_caller]
pub fn code_twins(gpu: &str, rule: &str, unsafe_code: &str, safe_code: &str, reason: &str) {
    twins(rule, &kernel_of(gpu, unsafe_code), &kernel_of(gpu, safe_code), reason);
}

pub const FUSE: &str = "v_not_b32 $t, $a; v_not_b32 $t, $t => v_mov_b32 $t, $a";
pub const NOTS: &str = "v_not_b32 v0, v1; v_not_b32 v0, v0";

#[test]
fn a_branch_into_the_match() {
    code_twins(
        "v5",
        FUSE,
        &format!("s_cbranch_scc0 1; {NOTS}"),
        &format!("s_cbranch_scc0 0; {NOTS}"),
        "branch lands inside",
    );
    let far = |distance| {
        format!(
            "s_getpc_b64 s[0:1]; s_add_u32 s0, s0, {distance}; s_addc_u32 s1, s1, 0; s_setpc_b64 s[0:1]; {NOTS}"
        )
    };
    code_twins("v5", FUSE, &far(16), &far(12), "branch lands inside");
}

#[test]
fn the_end_of_a_function() {
    code_twins(
        "v5",
        "s_*; v_not_b32 $d, $a => s_nop 1; v_mov_b32 $d, $a",
        "s_endpgm; v_not_b32 v0, v1",
        "s_barrier; v_not_b32 v0, v1",
        "crosses the end",
    );
}

#[test]
fn a_relocated_field() {
    // The fixture's call has its two relocations on the literals of these.
    let file = fixture("hsa/mix-gfx1030.o");
    let all = instructions(&file);
    let add = all.iter().position(|one| one.mnemonic() == Some("s_getpc_b64")).unwrap();
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    let start =
        object.kernels().unwrap().next().unwrap().offset().unwrap().get() - all[0].address().get();
    let file =
        with_bytes_at(&file, (start + all[add].address().get()) as usize, &[0, 0, 0x80, 0xbf]);
    let error = refused(&file, &in_mix("s_addc_u32 $d, $a, lit($n) => s_addc_u32 $d, $a, 0"));
    assert!(error.to_string().contains("relocation"), "{error}");
    patched(&file, &in_mix("s_addc_u32 $d, $a, lit($n) => s_subb_u32 $d, $a, lit($n)"));
}

#[test]
fn a_moved_branch() {
    let file = kernel_of("v5", "s_barrier; s_branch 1; s_nop 1; s_nop 2");
    let moved = patched(&file, &in_mix("s_barrier; s_branch $to => s_branch $to"));
    assert_eq!(text_of(&moved), "s_branch 2; s_nop 0; s_nop 1; s_nop 2");
    patched(&file, &rules("s_barrier; s_branch $to => s_nop 3; s_branch $to"));
    assert!(
        refused(&file, &rules("s_branch _ => s_branch 999"))
            .to_string()
            .contains("no instruction of this function")
    );
}

#[test]
fn an_address_calculation() {
    let code = |register| format!("s_getpc_b64 s[0:1]; s_add_u32 {register}, {register}, 0x100");
    code_twins("v5", "s_add_u32 => s_sub_u32", &code("s0"), &code("s2"), "address calculation");
}

#[test]
fn a_clause() {
    let code = |length| {
        format!(
            "s_clause {length}; s_load_dword s0, s[4:5], 4; s_load_dword s1, s[4:5], 8; s_load_dword s2, s[4:5], 12"
        )
    };
    code_twins(
        "gfx1030",
        "s_load_dword s2, _, _ => s_mov_b32 s2, 0",
        &code(2),
        &code(1),
        "s_clause",
    );
}

#[test]
fn a_delay() {
    let behind = |back| {
        format!("{NOTS}; v_mov_b32 v1, 1; s_delay_alu instid0(VALU_DEP_{back}); v_mov_b32 v1, v0")
    };
    code_twins("gfx1201", FUSE, &behind(2), &behind(1), "s_delay_alu");
    let ahead = |skip| {
        format!(
            "s_delay_alu instskip({skip}) | instid1(SALU_CYCLE_1); s_barrier_wait 1; s_nop 1; v_add_f32_e64 v0, v1, v2; s_mov_b32 s0, s1"
        )
    };
    code_twins(
        "gfx1201",
        "v_add_f32 $d, $a, $b => v_sub_f32 $d, $a, $b",
        &ahead("SKIP_2"),
        &ahead("NEXT"),
        "s_delay_alu",
    );
}

#[test]
fn what_the_gpu_lacks_or_limits() {
    let fma = "v_fma_f32 v0, v1, v2, v0";
    twins(
        "v_fma_f32 => v_xor3_b32",
        &kernel_of("v5", fma),
        &kernel_of("gfx1030", fma),
        "gfx906 has no `v_xor3_b32`",
    );
    twins(
        "v_fma_f32 $d, _, _, $c => v_fma_f32 $d, s0, s1, $c",
        &kernel_of("v5", fma),
        &kernel_of("gfx1030", fma),
        "constant bus",
    );
    code_twins(
        "v5",
        "v_add_f32_e64 $d, $a, $b => v_cndmask_b32 $d, $a, $b, vcc",
        "v_add_f32_e64 v0, s1, v2",
        "v_add_f32_e64 v0, v1, v2",
        "constant bus",
    );
    code_twins(
        "v5",
        "v_add_f32 $d, $a, $b; s_nop _ => v_fma_f32 $d, $a, $b, 0",
        "v_add_f32 v0, 0x1234, v2; s_nop 0",
        "v_add_f32 v0, 1.0, v2; s_nop 0",
        "no literal",
    );
    let wide = "v_add_f64 v[0:1], v[0:1], v[0:1]";
    twins(
        "v_add_f64 $d, $a, _ => v_add_f64 $d, $a, v[1:2]",
        &kernel_of("gfx90a", wide),
        &kernel_of("v5", wide),
        "even number",
    );
    code_twins(
        "v5",
        "v_add_f32 $d, $a, $b => v_fma_f32 $d, $a, 1.0, $b",
        "v_add_f32 v0, v1, v2",
        "v_add_f32_e64 v0, v1, v2",
        "takes 8 bytes, but the match has only 4",
    );
}

#[test]
fn a_dropped_modifier() {
    for rule in ["v_add_f32 => v_xor_b32", "v_add_f32 $d, $a, $b => v_xor_b32 $d, $a, $b"] {
        code_twins("v5", rule, "v_add_f32 v0, v1, v2 mul:2", "v_add_f32_e64 v0, v1, v2", "mul:2");
        code_twins("v5", rule, "v_add_f32 v0, -v1, v2", "v_add_f32_e64 v0, v1, v2", "negation");
    }
    let swap = "v_pk_add_f16 $d, $a, $b => v_pk_add_f16 $d, $b, $a";
    code_twins(
        "v5",
        swap,
        "v_pk_add_f16 v0, v1, v2 op_sel:[1,0]",
        "v_pk_add_f16 v0, v1, v2 clamp",
        "tied to operands",
    );
}

#[test]
fn registers_that_the_descriptor_does_not_give() {
    for (gpu, old, fits, beyond) in [
        ("v5", "v_not_b32 v0, v1", "v3", "v4"),
        ("v5", "v_not_b32 v0, v1", "s32", "s41"),
        ("gfx1030", "v_not_b32 v0, v1", "v7", "v8"),
    ] {
        let file = kernel_of(gpu, old);
        let rule = |register| in_mix(&format!("v_not_b32 $d, _ => v_not_b32 $d, {register}"));
        assert!(refused(&file, &rule(beyond)).to_string().contains("descriptor give"), "{beyond}");
        patched(&file, &rule(fits));
    }
    let helper = with_code_in(&fixture("hsa/mix-gfx1030.co"), "twist", "v_not_b32 v0, v20");
    patched(&helper, &rules("v_not_b32 $d, _ => v_not_b32 $d, v19").keep_size(true));
    refused(&helper, &rules("v_not_b32 $d, _ => v_not_b32 $d, v21").keep_size(true));
}

#[test]
fn words_that_cannot_be_decoded() {
    code_twins("v5", FUSE, &format!("{NOTS}; .long 0xffffffff"), NOTS, "in doubt");
    let branch = |distance| format!("{NOTS}; s_branch {distance}; s_mov_b32 s0, 0x1234");
    code_twins("v5", FUSE, &branch(1), &branch(2), "in doubt");
}

#[track_caller]
pub fn refuses(gpu: &str, code: &str, rule: &str, reason: &str) {
    let error = refused(&kernel_of(gpu, code), &in_mix(rule));
    assert!(error.to_string().contains(reason), "{error}");
}

#[test]
fn a_captured_number_keeps_its_value() {
    let value = "another value";
    code_twins(
        "v5",
        "s_mov_b32 => s_movk_i32",
        "s_mov_b32 s0, 0x8000",
        "s_mov_b32 s0, 0x7fff",
        value,
    );
    code_twins(
        "v5",
        "s_cmp_lt_u32 => s_cmpk_lt_u32",
        "s_cmp_lt_u32 s0, -1",
        "s_cmp_lt_u32 s0, 1",
        value,
    );
    let fold = "s_movk_i32 $t, $x; s_add_i32 $t, $a, $t => s_add_i32 $t, $a, $x";
    let code = |number| format!("s_movk_i32 s0, {number}; s_add_i32 s0, s1, s0");
    code_twins("v5", fold, &code("0xfff0"), &code("0x7ff0"), value);
    let widen = "s_mov_b32 _, $x => v_rcp_f64 v[0:1], $x";
    code_twins("v5", widen, "s_mov_b32 s0, 0x40400000", "s_mov_b32 s0, 2.0", value);
}

#[test]
fn two_writes_to_one_register_keep_their_order() {
    let swap = "v_mov_b32 $a, $x; v_mov_b32 $b, $y => v_mov_b32 $b, $y; v_mov_b32 $a, $x";
    let code = |second| format!("v_mov_b32 v0, 1; v_mov_b32 {second}, 2");
    code_twins("v5", swap, &code("v0"), &code("v1"), "another order");
}

#[test]
fn an_address_calculation_may_be_spread_out() {
    let code = |between| {
        format!("s_getpc_b64 s[0:1]; {} s_add_u32 s0, s0, 0x100", format!("{between};").repeat(12))
    };
    let rule = "s_add_u32 => s_sub_u32";
    code_twins("v5", rule, &code("s_nop 0"), &code("s_mov_b64 s[0:1], 0"), "address calculation");
    let code = |[first, second]: [&str; 2]| {
        format!("s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 4; {first}; {second}")
    };
    let carry = "s_addc_u32 s1, s1, 0";
    let copy = "s_mov_b32 s2, s3";
    code_twins(
        "v5",
        "s_mov_b32 => s_not_b32",
        &code([copy, carry]),
        &code([carry, copy]),
        "address calculation",
    );
}

#[test]
fn a_clause_has_one_kind_of_access() {
    let load = |register| format!("global_load_dword {register}, v[0:1], off");
    let code = |lead| format!("{lead}; {}; {}", load("v0"), load("v1"));
    for new in ["global_store_dword v[0:1], v1, off", "flat_load_dword v1, v[0:1]"] {
        let rule = format!("{} => {new}", load("v1"));
        code_twins("gfx1030", &rule, &code("s_clause 1"), &code("s_nop 0"), "s_clause");
    }
}

#[test]
fn a_delay_keeps_its_place_and_its_producer() {
    let moved = "s_mov_b32 $a, $b; s_delay_alu $x => s_delay_alu $x; s_mov_b32 $a, $b";
    refuses(
        "gfx1201",
        "s_mov_b32 s0, s1; s_delay_alu instid0(SALU_CYCLE_1); s_not_b32 s0, s0",
        moved,
        "s_delay_alu` counts",
    );
    let swap = "v_not_b32 $a, $x; v_mov_b32 $b, $y => v_mov_b32 $b, $y; v_not_b32 $a, $x";
    let code = |wait| format!("v_not_b32 v0, 1; v_mov_b32 v1, 2; {wait}; v_bfrev_b32 v0, v0");
    code_twins(
        "gfx1201",
        swap,
        &code("s_delay_alu instid0(VALU_DEP_2)"),
        &code("s_nop 0"),
        "s_delay_alu` counts",
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn relocated_fields_keep_their_instructions() {
    let object = |first: &str, second: &str| {
        let source = format!(
            ".type mix,@function\nmix:\ns_mov_b32 s0, {first}\ns_mov_b32 s1, {second}\ns_endpgm\n"
        );
        let sandbox = Sandbox::with(&[("in.s", source.as_bytes())]);
        sandbox
            .tool("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj in.s -o in.o");
        sandbox.read("in.o")
    };
    let relocated = object("x@abs32@lo", "x@abs32@hi");
    let plain = object("0x111", "0x222");
    for new in ["s_mov_b32 $b, $y; s_mov_b32 $a, $x", "s_mov_b32 $a, $x; s_not_b32 $b, $x"] {
        twins(
            &format!("s_mov_b32 $a, $x; s_mov_b32 $b, $y => {new}"),
            &relocated,
            &plain,
            "relocation",
        );
    }
    // In a sequence, the one literal may not even go to another register.
    let [relocated, plain] = ["x@abs32@lo", "0x111"].map(|literal| object(literal, "0"));
    let rule = |new: &str| format!("s_mov_b32 $a, $x; s_mov_b32 $b, 0 => {new}");
    twins(&rule("s_mov_b32 $b, $x; s_mov_b32 $a, 0"), &relocated, &plain, "relocation");
    assert!(patched(&relocated, &in_mix(&rule("s_mov_b32 $a, $x; s_mov_b32 $b, 1"))) != relocated);
    // On its own it may.
    assert!(patched(&relocated, &in_mix("s_mov_b32 s0, $x => s_not_b32 s1, $x")) != relocated);
    for value in ["1", "0x1234"] {
        twins(
            &format!("s_mov_b32 s0, _ => s_mov_b32 s0, {value}"),
            &relocated,
            &plain,
            "relocation",
        );
    }
}

#[track_caller]
pub fn accepts(gpu: &str, code: &str, rule: &str) {
    patched(&kernel_of(gpu, code), &in_mix(rule));
}

#[test]
fn a_far_branch_may_go_backwards_or_be_one_instruction() {
    let back = |distance| {
        format!(
            "{NOTS}; s_getpc_b64 s[0:1]; s_sub_u32 s0, s0, {distance}; s_subb_u32 s1, s1, 0; s_setpc_b64 s[0:1]"
        )
    };
    code_twins("v5", FUSE, &back(8), &back(12), "branch lands inside");
    let gfx1250 = with_bytes_at(&fixture("hsa/mix-gfx1201.co"), 48, &[0x49]);
    let jump =
        |distance| with_code_in(&gfx1250, "mix", &format!("s_add_pc_i64 {distance}; {NOTS}"));
    twins(FUSE, &jump(4), &jump(8), "branch lands inside");
    let error = refused(&jump(4), &in_mix("s_add_pc_i64 4 => s_add_pc_i64 8"));
    assert!(error.to_string().contains("address calculation"), "{error}");
}

#[test]
fn a_new_branch_lands_on_an_instruction_of_its_function() {
    let code = "s_barrier; s_sleep 1; s_sleep 2; s_sleep 3";
    let rule = |new: &str| format!("s_barrier; s_sleep 1; s_sleep 2 => {new}");
    for new in ["s_branch 2", "s_branch 0; s_mov_b32 s0, 0x1234", "s_nop 1; s_branch 65534"] {
        accepts("v5", code, &rule(new));
    }
    let words = code_of(&kernel_of("v5", code), "mix").len() / 4;
    accepts("v5", code, &rule(&format!("s_branch {}", words - 2)));
    for new in
        ["s_branch 1; s_mov_b32 s0, 0x1234", &format!("s_branch {}", words - 1), "s_branch 65534"]
    {
        refuses("v5", code, &rule(new), "no instruction of this function");
    }
    // One that was there already may leave the function.
    accepts("v5", "s_cbranch_scc0 999", "s_cbranch_scc0 => s_cbranch_scc1");
}

#[test]
fn an_address_calculation_may_be_matched_if_it_stays() {
    let code = "s_sleep 1; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 64; s_sleep 2; s_addc_u32 s1, s1, 0; s_sleep 3";
    accepts(
        "v5",
        code,
        "s_add_u32 s0, s0, 64; s_sleep 2 => s_add_u32 s0, s0, 64; s_mov_b32 s2, s3",
    );
    for (sleep, is_safe) in [(1, true), (2, false), (3, true)] {
        let plan = amdpatch::Plan::new(
            &Program::parse(&kernel_of("v5", code)).unwrap(),
            &in_mix(&format!("s_sleep {sleep} => s_not_b32 s2, s3")),
        )
        .map(drop);
        assert_eq!(plan.is_ok(), is_safe, "{sleep}");
    }
}

#[test]
fn a_clause_may_change_with_its_own_count() {
    let first = "s_load_dword s0, s[4:5], 0x4";
    let second = "s_load_dword s1, s[4:5], 0x8";
    let code = format!("s_clause 0x1; {first}; {second}");
    accepts("gfx1030", &code, &format!("{second} => s_load_dword s2, s[4:5], 0x8"));
    accepts("gfx1030", &code, &format!("{code} => s_load_dwordx2 s[0:1], s[4:5], 0x4"));
    refuses("gfx1030", &code, &format!("{code} => s_clause 0x1; {first}"), "s_clause");
    let lone = "s_sleep 1; s_clause 0x1";
    refuses(
        "gfx1030",
        &format!("{lone}; {first}; {second}"),
        &format!("{lone} => s_clause 0x1; s_sleep 1"),
        "s_clause",
    );
}

#[test]
fn a_delay_counts_each_kind_on_its_own() {
    let code = |back| {
        format!(
            "v_exp_f32 v0, v1; v_not_b32 v2, v1; v_log_f32 v1, v1; v_mov_b32 v1, 1; s_delay_alu instid0(TRANS32_DEP_{back}); v_mov_b32 v1, v0"
        )
    };
    code_twins("gfx1201", "v_not_b32 => v_sqrt_f32", &code(2), &code(1), "s_delay_alu");
    accepts("gfx1201", &code(2), "v_not_b32 $d, $a => v_bfrev_b32 v3, $a");

    let code =
        |delay: &str| format!("s_delay_alu {delay}; s_mov_b32 s0, 0x1234; s_sleep 1; s_sleep 2");
    let split = "s_mov_b32 => s_movk_i32";
    let vector = "s_sleep 1 => v_nop";
    let second = |skip| format!("instskip({skip}) | instid1(SALU_CYCLE_1)");
    code_twins(
        "gfx1201",
        split,
        &code(&second("NEXT")),
        &code("instid0(SALU_CYCLE_1)"),
        "s_delay_alu",
    );
    code_twins(
        "gfx1201",
        vector,
        &code(&second("NEXT")),
        &code("instid0(SALU_CYCLE_1) | instskip(NEXT)"),
        "s_delay_alu",
    );
    code_twins(
        "gfx1201",
        "s_mov_b32 _, _ => v_mov_b32 v0, 0x1234",
        &code("instid0(SALU_CYCLE_1)"),
        &code("0"),
        "s_delay_alu",
    );
}

#[test]
fn a_lane_number_in_m0_is_not_on_the_constant_bus() {
    let code = "v_writelane_b32 v0, s0, 1";
    accepts("v5", code, "v_writelane_b32 $d, $a, _ => v_writelane_b32 $d, $a, m0");
    refuses("v5", code, "v_writelane_b32 $d, $a, _ => v_writelane_b32 $d, $a, s1", "constant bus");
    refuses("v5", code, "v_writelane_b32 $d, $a, _ => v_add_f32_e64 $d, $a, m0", "constant bus");
}

#[test]
fn an_address_calculation_lasts_until_its_result_is_used_or_lost() {
    let rule = "s_add_u32 s0, s0, 64 => s_add_u32 s0, s0, 32";
    let code = |between: &str| format!("s_getpc_b64 s[0:1]; {between}; s_add_u32 s0, s0, 64");
    for (goes_on, ends) in [
        ("s_mov_b64 s[2:3], s[0:1]", "s_mov_b64 s[0:1], s[2:3]"),
        ("s_load_dword s2, s[4:5], 0x0", "s_load_dword s2, s[0:1], 0x0"),
        ("s_cmp_eq_u64 s[0:1], 0", "s_swappc_b64 s[2:3], s[0:1]"),
    ] {
        code_twins("v5", rule, &code(goes_on), &code(ends), "address calculation");
    }
    accepts("v5", "s_getpc_b64 s[0:1]; s_and_b32 s2, s0, 3", "s_and_b32 => s_or_b32");
    accepts("v5", "s_getpc_b64 s[2:3]; s_add_u32 s0, s0, 64", rule);
}

#[test]
fn a_new_clause_takes_in_one_kind_of_instruction() {
    let load = |register| format!("global_load_dword v{register}, v[2:3], off");
    let code =
        |lead: &str, third: &str| format!("{lead}; {}; {}; {third}; {}", load(0), load(1), load(1));
    for (lead, rule) in
        [("s_clause 1", "s_clause 1 => s_clause 3"), ("s_nop 0", "s_nop 0 => s_clause 3")]
    {
        for third in
            ["v_mov_b32 v0, 0", "s_load_dword s0, s[4:5], 0", "global_store_dword v[2:3], v0, off"]
        {
            code_twins("gfx1030", rule, &code(lead, third), &code(lead, &load(0)), "would take in");
        }
    }
    accepts("gfx1030", &code("s_clause 3", &load(0)), "s_clause 3 => s_clause 1");

    // Each rule alone is safe.
    let file = kernel_of("gfx1030", &code("s_clause 1", &load(3)));
    let both = ["s_clause 1 => s_clause 3".to_owned(), format!("{} => v_mov_b32 v3, 0", load(3))];
    let both = amdpatch::Rules::from_iter(both.iter().map(|rule| rule.parse().unwrap()));
    assert!(refused(&file, &both).to_string().contains("rewritten too"));
}

#[test]
fn an_offset_that_the_gpu_gets_wrong_is_not_added() {
    let as_gfx1010 = |file: &[u8]| with_bytes_at(file, 48, &[0x33]);
    for (code, rule, erratum) in [
        (
            "flat_load_dword v0, v[2:3]",
            "flat_load_dword $d, $a => flat_load_dword $d, $a offset:16",
            "FlatSegmentOffsetBug",
        ),
        (
            "global_load_dword v0, v[2:3], off offset:16",
            "global_load_dword $d, $a, off offset:16 => flat_load_dword $d, $a offset:16",
            "FlatSegmentOffsetBug",
        ),
        (
            "scratch_load_dword v0, v2, off",
            "scratch_load_dword $d, $a, off => scratch_load_dword $d, $a, off offset:-3",
            "NegativeUnaligned",
        ),
    ] {
        let file = kernel_of("gfx1030", code);
        twins(rule, &as_gfx1010(&file), &file, erratum);
    }
    let had_one = as_gfx1010(&kernel_of("gfx1030", "flat_load_dword v0, v[2:3] offset:16"));
    patched(&had_one, &in_mix("flat_load_dword => flat_load_ubyte"));
    let rule = "scratch_load_dword $d, off, $s => scratch_load_dword $d, off, $s offset:-4";
    let code = "scratch_load_dword v0, off, s2";
    twins(rule, &kernel_of("v5", code), &kernel_of("gfx1030", code), "NegativeScratchOffsetBug");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_branch_of_0x3f_words_is_not_added_on_gfx1010() {
    let [buggy, sound] = ["gfx1010", "gfx1030"].map(|gpu| {
        crate::llvm::assembled(gpu, &format!("s_sleep 1\n{}", "s_nop 0\n".repeat(70)), "")
    });
    assert!(
        refused(&buggy, &rules("s_sleep 1 => s_branch 63")).to_string().contains("Offset3fBug")
    );
    patched(&sound, &rules("s_sleep 1 => s_branch 63"));
}

/// llvm-mc refuses each of the first, and takes each of the second.
#[test]
fn a_replacement_that_the_assembler_refuses() {
    for (old, wrong, right, reason) in [
        (
            "v_add_f32_e64 v0, v1, v2",
            "v_add_f32_e64 $d, v1, src_lds_direct",
            "v_add_f32_e64 $d, src_lds_direct, v1",
            "lds_direct",
        ),
        (
            "v_add_f32_e64 v0, v1, v2",
            "v_subrev_f32_e64 $d, src_lds_direct, v1",
            "v_sub_f32_e64 $d, src_lds_direct, v1",
            "lds_direct",
        ),
        (
            "v_add_f32_e64 v0, v1, v2",
            "v_add_u16_e64 $d, v1, 0xc400",
            "v_add_u16_e32 $d, 0xc400, v1",
            "no literal",
        ),
        (
            "v_add_f32_e64 v0, v1, v2",
            "image_atomic_add $d, v1, s[0:7] dmask:0x2",
            "image_atomic_add $d, v1, s[0:7] dmask:0x1",
            "dmask",
        ),
    ] {
        refuses("v5", old, &format!("v_add_f32_e64 $d, _, _ => {wrong}"), reason);
        accepts("v5", old, &format!("v_add_f32_e64 $d, _, _ => {right}"));
    }
}

#[test]
fn a_new_clause_ends_inside_the_function() {
    let load = "global_load_dword v0, v[2:3], off";
    let code = format!("s_nop 0; {load}; {load}");
    refuses("gfx1030", &code, "s_nop 0 => s_clause 62", "would take in the end of the function");
    accepts("gfx1030", &code, "s_nop 0 => s_clause 1");
}
