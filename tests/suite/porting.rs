//! `check` and `retarget`.

use amdpatch::{Assessment, Port, Program, Verdict};

use crate::assembly::*;
use crate::llvm::*;
use crate::support::*;

pub fn check(file: &[u8], to: &str) -> Assessment {
    Port::to(to.parse().unwrap()).check(&Program::parse(file).unwrap()).unwrap()
}

pub fn retargeted(file: &[u8], to: &str) -> Vec<u8> {
    written(
        &Port::to(to.parse().unwrap())
            .accept_unproven(true)
            .retarget(&Program::parse(file).unwrap())
            .unwrap()
            .1,
    )
}

#[track_caller]
pub fn expect(file: &[u8], to: &str, verdict: Verdict, cause: &str) {
    assert_verdict(&check(file, to), verdict, cause);
}

/// It has this verdict with `--keep-size`, and otherwise runs.
#[track_caller]
pub fn expect_unless_translated(file: &[u8], to: &str, verdict: Verdict, cause: &str) {
    assert_verdict(&check_keeping_size(file, to), verdict, cause);
    expect(file, to, Verdict::Runs, "");
}

pub fn check_keeping_size(file: &[u8], to: &str) -> Assessment {
    Port::to(to.parse().unwrap()).keep_size(true).check(&Program::parse(file).unwrap()).unwrap()
}

#[track_caller]
pub fn assert_verdict(assessment: &Assessment, verdict: Verdict, cause: &str) {
    let causes = format!("{:?}", assessment.causes());
    assert!(
        assessment.verdict == verdict && causes.contains(cause),
        "{} {causes}",
        assessment.verdict
    );
}

#[test]
fn each_verdict_has_its_reason() {
    let gfx1030 = fixture("hsa/mix-gfx1030.co");
    let gfx90a = |code| kernel_of("gfx90a", code);
    expect(&gfx1030, "navi22", Verdict::Runs, "");
    let wide_lds = kernel_of("gfx1030", "ds_write_b64 v0, v[2:3]");
    expect_unless_translated(&wide_lds, "gfx1010", Verdict::Unproven, "LdsMisalignedBug");
    expect(&gfx1030, "gfx1100", Verdict::Blocked, "between generations");
    expect_unless_translated(
        &kernel_of("gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3"),
        "gfx1010",
        Verdict::Blocked,
        "gfx1010 has no v_dot2_f32_f16",
    );
    expect_unless_translated(
        &kernel_of("v5", "v_fma_mix_f32 v0, v1, v2, v3"),
        "gfx900",
        Verdict::Blocked,
        "has no v_fma_mix_f32",
    );
    expect(
        &kernel_of("v5", "v_add_f64 v[1:2], v[1:2], 0"),
        "gfx90a",
        Verdict::Blocked,
        "with these operands",
    );
    expect(
        &gfx90a("global_load_dword v0, v[0:1], off glc"),
        "gfx942",
        Verdict::Blocked,
        "with these operands",
    );
    expect(&gfx90a("ds_read_b32 a0, v1"), "gfx908", Verdict::Blocked, "with these operands");
    expect(&gfx90a("s_nop 0"), "gfx942", Verdict::Blocked, "scratch");
    expect(&fixture("hsa/mix-v4.co"), "gfx9-generic", Verdict::Blocked, "version 6");
    // Only the flags were edited.
    expect_unless_translated(
        &with_bytes_at(&wide_lds, 48, &[0x33]),
        "gfx1010",
        Verdict::Unproven,
        "compiled for gfx1030",
    );
}

