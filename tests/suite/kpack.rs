//! kpack archives, and the hosts that refer to them.

use amdpatch::{ErrorKind, OtherCode};
use amdpatch_testkit::kpack::{self, Scheme};
use amdpatch_testkit::msgpack::Value;

use crate::support::*;

const SCHEMES: [Scheme; 2] = [Scheme::Plain, Scheme::Zstd];
const BY_GPU: &str = "../.kpack/blas_@GFXARCH@.kpack";

fn saxpy() -> Vec<u8> {
    fixture("hsa/saxpy-gfx1030.co")
}

fn for_two_gpus(scheme: Scheme) -> Vec<u8> {
    let [mix, other] = ["hsa/mix-gfx1030.co", "hsa/mix-gfx90a.co"].map(fixture);
    let entries = [
        ("lib/a.so#0", "gfx1030", &saxpy()[..]),
        ("lib/a.so#0", "gfx90a", &other),
        ("lib/a.so#1", "gfx90a", &other),
        ("lib/a.so#1", "gfx1030", &mix),
    ];
    kpack::archive(&entries, scheme)
}

/// A host and an archive for each of two GPUs.
fn install(search_path: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/lib/a.so", kpack::host("lib/a.so", search_path));
    for (gpu, code) in [("gfx1030", saxpy()), ("gfx90a", fixture("hsa/mix-gfx90a.co"))] {
        let archive = kpack::archive(&[("lib/a.so#0", gpu, &code)], Scheme::Zstd);
        sandbox.write(&format!("in/.kpack/blas_{gpu}.kpack"), archive);
    }
    sandbox
}

#[test]
fn a_patched_archive_has_what_patching_each_object_gives() {
    for scheme in SCHEMES {
        for rule in ["v_fmac_f32 $d, $a, $b => v_add_f32 $d, $a, $b", "s_endpgm => s_nop 0; $&"] {
            let archive = patched(&for_two_gpus(scheme), &rules(rule));
            let loaded = kpack::load(&archive, "lib/a.so#0", "gfx1030").unwrap();
            assert!(loaded == patched(&saxpy(), &rules(rule)), "{scheme:?}: {rule}");
            assert_eq!(objects(&archive).len(), 4);
        }
    }
}

#[test]
fn pruning_gives_the_archive_that_would_have_been_built_for_that_gpu() {
    for scheme in SCHEMES {
        let other = fixture("hsa/mix-gfx90a.co");
        let entries = [("lib/a.so#0", "gfx90a", &other[..]), ("lib/a.so#1", "gfx90a", &other)];
        assert!(
            pruned(&for_two_gpus(scheme), &["gfx90a"]).unwrap() == kpack::archive(&entries, scheme)
        );
    }
}

#[test]
fn a_retargeted_archive_lists_the_new_gpu() {
    for scheme in SCHEMES {
        let sandbox = Sandbox::with(&[("a.kpack", &for_two_gpus(scheme)), ("bare.co", &saxpy())]);
        sandbox.run("retarget bare.co --to gfx1010 --in-place").ok();
        sandbox.run("retarget a.kpack --to gfx1010 -o moved").ok();
        sandbox.run("retarget a.kpack --to gfx1010 --keep-source -o both").ok();
        for (name, source) in [("moved", None), ("both", Some(saxpy()))] {
            let load = |gpu| kpack::load(&sandbox.read(name), "lib/a.so#0", gpu);
            assert!(load("gfx1010:xnack-") == Some(sandbox.read("bare.co")));
            assert!(load("gfx1030") == source);
            assert!(load("gfx90a") == Some(fixture("hsa/mix-gfx90a.co")));
        }
    }
}

#[test]
fn an_archive_that_is_found_by_its_gpu_is_renamed() {
    let sandbox = install(BY_GPU);
    sandbox.run("retarget in --to gfx1031 --whole -o out").ok();
    assert_eq!(
        sandbox.files("out"),
        [".kpack/blas_gfx1031.kpack", ".kpack/blas_gfx90a.kpack", "lib/a.so"]
    );
    let index = kpack::index_of(&sandbox.read("out/.kpack/blas_gfx1031.kpack"));
    assert_eq!(index["gfx_arches"], Value::Array(vec!["gfx1031".into()]));
    assert_eq!(index["gfx_arch_family"], "gfx1031".into());

    sandbox.run("prune out --keep gfx1031 --in-place").ok();
    assert_eq!(sandbox.files("out"), [".kpack/blas_gfx1031.kpack", "lib/a.so"]);
}

