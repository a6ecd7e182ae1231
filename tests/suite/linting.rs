//! `lint` on small kernels. `hazards_against_llvm` checks the rules themselves against LLVM.

use amdpatch::{FindingKind, Lint, LintReport, Program, Selection};

use crate::assembly::*;
use crate::support::*;

pub const FAULTY: &str = "hsa/hazards-gfx90a.co";

/// A fixture of the GPU's generation, with the GPU's number in `e_flags`.
pub fn object_for(gpu: &str) -> Vec<u8> {
    let (base, number) = match gpu {
        "gfx906" => ("v5", 0x2f),
        "gfx908" => ("v5", 0x30),
        "gfx90a" => ("gfx90a", 0x3f),
        "gfx942" => ("gfx90a", 0x4c),
        "gfx1010" => ("gfx1030", 0x33),
        "gfx1030" => ("gfx1030", 0x36),
        "gfx1100" => ("gfx1030", 0x41),
        "gfx1151" => ("gfx1030", 0x4a),
        "gfx1201" => ("gfx1030", 0x4e),
        _ => panic!("no fixture for {gpu}"),
    };
    let mut file = with_bytes_at(&fixture(&format!("hsa/mix-{base}.co")), 48, &[number]);
    for name in ["mix", "twist", "__clang_ocl_kern_imp_mix"] {
        file = with_code_in(&file, name, "s_endpgm");
    }
    file
}

pub fn kernel_for(gpu: &str, code: &str) -> Vec<u8> {
    with_code_in(&object_for(gpu), "mix", code)
}

pub fn lint(file: &[u8]) -> LintReport {
    Lint::new().check(&Program::parse(file).unwrap()).unwrap()
}

pub fn names_found(file: &[u8]) -> Vec<&'static str> {
    lint(file).findings().iter().map(|finding| finding.name()).collect()
}

fn fixed(file: &[u8]) -> Vec<u8> {
    written(&Lint::new().fix(&Program::parse(file).unwrap()).unwrap().1)
}

/// The remedy stands in `code` between braces. Without it there is just that finding, and `--fix` puts it back.
#[track_caller]
fn needs(gpu: &str, name: &str, code: &str) {
    let (before, rest) = code.split_once('{').unwrap();
    let (remedy, after) = rest.split_once("} ").unwrap();
    let faulty = kernel_for(gpu, &format!("{before}{after}"));
    let sound = kernel_for(gpu, &format!("{before}{remedy}; {after}"));
    assert_eq!(names_found(&faulty), [name], "{code}");
    assert_eq!(names_found(&sound), [""; 0], "{code}");
    assert_eq!(text_of(&fixed(&faulty)), text_of(&sound));
}

#[track_caller]
fn is_sound(gpu: &str, code: &str) {
    assert_eq!(names_found(&kernel_for(gpu, code)), [""; 0], "{code}");
}

const LOAD: &str = "global_load_dword v0, v[2:3], off";
const USE: &str = "v_mov_b32 v1, v0";
const WRITES_S0: &str = "v_readfirstlane_b32 s0, v1";
const READS_S0: &str = "global_store_dword v2, v3, s[0:1]";

#[test]
fn each_generation_has_its_remedies() {
    needs("gfx906", "valu-sgpr-vmem", &format!("{WRITES_S0}; {{s_nop 4}} {READS_S0}"));
    needs("gfx942", "trans-forwarding", &format!("v_exp_f32 v0, v1; {{s_nop 0}} {USE}"));
    needs(
        "gfx1010",
        "memory-sgpr-overwrite",
        &format!("{READS_S0}; {{s_waitcnt_depctr depctr_vm_vsrc(0)}} s_mov_b32 s0, 0"),
    );
    needs(
        "gfx1100",
        "trans-use",
        &format!("v_exp_f32 v0, v1; {{s_waitcnt_depctr depctr_va_vdst(0)}} {USE}"),
    );
    needs(
        "gfx1201",
        "tracked-sgpr",
        "v_mov_b32 v0, s0; s_mov_b32 s0, 0; {s_wait_alu depctr_sa_sdst(0)} s_mov_b32 s2, s0",
    );
    is_sound("gfx1030", &format!("{WRITES_S0}; {READS_S0}; s_mov_b32 s0, 0"));
    is_sound("gfx1151", &format!("v_exp_f32 v0, v1; {USE}"));
}