#[test]
fn a_library_changes_in_every_bundle_or_not_at_all() {
    for (name, _, units) in crate::hosts::HOSTS {
        let sandbox = Sandbox::with(&[("in", &fixture(&format!("hip/{name}")))]);
        assert!(sandbox.run("check in --to gfx1151").ok().contains("already has code"));
        assert!(sandbox.run("retarget in --to gfx1032 -o out").ok().contains("from gfx1030"));
        assert_eq!(
            targets(&sandbox.read("out")),
            vec![["gfx1032", "gfx11-generic", "gfx906:xnack+", "gfx906:xnack-"]; units].concat()
        );
        assert_eq!(
            sandbox.run("inspect out --json").json()["objects"][0]["id"],
            "hipv4-amdgcn-amd-amdhsa--gfx1032"
        );
        sandbox
            .run("retarget in --from gfx906:xnack+ --to gfx908 -o no")
            .fails(1, "--accept-unproven");
        sandbox
            .run("retarget in --from gfx906 --to gfx1032 --accept-unproven -o no")
            .fails(1, "generations");
        sandbox.run("check in --to gfx1023").fails(2, "did you mean");
        assert_eq!(sandbox.names(), ["in", "out"]);
    }
}

#[test]
fn a_longer_name_takes_no_more_room() {
    for (name, ..) in crate::hosts::HOSTS {
        for to in ["gfx10-3-generic", "gfx1010:xnack-"] {
            assert_eq!(targets(&retargeted(&fixture(&format!("hip/{name}")), to))[0], to, "{name}");
        }
    }
    let object = fixture("hsa/mix-gfx1030.co");
    let again = retargeted(&retargeted(&object, "gfx1031"), "gfx10-3-generic");
    assert_eq!((again.len(), text_of(&again)), (object.len(), text_of(&object)));
}

#[test]
fn what_was_relabelled_by_hand_gets_the_rest_of_the_work() {
    let object = fixture("hsa/mix-gfx1030.co");
    assert!(
        retargeted(&with_bytes_at(&object, 48, &[0x37]), "gfx1031")
            == retargeted(&object, "gfx1031")
    );
}

#[test]
fn a_folder_keeps_its_layout_and_nothing_else() {
    let sandbox = Sandbox::with(&[]);
    std::fs::create_dir_all(sandbox.path().join("in/deep")).unwrap();
    sandbox.write("in/deep/a_gfx1030.co", fixture("hsa/mix-gfx1030.co"));
    sandbox.write("in/other.co", fixture("hsa/mix-v5.co"));
    sandbox.write("in/list.csv", "text");
    sandbox.run("check in --to gfx1031").fails(1, "1 of 2 files");
    sandbox.run("retarget in --to gfx1031 -o out").fails(1, "--allow-partial");
    assert_eq!(sandbox.names(), ["in"]);
    assert!(
        sandbox
            .run("retarget in --to gfx1031 --allow-partial -o out")
            .stderr
            .contains("a_gfx1030.co")
    );
    assert_eq!(targets(&sandbox.read("out/deep/a_gfx1030.co")), ["gfx1031"]);
    assert_eq!(std::fs::read_dir(sandbox.path().join("out")).unwrap().count(), 1);
}

/// The notes as llvm-readelf prints them.
pub fn notes(file: &[u8]) -> String {
    let text = Sandbox::with(&[("in", file)]).tool("llvm-readelf-22 --notes in");
    text[text.find("Owner").unwrap()..].to_string()
}

fn without_sections(file: &[u8]) -> Vec<u8> {
    with_bytes_at(&with_bytes_at(file, 40, &[0; 8]), 60, &[0; 4])
}

pub const PLAIN: &str = "void k(global int *data) { data[0] = 1; }";

