//! Patterns, rule files, grep and diff.

use amdpatch::{ErrorKind, Pattern, Program, Rule, Rules, Selection};
use amdpatch_testkit::catalyst::CYPRESS;
use amdpatch_testkit::terascale::{BYTE_ALIGN_INT, LAST, op3};

use crate::assembly::*;
use crate::support::*;

fn count(pattern: &str, gpu: &str, code: &str) -> usize {
    let pattern: Pattern = pattern.parse().unwrap();
    let file = kernel_of(gpu, code);
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    pattern
        .search(&object, &Selection::all().kernel("mix"))
        .unwrap()
        .iter()
        .map(|matches| matches.addresses.len())
        .sum()
}

#[test]
fn patterns_match_what_they_say() {
    let code = "v_add_f32 v0, v1, v1; v_add_f32 v0, -v1, v2 clamp; v_add_f32 v0, v1, v2 row_shl:1; v_add_f16 v0, 0x1234, v2; \
                s_mov_b32 s0, 0x02000301; ds_read_b32 v0, v1 offset:16; s_waitcnt vmcnt(1) lgkmcnt(0)";
    let cases = [
        ("v_add_f32", 3),
        ("V_ADD_F32_E64", 1),
        ("v_add_f*", 4),
        ("*_dpp", 1),
        ("v_add_f32 _, $a, $a", 1),
        ("v_add_f32 v0, -$a, _", 1),
        ("v_add_* _, _, v2", 3),
        ("v_add_f32 _, _, _ clamp", 1),
        ("v_add_f16 _, 4660, _", 1),
        ("ds_read_b32 _, _ offset:$n", 1),
        ("ds_read_b32 _, _ offset:0x11", 0),
        ("s_waitcnt vmcnt($n) lgkmcnt(0)", 1),
        ("s_waitcnt lgkmcnt(0)", 0),
        ("s_waitcnt vmcnt(_)", 0),
        ("s_waitcnt vmcnt(_) vmcnt(_)", 0),
        ("s_waitcnt $all", 1),
        ("v_add_f32; v_add_f32", 1),
    ];
    cases.into_iter().for_each(|(pattern, expected)| {
        assert_eq!(count(pattern, "v5", code), expected, "{pattern}")
    });
    let pair = "v_dual_mov_b32 v0, v4 :: v_dual_add_f32 v1, v5, v6";
    assert_eq!(
        ["v_dual_add_f32", "v_dual_add_f32 v1, _, _", "v_dual_mov_b32 v1, _"]
            .map(|pattern| count(pattern, "gfx1201", pair)),
        [1, 1, 0]
    );
}

#[test]
fn numbers_match_by_value() {
    let code = "s_mov_b32 s0, -1; s_mov_b32 s0, 0xffff; s_mov_b32 s0, 0xffffff00; v_mov_b32 v0, 0.5; \
                v_mov_b32 v0, 0x40400000; s_movk_i32 s0, 0xfff0; ds_read_b32 v0, v1";
    let once = [
        "s_mov_b32 _, 0xffffffff",
        "s_mov_b32 _, -1",
        "s_mov_b32 _, -256",
        "v_mov_b32 _, 0.50",
        "v_mov_b32 _, 3.0",
        "s_movk_i32 _, -16",
        "ds_read_b32 _, _ offset:0",
        "ds_read_b32 _, _ offset:$n",
    ];
    once.into_iter().for_each(|pattern| assert_eq!(count(pattern, "v5", code), 1, "{pattern}"));
    assert_eq!(count("v_mov_b32 _, 3", "v5", code), 0);
}

