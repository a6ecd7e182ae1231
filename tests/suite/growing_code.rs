//! Branches, calls and addresses after code has grown, against the same edit in the source.

use crate::edited_source::*;
use crate::llvm::linked;
use crate::support::*;

#[test]
#[ignore = "needs LLVM 22"]
fn branches_lead_where_they_did() {
    let code = "s_cbranch_scc0 .Lover; .Lagain: v_nop; site; s_cbranch_vccz .Lagain; site
        .Lover: s_cbranch_execz .Lend; site; s_branch .Lover; .Lend:";
    for gpu in GPUS {
        Case::kernel(gpu, code).check(GROW);
    }
    for version in [4, 6] {
        Case { version, ..Case::kernel("gfx906", code) }.check(GROW);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_branch_to_a_match_lands_on_its_whole_replacement() {
    let code = "s_cbranch_scc0 .Lsite; v_nop; .Lsite:; +s_sleep 2; site; s_cbranch_vccz .Lsite";
    Case::kernel("gfx906", code).check("v_mov_b32 v1, 7 => s_sleep 2; $&; s_sleep 1");
    let code = "v_nop; .Lself:; +s_sleep 1; s_cbranch_scc0 .Lself; +s_sleep 2";
    Case::kernel("gfx906", code).check("s_cbranch_scc0 => s_sleep 1; $&; s_sleep 2");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_replacements_own_branches_are_aimed() {
    let site = "+1: s_cbranch_execz 2f; v_mov_b32 v1, 7; +s_cbranch_vccz 1b; +2:";
    Case::kernel("gfx1030", &format!("{site}; v_nop; {site}"))
        .check("v_mov_b32 v1, 7 => .Ltop: s_cbranch_execz .Lend; $&; s_cbranch_vccz .Ltop; .Lend:");

    let branch = "+s_cbranch_vccz .Lto; s_cbranch_scc0 .Lto; +s_sleep 1";
    Case::kernel("gfx906", &format!("{branch}; v_nop; .Lto: v_nop; {branch}"))
        .check("s_cbranch_scc0 $to => s_cbranch_vccz $to; s_cbranch_scc0 $to; s_sleep 1");

    Case::kernel("gfx906", "+s_cbranch_execz 1; v_mov_b32 v1, 7; v_nop")
        .check("v_mov_b32 v1, 7 => s_cbranch_execz 1; $&");
}

#[test]
#[ignore = "needs LLVM 22"]
fn calls_reach_helpers_before_and_after() {
    let text = "helper before; site; s_setpc_b64 s[30:31]; close before
        kernel k; site; address before; s_swappc_b64 s[30:31], s[0:1]
        site; address after; s_swappc_b64 s[30:31], s[0:1]; site; s_endpgm; close k
        helper after; site; address before; s_setpc_b64 s[0:1]; close after";
    for gpu in GPUS {
        Case::new(gpu, text).check(GROW);
    }
    let text = "helper before; site; s_setpc_b64 s[30:31]; close before
        kernel k; s_call_b64 s[30:31], before; site; s_call_b64 s[30:31], after; site; s_endpgm; close k
        helper after; site; s_branch before; close after";
    Case::new("gfx906", text).check(GROW);
}

/// The data after the code moves by more than a page.
#[test]
#[ignore = "needs LLVM 22"]
fn data_the_got_and_tables_of_functions_follow() {
    let text = "helper first; site; s_setpc_b64 s[30:31]; close first
        .globl shared; helper shared; site; s_setpc_b64 s[30:31]; close shared
        kernel k; site; address constant; site; address variable; address zeros; address functions
        .rept 1100; site; .endr
        s_getpc_b64 s[0:1]; s_add_u32 s0, s0, shared@gotpcrel32@lo+4; s_addc_u32 s1, s1, shared@gotpcrel32@hi+12
        s_getpc_b64 s[0:1]; s_add_u32 s0, s0, extern@gotpcrel32@lo+4; s_addc_u32 s1, s1, extern@gotpcrel32@hi+12
        address last; s_endpgm; close k
        helper last; site; address constant; s_setpc_b64 s[30:31]; close last
        .rodata; constant: .long 1, 2
        .section .data.rel.ro,\"aw\"; .p2align 3; functions: .quad first, shared, last
        .data; .p2align 4; variable: .quad zeros, last
        .bss; .p2align 4; zeros: .zero 64";
    for (gpu, version) in [("gfx803", 4), ("gfx942", 5), ("gfx1100", 6)] {
        Case { version, ..Case::new(gpu, text) }.check(GROW);
    }
    Case { linker_flags: "--emit-relocs", ..Case::new("gfx906", text) }.check_linked(GROW);
}

/// A kernel that takes the address of data before it, data after it, and a helper.
fn with_addresses(gpu: &'static str, address_of: impl Fn(&str) -> String) -> Case {
    let code = ["constant", "variable", "last"].map(address_of).join("; ");
    let text = format!(
        "kernel k; site; {code}; site; s_endpgm; close k
        helper last; s_setpc_b64 s[30:31]; close last
        .rodata; constant: .long 1; .data; variable: .long 2"
    );
    Case::new(gpu, &text)
}

#[test]
#[ignore = "needs LLVM 22"]
fn code_may_come_between_the_program_counter_and_its_additions() {
    let case = with_addresses("gfx906", |name| {
        format!(
            "s_getpc_b64 s[0:1]; site; s_add_u32 s0, s0, {name}@rel32@lo+8+GROWTH
            site; s_addc_u32 s1, s1, {name}@rel32@hi+20+2*GROWTH"
        )
    });
    case.check(GROW);
    case.refuses("s_add_u32 => $&; s_cmp_eq_u32 s4, 0", "address calculation");
    case.refuses("s_getpc_b64 => $&; s_mov_b32 s1, 0", "address calculation");

    let case = with_addresses("gfx906", |name| {
        format!(
            "+s_sleep 2; s_getpc_b64 s[0:1]; +s_cmp_eq_u32 s4, 0
            s_add_u32 s0, s0, {name}@rel32@lo+4+GROWTH; s_addc_u32 s1, s1, {name}@rel32@hi+12+GROWTH"
        )
    });
    let both = [GROW, "s_getpc_b64 => s_sleep 2; $&; s_cmp_eq_u32 s4, 0"];
    let both = both.iter().map(|rule| rule.parse::<amdpatch::Rule>().unwrap()).collect();
    case.check_with(|file| patched(file, &both));
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx12s_forms_of_an_address_follow() {
    let extended = |name: &str| {
        format!(
            "s_getpc_b64 s[0:1]; site; s_sext_i32_i16 s1, s1
            s_add_co_u32 s0, s0, {name}@rel32@lo+12+GROWTH; s_add_co_ci_u32 s1, s1, {name}@rel32@hi+20+GROWTH"
        )
    };
    with_addresses("gfx1201", extended).check(GROW);
    let in_one_addition = |name: &str| {
        format!("s_get_pc_i64 s[0:1]; site; s_add_nc_u64 s[0:1], s[0:1], {name}@rel64+8+GROWTH")
    };
    with_addresses("gfx1250", in_one_addition).check(GROW);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx1250_adds_to_the_program_counter() {
    let code = "v_nop; .Lback: site; s_cbranch_scc0 1f; s_add_pc_i64 .Lon-1f; 1: site; v_nops 20
        s_add_pc_i64 .Lback-2f; 2: site; .Lon:";
    Case::kernel("gfx1250", code).check(GROW);
}

/// Tensile has both halves where it does not know the direction.
fn tensiles_branch(label: &str) -> String {
    format!(
        "s_getpc_b64 s[0:1]; s_add_i32 s2, {label}, 4; s_cmp_ge_i32 s2, 0; s_cbranch_scc1 1f
        s_abs_i32 s2, s2; site; s_sub_u32 s0, s0, s2; s_subb_u32 s1, s1, 0; s_setpc_b64 s[0:1]
        1: site; s_add_u32 s0, s0, s2; s_addc_u32 s1, s1, 0; s_setpc_b64 s[0:1]"
    )
}

#[test]
#[ignore = "needs LLVM 22"]
fn tensiles_kernels_grow() {
    let mut text = String::new();
    for name in ["one", "two", "three"] {
        let forward = tensiles_branch(&format!("on_{name}"));
        let backward = tensiles_branch(&format!("back_{name}"));
        text += &format!(
            "kernel {name}; v_nop; back_{name}: site; s_cbranch_vccz 2f; {forward}
            2: .rept 40; site; .endr; {backward}; site; on_{name}: site; s_endpgm;"
        );
    }
    for gpu in ["gfx906", "gfx90a", "gfx1100"] {
        Case { version: 4, has_note_for_each_kernel: true, ..Case::new(gpu, &text) }.check(GROW);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_distance_that_outgrows_an_inline_constant_becomes_a_literal() {
    let forward =
        "s_cbranch_vccz 1f; s_getpc_b64 s[0:1]; -s_add_u32 s0, s0, 64; +s_add_u32 s0, s0, 72
        s_addc_u32 s1, s1, 0; s_setpc_b64 s[0:1]; 1: site; v_nops 12";
    Case::kernel("gfx906", forward).check(GROW);
    let backward =
        "site; v_nops 2; s_getpc_b64 s[0:1]; -s_add_u32 s0, s0, -16; +s_add_u32 s0, s0, -20
        s_addc_u32 s1, s1, -1; s_setpc_b64 s[0:1]";
    Case::kernel("gfx906", backward).check(GROW);
    let in_one_step = "s_cbranch_vccz 1f; -s_add_pc_i64 64; +s_add_pc_i64 68; 1: site; v_nops 15";
    Case::kernel("gfx1250", in_one_step).check(GROW);
}

/// What looks like padding after them may be data, so it stays, and the kernel moves.
#[test]
#[ignore = "needs LLVM 22"]
fn helpers_without_names_grow_and_move() {
    let text = "helper one; site; s_setpc_b64 s[30:31]; close one
        helper two; site; address one; s_setpc_b64 s[0:1]; close two; +.fill 64, 4, 0xbf800000
        kernel k; .rept 64; site; .endr; address two; s_swappc_b64 s[30:31], s[0:1]
        address three; s_swappc_b64 s[30:31], s[0:1]; s_endpgm; close k
        helper three; site; address two; s_setpc_b64 s[0:1]; close three";
    let case = Case::new("gfx906", text);
    let ours = patched(&linked(&case.object(Side::Old), "--strip-all"), &rules(GROW));
    case.assert_same(&ours, &linked(&case.object(Side::Edited), "--strip-all"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_distance_in_two_steps_stays_or_is_refused() {
    let jump = |detour: i32, between: &str| {
        let code = format!(
            "site; s_cbranch_vccz 2f; s_getpc_b64 s[0:1]; 1: s_add_u32 s0, s0, {detour}
            s_sub_u32 s0, s0, {detour}-(3f-1b); s_setpc_b64 s[0:1]; 2: {between}; 3: {between}; v_nops 40"
        );
        Case::kernel("gfx906", &code)
    };
    jump(100, "v_nop").check(GROW);
    for detour in [100, 4000, -200] {
        jump(detour, "site").refuses(GROW, "would change");
    }
}
