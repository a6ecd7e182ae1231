//! Registers that an instruction uses without a rule showing it. What each instruction reads is as
//! AMD's ISA manuals give it.

use amdpatch::{ErrorKind, Rules};

use crate::assembly::*;
use crate::safety::*;
use crate::support::*;

/// The instruction with a capture of its own for each operand.
fn captured(instruction: &str, prefix: char) -> String {
    let mut words = instruction.split(' ');
    let mut line = words.next().unwrap().to_owned();
    for (index, word) in words.enumerate() {
        let is_modifier =
            word.contains(':') && !word.contains('[') || ["gds", "tfe", "d16"].contains(&word);
        line += &if is_modifier { format!(" {word}") } else { format!(" ${prefix}{index}") };
    }
    line
}

/// The rule that swaps two instructions, with captures and spelled out.
fn swaps(first: &str, second: &str) -> [Rules; 2] {
    [(captured(first, 'a'), captured(second, 'b')), (first.into(), second.into())]
        .map(|(first, second)| in_mix(&format!("{first}; {second} => {second}; {first}")))
}

#[test]
fn a_hidden_read_keeps_its_side_of_the_write() {
    for (gpu, writer, bystander, reader) in [
        ("v5", "s_mov_b32 m0, s4", "s_mov_b32 s5, s4", "s_movrels_b32 s0, s8"),
        (
            "v5",
            "v_cmp_lt_f32_e64 vcc, v1, v2",
            "v_cmp_lt_f32_e64 s[0:1], v1, v2",
            "v_div_fmas_f32 v0, v1, v2, v3",
        ),
        ("v5", "s_cmp_eq_u32 s0, s1", "s_mov_b32 s0, s1", "s_cselect_b32 s2, s3, s4"),
        ("v5", "s_mov_b64 exec, s[0:1]", "s_mov_b64 s[2:3], s[0:1]", "v_mov_b32 v0, v1"),
        ("v5", "s_mov_b32 s9, s4", "s_mov_b32 s7, s4", "s_movrels_b32 s0, s8"),
        ("v5", "s_movreld_b32 s8, s4", "s_movreld_b32 s10, s4", "s_mov_b32 s0, s9"),
        ("v5", "s_mov_b64 vcc, s[0:1]", "s_mov_b64 s[2:3], s[0:1]", "s_mov_b32 s4, src_vccz"),
        ("v5", "s_mov_b32 m0, s4", "s_mov_b32 s5, s4", "v_mov_b32 v0, src_lds_direct"),
        ("v5", "s_mov_b32 m0, s4", "s_mov_b32 s5, s4", "ds_write_b32 v0, v1 gds"),
        ("v5", "v_mov_b32 v2, 0", "v_mov_b32 v0, 0", "image_store v3, v1, s[0:7] dmask:0x1"),
        ("v5", "s_cmp_eq_u32 s0, s1", "s_mov_b32 s0, s1", "s_getreg_b32 s2, hwreg(HW_REG_STATUS)"),
        ("gfx1030", "s_denorm_mode 3", "s_sleep 3", "v_add_f32 v0, v1, v2"),
        ("gfx1030", "v_mov_b32 v3, 0", "v_mov_b32 v1, 0", "v_movrels_b32 v0, v2"),
        ("gfx1030", "v_movreld_b32 v2, v0", "v_movreld_b32 v4, v0", "v_mov_b32 v1, v3"),
    ] {
        for (first, second) in [(writer, reader), (reader, writer)] {
            for rules in swaps(first, second) {
                let error = refused(&kernel_of(gpu, &format!("{first}; {second}")), &rules);
                assert!(
                    error.to_string().contains("without the rule saying so"),
                    "{first}; {second}: {error}"
                );
            }
        }
        for rules in swaps(bystander, reader) {
            patched(&kernel_of(gpu, &format!("{bystander}; {reader}")), &rules);
        }
    }
}