#[test]
fn an_operand_that_no_gpu_has_is_a_mistake() {
    let cases = [
        ("v_mov_b32 foo, _", "no such operand"),
        ("v_mov_b32 v999, _", "no such operand"),
        ("v_add_f32 v0, v1, vcc_low", "no such operand"),
        ("s_waitcnt vmcnd(_)", "no such operand"),
        ("v_dual_mov_b32 q2, _", "no such operand"),
        ("s_branch .L1300", "labels"),
        ("v_mov_b32 $d, 2.0; v_not_b32 $d, $d\n", "its own line"),
    ];
    for (pattern, message) in cases {
        let error = pattern.parse::<Pattern>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!("v_not_b32 $d, _ => v_not_b32 $d, foo".parse::<Rule>().is_err());
    assert!("v_not_b32 $d, _ ; v_not_b32 is slow\n".parse::<Pattern>().is_ok());
}

#[test]
fn only_the_half_that_matched_is_renamed() {
    let pair =
        |first, second| format!("v_dual_{first}_f32 v0, v4, v5 :: v_dual_{second}_f32 v1, v6, v7");
    let after = |rule| text_of(&patched(&kernel_of("gfx1201", &pair("add", "add")), &rules(rule)));
    assert_eq!(after("v_dual_add_f32 => v_dual_sub_f32"), pair("sub", "sub"));
    assert_eq!(after("v_dual_add_f32 v1, _, _ => v_dual_sub_f32"), pair("add", "sub"));
}

/// The words are llvm-mc's, with `-mattr=+real-true16`. Without that, LLVM shows no halves here.
#[test]
fn a_high_half_survives_on_gfx12() {
    let file = kernel_of("gfx1201", ".long 0xd5320800; .long 0x00020501");
    assert!(text_of(&file).starts_with("v_add_f16_e64 v0.l, v1.h, v2.l"), "{}", text_of(&file));
    let swapped = patched(&file, &rules("v_add_f16 $d, $a, $b => v_add_f16 $d, $b, $a"));
    assert!(swapped == kernel_of("gfx1201", ".long 0x64010302; s_nop 0"));
}

#[test]
fn a_sequence_does_not_match_where_a_name_goes_stale() {
    let pattern = "v_xor_b32 $t, $one, $zero; v_and_b32 $t, $mask, $t; v_xor_b32 $t, $zero, $t";
    let code = |one, zero, mask| {
        format!("v_xor_b32 v0, {one}, {zero}; v_and_b32 v0, {mask}, v0; v_xor_b32 v0, {zero}, v0")
    };
    assert_eq!(
        [("v0", "v1", "v1"), ("v1", "v0", "v2"), ("v1", "v2", "v0")].map(|(a, b, c)| count(
            pattern,
            "v5",
            &code(a, b, c)
        )),
        [1, 0, 0]
    );
    let wide = |source| format!("s_mov_b64 s[0:1], 0; s_mov_b32 s4, {source}");
    assert_eq!(
        ["s1", "s2"].map(|source| count("s_mov_b64 $a, 0; s_mov_b32 $b, $c", "v5", &wide(source))),
        [0, 1]
    );
}

/// Each recipe has a rule file, then the code before and after on the fixture that its comment names.
#[test]
fn the_cookbook_works() {
    let recipes: Vec<_> =
        include_str!("../../docs/rules.md").split("<!-- fixture: ").skip(1).collect();
    assert!(recipes.len() >= 4);
    for recipe in recipes {
        let block = |kind: &str| {
            recipe.split_once(&format!("```{kind}\n")).unwrap().1.split_once("```").unwrap().0
        };
        let side = |sign: &str| {
            block("diff")
                .lines()
                .filter_map(|line| line.strip_prefix(sign))
                .collect::<Vec<_>>()
                .join("; ")
        };
        let file = kernel_of(recipe.split(' ').next().unwrap(), &side("- "));
        assert_eq!(
            text_of(&patched(
                &file,
                &Rules::from_toml(block("toml")).unwrap().select(Selection::all().kernel("mix"))
            )),
            side("+ ")
        );
    }
}

const FILE: &str = "version = 1\n[[rule]]\nname = \"double\"\ntargets = [\"gfx9\"]\nkernels = [\"m*\"]\nmatch = \"\"\"\nv_not_b32 $t, $a\nv_not_b32 $t, $t\n\"\"\"\nreplace = \"v_mov_b32 $t, $a\"\nexpect = 1\n";

#[test]
fn a_rule_file_may_be_saved_in_any_way() {
    let file = kernel_of("v5", "v_not_b32 v0, v1; v_not_b32 v0, v0");
    let variants = [
        FILE.into(),
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
        FILE.replace('\n', "\r"),
        FILE.replace(' ', "\u{a0}"),
        FILE.replace("v_not_b32 ", "\tV_NOT_B32\t").replace("name", "Name"),
        FILE.replace("$a\n", "$a ; one\n\n// two\n# three\n").replace("version = 1", "# none\n"),
    ];
    for text in variants {
        let sandbox = Sandbox::with(&[("in", &file), ("rules.toml", text.as_bytes())]);
        assert!(sandbox.run("patch in --rules rules.toml -o out").ok().contains("double: 1 site"));
        assert_eq!(text_of(&sandbox.read("out")), "v_mov_b32_e32 v0, v1; s_nop 0");
    }
}

#[test]
fn a_mistake_in_a_rule_file_has_its_line_and_column() {
    let cases = [
        (
            "kernels",
            "kernals",
            "line 5, column 1: there is no key `kernals`; did you mean kernels?",
        ),
        (
            "v_not_b32 $t, $t",
            " v_nod_b32 $t, $t",
            "line 8, column 2: `v_nod_b32` is no instruction of any GPU; did you mean v_not_b32?",
        ),
        ("b32 $t, $a\"", "b32 $t, $b\"", "line 10, column 26: the pattern does not capture this"),
        ("$t, $t", "$t", "line 8, column 13: an operand is missing"),
        ("gfx9", "gfx9000", "line 4, column 12: no GPU"),
        (
            "version = 1",
            "version = 2\nnew = 1",
            "line 1, column 11: this release reads only version 1",
        ),
        ("expect = 1", "expect = ", "line 11, column 10"),
        ("[[rule]]", "[rule]", "start each one with `[[rule]]`"),
    ];
    for (old, new, message) in cases {
        let error = Rules::from_toml(&FILE.replace(old, new).replace('\n', "\r\n")).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidRule && error.to_string().contains(message),
            "{error}"
        );
    }
}

