//! `diff` aligns: what is a change, and what has only moved.

use amdpatch::{Diff, Difference, Instruction, Op, Program, Reach, Selection};
use amdpatch_testkit::catalyst::{CYPRESS, TAHITI};
use amdpatch_testkit::terascale::{self, ADD, EVERGREEN_END, LAST, alu_clause, control, op2};

use crate::assembly::{bytes_of, kernel_of};
use crate::edited_source::{Case, GPUS, Side};
use crate::libraries::{BITSANDBYTES, ROCRAND};
use crate::support::*;

const NONE: [&str; 0] = [];

fn compare(first: &[u8], second: &[u8], kernels: &str) -> Vec<Difference> {
    let [first, second] = [first, second].map(|file| Program::parse(file).unwrap());
    amdpatch::diff(&first, &second, &Selection::all().kernel(kernels)).unwrap()
}

/// `+` and `-` for each instruction of a change, or the mnemonic and the targets of a redirection.
fn summary(differences: &[Difference]) -> Vec<String> {
    let mut lines = Vec::new();
    for difference in differences {
        assert!(!difference.changes.is_empty() && difference.settings.is_empty(), "{difference:?}");
        for (index, (before, after)) in difference.changes.iter().enumerate() {
            if let Some(redirection) = difference.redirection(index) {
                let [old, new] = [&redirection.before, &redirection.after].map(name_of);
                lines.push(format!("{} {old} to {new}", before[0].mnemonic().unwrap()));
                continue;
            }
            let removed = before.iter().map(|instruction| format!("-{instruction}"));
            let added = after.iter().map(|instruction| format!("+{instruction}"));
            lines.push(Vec::from_iter(removed.chain(added)).join(" "));
        }
    }
    lines
}

fn name_of(reach: &Option<Reach>) -> String {
    match reach {
        Some(Reach::Symbol { name, offset: 0 }) => String::from_utf8_lossy(name).into(),
        Some(Reach::Symbol { name, offset }) => {
            format!("{}{offset:+}", String::from_utf8_lossy(name))
        }
        Some(Reach::Address(_)) => "here".into(),
        _ => "?".into(),
    }
}

/// The changes between two bodies of a fixture's kernel, which are filled up with `s_endpgm`.
fn changes(gpu: &str, old: &str, new: &str) -> Vec<String> {
    let mut lines = summary(&compare(&kernel_of(gpu, old), &kernel_of(gpu, new), "mix"));
    lines.retain(|line| !line.split(' ').all(|word| matches!(word, "-s_endpgm" | "+s_endpgm")));
    lines
}

#[test]
fn two_inserted_instructions_are_two_changes_in_every_format_that_grows() {
    let rule = rules("s_barrier => s_nop 0; $&; s_nop 0");
    for name in ["gfx1030.co", "gfx1030.o", "gfx90a.co", "v3.co", "stripped.co", "no-sections.co"] {
        let old = fixture(&format!("hsa/mix-{name}"));
        let mut new = old.clone();
        let sites = amdpatch::patch(&mut new, &rule).unwrap().rewritten();
        assert!(sites > 0);
        assert_eq!(summary(&compare(&old, &new, "*")), vec!["+s_nop 0"; 2 * sites], "{name}");
        assert_eq!(summary(&compare(&new, &old, "*")), vec!["-s_nop 0"; 2 * sites], "{name}");
    }
}

#[test]
fn a_kernel_is_the_same_when_only_its_callee_has_grown_or_lost_its_name() {
    let old = fixture("hsa/mix-gfx1030.co");
    let new = patched(&old, &rules(&format!("v_mad_* => $&{}", "; s_sleep 1".repeat(64))));
    assert_ne!(code_of(&old, "mix"), code_of(&new, "mix"));
    let stripped = fixture("hsa/mix-stripped.co");
    let sandbox = Sandbox::with(&[("old", &old), ("new", &new), ("stripped", &stripped)]);
    assert_eq!(sandbox.run("diff old new --kernel mix").ok(), "");
    assert_eq!(sandbox.run("diff old stripped --kernel mix").ok(), "");
    sandbox.run("diff old new").fails(1, "with 1 changed place");
}

