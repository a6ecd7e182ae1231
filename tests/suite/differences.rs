//! `diff`, and what a report says of each site.

use amdpatch::{Instruction, Program, Rule, Rules, Selection};
use amdpatch_testkit::bundle;
use amdpatch_testkit::catalyst::CYPRESS;
use amdpatch_testkit::terascale::{BFI_INT, LAST, op3};

use crate::assembly::*;
use crate::llvm::compiled;
use crate::support::*;

fn joined(run: &[Instruction]) -> String {
    run.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

fn differences(first: &[u8], second: &[u8]) -> Vec<amdpatch::Difference> {
    let [first, second] = [first, second].map(|file| Program::parse(file).unwrap());
    amdpatch::diff(&first, &second, &Selection::all()).unwrap()
}

fn changes(first: &[u8], second: &[u8]) -> Vec<String> {
    let all = differences(first, second).into_iter().flat_map(|difference| difference.changes);
    all.map(|(old, new)| format!("{} => {}", joined(&old), joined(&new))).collect()
}

#[test]
fn a_change_runs_until_both_sides_are_in_step_again() {
    let long = "s_mov_b32 s0, 0x1234";
    let other = "s_mov_b32 s1, 0x1234";
    let old = kernel_of(
        "v5",
        &format!("s_barrier; {long}; s_nop 1; s_barrier; s_nop 2; {long}; s_nop 3"),
    );
    let new = kernel_of(
        "v5",
        &format!("s_barrier; s_nop 4; {other}; s_barrier; s_nop 5; s_nop 6; s_nop 7; s_nop 3"),
    );
    assert_eq!(
        changes(&old, &new),
        [
            format!("{long}; s_nop 1 => s_nop 4; {other}"),
            "s_nop 2 => s_nop 5".into(),
            format!("{long} => s_nop 6; s_nop 7")
        ]
    );
}

#[test]
fn functions_of_two_lengths_differ_between_their_common_ends() {
    let file = |code: &[&str]| {
        let parsed = code
            .iter()
            .map(|text| Instruction::parse(text, "tahiti".parse().unwrap(), None).unwrap());
        wrapped(
            amdpatch_testkit::catalyst::TAHITI,
            Vec::from_iter(parsed.flat_map(|one| bytes_of(&one))),
        )
    };
    let old = file(&["s_barrier", "s_nop 1", "s_nop 2", "s_nop 3", "s_barrier", "s_endpgm"]);
    let new = file(&["s_barrier", "s_nop 4", "s_barrier", "s_endpgm"]);
    assert_eq!(changes(&old, &new), ["s_nop 1; s_nop 2; s_nop 3 => s_nop 4"]);
    assert_eq!(changes(&new, &old), ["s_nop 4 => s_nop 1; s_nop 2; s_nop 3"]);
    assert_eq!(changes(&file(&["s_barrier"]), &file(&["s_barrier", "s_endpgm"])), [" => s_endpgm"]);
}

#[test]
fn a_terascale_literal_belongs_to_the_instruction_that_reads_it() {
    const LITERAL: u64 = 253;
    let file = |value: u64| {
        with_clause(
            CYPRESS,
            &[
                op3(BFI_INT, 0, [1, 2, 3]),
                op3(BFI_INT, 0, [LITERAL as _, 2, 3]) | 1 << 61 | LAST,
                value,
            ],
        )
    };
    let found = changes(&file(0x111), &file(0x222));
    assert!(found.len() == 1 && found[0].contains("111") && found[0].contains("222"), "{found:?}");
}

#[test]
fn objects_are_paired_by_target_and_numbered_through_the_file() {
    let [a, b, c] =
        ["gfx1030", "gfx1201", "gfx90a"].map(|gpu| fixture(&format!("hsa/mix-{gpu}.co")));
    let file = |last: &[&[u8]]| {
        let plain = |objects: &[&[u8]]| {
            bundle::plain(&Vec::from_iter(objects.iter().map(|&object| ("gfx", object))), 8)
        };
        bundle::run(&[&plain(&[&a, &b]), &plain(&[&c]), &plain(last)])
    };
    let places = |first: &[&[u8]], second: &[&[u8]]| {
        let place = |one: amdpatch::Difference| {
            (
                one.first.map(|place| place.object),
                one.second.map(|place| place.object),
                one.kernel.is_some(),
            )
        };
        Vec::from_iter(differences(&file(first), &file(second)).into_iter().map(place))
    };
    assert_eq!(places(&[&a, &b], &[&b, &a]), []);
    assert_eq!(
        places(&[&a, &b], &[&b, &kernel_of("gfx1030", "s_nop 0")]),
        [(Some(3), Some(4), true)]
    );
    assert_eq!(places(&[&a, &b], &[&b]), [(Some(3), None, false)]);
    assert_eq!(
        places(&[&a, &b], &[&c]),
        [(Some(3), None, false), (Some(4), None, false), (None, Some(3), false)]
    );
    let moved = crate::porting::retargeted(&a, "gfx1031");
    assert_eq!(places(&[&b, &a], &[&b, &moved]), [(Some(4), Some(4), false)]);
}

#[test]
fn a_report_has_each_sites_rule_place_and_result() {
    let known = kernel_of("v5", "s_nop 7; s_barrier; s_sleep 3");
    let file =
        bundle::plain(&[("gfx906", &known), ("gfx1", &with_bytes_at(&known, 48, &[0x7e]))], 4096);
    let rule =
        Rule::new("s_barrier; s_sleep 3", "s_nop 1; s_nop 2").unwrap().named("quiet").expect(1..=2);
    let mut output = file.clone();
    let report = amdpatch::patch(&mut output, &Rules::from(rule.clone())).unwrap();
    let site = report.sites().next().unwrap();
    assert_eq!((site.rule(), joined(site.after())), ("quiet", "s_nop 1; s_nop 2".into()));
    let changed = file.iter().zip(&output).position(|(old, new)| old != new);
    assert_eq!(site.offset().map(|offset| offset.get() as usize), changed);
    assert!(format!("{site:?}").contains("quiet"));
    assert_eq!((report.tallies()[0].expected(), report.skipped_objects()), ((1..=2).into(), 1));

    let others = Rules::from(rule).select(Selection::all().target("gfx906".parse().unwrap()));
    assert_eq!(amdpatch::patch(&mut file.clone(), &others).unwrap().skipped_objects(), 0);
    assert_eq!("s_barrier; s_sleep 3".parse::<amdpatch::Pattern>().unwrap().instructions(), 2);
}

#[test]
fn a_patch_that_moves_nothing_copies_nothing() {
    for name in ["hsa/mix-v5.co", "hip/libtwo.so"] {
        let mut file = fixture(name);
        let start = file.as_ptr();
        amdpatch::patch(&mut file, &rules("s_endpgm => s_nop 0")).unwrap();
        assert!(file.as_ptr() == start && file != fixture(name));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_descriptors_changes_are_always_shown() {
    let object = |field: &str| crate::llvm::assembled("gfx1030", "s_nop 1", field);
    for (before, after, setting) in [
        ("group_segment_fixed_size 0", "group_segment_fixed_size 1024", "+ lds 1024"),
        ("wavefront_size32 0", "wavefront_size32 1", "+ wave 32"),
        ("kernarg_size 8", "kernarg_size 16", "- kernarg_size 8"),
        ("float_denorm_mode_32 0", "float_denorm_mode_32 3", "+ compute_pgm_rsrc1"),
        ("user_sgpr_dispatch_ptr 0", "user_sgpr_dispatch_ptr 1", "+ kernel_code_properties"),
    ] {
        let [a, b] = [before, after].map(|field| object(&format!(".amdhsa_{field}")));
        let c = patched(&b, &rules("s_nop 1 => s_nop 2"));
        let sandbox = Sandbox::with(&[("a", &a), ("b", &b), ("c", &c)]);
        for line in ["diff a b --kernel k", "diff a b", "diff a c"] {
            let text = sandbox.run(line).fails(1, "differ").stdout;
            assert!(text.contains(setting), "{line}: {text}");
        }
        let report: serde_json::Value =
            serde_json::from_str(&sandbox.run("diff a b --kernel k --json").stdout).unwrap();
        assert!(
            report["same"] == false && report["differences"][0]["settings"][0]["name"].is_string()
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_required_work_group_is_a_setting() {
    let [a, b] =
        ["amdgpu_flat_work_group_size(1, 64)", "reqd_work_group_size(64, 1, 1)"].map(|size| {
            compiled("clang-22", "-mcpu=gfx1030", &format!("__attribute__(({size})) void k() {{}}"))
        });
    let sandbox = Sandbox::with(&[("a", &a), ("b", &b)]);
    assert!(sandbox.run("diff a b").fails(1, "differ").stdout.contains("+ required_work_group"));
}

#[test]
fn a_selection_of_nothing_is_not_the_same() {
    let file = fixture("hip/libtwo.so");
    let sandbox = Sandbox::with(&[("a", &file), ("b", &pruned(&file, &["gfx1030"]).unwrap())]);
    for line in [
        "diff a a --kernel nothing",
        "diff a b --kernel nothing --json",
        "diff a a --target gfx803",
    ] {
        assert_eq!(sandbox.run(line).fails(1, "there are no kernels").stdout, "");
    }
    sandbox.run("diff a b --target gfx1030 --kernel *").ok();
}