#[test]
fn two_rules_cannot_claim_one_instruction() {
    let both: Rules = ["v_not_b32 => v_mov_b32", "s_barrier; v_not_b32 => s_nop 0"]
        .iter()
        .map(|text| text.parse::<Rule>().unwrap())
        .collect();
    assert_eq!(
        refused(&kernel_of("v5", "s_barrier; v_not_b32 v0, v1"), &both).kind(),
        ErrorKind::InvalidRule
    );
}

#[test]
fn partial_patches_and_warnings_are_reported() {
    let sandbox = Sandbox::with(&[(
        "in",
        &kernel_of("v5", "v_add_f32 v0, v1, v2; v_add_f32_e64 v0, v1, v2"),
    )]);
    let line = "patch in -e 'v_add_f32 $d, $a, _ => v_sqrt_f32_e64 $a, $d' --keep-size -o out";
    sandbox.run(line).fails(1, "1 of 2 sites");
    let report = sandbox.run(&format!("{line} --allow-partial --json")).json();
    assert_eq!(
        report["sites"][1]["warning"],
        "the class changes from Vector to Transcendental; it wrote v0, and now writes v1"
    );
    assert!(
        report["sites"][0]["refusal"].is_string()
            && text_of(&sandbox.read("out")).ends_with("v_sqrt_f32_e64 v1, v0")
    );
}

#[test]
fn terascale_sources_keep_their_cycles_when_reordered() {
    let file = with_clause(CYPRESS, &[op3(BYTE_ALIGN_INT, 0, [1, 2, 3]) | LAST]);
    let output = patched(&file, &rules("BYTE_ALIGN_INT $d, $a, $b, $c => BFI_INT $d, $c, $a, $b"));
    assert!(
        text_of(&output).contains("BFI_INT R1.x, R3.x, R1.x, R2.x VEC_201"),
        "{}",
        text_of(&output)
    );
    assert_eq!(
        refused(&file, &rules("BYTE_ALIGN_INT _, R2.x, _, _ => BFI_INT")).kind(),
        ErrorKind::NoMatch
    );
}

#[test]
fn patch_grep_and_diff_work_through_every_host() {
    for (name, _, units) in crate::hosts::HOSTS {
        let sandbox =
            Sandbox::with(&[("in", &fixture(&format!("hip/{name}"))), ("notes.txt", b"text")]);
        sandbox.run("patch in -e 'v_alignbit_b32 => v_bfi_b32' -o out").ok();
        assert_eq!(sandbox.run("grep v_bfi_b32 out --count").ok(), format!("{}\n", 4 * units));
        assert_eq!(
            sandbox.run("grep v_alignbit_b32 . --count").ok(),
            format!("./in:{}\n./out:0\n", 4 * units)
        );
        sandbox.run("grep v_alignbit_b32 out").fails(1, "nothing matches");
        let differences = sandbox.run("diff in out").fails(1, "differ").stdout;
        assert_eq!(
            (differences.matches("\n- ").count(), differences.matches("v_bfi_b32").count()),
            (4 * units, 4 * units)
        );
        assert_eq!(sandbox.run("diff in in").ok(), "");
    }
}
