//! A match whose replacement cannot be built is refused, and its near twin is accepted.

use crate::assembly::*;
use crate::safety::{accepts, code_twins, in_mix, refuses, twins};
use crate::support::*;

const COPY_BY_OR: &str = "v_mov_b32 $d, $s => v_or_b32 $d, 0, $s";

/// A gfx1250 kernel with `code` under this mode of `s_set_vgpr_msb`.
fn banked(mode: u8, code: &str) -> Vec<u8> {
    let gfx1250 = with_bytes_at(&fixture("hsa/mix-gfx1201.co"), 48, &[0x49]);
    with_code_in(&gfx1250, "mix", &format!("s_set_vgpr_msb {mode}; {code}"))
}

#[test]
fn a_source_that_the_new_order_overwrites_first() {
    let rule = "v_not_b32 $d, $a; v_mov_b32 $e, $b => v_mov_b32 $e, $b; v_not_b32 $d, $a";
    code_twins(
        "v5",
        rule,
        "v_not_b32 v0, v1; v_mov_b32 v1, v2",
        "v_not_b32 v0, v1; v_mov_b32 v3, v2",
        "`v_not_b32_e32 v0, v1` would read a register that the replacement has just overwritten",
    );
}

#[test]
fn half_of_a_pair_takes_only_a_new_mnemonic() {
    let pair = "v_dual_add_f32 v0, v1, v2 :: v_dual_mov_b32 v1, v2";
    let with_operands = "v_dual_add_f32 $d, $a, $b => v_mul_f32 $d, $a, $b";
    refuses("gfx1201", pair, with_operands, "half of a VOPD pair");
    accepts("gfx1201", pair, "v_dual_add_f32 => v_dual_mul_f32");
}

#[test]
fn a_banked_register_keeps_its_place() {
    let copy = "v_mov_b32 v0, v1";
    twins(COPY_BY_OR, &banked(1, copy), &banked(0, copy), "`s_set_vgpr_msb` is in force");
    patched(&banked(1, copy), &in_mix("v_mov_b32 => v_not_b32"));
}

#[test]
fn a_new_mnemonic_keeps_each_register_in_its_bank() {
    // A load's address is its first source, and the register after it in a store is the second.
    let rule = "ds_load_b32 => ds_store_b32";
    let load = "ds_load_b32 v0, v1";
    twins(rule, &banked(1, load), &banked(0, load), "would use other registers");
}

#[test]
fn a_modifier_that_the_text_leaves_out() {
    // llvm-mc 22 prints both as `v_fma_f32 v0, v1, v2, v3`, though the first has an `op_sel` bit.
    code_twins(
        "v5",
        "v_fma_f32 $d, $a, $b, $c => v_fma_f32 $d, $b, $a, $c",
        ".long 0xd1cb0800; .long 0x040e0501",
        ".long 0xd1cb0000; .long 0x040e0501",
        "bits that assembly cannot express",
    );
}

#[test]
fn a_word_that_is_no_instruction_has_no_operand_to_change() {
    let code = instructions(&kernel_of("v5", ".long 0xffffffff; v_mov_b32 v0, v1"));
    let error = code[0].with_operand(0, "v2").unwrap_err();
    assert!(error.to_string().contains("this is no instruction"), "{error}");
    assert_eq!(code[1].with_operand(0, "v2").unwrap().to_string(), "v_mov_b32_e32 v2, v1");
}
