//! `patch` and `retarget` leave no hazard that they have caused.

use amdpatch::{ErrorKind, Port, Program, Verdict};

use crate::assembly::*;
use crate::linting::*;
use crate::porting::*;
use crate::support::*;

const WRITES_S0: &str = "v_readfirstlane_b32 s0, v1";
const READS_S0: &str = "global_store_dword v2, v3, s[0:1]";

/// The patch gives `mended`. It is refused if nothing may grow, and has one finding if that is allowed.
#[track_caller]
fn mends(gpu: &str, code: &str, rule: &str, name: &str, mended: &str) {
    let file = kernel_for(gpu, code);
    let mut output = file.clone();
    let report = amdpatch::patch(&mut output, &rules(rule)).unwrap();
    assert_eq!(text_of(&output), text_of(&kernel_for(gpu, mended)));
    assert_eq!(report.mended().map(|one| one.name()).collect::<Vec<_>>(), [name]);
    assert_eq!(refused(&file, &rules(rule).keep_size(true)).kind(), ErrorKind::Refused);
    assert_eq!(names_found(&patched(&file, &rules(rule).allow_hazards(true))), [name]);
}

#[test]
fn a_replacement_gets_its_wait_states() {
    mends(
        "gfx906",
        &format!("s_mov_b32 s0, s2; {READS_S0}"),
        "s_mov_b32 $d, _ => v_readfirstlane_b32 $d, v1",
        "valu-sgpr-vmem",
        &format!("{WRITES_S0}; s_nop 4; {READS_S0}"),
    );
}

#[test]
fn a_removal_gives_back_the_distance_that_others_needed() {
    mends(
        "gfx906",
        &format!("{WRITES_S0}; s_nop 2; s_mov_b32 s9, 1; s_lshl_b32 s9, s9, 12; {READS_S0}"),
        "s_mov_b32 $d, 1; s_lshl_b32 $d, $d, 12 => s_mov_b32 $d, 0x1000",
        "valu-sgpr-vmem",
        &format!("{WRITES_S0}; s_nop 2; s_mov_b32 s9, 0x1000; s_nop 0; {READS_S0}"),
    );
}

#[test]
fn a_load_that_comes_or_goes_changes_the_count_of_a_wait() {
    let code = |second: &str, count: u32| {
        format!("ds_read_b32 v0, v2; {second}; s_waitcnt lgkmcnt({count}); v_mov_b32 v1, v0")
    };
    for new in ["s_load_dword s9, s[4:5], 0", "s_mov_b32 s9, 0x1234"] {
        let file = kernel_for("gfx906", &code("ds_write_b32 v2, v3", 1));
        let rule = rules(&format!("ds_write_b32 _, _ => {new}"));
        assert_eq!(text_of(&patched(&file, &rule)), text_of(&kernel_for("gfx906", &code(new, 0))));
        assert_eq!(names_found(&patched(&file, &rule.allow_hazards(true))), ["lgkmcnt"]);
    }
}

#[test]
fn a_remedy_stays_out_of_a_clause() {
    let loads = "global_load_dword v0, v[2:3], off; global_load_dword v1, v[4:5], off";
    let file = kernel_for("gfx1030", &format!("s_clause 1; {loads}"));
    let rule = rules("global_load_dword v1, _, off => global_load_dword v1, v0, s[0:1]");
    let text = text_of(&patched(&file, &rule));
    assert!(text.contains("s_waitcnt vmcnt(0)") && !text.contains("s_clause"), "{text}");
}

#[test]
fn what_the_input_had_is_left_alone_unless_it_gets_worse() {
    let file = fixture(FAULTY);
    for rule in
        ["v_lshlrev_b32 => v_lshrrev_b32", "v_add_f32 => v_mul_f32", "s_endpgm => v_nop; $&"]
    {
        assert_eq!(names_found(&patched(&file, &rules(rule))), names_found(&file), "{rule}");
    }
    let short = kernel_for("gfx906", &format!("{WRITES_S0}; s_nop 2; {READS_S0}"));
    assert_eq!(names_found(&patched(&short, &rules("s_nop 2 => s_nop 3"))), ["valu-sgpr-vmem"]);
    assert_eq!(names_found(&patched(&short, &rules("s_nop 2 => s_nop 1"))), [""; 0]);
}

