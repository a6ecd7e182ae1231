//! `check` and `retarget`.

use amdpatch::{Assessment, Port, Program, Verdict};

use crate::assembly::*;
use crate::support::*;

fn check(file: &[u8], to: &str) -> Assessment {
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
fn expect(file: &[u8], to: &str, verdict: Verdict, cause: &str) {
    let assessment = check(file, to);
    let causes = format!("{:?}", assessment.causes());
    assert!(
        assessment.verdict == verdict && causes.contains(cause),
        "{} {causes}",
        assessment.verdict
    );
}

#[test]
fn each_verdict_has_its_reason() {
    let (gfx1030, gfx90a) = (fixture("hsa/mix-gfx1030.co"), |code| kernel_of("gfx90a", code));
    expect(&gfx1030, "navi22", Verdict::Runs, "");
    expect(&gfx1030, "gfx1010", Verdict::Unproven, "LdsBranchVmemWARHazard");
    expect(&gfx1030, "gfx1100", Verdict::Blocked, "between generations");
    expect(
        &kernel_of("gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3"),
        "gfx1010",
        Verdict::Blocked,
        "gfx1010 has no v_dot2_f32_f16",
    );
    expect(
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
    expect(
        &with_bytes_at(&gfx1030, 48, &[0x33]),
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
        sandbox.run("retarget in --to gfx1010 -o no").fails(1, "--accept-unproven");
        sandbox
            .run("retarget in --from gfx906 --to gfx1032 --accept-unproven -o no")
            .fails(1, "generations");
        sandbox.run("check in --to gfx1023").fails(2, "did you mean");
        assert_eq!(sandbox.names(), ["in", "out"]);
    }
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

/// Compiles a kernel that needs no scratch memory.
fn compiled(clang: &str, flags: &str, body: &str) -> Vec<u8> {
    let source = format!(
        "typedef float f4 __attribute__((ext_vector_type(4))); typedef short s4 __attribute__((ext_vector_type(4))); kernel {body}"
    );
    let sandbox = Sandbox::with(&[("k.cl", source.as_bytes())]);
    sandbox.tool(&format!("{clang} -B/usr/lib/llvm-22/bin -target amdgcn-amd-amdhsa -w -nogpulib -O2 {flags} k.cl -o k.co"));
    sandbox.read("k.co")
}

const PLAIN: &str = "void k(global int *data) { data[0] = 1; }";

#[test]
#[ignore = "needs LLVM 22 and clang 14"]
fn every_version_gets_the_labels_that_clang_gives() {
    for (clang, version, from, to) in [
        ("clang-14", 2, "gfx900:xnack-", "gfx902:xnack-"),
        ("clang-14", 3, "gfx900:xnack+", "gfx904:xnack+"),
        ("clang-22", 4, "gfx900", "gfx90c"),
        ("clang-22", 6, "gfx1101", "gfx1103"),
    ] {
        let [old, new] = [from, to].map(|gpu| {
            compiled(clang, &format!("-mcpu={gpu} -mcode-object-version={version}"), PLAIN)
        });
        assert!(retargeted(&old, to) == new, "{from}");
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
                + &format!("{:?}", &sandbox.read(name)[48..52])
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