#[test]
fn a_destination_that_is_kept_is_read() {
    let scalar = [
        "s_bitset1_b32 s0, s2",
        "s_bitset0_b32 s0, s2",
        "s_cmov_b32 s0, s2",
        "s_cmovk_i32 s0, 0x5",
    ];
    let vector = [
        ("v5", "global_load_short_d16 v0, v[2:3], off"),
        ("v5", "flat_load_ubyte_d16_hi v0, v[2:3]"),
        ("v5", "buffer_load_format_d16_x v0, off, s[0:3], 0"),
        ("v5", "image_load v0, v2, s[0:7] dmask:0x1 d16"),
        ("v5", "v_mov_b32_sdwa v0, v2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD"),
        ("v5", "v_mad_u16 v0, v2, v2, v3"),
        ("gfx1030", "v_pk_fmac_f16 v0, v2, v3"),
        ("gfx1030", "v_add_f16 v0, v2, v3"),
        ("gfx1030", "v_cvt_f16_f32 v0, v2"),
        ("gfx1201", "global_load_d16_hi_b16 v0, v[2:3], off"),
    ];
    let scalar = scalar.map(|keeper| ("v5", 's', keeper));
    for (gpu, file, keeper) in
        scalar.into_iter().chain(vector.map(|(gpu, keeper)| (gpu, 'v', keeper)))
    {
        let kept = captured(keeper, 'k');
        let rule = in_mix(&format!("{file}_mov_b32 $a, $b; {kept} => {kept}"));
        let code =
            |first: u8| kernel_of(gpu, &format!("{file}_mov_b32 {file}{first}, 7; {keeper}"));
        assert_eq!(refused(&code(0), &rule).kind(), ErrorKind::Refused, "{keeper}");
        patched(&code(1), &rule);
    }
    // These overwrite all of it, so the move was dead.
    for whole in ["v_add_f32 v0, v2, v3", "v_pk_add_f16 v0, v2, v3", "v_cvt_f32_f16 v0, v2"] {
        let last = captured(whole, 'k');
        accepts(
            "gfx1030",
            &format!("v_mov_b32 v0, 7; {whole}"),
            &format!("v_mov_b32 $a, $b; {last} => {last}"),
        );
    }
}

#[test]
fn a_kept_destination_is_read_however_the_rule_is_written() {
    let set = "s_mov_b32 s0, s4; s_bitset1_b32 s0, s5";
    for rule in [
        "s_mov_b32 $a, $b; s_bitset1_b32 $c, $d => s_bitset0_b32 $c, $d",
        "s_mov_b32 $a, $b; s_bitset1_b32 $a, $d => s_bitset1_b32 $a, $d",
        "s_mov_b32 s0, s4; s_bitset1_b32 s0, s5 => s_bitset1_b32 s0, s5",
    ] {
        refuses("v5", set, rule, "reads s0");
    }
    accepts("v5", set, "s_mov_b32 $a, $b; s_bitset1_b32 $a, $d => s_or_b32 $a, $b, 8");

    let half = |first| format!("v_mov_b32 {first}, v1; v_cvt_f16_f32 v0.l, v2");
    let rule = "v_mov_b32 $a, $b; v_cvt_f16_f32 $c, $d => v_cvt_f16_f32 $c, $d";
    code_twins("gfx1201", rule, &half("v0"), &half("v3"), "reads v0");

    let moved = "v_mov_b32_dpp $a, $b row_shr:1 row_mask:0xf bank_mask:0xf";
    let code = "v_mov_b32 v0, 0; v_mov_b32_dpp v0, v1 row_shr:1";
    let dropped = format!("v_mov_b32 $a, 0; {moved} => {moved}");
    refuses("v5", code, &dropped, "reads v0");
    accepts("v5", code, &format!("{dropped} bound_ctrl:1"));
    for (mnemonic, rows) in
        [("v_add_f32", "0x3"), ("v_fmac_f32", "0xf"), ("v_dot2c_f32_f16", "0xf")]
    {
        let line = format!(
            "{mnemonic}_dpp v0, v1, v2 row_shr:1 row_mask:{rows} bank_mask:0xf bound_ctrl:1"
        );
        let code = format!("v_mov_b32 v0, 0; {line}");
        refuses("gfx1030", &code, &format!("{code} => {line}"), "reads v0");
    }
}

