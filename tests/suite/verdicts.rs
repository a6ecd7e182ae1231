//! Moves that look safe but are not, and the other way round.

use amdpatch::{Program, Verdict};
use amdpatch_testkit::bundle;

use crate::assembly::*;
use crate::llvm::*;
use crate::porting::*;
use crate::support::*;

/// clang's object for gfx1030, with this spelling of the target in its metadata.
fn with_triple(triple: &str) -> Vec<u8> {
    let sandbox = Sandbox::with(&[("k.cl", format!("kernel {PLAIN}").as_bytes())]);
    sandbox.tool("clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 -S k.cl");
    let source = String::from_utf8(sandbox.read("k.s")).unwrap();
    let (code, metadata) = source.split_once("amdhsa.target:").unwrap();
    let metadata = metadata.replace("amdgcn-amd-amdhsa--gfx1030", triple);
    linked(
        &object_from("amdgcn-amd-amdhsa", "gfx1030", &format!("{code}amdhsa.target:{metadata}")),
        "",
    )
}

/// The spellings are those of LLVM's tests for its `amdgpu` architecture.
#[test]
#[ignore = "needs LLVM 22"]
fn a_triple_that_names_the_gpu_twice_is_renamed_twice() {
    let old = "amdgpu10.30-amd-amdhsa-unknown-gfx1030";
    let object = with_triple(old);
    let id = format!("hipv4-{old}");
    let in_bundle = bundle::with_ids(&[(&id, &object)], 4096);
    for (to, new) in [
        ("gfx1031", "amdgpu10.31-amd-amdhsa-unknown-gfx1031"),
        ("gfx10-3-generic", "amdgpu10.3-amd-amdhsa-unknown-gfx10-3-generic"),
    ] {
        assert_eq!(notes(&retargeted(&object, to)), notes(&with_triple(new)));
        let moved = retargeted(&in_bundle, to);
        let entry = Program::parse(&moved).unwrap().objects().next().unwrap().unwrap();
        assert_eq!(entry.entry_id().unwrap(), &*format!("hipv4-{new}"));
    }
    let bare = retargeted(&with_triple("amdgpu-amd-amdhsa--gfx1030"), "gfx1031");
    assert!(notes(&bare).contains("amdgpu-amd-amdhsa--gfx1031"));
    assert!(said(&with_bytes_at(&object, 48, &[0x33]), "gfx1010").contains("compiled for gfx1030"));
    assert!(read_error(&bundle::with_ids(&[(&id, b"damaged")], 8)).to_string().contains("damaged"));
}

/// A linked version 6 object for any target, features included, with this code.
fn object(target: &str, code: &str) -> Vec<u8> {
    compiled(
        "clang-22",
        &format!("-mcpu={target}"),
        &format!("void k() {{ __asm volatile(\"{code}\" ::: \"v9\"); }}"),
    )
}