#[test]
fn a_branch_is_the_same_only_if_it_reaches_the_aligned_instruction() {
    let old = "s_cbranch_scc0 2; s_sleep 1; s_sleep 2; s_sleep 3";
    let with =
        |distance| format!("s_cbranch_scc0 {distance}; s_sleep 1; v_nop; s_sleep 2; s_sleep 3");
    assert_eq!(changes("v5", old, &with(3)), ["+v_nop"]);
    assert_eq!(changes("v5", old, &with(2)), ["s_cbranch_scc0 here to here", "+v_nop"]);
    assert_eq!(
        changes("v5", old, &old.replace("scc0 2", "scc0 1")),
        ["s_cbranch_scc0 here to here"]
    );

    let into_literal = |distance| format!("s_branch {distance}; s_mov_b32 s0, 0x1234");
    assert_eq!(changes("v5", &into_literal(0), &into_literal(1)), ["s_branch here to here"]);
    assert_eq!(changes("v5", "s_branch 9000", "s_branch 9001").len(), 1);
}

#[test]
fn a_label_may_stand_on_either_side_of_an_insertion_but_not_pass_a_replacement() {
    let old = "s_branch 1; s_sleep 1; s_sleep 2; s_sleep 3";
    for distance in [1, 2] {
        let new = format!("s_branch {distance}; s_sleep 1; v_nop; s_sleep 2; s_sleep 3");
        assert_eq!(changes("v5", old, &new), ["+v_nop"]);
    }
    let replaced = |distance| format!("s_branch {distance}; s_sleep 1; v_nop; v_nop; s_sleep 3");
    assert_eq!(changes("v5", old, &replaced(1)).len(), 1);
    assert_eq!(changes("v5", old, &replaced(3)).len(), 2);
}

#[test]
fn an_inserted_copy_of_a_branchs_target_is_not_taken_for_it() {
    let old = "s_cbranch_scc0 1; s_sleep 1; s_barrier; s_sleep 2";
    let new = "s_cbranch_scc0 2; s_sleep 1; s_barrier; s_barrier; s_sleep 2";
    assert_eq!(changes("v5", old, new), ["+s_barrier"]);
}

#[test]
fn clauses_and_delays_that_count_the_same_instructions_are_no_change() {
    let load = "s_load_dword s0, s[4:5], 0";
    let other = "s_load_dword s1, s[4:5], 4";
    let old = format!("s_clause 1; {load}; {load}; s_sleep 1");
    let grown = format!("s_clause 2; {load}; {other}; {load}; s_sleep 1");
    assert_eq!(changes("gfx1030", &old, &grown).len(), 1);
    assert_eq!(changes("gfx1030", &old, &old.replace("clause 1", "clause 2")).len(), 1);

    let with = |between: &str, steps: u32| {
        format!(
            "v_mov_b32 v0, 0; v_mov_b32 v1, 1; {between} s_delay_alu instid0(VALU_DEP_{steps}); v_mov_b32 v2, v1"
        )
    };
    assert_eq!(changes("gfx1201", &with("", 1), &with("v_nop;", 2)), ["+v_nop"]);
    assert_eq!(changes("gfx1201", &with("", 1), &with("v_nop;", 3)).len(), 2);
    assert_eq!(changes("gfx1201", &with("", 1), &with("", 2)).len(), 1);
}

#[test]
fn the_same_bytes_are_a_change_where_another_gpu_reads_them_otherwise() {
    const E_FLAGS: usize = 48;
    const GFX942: u8 = 0x4c;
    let on_gfx942 = |code: &str| {
        let old = kernel_of("gfx90a", code);
        summary(&compare(&old, &with_bytes_at(&old, E_FLAGS, &[GFX942]), "mix"))
    };
    assert_eq!(on_gfx942("global_load_dword v0, v[0:1], off"), NONE);
    let found = on_gfx942("global_load_dword v0, v[0:1], off glc");
    assert!(found.len() == 1 && found[0].ends_with("off sc0"), "{found:?}");
}

