//! `retarget --keep-label`.

use amdpatch::{ErrorKind, Port, Program, Verdict};
use amdpatch_testkit::bundle;

use crate::assembly::*;
use crate::linting::names_found;
use crate::porting::{assert_verdict, check};
use crate::support::*;

/// Where the ELF header has the GPU and its features.
const E_FLAGS: std::ops::Range<usize> = 48..52;
const DOT: &str = "v_dot4c_i32_i8 v0, v1, v2";

fn port(to: &str) -> Port {
    Port::to(to.parse().unwrap()).keep_label(true)
}

fn moved(file: &[u8], port: Port) -> Vec<u8> {
    written(&port.retarget(&Program::parse(file).unwrap()).unwrap().1)
}

fn has(file: &[u8], text: &str) -> bool {
    memchr::memmem::find(file, text.as_bytes()).is_some()
}

#[test]
fn the_runtime_sees_the_source_and_we_see_the_real_gpu() {
    let old = kernel_of("gfx1030", DOT);
    let new = moved(&old, port("gfx1010"));
    assert_eq!(new[E_FLAGS], old[E_FLAGS]);
    assert!(has(&new, "amdgcn-amd-amdhsa--gfx1030") && !has(&new, "amdhsa--gfx1010"));
    // These bytes are a stored format.
    assert!(has(
        &new,
        "\x09\0\0\0\x12\0\0\0\x01\0\0\0amdpatch\0\0\0\0\x01\0\0\0gfx1010:xnack-\0\0"
    ));

    let object = Program::parse(&new).unwrap().objects().next().unwrap().unwrap();
    assert_eq!(object.target().unwrap().to_string(), "gfx1010:xnack-");
    assert_eq!(object.kept_label().unwrap().to_string(), "gfx1030");
    assert_eq!(text_of(&new), text_of(&moved(&old, port("gfx1010").keep_label(false))));
    assert_eq!(names_found(&new), [""; 0]);
    let assessment = check(&new, "gfx1010");
    assert!(assessment.is_present && assessment.verdict == Verdict::Runs);
    assert_eq!(assessment.override_version.as_deref(), Some("10.3.0"));
    assert!(!check(&new, "gfx1030").is_present);
}

#[test]
fn lint_and_run_go_by_the_real_gpu() {
    let kept = moved(&fixture("hsa/mix-gfx1030.co"), port("gfx1010"));
    let faulty = with_code_in(&kept, "mix", "flat_load_dword v0, v[0:1] offset:16");
    assert!(names_found(&faulty).contains(&"FlatSegmentOffsetBug"));
    let sandbox = Sandbox::with(&[("faulty", &faulty), ("arguments", &[0; 64])]);
    let line = "run faulty --kernel mix --grid 1 --group 1 --kernarg arguments";
    sandbox.run(line).fails(1, "gfx1010");
}

#[test]
fn a_second_move_keeps_the_first_label_or_drops_the_note() {
    let kept = moved(&kernel_of("gfx1030", DOT), port("gfx1010"));
    let source = "gfx1030".parse().unwrap();
    assert!(
        moved(&kept, port("gfx1010")) == kept && moved(&kept, port("gfx1010").from(source)) == kept
    );

    let further = moved(&kept, port("gfx1012"));
    assert_eq!(
        (&further[E_FLAGS], targets(&further)),
        (&kept[E_FLAGS], vec!["gfx1012:xnack-".to_owned()])
    );
    assert!(!has(&further, "gfx1010"));

    let own_name = Port::to("gfx1010".parse().unwrap()).from("gfx1010".parse().unwrap());
    let renamed = moved(&kept, own_name);
    assert!(has(&renamed, "amdhsa--gfx1010") && !has(&renamed, "amdpatch"));
    assert_eq!(check(&renamed, "gfx1010").override_version, None);
}

#[test]
fn the_source_is_translated_even_beside_the_gpus_own_code() {
    let source = kernel_of("gfx1030", DOT);
    let own = moved(&source, port("gfx1010").keep_label(false));
    let file = bundle::plain(&[("gfx1010:xnack-", &own), ("gfx1030", &source)], 8);
    assert!(moved(&file, port("gfx1010")) == file);

    let output = moved(&file, port("gfx1010").from("gfx1030".parse().unwrap()));
    let objects: Vec<_> = Program::parse(&output).unwrap().objects().map(Result::unwrap).collect();
    assert!(objects[0].bytes() == own && objects[1].bytes() == moved(&source, port("gfx1010")));
    assert!(objects[1].entry_id().unwrap().to_string().ends_with("--gfx1030"));
}