#[test]
fn an_mfma_takes_as_long_as_its_gpu_needs() {
    let code = |name: &str, nops: u32| {
        format!("{name} a[0:3], v[2:3], v[4:5], a[0:3]; {{s_nop {nops}}} v_accvgpr_read_b32 v0, a0")
    };
    needs("gfx908", "mfma-result-use", &code("v_mfma_f32_16x16x16f16", 9));
    needs("gfx90a", "mfma-result-use", &code("v_mfma_f32_16x16x16f16", 10));
    needs("gfx942", "mfma-result-use", &code("v_mfma_f32_16x16x16_f16", 6));
}

#[test]
fn only_a_dot_product_with_op_sel_is_forwarded_late() {
    let dot2 = "v_dot2_f32_f16 v2, v1, v1, v2";
    needs("gfx942", "packed-forwarding", &format!("{dot2}; {{s_nop 0}} {dot2}"));
    is_sound("gfx942", "v_dot4_i32_i8 v2, v1, v1, v2; v_dot4_i32_i8 v2, v1, v1, v2");
}

#[test]
fn the_shortest_path_counts() {
    let skipping = format!("{WRITES_S0}; s_cbranch_scc1 1; s_nop 7; {READS_S0}");
    let report = lint(&kernel_for("gfx906", &skipping));
    assert!(report.findings()[0].to_string().contains("needs 5 wait states, and has 1"));
    is_sound("gfx906", &format!("{WRITES_S0}; s_cbranch_scc1 0; s_nop 3; {READS_S0}"));

    let looping = kernel_for("gfx906", &format!("{READS_S0}; {WRITES_S0}; s_cbranch_scc1 -4"));
    let mended =
        kernel_for("gfx906", &format!("s_nop 3; {READS_S0}; {WRITES_S0}; s_cbranch_scc1 -5"));
    assert_eq!(text_of(&fixed(&looping)), text_of(&mended));
}

/// After one instruction, the kernel calls `twist`, which starts 0x100 bytes before it.
fn with_call(before: &str, callee: &str, after: &str) -> Vec<u8> {
    let size = instructions(&kernel_for("gfx906", before))[0].size();
    let call = format!("s_call_b64 s[30:31], {}", -(0x100 + size as i32 + 4) / 4);
    let caller = kernel_for("gfx906", &format!("{before}; {call}; {after}"));
    with_code_in(&caller, "twist", &format!("{callee}; s_setpc_b64 s[30:31]"))
}

#[test]
fn hazards_and_loads_last_into_a_callee_and_back() {
    let found_in = |file: &[u8]| {
        let report = lint(file);
        assert_eq!(names_found(&fixed(file)), [""; 0]);
        let places = report.findings().iter().map(|one| format!("{} {}", one.kernel(), one.name()));
        places.collect::<Vec<_>>().join(", ")
    };
    assert_eq!(found_in(&with_call(WRITES_S0, READS_S0, "s_nop 0")), "twist valu-sgpr-vmem");
    assert_eq!(found_in(&with_call("s_nop 0", WRITES_S0, READS_S0)), "mix valu-sgpr-vmem");
    assert_eq!(found_in(&with_call(WRITES_S0, "s_nop 2", READS_S0)), "");
    assert_eq!(found_in(&with_call(LOAD, USE, "s_nop 0")), "twist vmcnt");
    assert_eq!(found_in(&with_call(LOAD, "s_nop 0", USE)), "mix vmcnt");
    assert_eq!(found_in(&with_call(LOAD, "s_waitcnt vmcnt(0)", USE)), "");
}

#[test]
fn a_count_holds_only_for_loads_in_order() {
    let second = "v_nop; global_load_dword v4, v[2:3], off";
    needs("gfx906", "vmcnt", &format!("{LOAD}; {second}; {{s_waitcnt vmcnt(1)}} {USE}"));
    let lds = "ds_read_b32 v0, v2";
    needs(
        "gfx906",
        "lgkmcnt",
        &format!("{lds}; ds_read_b32 v4, v2; {{s_waitcnt lgkmcnt(1)}} {USE}"),
    );
    needs(
        "gfx906",
        "lgkmcnt",
        &format!("{lds}; s_load_dword s0, s[4:5], 0; {{s_waitcnt lgkmcnt(0)}} {USE}"),
    );
    needs(
        "gfx1201",
        "loadcnt",
        &format!("global_load_b32 v0, v[2:3], off; {{s_wait_loadcnt 0}} {USE}"),
    );
}

#[test]
fn a_load_may_overwrite_only_an_earlier_one_of_its_queue() {
    is_sound("gfx1030", &format!("{LOAD}; {LOAD}"));
    needs("gfx1030", "vmcnt", &format!("{LOAD}; {{s_waitcnt vmcnt(0)}} ds_read_b32 v0, v2"));
    needs("gfx1030", "vmcnt", &format!("{LOAD}; {{s_waitcnt vmcnt(0)}} v_mov_b32 v0, 0"));
    let flat = "flat_load_dword v0, v[2:3]";
    needs("gfx1030", "lgkmcnt", &format!("{flat}; {{s_waitcnt lgkmcnt(0)}} {LOAD}"));
    needs("gfx1030", "vmcnt", &format!("{LOAD}; {{s_waitcnt vmcnt(0)}} {flat}"));
}