#[test]
fn terascale_clauses_and_jumps_may_move() {
    const JUMP: u64 = 0x0a;
    const NOP: u64 = 0;
    const WAIT_ACK: u64 = 0x1a;
    let add = |source: u64| op2(ADD, 0, [source, 0]) | LAST;
    let file = |controls: &[u64], clause: &[u64]| {
        let mut words = vec![alu_clause(controls.len() + 2, clause.len())];
        words.extend(controls);
        words.push(EVERGREEN_END);
        words.extend(clause);
        wrapped(CYPRESS, terascale::bytes(&words))
    };
    let old = file(&[control(JUMP, 3), control(NOP, 0)], &[add(1), add(2)]);
    let with = |target| {
        file(
            &[control(JUMP, target), control(WAIT_ACK, 0), control(NOP, 0)],
            &[add(1), add(3), add(2)],
        )
    };
    let found = summary(&compare(&old, &with(4), "k"));
    assert!(
        found.len() == 2 && found[0].starts_with("+ADD") && found[1] == "+WAIT_ACK",
        "{found:?}"
    );
    assert!(summary(&compare(&old, &with(3), "k")).contains(&"JUMP here to here".into()));
}

#[test]
fn a_huge_repetitive_kernel_has_one_change_for_each_insertion() {
    let bytes =
        |text| bytes_of(&Instruction::parse(text, "tahiti".parse().unwrap(), None).unwrap());
    let [first, second, third] = ["s_sleep 1", "s_sleep 2", "s_sleep 3"].map(bytes);
    let old = [&first[..], &second, &third].concat().repeat(40_000);
    let new = [&first[..], &second, &second, &third].concat().repeat(40_000);
    let found = summary(&compare(&wrapped(TAHITI, old), &wrapped(TAHITI, new), "k"));
    assert!(found == vec!["+s_sleep 2"; 40_000]);
}

#[test]
fn context_is_given_once_and_joins_changes_that_are_near() {
    let sleeps = |numbers: &[u32]| {
        let lines: Vec<_> = numbers.iter().map(|number| format!("s_sleep {number}")).collect();
        kernel_of("v5", &lines.join(";"))
    };
    let old = sleeps(&[1, 2, 3, 4, 5, 6, 7, 8, 9]);
    let new = sleeps(&[1, 20, 3, 4, 50, 6, 7, 8, 90]);
    let [first, second] = [&old, &new].map(|file| Program::parse(file).unwrap());
    let differences = Diff::new().context(1).compare(&first, &second).unwrap();
    let mut found = Vec::new();
    for context in &differences[0].contexts {
        let (leading, trailing) = (&context.leading[0], &context.trailing[0]);
        found.push(format!("{} {leading}, {trailing}", context.continues_previous));
    }
    let expected =
        ["false s_sleep 1, s_sleep 3", "true s_sleep 4, s_sleep 6", "false s_sleep 8, s_endpgm"];
    assert_eq!(found, expected);

    let sandbox = Sandbox::with(&[("old", &old), ("new", &new)]);
    let text =
        |flags: &str| sandbox.run(&format!("diff old new {flags}")).fails(1, "3 changed").stdout;
    for (flags, headings) in [("", 0), ("-U 0", 3), ("-U1", 2), ("--context 2", 1), ("-u", 1)] {
        assert_eq!(text(flags).matches("\n@@ ").count(), headings, "{flags}");
    }
    let everything = text(&format!("-U {}", usize::MAX));
    assert_eq!(everything.matches("\n  0").count(), instructions(&new).len() - 3);

    let json = |flags| serde_json::from_str::<serde_json::Value>(&text(flags)).unwrap();
    let change = &json("-U 1 --json")["differences"][0]["changes"][1];
    assert_eq!(change["context"]["leading"][0]["text"], "s_sleep 4");
    assert_eq!(change["context"]["first_address"], change["before"][0]["address"]);
    let counted = json("--stat --json");
    assert_eq!(counted["totals"], serde_json::json!({ "places": 3, "removed": 3, "added": 3 }));
    assert!(counted["differences"][0].get("changes").is_none());
    assert!(text("--stat").ends_with("      3       3       3  in all, in 1 function\n"));
}

/// Checks the changes between the two sides of a source, both before and after linking.
#[track_caller]
fn check(case: &Case, kernels: &str, expected: &[&str]) {
    let [old, new] = [Side::Old, Side::Edited].map(|side| case.object(side));
    assert_eq!(summary(&compare(&old, &new, kernels)), expected, "{} unlinked", case.gpu);
    check_linked(case, kernels, expected);
}