fn said(file: &[u8], to: &str) -> String {
    Sandbox::with(&[("in", file)]).run(&format!("check in --to {to}")).stdout
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_d16_load_depends_on_ecc() {
    let tensile = "buffer_load_short_d16 v0, v4, s[0:3], 0 offen\\nbuffer_load_short_d16_hi v1, v4, s[0:3], 0 offen\\nv_or_b32 v0, v0, v1";
    for load in [
        tensile,
        "global_load_ubyte_d16_hi v0, v[2:3], off",
        "flat_load_sbyte_d16 v0, v[2:3]",
        "scratch_load_short_d16 v0, v2, off",
        "ds_read_u16_d16 v0, v2",
        "buffer_load_format_d16_x v0, off, s[0:3], 0",
    ] {
        expect_unless_translated(
            &object("gfx906", load),
            "gfx900",
            Verdict::Unproven,
            "being zeroed",
        );
        expect_unless_translated(
            &object("gfx900", load),
            "gfx906",
            Verdict::Unproven,
            "being kept",
        );
    }
    for load in [
        "tbuffer_load_format_d16_xyz v[0:1], off, s[0:3], 0",
        "image_load v0, v2, s[0:7] dmask:0x1 d16",
    ] {
        expect(&object("gfx906", load), "gfx900", Verdict::Unproven, "being zeroed");
        expect(&object("gfx900", load), "gfx906", Verdict::Unproven, "being kept");
    }
    for whole in [
        "global_store_short_d16_hi v[2:3], v0, off",
        "buffer_load_format_d16_xy v0, off, s[0:3], 0",
    ] {
        expect(&object("gfx906", whole), "gfx900", Verdict::Runs, "");
        expect(&object("gfx900", whole), "gfx906", Verdict::Runs, "");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_d16_load_is_judged_on_each_device_that_may_run_it() {
    for (from, to, verdict) in [
        ("gfx9-generic", "gfx906:sramecc+", Verdict::Unproven),
        ("gfx9-generic", "gfx906", Verdict::Unproven),
        ("gfx9-generic", "gfx906:sramecc-", Verdict::Runs),
        ("gfx9-generic", "gfx900", Verdict::Runs),
        ("gfx906:sramecc+", "gfx9-generic", Verdict::Unproven),
        ("gfx900", "gfx9-generic", Verdict::Unproven),
        ("gfx906:sramecc-", "gfx900", Verdict::Runs),
        ("gfx906", "gfx906:sramecc-", Verdict::Unproven),
        ("gfx906", "gfx906:sramecc+", Verdict::Runs),
        ("gfx906", "gfx906", Verdict::Runs),
        ("gfx908", "gfx906", Verdict::Runs),
    ] {
        assert_eq!(
            check_keeping_size(&object(from, "ds_read_u16_d16 v0, v2"), to).verdict,
            verdict,
            "{from} to {to}"
        );
        assert_eq!(
            check(&object(from, "ds_read_u16 v0, v2"), to).verdict,
            Verdict::Runs,
            "{from} to {to}"
        );
    }
}

/// Those that the file's `s_nop` give, up to its first `s_endpgm`.
fn wait_states(file: &[u8]) -> u32 {
    let text = text_of(file);
    let lines = text.split("; ").take_while(|line| *line != "s_endpgm");
    lines
        .filter_map(|line| line.strip_prefix("s_nop "))
        .map(|count| count.parse::<u32>().unwrap() + 1)
        .sum()
}

#[test]
#[ignore = "needs LLVM 22"]
fn generic_code_has_the_wait_states_of_gfx942() {
    let multiply = |gpu: &str| {
        let body = "void k(global double4 *p, double a) { *p = __builtin_amdgcn_mfma_f64_16x16x4f64(a, a, *p, 0, 0, 0) + 1; }";
        compiled("clang-22", &format!("-mcpu={gpu}"), body)
    };
    let [generic, gfx942, gfx950] = ["gfx9-4-generic", "gfx942", "gfx950"].map(multiply);
    assert!(text_of(&generic) == text_of(&gfx942) && wait_states(&generic) < wait_states(&gfx950));
    expect(&generic, "gfx950", Verdict::Unproven, "`retarget` mends it");
    expect(&generic, "gfx942", Verdict::Runs, "");
    for (file, to) in
        [(&generic, "gfx950"), (&gfx942, "gfx9-4-generic"), (&gfx950, "gfx9-4-generic")]
    {
        assert!(wait_states(&retargeted(file, to)) >= wait_states(&gfx950), "{to}");
    }
    expect(&object("gfx9-4-generic", "s_nop 0"), "gfx950", Verdict::Runs, "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn generic_code_meets_an_erratum_that_only_one_member_has() {
    let sample = object(
        "gfx11-generic",
        "image_sample v0, v1, s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_1D",
    );
    expect(&sample, "gfx1151", Verdict::Unproven, "PointSampleAccel");
    expect(&sample, "gfx1100", Verdict::Runs, "");
}

#[test]
fn an_offset_that_the_gpu_gets_wrong_must_be_lowered() {
    for (wrong, right) in [
        ("flat_load_dword v0, v[2:3] offset:16", "flat_load_dword v0, v[2:3]"),
        ("flat_atomic_add v[2:3], v0 offset:4", "global_atomic_add v[2:3], v0, off offset:4"),
        ("scratch_load_ubyte v0, v2, off offset:-3", "scratch_load_ubyte v0, v2, off offset:-4"),
    ] {
        for to in ["gfx1010", "gfx1012", "gfx10-1-generic"] {
            expect_unless_translated(&kernel_of("gfx1030", wrong), to, Verdict::Blocked, wrong);
            expect(&kernel_of("gfx1030", right), to, Verdict::Runs, "");
        }
        expect(&kernel_of("gfx1030", wrong), "gfx1031", Verdict::Runs, "");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn code_for_one_mode_says_so() {
    let [on, off] = ["gfx90a:xnack+", "gfx90a:xnack-"].map(|target| object(target, "s_nop 0"));
    expect(&on, "gfx90a", Verdict::Unproven, "loads only with xnack on");
    expect(&on, "gfx90a:xnack+", Verdict::Runs, "");
    expect(&off, "gfx90a", Verdict::Runs, "");
    assert!(said(&off, "gfx90a").contains("caveat: it loads only with xnack off"));
    assert!(said(&object("gfx908:sramecc+", "s_nop 0"), "gfx906").contains("only with sramecc on"));
    let both = bundle::plain(&[("gfx90a:xnack+", &on), ("gfx90a:xnack-", &off)], 8);
    assert!(
        !said(&both, "gfx90a").contains("only") && !said(&off, "gfx90a:xnack-").contains("only")
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_source_that_runs_beats_a_nearer_one_that_is_unproven() {
    let [near, far] = ["gfx904", "gfx908"].map(|gpu| object(gpu, "ds_read_u16_d16 v0, v2"));
    let assessment = check(&bundle::plain(&[("gfx904", &near), ("gfx908", &far)], 8), "gfx906");
    assert_eq!(
        (assessment.verdict, assessment.sources),
        (Verdict::Runs, vec!["gfx908".parse().unwrap()])
    );
}

#[test]
fn edited_flags_get_the_verdict_of_the_unedited_file() {
    let flagged = |number: u8| with_bytes_at(&fixture("hsa/mix-gfx1030.co"), 48, &[number]);
    expect(&flagged(0x37), "gfx1031", Verdict::Runs, "");
    assert!(said(&flagged(0x37), "gfx1031").contains("compiled for gfx1030"));
    expect(&flagged(0x41), "gfx1100", Verdict::Blocked, "between generations");
    // The metadata says xnack-, and the flags are made to say "any".
    let unrepeatable = kernel_of("v5", "s_load_dwordx2 s[4:5], s[4:5], 0");
    let loosened = with_bytes_at(&unrepeatable, 49, &[0x0d]);
    expect(&loosened, "gfx906:xnack+", Verdict::Unproven, "replayed");
}

#[test]
fn a_bundle_is_loaded_only_if_its_id_and_its_object_agree() {
    let object = fixture("hsa/mix-gfx1030.co");
    let flagged = with_bytes_at(&object, 48, &[0x37]);
    for (id, object, to) in [("gfx1030", &flagged, "gfx1031"), ("gfx1031", &object, "gfx1030")] {
        let file = bundle::plain(&[(id, object)], 4096);
        assert!(!check(&file, to).is_present && !check(&file, id).is_present);
        let moved = retargeted(&file, to);
        let entry = Program::parse(&moved).unwrap().objects().next().unwrap().unwrap();
        assert_eq!(entry.entry_id().unwrap(), &*format!("hipv4-amdgcn-amd-amdhsa--{to}"));
        assert!(check(&moved, to).is_present);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_bundle_id_may_ask_for_a_mode_that_its_object_leaves_open() {
    let file = bundle::plain(&[("gfx90a:xnack+", &object("gfx90a", "s_nop 0"))], 4096);
    expect(&file, "gfx90a", Verdict::Unproven, "only with xnack on");
    assert!(check(&file, "gfx90a:xnack+").is_present);
    assert!(!check(&file, "gfx90a:xnack-").is_present);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx1250_always_has_xnack() {
    let object = object("gfx1250", "global_load_b32 v0, v[2:3], off");
    let marked = |mode: u8| with_bytes_at(&object, 49, &[object[49] & !3 | mode]);
    for on_or_unsaid in [0, 1, 3] {
        expect(&marked(on_or_unsaid), "gfx1250", Verdict::Runs, "");
    }
    expect(&marked(2), "gfx1250", Verdict::Unproven, "replayed");
}

#[test]
fn the_runtime_compiles_spirv_for_a_gpu_with_no_code() {
    let portable = ("hip-spirv64-amd-amdhsa--amdgcnspirv", &[3, 2, 0x23, 7][..]);
    let file = |object: &[u8]| {
        bundle::with_ids(&[("hipv4-amdgcn-amd-amdhsa--gfx1030", object), portable], 8)
    };
    let plain = file(&fixture("hsa/mix-gfx1030.co"));
    let traces_rays =
        file(&kernel_of("gfx1030", "image_bvh_intersect_ray v[0:3], v[4:14], s[4:7]"));
    for (file, to) in [
        (&plain, "gfx1100"),
        (&traces_rays, "gfx1010"),
        (&bundle::with_ids(&[portable], 8), "gfx900"),
    ] {
        expect(file, to, Verdict::Unproven, "the runtime compiles");
        assert!(retargeted(file, to) == *file);
    }
    expect(&plain, "gfx1031", Verdict::Runs, "");
    assert!(
        said(&plain, "gfx1031").contains("SPIR-V") && !said(&plain, "gfx1030").contains("SPIR-V")
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_work_group_that_is_only_allowed_gets_a_lower_limit() {
    let kernel = |gpu: &str, bounds: &str| {
        let source = format!(
            "__attribute__((global)) {bounds} void k() {{ __asm volatile(\"\" ::: \"v150\"); }}"
        );
        let sandbox = Sandbox::with(&[("k.hip", source.as_bytes())]);
        sandbox.tool(&format!(
            "clang-22 -B/usr/lib/llvm-22/bin -w --offload-arch={gpu} --offload-device-only --no-gpu-bundle-output -cuid=k -nogpulib -nogpuinc -O2 -c k.hip -o k.co"
        ));
        sandbox.read("k.co")
    };
    let bounded = |most: u32| format!("__attribute__((amdgpu_flat_work_group_size(1, {most})))");
    let unbounded = kernel("gfx1100", "");
    assert_eq!(resources_of(&unbounded).largest_work_group, Some(1024));
    expect(&unbounded, "gfx1103", Verdict::Unproven, "the largest that fits is 768");
    assert_eq!(notes(&retargeted(&unbounded, "gfx1103")), notes(&kernel("gfx1103", &bounded(768))));
    expect(&kernel("gfx1100", &bounded(768)), "gfx1103", Verdict::Runs, "");
}