#[test]
fn a_rule_may_build_on_a_kept_destination() {
    for (gpu, code, rule) in [
        (
            "v5",
            "v_mad_f32 v0, v1, v2, v3",
            "v_mad_f32 $d, $a, $b, $c => v_mov_b32 $d, $c; v_mac_f32 $d, $a, $b",
        ),
        (
            "v5",
            "v_mov_b32 v0, v3; v_mac_f32 v0, v1, v2",
            "v_mov_b32 $d, $c; v_mac_f32 $d, $a, $b => v_mad_f32 $d, $a, $b, $c",
        ),
        (
            "v5",
            "s_bitset1_b32 s0, 1; s_bitset1_b32 s0, 2",
            "s_bitset1_b32 $a, 1; s_bitset1_b32 $a, 2 => s_bitset1_b32 $a, 2; s_bitset1_b32 $a, 1",
        ),
        (
            "gfx1030",
            "v_mul_f16 v0, v1, v2; v_add_f16 v0, v0, v3",
            "v_mul_f16 $t, $a, $b; v_add_f16 $t, $t, $c => v_fma_f16 $t, $a, $b, $c",
        ),
        (
            "gfx1201",
            "v_mov_b16 v0.l, v1.l; v_mov_b16 v0.h, v2.l",
            "v_mov_b16 $a, $b; v_mov_b16 $c, $d => v_mov_b16 $c, $d; v_mov_b16 $a, $b",
        ),
    ] {
        accepts(gpu, code, rule);
    }
}

#[test]
fn nothing_comes_between_a_hidden_write_and_its_read() {
    let add = "s_add_u32 s0, s0, s2";
    let carry = "s_addc_u32 s1, s1, s3";
    let code = format!("{add}; {carry}; s_nop 0");
    refuses("v5", &code, &format!("{code} => {add}; s_cmp_eq_u32 s4, 0; {carry}"), "reads scc");
    accepts("v5", &code, &format!("{code} => {add}; s_mov_b32 s4, 0; {carry}"));

    let one = "s_mov_b32 m0, s1";
    let two = "s_mov_b32 m0, s2";
    let read = "s_movrels_b32 s0, s4";
    let code = format!("{one}; {two}; {read}");
    refuses("v5", &code, &format!("{code} => {two}; {one}; {read}"), "reads m0");
    accepts("v5", &code, &format!("{code} => {two}; {read}"));
}

#[test]
fn scc_is_not_changed_as_a_by_product_while_it_is_needed() {
    let code = |middle: &str, rest: &str| format!("s_cmp_eq_u32 s2, 0; {middle}; {rest}");
    let multiply = "s_mul_i32 s0, s1, 2";
    let shift = "s_lshl_b32 s0, s1, 1";
    let dead = "s_cmp_eq_u32 s3, 1; s_cbranch_scc1 0";
    for live in ["s_cbranch_scc1 0", "s_branch 1; s_endpgm; s_cselect_b32 s3, 1, 0"] {
        for (old, rule) in [
            (multiply, format!("{multiply} => {shift}")),
            (multiply, format!("s_cmp_eq_u32 $a, 0; {multiply} => s_cmp_eq_u32 $a, 0; {shift}")),
            (shift, format!("{shift} => {multiply}")),
        ] {
            code_twins("v5", &rule, &code(old, live), &code(old, dead), "scc, which the");
        }
    }
    // A compare sets it on purpose only where the rule has the reader too.
    let live = code(multiply, "s_cbranch_scc1 0");
    refuses("v5", &live, &format!("{multiply} => s_cmp_eq_u32 s1, 2"), "overwrite scc");
    accepts(
        "v5",
        &live,
        &format!("{multiply}; s_cbranch_scc1 $to => s_cmp_eq_u32 s1, 2; s_cbranch_scc1 $to"),
    );
}