#[track_caller]
fn check_linked(case: &Case, kernels: &str, expected: &[&str]) {
    let [old, new] = [Side::Old, Side::Edited].map(|side| case.linked(side));
    assert_ne!(old, new);
    assert_eq!(summary(&compare(&old, &new, kernels)), expected, "{} linked", case.gpu);
}

/// Unlinked, both halves of an address have a relocation. Linked, only the low half tells.
#[track_caller]
fn check_redirected(case: &Case, targets: &str) {
    let [old, new] = [Side::Old, Side::Edited].map(|side| case.object(side));
    let [low, high] = ["s_add_u32", "s_addc_u32"].map(|mnemonic| format!("{mnemonic} {targets}"));
    assert_eq!(summary(&compare(&old, &new, "k")), [&*low, &*high]);
    check_linked(case, "k", &[&low]);
}

const CALL: &str = "s_swappc_b64 s[30:31], s[0:1]";
const RETURN: &str = "s_setpc_b64 s[30:31]";

#[test]
#[ignore = "needs LLVM 22"]
fn functions_may_move_and_change_places() {
    let helper = |sign: &str| format!("{sign}helper f; {sign}v_nop; {sign}{RETURN}; {sign}close f");
    let text = format!(
        "{}; kernel k; site; address f; {CALL}; s_endpgm; close k; {}",
        helper("-"),
        helper("+")
    );
    for gpu in GPUS {
        check(&Case::new(gpu, &text), "*", &["+s_sleep 1"]);
    }
    let kept_relocations = Case { linker_flags: "--emit-relocs", ..Case::new("gfx906", &text) };
    check_linked(&kept_relocations, "*", &["+s_sleep 1"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_call_that_reaches_other_code_is_a_change_even_with_the_same_bytes() {
    let text = format!(
        "kernel k; address f; {CALL}; s_endpgm; close k
        -helper f; +helper g; {RETURN}; -helper g; +helper f; {RETURN}"
    );
    check(&Case::new("gfx906", &text), "k", &NONE);
    let swapped = Case::new("gfx906", &text.replace("address f", "-address f; +address g"));
    assert_eq!(
        code_of(&swapped.linked(Side::Old), "k"),
        code_of(&swapped.linked(Side::Edited), "k")
    );
    check_linked(&swapped, "k", &["s_add_u32 f to g"]);

    let into_helper = |labels: &str| {
        let text =
            format!("kernel k; s_branch .Lin; close k; helper f; site; v_nop; {labels}; s_endpgm");
        Case::new("gfx906", &text)
    };
    check(&into_helper(".Lin: s_barrier"), "k", &NONE);
    check(&into_helper("-.Lin:; s_barrier; +.Lin:"), "k", &["s_branch f+8 to f+16"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn data_is_the_same_if_it_has_the_same_name_offset_and_bytes() {
    let variable =
        |name: &str, words: &str| format!(".type {name},@object; {name}:; {words}; close {name}");
    let case = |code: &str, table: &str| {
        let data = [
            variable("before", ".long 1; +.long 2"),
            variable("table", table),
            variable("twin", table),
        ];
        Case::new(
            "gfx906",
            &format!("kernel k; {code}; s_endpgm; close k; .rodata; {}", data.join(";")),
        )
    };
    check(&case("address table", ".long 5, 6"), "k", &NONE);
    check_redirected(&case("address table", ".long 5; -.long 6; +.long 7"), "table to table");
    check_redirected(&case("-address table; +address twin", ".long 5, 6"), "table to twin");
    let second_word = "s_getpc_b64 s[0:1]; s_add_u32 s0, s0, table@rel32@lo+4+GROWTH
        s_addc_u32 s1, s1, table@rel32@hi+12+GROWTH";
    check_redirected(&case(second_word, ".long 5, 5"), "table to table+4");

    let wrong_sign = "s_getpc_b64 s[0:1]; s_add_u32 s0, s0, table@rel32@lo+4
        -s_addc_u32 s1, s1, -1; +s_addc_u32 s1, s1, 0";
    check(&case(wrong_sign, ".long 5"), "k", &["-s_addc_u32 s1, s1, -1 +s_addc_u32 s1, s1, 0"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn data_with_no_name_is_told_by_its_bytes() {
    let changes = |section: &str, words: &str| {
        let text = format!(
            "kernel other; .rept 64; site; .endr; s_endpgm; close other
            kernel k; address .Ltable; s_endpgm; close k; {section}; .Ltable:; {words}"
        );
        let case = Case::new("gfx906", &text);
        compare(&case.linked(Side::Old), &case.linked(Side::Edited), "k").len()
    };
    for section in [".rodata", ".text"] {
        assert_eq!(changes(section, ".long 5, 6"), 0, "{section}");
        assert_eq!(changes(section, ".long 5; -.long 6; +.long 7"), 1, "{section}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn pointers_in_data_and_in_the_table_of_addresses_are_followed() {
    let case = |code: &str, pointers: &str| {
        let text = format!(
            "kernel k; {code}; s_endpgm; close k; helper f; site; {RETURN}; helper g; {RETURN}
            .data; .type ring,@object; ring: .quad ring; {pointers}; close ring"
        );
        Case::new("gfx906", &text)
    };
    check(&case("address ring", ".quad g"), "k", &NONE);
    check_redirected(&case("address ring", "-.quad g; +.quad f"), "ring to ring");

    let through_table = |sign: &str, name: &str| {
        format!(
            "{sign}s_getpc_b64 s[0:1]; {sign}s_add_u32 s0, s0, {name}@gotpcrel32@lo+4
            {sign}s_addc_u32 s1, s1, {name}@gotpcrel32@hi+12"
        )
    };
    check(&case(&through_table("", "outside"), ""), "k", &NONE);
    let other = format!("{}; {}", through_table("-", "outside"), through_table("+", "elsewhere"));
    check_redirected(&case(&other, ""), "outside to elsewhere");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_far_branch_of_tensile_and_an_address_that_is_not_followed() {
    let far = |labels: &str| {
        let code = format!(
            "s_getpc_b64 s[0:1]; .Lpc: s_add_i32 s2, .Lfar-.Lpc-4, 4; s_add_u32 s0, s0, s2
            s_addc_u32 s1, s1, 0; s_setpc_b64 s[0:1]; site; v_nops 20; {labels}"
        );
        Case::kernel("gfx906", &code)
    };
    check(&far(".Lfar: s_barrier"), "k", &["+s_sleep 1"]);
    check(&far("-.Lfar:; s_barrier; +.Lfar:"), "k", &["s_add_i32 here to here", "+s_sleep 1"]);

    let text = "kernel other; .rept 64; site; .endr; s_endpgm; close other
        kernel k; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, s9; s_endpgm; close k";
    check(&Case::new("gfx906", text), "k", &["s_add_u32 ? to ?"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn padding_is_no_change_unless_it_may_be_wait_states() {
    let aligned = "site; v_nop; .p2align 6; .Lloop: v_nop; s_cbranch_scc0 .Lloop";
    check(&Case::kernel("gfx1030", aligned), "k", &["+s_sleep 1"]);
    let found = Case::kernel("gfx906", aligned);
    let found = summary(&compare(&found.linked(Side::Old), &found.linked(Side::Edited), "k"));
    assert!(found.concat().contains("-s_nop 0"), "{found:?}");
    check(
        &Case::kernel("gfx906", &aligned.replace("v_nop; .p2", "s_branch .Lloop; .p2")),
        "k",
        &["+s_sleep 1"],
    );

    for gpu in ["gfx906", "gfx1030"] {
        let unaligned = "v_nop; s_nop 0; +s_nop 0; .Lloop: v_nop; s_cbranch_scc0 .Lloop";
        check(&Case::kernel(gpu, unaligned), "k", &["+s_nop 0"]);
        let skipped =
            "s_cbranch_vccz .Lon; -.Lon:; s_nop 0; +.Lon:; .Lloop: v_nop; s_cbranch_scc0 .Lloop";
        check(&Case::kernel(gpu, skipped), "k", &["s_cbranch_vccz here to here"]);
        let no_size = "kernel k; site; s_endpgm; kernel next; s_endpgm";
        check(&Case::new(gpu, no_size), "*", &["+s_sleep 1"]);
    }
    let table = "address .Ltable; s_branch .Lon; .Ltable: .long 0; +.long 0; .Lon: v_nop";
    assert_eq!(
        compare(
            &Case::kernel("gfx906", table).linked(Side::Old),
            &Case::kernel("gfx906", table).linked(Side::Edited),
            "k"
        )
        .len(),
        1
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_second_entry_must_stay_at_its_instruction() {
    let fields =
        ".amdhsa_user_sgpr_kernarg_segment_ptr 1; .amdhsa_user_sgpr_kernarg_preload_length 2";
    let case = |code: &str| Case { fields, ..Case::kernel("gfx942", code) };
    check(&case("site; s_branch .Lon; .p2align 8; .Lon: v_nop"), "k", &["+s_sleep 1"]);
    check(&case("site; v_nop; .p2align 8; s_barrier"), "k", &["+s_sleep 1"]);
    let shifted = case("s_branch .Lon; .fill 62, 4, 0xbf800000; -s_nop 0; .Lon: v_nop; s_barrier");
    check(&shifted, "k", &["-v_nop +v_nop"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn two_builds_differ_where_their_sources_do() {
    const WITH_SLEEP: &str = r#"{ asm volatile(".rept 1\ns_sleep 1\n.endr"); return"#;
    let source = String::from_utf8(fixture("kernels/pointers.hip")).unwrap();
    let source = source.replacen("{ return", WITH_SLEEP, 1);
    let build = |gpu: &str, source: &str| {
        let sandbox = Sandbox::with(&[("in.hip", source.as_bytes())]);
        sandbox.tool(&format!(
            "clang-22 -B/usr/lib/llvm-22/bin -x hip --offload-arch={gpu} --offload-device-only \
             --no-gpu-bundle-output -nogpulib -nogpuinc -O2 in.hip -o out"
        ));
        sandbox.read("out")
    };
    let names = |old: &[u8], new: &[u8]| -> Vec<String> {
        let differences = compare(old, new, "*").into_iter();
        differences.map(|one| String::from_utf8(one.kernel.unwrap().into()).unwrap()).collect()
    };
    for gpu in ["gfx803", "gfx942", "gfx1201", "gfx1250"] {
        let old = build(gpu, &source);
        let longer = build(gpu, &source.replace(".rept 1", ".rept 65"));
        assert_ne!(code_of(&old, "direct"), code_of(&longer, "direct"));
        assert_eq!(names(&old, &longer), ["_Z5firsti"], "{gpu}");
        assert_eq!(names(&old, &build(gpu, &source.replace("= 7", "= 8"))), ["direct"], "{gpu}");
        let reordered = build(gpu, &source.replace("{first, second}", "{second, first}"));
        assert_eq!(names(&old, &reordered), ["indirect"], "{gpu}");
    }
}

/// Inserts a marker at each site, and requires one change for each and no other.
fn check_library(name: &str, selection: &Selection, rule: &str, marker: Op) {
    let old = library(name);
    let mut new = old.clone();
    let report = amdpatch::patch(&mut new, &rules(rule).select(selection.clone())).unwrap();
    let [old, new] = [&old, &new].map(|file| Program::parse(file).unwrap());
    let mut changes = 0;
    for difference in amdpatch::diff(&old, &new, &Selection::all()).unwrap() {
        assert!(difference.kernel.is_some() && difference.settings.is_empty());
        for (before, after) in &difference.changes {
            let is_marker = before.is_empty() && after.len() == 1 && after[0].op() == Some(marker);
            assert!(is_marker, "{before:?} became {after:?}");
            changes += 1;
        }
    }
    assert!(changes > 1000);
    assert_eq!(changes, report.rewritten());
}

#[test]
#[ignore = "needs the real libraries: cargo xtask libraries"]
fn a_library_that_has_grown_differs_by_its_sites_and_nothing_else() {
    check_library(ROCRAND, &Selection::all(), "v_mov_b32 => $&; v_nop", Op::VNop);
    let gfx90a = Selection::all().target("gfx90a".parse().unwrap());
    check_library(BITSANDBYTES, &gfx90a, "global_load_* => $&; s_waitcnt vmcnt(0)", Op::SWaitcnt);
}