#[test]
fn a_new_load_does_not_outlast_its_function() {
    let file =
        with_code_in(&object_for("gfx906"), "twist", "v_mov_b32 v0, 0x1234; s_setpc_b64 s[30:31]");
    let output = patched(&file, &rules("v_mov_b32 $d, _ => ds_read_b32 $d, $d"));
    let listing = Sandbox::with(&[("in", &output)]).run("disasm in --plain --kernel twist").ok();
    assert!(
        listing.starts_with("ds_read_b32 v0, v0\ns_waitcnt lgkmcnt(0)\ns_setpc_b64"),
        "{listing}"
    );
}

#[test]
fn an_erratum_with_no_remedy_is_refused() {
    let file = kernel_for("gfx1100", "v_mad_u64_u32 v[0:1], null, v3, v2, 0");
    let rule = rules("v_mad_u64_u32 $d, null, v3, $b, 0 => v_mad_u64_u32 $d, null, v0, $b, 0");
    assert!(refused(&file, &rule).to_string().contains("MADIntraFwdBug"));
    assert_eq!(names_found(&patched(&file, &rule.allow_hazards(true))), ["MADIntraFwdBug"]);
}

#[test]
fn a_new_clause_may_meet_an_erratum_of_its_members() {
    let sample = "image_sample v4, [v0, v2], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D";
    let file = kernel_for("gfx1010", &format!("s_sleep 0; {sample}; {sample}"));
    assert!(
        refused(&file, &rules("s_sleep 0 => $&; s_clause 1")).to_string().contains("NSAClauseBug")
    );
    assert_eq!(names_found(&patched(&file, &rules("s_sleep 0 => $&; s_nop 1"))), [""; 0]);
}

#[test]
fn the_command_reports_remedies_and_skips_only_the_sites_that_need_one() {
    let code = format!("s_mov_b32 s0, s2; {READS_S0}; s_nop 0; s_mov_b32 s8, s2");
    let sandbox = Sandbox::with(&[("in", &kernel_for("gfx906", &code))]);
    let patch = "patch in -e 's_mov_b32 $d, _ => v_readfirstlane_b32 $d, v1' -o out";
    let report = sandbox.run(&format!("{patch} --json")).json();
    assert_eq!(report["hazards"][0]["remedy"], "insert `s_nop 4` before it");
    sandbox.run("lint out").ok();

    sandbox.run(&format!("{patch} --keep-size")).fails(1, "--allow-hazards");
    let report = sandbox.run(&format!("{patch} --keep-size --allow-partial --json")).json();
    assert_eq!((&report["rewritten"], &report["refused"]), (&1.into(), &1.into()));
    sandbox.run("lint out").ok();

    sandbox.run(&format!("{patch} --keep-size --allow-hazards")).ok();
    sandbox.run("lint out").fails(1, "1 finding");
}

#[test]
fn retargeting_mends_the_new_gpus_hazards_unless_nothing_may_grow() {
    let file = fixture("hsa/mix-gfx1030.co");
    let relabelled = with_bytes_at(&file, 48, &[0x33]);
    let assessment = check(&file, "gfx1010");
    let mended: usize = assessment.kernels.iter().map(|kernel| kernel.mended).sum();
    assert_eq!((assessment.verdict, mended), (Verdict::Runs, lint(&relabelled).left()));
    assert!(mended > 0 && names_found(&retargeted(&file, "gfx1010")).is_empty());

    let port = Port::to("gfx1010".parse().unwrap()).keep_size(true).accept_unproven(true);
    let (assessment, output) = port.retarget(&Program::parse(&file).unwrap()).unwrap();
    let verdicts: Vec<_> = assessment.kernels.iter().map(|kernel| kernel.verdict).collect();
    assert_eq!(verdicts, [Verdict::Runs, Verdict::Unproven, Verdict::Unproven]);
    assert_eq!(text_of(&written(&output)), text_of(&file));
}

#[test]
fn only_a_kernel_with_the_instruction_is_unproven() {
    let wide = kernel_of("gfx1030", "ds_write_b64 v0, v[2:3]");
    expect_unless_translated(&wide, "gfx1010", Verdict::Unproven, "LdsMisalignedBug");
    let mut unproven = check_keeping_size(&wide, "gfx1010").kernels;
    for kernel in &mut unproven {
        kernel.reasons.retain(|reason| reason.cause.contains("LdsMisalignedBug"));
    }
    unproven.retain(|kernel| !kernel.reasons.is_empty());
    assert_eq!(unproven.len(), 1);
    assert!(unproven[0].reasons[0].example.as_ref().unwrap().contains("ds_write_b64"));
    expect(&kernel_of("gfx1030", "ds_write_b32 v0, v2"), "gfx1010", Verdict::Runs, "");
}