#[test]
fn two_branches_on_one_comparison_agree() {
    let code = |between: &str| {
        let skip = "s_cmp_eq_u32 s0, 0; s_cbranch_scc1";
        kernel_for(
            "gfx906",
            &format!("{skip} 2; {LOAD}; {between}; {skip} 1; s_waitcnt vmcnt(0); {USE}"),
        )
    };
    assert_eq!(names_found(&code("s_mov_b32 s1, s2")), [""; 0]);
    assert_eq!(names_found(&code("s_mov_b32 s0, s2")), ["vmcnt"]);
}

#[test]
fn an_erratum_is_met_only_by_its_instructions_on_its_gpus() {
    for (gpu, other_gpu, name, wrong, right) in [
        (
            "gfx1010",
            "gfx1030",
            "FlatSegmentOffsetBug",
            "flat_store_dword v[2:3], v0 offset:4",
            "flat_store_dword v[2:3], v0",
        ),
        (
            "gfx1010",
            "gfx1030",
            "NegativeUnalignedScratchOffsetBug",
            "scratch_store_byte v2, v0, off offset:-3",
            "scratch_store_byte v2, v0, off offset:-4",
        ),
        ("gfx1010", "gfx1030", "InstFwdPrefetchBug", "s_inst_prefetch 1", "s_nop 0"),
        (
            "gfx906",
            "gfx1030",
            "NegativeScratchOffsetBug",
            "scratch_store_dword off, v0, s2 offset:-4",
            "scratch_store_dword v2, v0, off offset:-4",
        ),
        (
            "gfx1100",
            "gfx1151",
            "MADIntraFwdBug",
            "v_mad_u64_u32 v[0:1], null, v0, v2, 0",
            "v_mad_u64_u32 v[0:1], null, v3, v2, 0",
        ),
        ("gfx1100", "gfx1151", "PrivEnabledTrap2NopBug", "s_trap 2", "s_trap 3"),
        (
            "gfx90a",
            "gfx1030",
            "D16WithSramEcc",
            "v_mov_b32 v0, v1; ds_read_u16_d16_hi v0, v2",
            "v_mov_b32 v0, 0; ds_read_u16_d16_hi v0, v2",
        ),
    ] {
        let report = lint(&kernel_for(gpu, wrong));
        let found: Vec<_> = report.findings().iter().map(|one| (one.kind(), one.name())).collect();
        assert_eq!(found, [(FindingKind::Erratum, name)]);
        is_sound(gpu, right);
        is_sound(other_gpu, wrong);
    }
}

#[test]
fn relabelled_code_may_meet_an_erratum_that_no_assembler_lets_through() {
    for (number, name, code) in [
        (0x30, "MFMAInlineLiteralBug", "v_mfma_f32_4x4x1f32 a[0:3], v0, v0, 0"),
        (0x4c, "DOTOpSelHazard", "v_dot2_f32_f16 v0, v1, v2, v3 op_sel:[1,0,0]"),
    ] {
        is_sound("gfx90a", code);
        assert_eq!(names_found(&with_bytes_at(&kernel_for("gfx90a", code), 48, &[number])), [name]);
    }
}

#[test]
fn an_erratum_gets_llvms_way_round_it() {
    for (gpu, wrong, right) in [
        ("gfx942", "v_cvt_f32_fp8_e32 v0, v1", "v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_0"),
        (
            "gfx90a",
            "v_lshrrev_b64 v[0:1], v7, v[2:3]",
            "v_mov_b32 v0, v7; v_lshrrev_b64 v[0:1], v0, v[2:3]",
        ),
    ] {
        assert_eq!(text_of(&fixed(&kernel_for(gpu, wrong))), text_of(&kernel_for(gpu, right)));
    }
}

#[test]
fn a_finding_has_both_instructions_its_rule_and_its_remedy() {
    let report = lint(&fixture(FAULTY));
    let finding = &report.findings()[1];
    assert_eq!((finding.kind(), finding.name()), (FindingKind::Hazard, "valu-vgpr-mfma"));
    assert_eq!((finding.kernel().to_string(), finding.address().get()), ("square".into(), 0x131c));
    assert_eq!(finding.instruction().mnemonic(), Some("v_mfma_f32_4x4x1f32"));
    assert_eq!(finding.first().unwrap().address().get(), 0x1318);
    assert_eq!(finding.remedy().unwrap(), "insert `s_nop 1` before it");
    assert_eq!(finding.source(), "checkMAIHazards90A");
    assert_eq!((report.checked(), report.left()), (1, 3));
}