#[test]
fn an_archive_that_a_host_names_keeps_its_name() {
    let sandbox = install("../.kpack/blas_gfx1030.kpack");
    sandbox.run("retarget in --to gfx1031 --in-place").ok();
    let archive = sandbox.read("in/.kpack/blas_gfx1030.kpack");
    assert!(kpack::load(&archive, "lib/a.so#0", "gfx1031").is_some());
}

#[test]
fn a_host_leads_to_its_archives() {
    let sandbox = install(BY_GPU);
    let error = read_error(&sandbox.read("in/lib/a.so"));
    assert_eq!(error.other_code(), Some(OtherCode::KpackHost));
    sandbox.run("disasm in/lib/a.so").fails(2, BY_GPU);

    let report = sandbox.run("inspect in/lib/a.so --json").json();
    assert_eq!(report["libraries"][0]["hosts"][0], "lib/a.so");
    assert!(sandbox.run("check in/lib/a.so --to gfx1031").ok().contains("retargeted from gfx1030"));
    sandbox.refuses("prune in/lib/a.so --keep gfx90a -o out", 2, "the host itself does not change");
    sandbox.run("prune in/lib/a.so --keep gfx90a --in-place").ok();
    assert_eq!(sandbox.files("in"), [".kpack/blas_gfx90a.kpack", "lib/a.so"]);
}

#[test]
fn a_host_whose_code_is_missing_does_not_run() {
    let sandbox = install(BY_GPU);
    sandbox.run("check in --to gfx1030").ok();
    sandbox.run("check in/lib --to gfx1030").fails(1, "unproven");

    sandbox.write("in/lib/b.so", kpack::host("lib/b.so", BY_GPU));
    let ran = sandbox.run("check in --to gfx1030").fails(1, "blocked");
    assert!(ran.stdout.contains("lib/b.so: blocked"), "{}", ran.stdout);

    let code = fixture("hsa/mix-gfx90a.co");
    let entries = [("lib/a.so#0", "gfx90a", &code[..]), ("lib/b.so#0", "gfx90a", &code)];
    sandbox.write("in/.kpack/blas_gfx90a.kpack", kpack::archive(&entries, Scheme::Plain));
    sandbox.run("check in --to gfx90a").ok();
    let ran = sandbox.run("check in --to gfx1030").fails(1, "blocked");
    assert!(ran.stdout.contains("first lib/b.so"), "{}", ran.stdout);
}

#[test]
fn a_damaged_archive_is_an_error_with_its_place() {
    for scheme in SCHEMES {
        let whole = for_two_gpus(scheme);
        let magic: &[u8] = if scheme == Scheme::Plain { b"\x7fELF" } else { b"\x28\xb5\x2f\xfd" };
        let ordinal = position(&whole, b"ordinal") + "ordinal".len();
        let cases = [
            (whole[..whole.len() - 5].to_vec(), "index is truncated or damaged"),
            (whole[..100].to_vec(), "the index"),
            (with_bytes_at(&whole, ordinal, &[9]), "object 9 is named, but there are 4"),
            (with_bytes_at(&whole, ordinal, &[1]), "overlap"),
            (with_bytes_at(&whole, position(&whole, magic), b"junk"), "damaged"),
        ];
        for (archive, message) in cases {
            let error = read_error(&archive);
            assert!(error.to_string().contains(message) && error.offset().is_some(), "{error}");
        }
        assert_eq!(read_error(&with_bytes_at(&whole, 4, &[2])).kind(), ErrorKind::Unsupported);
    }
    let sandbox = install(BY_GPU);
    sandbox.write("in/.kpack/fft_gfx1030.kpack", b"KPAK\x01");
    sandbox.refuses("prune in --keep gfx1030 --in-place", 2, "error: in/.kpack/fft_gfx1030.kpack");
}

#[test]
fn the_code_of_a_host_that_lacks_the_gpu_is_not_pruned_away() {
    let sandbox = install(BY_GPU);
    let code = fixture("hsa/mix-gfx90a.co");
    let entries = [("lib/a.so#0", "gfx90a", &code[..]), ("lib/b.so#0", "gfx90a", &code)];
    sandbox.write("in/.kpack/blas_gfx90a.kpack", kpack::archive(&entries, Scheme::Plain));
    sandbox.run("check in/lib/a.so --to gfx1030").ok();
    let report = sandbox.run("prune in --keep gfx1030 -o out --json").json();
    assert_eq!(report["libraries"][0]["left_whole"][0], "lib/b.so");
    assert!(sandbox.tree("out") == sandbox.tree("in"));
}