#[test]
fn a_replacement_makes_no_dependency_by_accident() {
    let code = "s_add_u32 s0, s0, s2; s_mov_b32 s4, s5; s_addc_u32 s1, s1, s3";
    let rule = |middle: &str| {
        format!(
            "s_add_u32 $a, $a, $b; s_mov_b32 $c, $d; s_addc_u32 $e, $e, $f => s_sub_u32 $a, $a, $b; {middle} $c, $d; s_subb_u32 $e, $e, $f"
        )
    };
    refuses("v5", code, &rule("s_not_b32"), "reads scc");
    accepts("v5", code, &rule("s_brev_b32"));

    let split = "s_add_u32 $a, $b, 0x1234 => s_mov_b32 $b, 1; s_movrels_b32 $a, s8";
    code_twins("v5", split, "s_add_u32 s0, m0, 0x1234", "s_add_u32 s0, s1, 0x1234", "reads m0");
    accepts(
        "v5",
        "s_add_u32 s0, s1, 0x1234; s_nop 0",
        "s_add_u32 $a, $b, 0x1234; s_nop 0 => s_mov_b32 m0, $b; s_nop 0; s_movrels_b32 $a, s8",
    );
}

#[test]
fn lanes_that_exec_turns_off_keep_their_value() {
    let code = |first| format!("v_mov_b32 {first}, 0; s_mov_b64 exec, vcc; v_mov_b32 v0, 1");
    let rule = "v_mov_b32 $a, 0; s_mov_b64 exec, vcc; v_mov_b32 $b, 1 => s_mov_b64 exec, vcc; v_mov_b32 $b, 1";
    code_twins("v5", rule, &code("v0"), &code("v1"), "reads v0");
}

#[test]
fn two_hidden_writes_keep_their_order_if_the_result_is_read() {
    let rule = "s_not_b32 $a, $b; s_abs_i32 $c, $d => s_abs_i32 $c, $d; s_not_b32 $a, $b";
    let code = |next| format!("s_not_b32 s0, s1; s_abs_i32 s2, s3; s_sleep 1; {next}");
    code_twins(
        "v5",
        rule,
        &code("s_cselect_b32 s4, 1, 0"),
        &code("s_cmp_eq_u32 s0, 0; s_cbranch_scc0 0"),
        "write scc",
    );
    code_twins("v5", rule, &code("s_branch 0"), &code("s_endpgm"), "write scc");
}

#[test]
fn a_call_may_read_any_register() {
    let rule =
        "v_mov_b32 $a, $b; s_call_b64 s[30:31], 0 => s_call_b64 s[30:31], 1; v_mov_b32 $a, $b";
    refuses("v5", "v_mov_b32 v0, 1; s_call_b64 s[30:31], 0", rule, "reads v0");
}

#[test]
fn an_indexed_operand_keeps_its_place() {
    let on = "s_set_gpr_idx_on s0, gpr_idx(SRC0)";
    let off = "s_set_gpr_idx_off";
    let copy = "v_mov_b32 v0, v1";
    let inside = format!("{on}; {copy}; {off}");
    let after = format!("{on}; {off}; {copy}");
    code_twins("v5", "v_mov_b32 $d, $s => v_or_b32 $d, 0, $s", &inside, &after, "s_set_gpr_idx_on");
    // Only an instruction with operands can get the wrong ones.
    let indexed = kernel_of("v5", &inside);
    let inserting = |new: &str| in_mix(&format!("v_mov_b32 => $&; {new}")).keep_size(false);
    patched(&indexed, &inserting("v_nop"));
    assert!(refused(&indexed, &inserting("v_mov_b32 v1, 0")).to_string().contains("gpr_idx_on"));
    accepts("v5", &inside, "v_mov_b32 => v_not_b32");
}