#[test]
fn no_bundle_gets_two_entries_of_one_name() {
    let source = fixture("hsa/mix-gfx1030.co");
    let sibling = moved(&source, port("gfx1031").keep_label(false));
    let file =
        bundle::plain(&[("gfx1030", &moved(&source, port("gfx1010"))), ("gfx1031", &sibling)], 8);
    let from_sibling = Port::to("gfx1030".parse().unwrap()).from("gfx1031".parse().unwrap());
    assert_verdict(
        &from_sibling.check(&Program::parse(&file).unwrap()).unwrap(),
        Verdict::Blocked,
        "under the label",
    );

    let both = port("gfx1010").keep_source(true).retarget(&Program::parse(&file).unwrap());
    assert_eq!(both.unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
#[ignore = "needs LLVM 22"]
fn it_is_refused_where_the_runtime_would_be_wrong() {
    use crate::llvm::compiled;
    let verdict = |from: &str, to: &str| {
        let object =
            compiled("clang-22", &format!("-mcpu={from}"), "void k(global int *p) { *p = 1; }");
        let assessment = port(to).check(&Program::parse(&object).unwrap()).unwrap();
        assert_eq!(check(&object, to).can_keep_label, assessment.verdict == Verdict::Runs);
        assessment
    };
    for (from, to, cause) in [
        ("gfx942", "gfx90a", "scratch memory"),
        ("gfx908", "gfx90a", "ask for their registers"),
        ("gfx950", "gfx942", "163840 bytes of LDS"),
        ("gfx906:sramecc+", "gfx900", "only with sramecc on"),
        ("gfx10-3-generic", "gfx1010", "generic"),
    ] {
        assert_verdict(&verdict(from, to), Verdict::Blocked, cause);
    }
    for (from, to, version, needs_no_sdma) in [
        ("gfx906", "gfx90c", "9.0.6", true),
        ("gfx1100", "gfx1151", "11.0.0", true),
        ("gfx1030", "gfx1032", "10.3.0", false),
    ] {
        let assessment = verdict(from, to);
        assert_eq!(assessment.override_version.as_deref(), Some(version));
        assert_eq!(assessment.caveats.concat().contains("HSA_ENABLE_SDMA=0"), needs_no_sdma);
    }
}

#[test]
fn windows_has_no_override() {
    let library = fixture("hip/two.dll");
    assert_verdict(
        &port("gfx1032").check(&Program::parse(&library).unwrap()).unwrap(),
        Verdict::Blocked,
        "Windows",
    );
    assert!(!check(&library, "gfx1032").can_keep_label);
}

#[test]
fn a_note_that_is_newer_or_damaged_is_an_error() {
    let kept = moved(&fixture("hsa/mix-gfx1030.co"), port("gfx1010"));
    let version = position(&kept, b"amdpatch") + 12;
    assert_eq!(read_error(&with_bytes_at(&kept, version, &[2])).kind(), ErrorKind::Unsupported);
    let error = read_error(&with_bytes_at(&kept, version + 4, b"\x1b["));
    assert!(
        error.to_string().contains("real GPU is damaged") && !error.to_string().contains('\x1b'),
        "{error}"
    );
}

#[test]
fn the_command_says_how_to_run_it_or_recommends_it_once() {
    let source = kernel_of("gfx1030", DOT);
    let sandbox = Sandbox::with(&[("a.co", &source), ("b.co", &source)]);
    let said = sandbox.run("retarget . --to gfx1010 --dry-run").ok();
    assert_eq!(said.matches("--keep-label avoids that").count(), 1, "{said}");
    let said = sandbox.run("retarget . --to gfx1010 --keep-label --in-place").ok();
    assert_eq!(said.matches("run it with HSA_OVERRIDE_GFX_VERSION=10.3.0").count(), 1, "{said}");
    assert!(!said.contains("host code"), "{said}");

    let object = &sandbox.run("inspect a.co --json").json()["objects"][0];
    assert_eq!(
        (&object["target"], &object["label"]),
        (&"gfx1010:xnack-".into(), &"gfx1030".into())
    );
    assert_eq!(sandbox.run("check a.co --to gfx1010 --json").json()["override_version"], "10.3.0");
    sandbox
        .run("retarget a.co --to gfx1012 --keep-label --keep-source --in-place")
        .fails(2, "--keep-source");
}

#[test]
fn a_folder_that_would_need_two_overrides_is_left_alone() {
    let source = fixture("hsa/mix-gfx1030.co");
    let sibling = moved(&source, port("gfx1031").keep_label(false));
    let sandbox = Sandbox::with(&[("a.co", &source), ("b.co", &sibling)]);
    sandbox.run("retarget . --to gfx1010 --keep-label --in-place").fails(1, "(10.3.0, 10.3.1)");
    assert!(sandbox.read("a.co") == source && sandbox.read("b.co") == sibling);
    sandbox.run("check . --to gfx1010 --keep-label").fails(1, "(10.3.0, 10.3.1)");

    // Under the override, the runtime would not load a file's own code for the GPU.
    let own = moved(&source, port("gfx1010").keep_label(false));
    let sandbox = Sandbox::with(&[("a.co", &source), ("b.co", &own)]);
    sandbox.run("retarget . --to gfx1010 --keep-label --in-place").fails(1, "(10.3.0, none)");
    assert!(sandbox.run("check b.co --to gfx1010 --keep-label").ok().contains("only without"));
    assert!(!sandbox.run("check b.co --to gfx1010").ok().contains("only without"));
}

#[test]
fn a_replacement_must_have_the_label_of_its_object() {
    let source = fixture("hsa/mix-gfx1030.co");
    let kept = moved(&source, port("gfx1010"));
    let renamed = moved(&source, port("gfx1010").keep_label(false));
    let sandbox = Sandbox::with(&[("kept", &kept), ("renamed", &renamed)]);
    sandbox.run("replace kept --object 0 --with kept -o out").ok();
    sandbox.run("replace kept --object 0 --with renamed -o no").fails(1, "here for gfx1030");
    sandbox.run("replace renamed --object 0 --with kept -o no").fails(1, "here for gfx1010");
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_object_with_no_notes_cannot_keep_its_label() {
    let object = crate::llvm::assembled("gfx1030", "", "");
    let assessment = port("gfx1010").check(&Program::parse(&object).unwrap()).unwrap();
    assert_verdict(&assessment, Verdict::Blocked, "a section of notes");
    assert!(!check(&object, "gfx1010").can_keep_label);
}