#[test]
fn what_clang_made_has_no_finding_and_is_not_changed() {
    for name in ["hsa/mix-v4.co", "hsa/mix-gfx90a.co", "hsa/mix-gfx1030.o", "hip/libtwo.so"] {
        let file = fixture(name);
        assert!(lint(&file).checked() > 0 && names_found(&file).is_empty(), "{name}");
        assert!(fixed(&file) == file, "{name}");
    }
}

#[test]
fn a_selected_helper_is_checked_with_what_its_callers_leave() {
    let file = with_call(LOAD, USE, USE);
    let check = |kernel: &str| {
        let lint = Lint::new().select(Selection::all().kernel(kernel));
        lint.check(&Program::parse(&file).unwrap()).unwrap()
    };
    assert_eq!((check("twist").checked(), check("twist").left()), (1, 1));
    assert_eq!(check("mix").left(), 0);
}

#[test]
fn code_that_cannot_be_followed_is_named() {
    for (code, reason) in [
        (format!("{LOAD}; {USE}; .long 0xffffffff"), "no instruction"),
        (format!("{LOAD}; {USE}; s_setpc_b64 s[4:5]"), "jump"),
    ] {
        let file = kernel_for("gfx906", &code);
        let (report, output) = Lint::new().fix(&Program::parse(&file).unwrap()).unwrap();
        assert!(report.unchecked()[0].reason().contains(reason), "{report:?}");
        assert!(report.findings()[0].to_string().contains("that was not done"));
        assert!(report.left() == 1 && output.is_unchanged());
    }
}

#[test]
fn the_command_fixes_a_file_and_keeps_its_input() {
    let sandbox = Sandbox::with(&[("in", &fixture(FAULTY))]);
    sandbox.run("lint in").fails(1, "3 findings");
    sandbox.run("lint in --ignore hazard").fails(1, "1 finding");
    sandbox.run("lint in --ignore Wait,valu-vgpr-mfma --ignore mfma-result-use").ok();
    sandbox.run("lint in --ignore nothing").fails(2, "no rule is called `nothing`");
    sandbox.run("lint in --kernel other").fails(1, "other");
    sandbox.run("lint in --fix").fails(2, "--output");
    sandbox.run("lint in -o out").fails(2, "--fix");
    sandbox.run("lint in --fix --dry-run").ok();
    assert_eq!(sandbox.names(), ["in"]);

    let report = sandbox.run("lint in --fix -o out --json").json();
    assert_eq!((&report["left"], &report["written"]), (&0.into(), &true.into()));
    assert_eq!(report["findings"][2]["fixed"], true);
    assert!(sandbox.run("lint out").ok().contains("0 findings"));
    assert!(sandbox.read("in") == fixture(FAULTY));
}

#[test]
fn the_command_takes_a_folder_with_libraries() {
    let library = fixture("hip/libtwo.so");
    let careless = patched(&library, &rules("s_waitcnt => s_nop 0").allow_hazards(true));
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/deep/libtwo.so", &careless);
    sandbox.write("in/square.co", fixture(FAULTY));
    sandbox.write("in/old.bin", fixture("catalyst/sha256-cypress.bin"));
    sandbox.write("in/list.csv", "text");
    let found = sandbox.run("lint in").fails(1, "findings").stdout;
    assert!(found.contains("libtwo.so:") && found.contains("square.co:"));
    assert!(found.contains("unchecked: the hazards of cypress are not known"));
    sandbox.run("lint in --fix -o out").ok();
    assert!(sandbox.run("lint out").ok().contains("0 findings"));
    assert_eq!(targets(&sandbox.read("out/deep/libtwo.so")), targets(&library));

    sandbox.write("in/cut.co", &fixture(FAULTY)[..1000]);
    sandbox.run("lint in --fix -o other").fails(2, "cut.co");
    assert_eq!(sandbox.names(), ["in", "out"]);
}

#[test]
fn gfx6_gfx7_and_gfx125x_are_unchecked() {
    for (number, gpu) in [(0x20, "gfx600"), (0x22, "gfx700"), (0x49, "gfx1250")] {
        let report = lint(&with_bytes_at(&fixture("hsa/mix-gfx1030.co"), 48, &[number]));
        assert_eq!((report.checked(), report.left()), (0, 0));
        assert_eq!(report.unchecked()[0].reason(), format!("the hazards of {gpu} are not known"));
    }
}