#[test]
#[ignore = "needs LLVM 22 and clang 14"]
fn every_version_gets_the_labels_that_clang_gives() {
    for (clang, version, from, to) in [
        ("clang-14", 2, "gfx900:xnack-", "gfx902:xnack-"),
        ("clang-14", 3, "gfx900:xnack+", "gfx904:xnack+"),
        ("clang-14", 3, "gfx900:xnack-", "gfx904:xnack-"),
        ("clang-14", 2, "gfx900:xnack+", "gfx902:xnack+"),
        ("clang-14", 2, "gfx900:xnack-", "gfx90c:xnack-"),
        ("clang-22", 4, "gfx900", "gfx90c"),
        ("clang-22", 6, "gfx1101", "gfx1103"),
    ] {
        let [old, new] = [from, to].map(|gpu| {
            compiled(clang, &format!("-mcpu={gpu} -mcode-object-version={version}"), PLAIN)
        });
        assert!(retargeted(&old, to) == new, "{from}");
    }
    for (clang, version) in [("clang-14", 3), ("clang-22", 5)] {
        for to in ["gfx906:sramecc+:xnack-", "gfx900:xnack-"] {
            let [old, new] = ["gfx908:sramecc+:xnack-", to].map(|gpu| {
                compiled(clang, &format!("-mcpu={gpu} -mcode-object-version={version}"), PLAIN)
            });
            assert_eq!(retargeted(&old, to)[48..52], new[48..52]);
        }
    }
    for (from, to) in
        [("gfx900", "gfx9-generic"), ("gfx10-3-generic", "gfx1031"), ("gfx906", "gfx906:xnack+")]
    {
        let [old, new] = [from, to].map(|gpu| compiled("clang-22", &format!("-mcpu={gpu}"), PLAIN));
        let port = Port::to(to.parse().unwrap()).from(from.parse().unwrap());
        let (assessment, output) = port.retarget(&Program::parse(&old).unwrap()).unwrap();
        let sandbox = Sandbox::with(&[("ours", &written(&output)), ("theirs", &new)]);
        let read = |name| {
            sandbox.tool(&format!("llvm-readelf-22 --notes {name}"))
                + &format!("{:?}", [7..9, 48..52].map(|field| sandbox.read(name)[field].to_vec()))
        };
        assert!(assessment.is_present || read("ours") == read("theirs"), "{}", read("ours"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_moved_mfma_gets_llvms_encoding() {
    let body = r#"void k() { __asm volatile("v_mfma_f32_16x16x16_bf16 a[0:3], v[2:3], v[4:5], a[0:3]" ::: "a3", "v5"); }"#;
    let sandbox = Sandbox::with(&[(
        "out",
        &retargeted(&compiled("clang-22", "-mcpu=gfx942", body), "gfx90a"),
    )]);
    assert!(
        sandbox
            .tool("llvm-objdump-22 -d out")
            .contains("v_mfma_f32_16x16x16bf16_1k a[0:3], v[2:3], v[4:5], a[0:3]")
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn resources_must_fit() {
    let wide = |work_items| {
        compiled(
            "clang-22",
            "-mcpu=gfx1151",
            &format!(
                "__attribute__((reqd_work_group_size({work_items}, 1, 1))) void wide() {{ __asm volatile(\"\" ::: \"v180\"); }}"
            ),
        )
    };
    expect(
        &wide(1024),
        "gfx1150",
        Verdict::Blocked,
        "register file of gfx1150\", count: 1, example: None }, Some(\"wide\")",
    );
    expect(&wide(512), "gfx1150", Verdict::Runs, "");
    let large = compiled(
        "clang-22",
        "-mcpu=gfx950",
        "void k(int i) { local volatile int shared[20000]; shared[i] = 1; }",
    );
    expect(&large, "gfx942", Verdict::Blocked, "80000 bytes of LDS");
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_descriptor_gets_the_register_fields_that_clang_gives() {
    let source =
        |name: &str, last: u32| format!(r#"void {name}() {{ __asm volatile("" ::: "v{last}"); }}"#);
    let body = format!("{} kernel {}", source("small", 15), source("large", 71));
    let fields = |object: &[u8]| {
        let text = Sandbox::with(&[("in", object)]).tool("llvm-objdump-22 -D -j .rodata in");
        let wanted = text.lines().filter(|line| {
            line.contains("next_free_vgpr")
                || line.contains("accum_offset")
                || line.contains("group_segment")
        });
        wanted.map(String::from).collect::<Vec<_>>()
    };
    let [plain, unified] =
        ["gfx906", "gfx90a"].map(|gpu| compiled("clang-22", &format!("-mcpu={gpu}"), &body));
    assert_eq!(fields(&unified).len(), 6);
    assert_eq!(fields(&retargeted(&plain, "gfx90a")), fields(&unified));
    assert_eq!(fields(&retargeted(&unified, "gfx906")), fields(&plain));
}

#[test]
#[ignore = "needs LLVM 22"]
fn operands_and_formats_that_the_gpu_lacks_are_blocked() {
    let cases = [
        ("gfx942", "gfx950", "v_cvt_f32_fp8 v0, v1", "8-bit floats"),
        (
            "gfx950",
            "gfx942",
            "v_mfma_f32_16x16x32_bf8_bf8 a[0:3], v[2:3], v[4:5], a[0:3]",
            "8-bit floats",
        ),
        ("gfx801", "gfx803", "s_mov_b64 s[0:1], xnack_mask", "these operands"),
        ("gfx1150", "gfx1100", "v_add_f32_e64_dpp v0, v1, s2 row_shl:1", "these operands"),
        (
            "gfx1150",
            "gfx11-generic",
            "v_cmp_lt_f32_e64_dpp s0, v1, 1.0 row_shl:1",
            "these operands",
        ),
        ("gfx90a", "gfx908", "v_accvgpr_write_b32 a0, s0", "these operands"),
        ("gfx908", "gfx90a", "image_load v[1:2], v4, s[0:7] dmask:0x3", "these operands"),
        ("gfx908", "gfx90a", "ds_gws_init v1 gds", "these operands"),
    ];
    for (from, to, code, cause) in cases {
        let object = |code| assembled(from, code, "");
        assert_verdict(&check_keeping_size(&object(code), to), Verdict::Blocked, cause);
        let has_lowering = from == "gfx942" || from == "gfx1150";
        assert_eq!(check(&object(code), to).verdict == Verdict::Runs, has_lowering, "{code}");
        assert!(check(&object("s_nop 0"), to).verdict < Verdict::Blocked, "{from} to {to}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_descriptor_gets_the_scalar_registers_that_llvm_gives() {
    let sgprs = |object: &[u8]| resources_of(object).sgprs.unwrap();
    let fields = |count: u32, to: &str| {
        let scratch = if to == "gfx942" { "" } else { ".amdhsa_reserve_flat_scratch 0" };
        format!(".amdhsa_next_free_sgpr {count}\n{scratch}")
    };
    for (from, to) in
        [("gfx803", "gfx802"), ("gfx90a:xnack-", "gfx942"), ("gfx803", "gfx801:xnack+")]
    {
        let [old, new] = [from, to]
            .map(|gpu| assembled(gpu.trim_end_matches(":xnack+"), "s_nop 0", &fields(14, gpu)));
        assert_ne!(sgprs(&old), sgprs(&new));
        assert_eq!(resources_of(&retargeted(&old, to)), resources_of(&new));
    }
    for (from, to, count) in [
        ("gfx900", "gfx906", 12),
        ("gfx801", "gfx803", 10),
        ("gfx942", "gfx950", 10),
        ("gfx900:xnack-", "gfx906:xnack-", 14),
    ] {
        let [old, new] = [from, to].map(|gpu| {
            assembled(gpu, "s_nop 0", &fields(count, if from == "gfx942" { from } else { gpu }))
        });
        assert_eq!(sgprs(&retargeted(&old, to)), sgprs(&new), "{from}");
    }
    expect(
        &assembled("gfx803", "s_nop 0", &fields(102, "")),
        "gfx802",
        Verdict::Blocked,
        "96 scalar",
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_a_kernel_starts_with_must_be_the_same() {
    let scratch = "set up scratch";
    let ids = "work-item ids or preloaded";
    let with_scratch = assembled("gfx942", "", ".amdhsa_enable_private_segment 1");
    expect_unless_translated(&with_scratch, "gfx90a", Verdict::Blocked, scratch);
    for (from, to, field, cause) in [
        ("gfx90a", "gfx942", "user_sgpr_private_segment_buffer 1", scratch),
        ("gfx90a", "gfx942", "user_sgpr_flat_scratch_init 1", scratch),
        ("gfx906", "gfx90a", "system_vgpr_workitem_id 1", ids),
        ("gfx906", "gfx90a", "system_vgpr_workitem_id 2", ids),
        ("gfx90a", "gfx906", "user_sgpr_kernarg_preload_length 1", ids),
    ] {
        let object = |field: &str| assembled(from, "", &format!(".amdhsa_{field}"));
        expect(&object(field), to, Verdict::Blocked, cause);
        assert!(check(&object("user_sgpr_dispatch_ptr 1"), to).verdict < Verdict::Blocked);
    }
    // 1024 work-items of 96 registers fit four of gfx1150's SIMDs, but not two.
    for (mode, verdict) in [(0, Verdict::Blocked), (1, Verdict::Runs)] {
        let fields = format!(
            ".amdhsa_next_free_vgpr 96\n.amdhsa_wavefront_size32 1\n.amdhsa_workgroup_processor_mode {mode}"
        );
        expect(&assembled("gfx1151", "", &fields), "gfx1150", verdict, "");
    }
}

#[test]
fn a_format_must_be_able_to_name_the_target() {
    expect(&fixture("hsa/shader-pal.o"), "gfx1101", Verdict::Unproven, "only HSA code objects");
    expect(&fixture("hsa/mix-v2.co"), "gfx908", Verdict::Blocked, "version 2 code object cannot");
    for version in [2, 3, 4] {
        let moved = retargeted(&fixture(&format!("hsa/mix-v{version}.co")), "gfx90c:xnack-");
        assert_eq!(targets(&moved), ["gfx90c:xnack-"]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn longer_notes_find_a_place_that_every_reader_finds() {
    let [old, new] = ["gfx1030", "gfx10-3-generic"]
        .map(|gpu| compiled("clang-22", &format!("-mcpu={gpu} -c"), PLAIN));
    assert_eq!(notes(&retargeted(&old, "gfx10-3-generic")), notes(&new));
    for (flags, grows) in [("", false), ("-z nognustack", true)] {
        let before = linked(&old, flags);
        let after = retargeted(&before, "gfx10-3-generic");
        assert_eq!(after.len() > before.len(), grows);
        assert_eq!([notes(&after), notes(&without_sections(&after))], [notes(&new), notes(&new)]);
        crate::shrinking::assert_loadable(&after);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_build_id_moves_with_the_notes_before_it() {
    for (from, to) in [("gfx1030", "gfx10-3-generic"), ("gfx10-3-generic", "gfx1031")] {
        for flags in ["--build-id=0x1234abcd", "--build-id=0x1234abcd -z nognustack"] {
            let [old, new] = [from, to]
                .map(|gpu| linked(&compiled("clang-22", &format!("-mcpu={gpu} -c"), PLAIN), flags));
            let port = Port::to(to.parse().unwrap()).from(from.parse().unwrap());
            let moved = written(&port.retarget(&Program::parse(&old).unwrap()).unwrap().1);
            assert!(notes(&new).contains("Build ID: 1234abcd"));
            assert_eq!(notes(&moved), notes(&new));
            assert_eq!(notes(&without_sections(&moved)), notes(&without_sections(&new)));
            crate::shrinking::assert_loadable(&moved);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_new_encoding_goes_through_the_checks_of_a_patch() {
    let file = |distance| {
        let code = format!(
            "s_cbranch_scc0 {distance}\nv_mfma_f32_16x16x16_bf16 v[0:3], v[4:5], v[6:7], v[0:3]"
        );
        crate::llvm::assembled("gfx942", &code, "")
    };
    expect(&file(1), "gfx90a", Verdict::Blocked, "inside an instruction");
    let whole = check(&file(2), "gfx90a");
    assert!(whole.verdict != Verdict::Blocked && whole.kernels[0].reencoded == 1, "{whole:?}");
}
