//! `retarget --keep-source`, and `--keep-size`.

use amdpatch::{ErrorKind, Port, Program};
use amdpatch_testkit::bundle;

use crate::growing_hosts::object_set;
use crate::hosts::HOSTS;
use crate::libraries::{ROCRAND, build_stand_ins, registered, unbundled_by_llvm};
use crate::porting::retargeted;
use crate::support::*;

fn with_added(file: &[u8], to: &str) -> Vec<u8> {
    let port = Port::to(to.parse().unwrap()).keep_source(true);
    written(&port.retarget(&Program::parse(file).unwrap()).unwrap().1)
}

#[test]
fn each_bundle_gets_the_new_object_after_its_source() {
    for (name, ..) in HOSTS {
        let file = fixture(&format!("hip/{name}"));
        let mut expected = Vec::new();
        for (old, new) in objects(&file).into_iter().zip(objects(&retargeted(&file, "gfx1032"))) {
            let is_source = old != new;
            expected.push(old);
            if is_source {
                expected.push(new);
            }
        }
        let output = with_added(&file, "gfx1032");
        assert!(objects(&output) == expected, "{name}");
        assert_eq!(targets(&output)[..3], ["gfx1030", "gfx1032", "gfx11-generic"]);
        for present in ["gfx1032", "gfx1030", "gfx1100"] {
            assert!(with_added(&output, present) == output, "{name} {present}");
        }
    }
}

#[test]
fn the_bundle_is_the_one_that_clang_would_write() {
    let old = fixture("hsa/mix-gfx1030.co");
    let new = retargeted(&old, "gfx1031");
    let both = bundle::plain(&[("gfx1030", &old), ("gfx1031", &new)], 4096);
    assert!(with_added(&bundle::plain(&[("gfx1030", &old)], 4096), "gfx1031") == both);

    // Two entries cannot have one id.
    let misnamed = bundle::plain(&[("gfx1031", &old)], 4096);
    assert!(with_added(&misnamed, "gfx1031") == bundle::plain(&[("gfx1031", &new)], 4096));
}

#[test]
fn a_bare_code_object_is_refused_alone_and_in_a_folder() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/bare.co", fixture("hsa/mix-gfx1030.co"));
    sandbox.write("in/lib.so", fixture("hip/libtwo.so"));
    sandbox.run("retarget in/bare.co --to gfx1032 --keep-source -o out").fails(1, "in no bundle");
    sandbox.run("retarget in/bare.co --to gfx1100 --keep-source -o out").fails(1, "blocked");
    sandbox.run("retarget in/bare.co --to gfx1030 --keep-source -o same").ok();
    sandbox.run("retarget in --to gfx1032 --keep-source -o out").fails(1, "1 file refused");
    let report =
        sandbox.run("retarget in --to gfx1032 --keep-source --allow-partial -o out --json");
    assert_eq!(report.json()["refused"][0]["file"], "bare.co");
    assert_eq!(targets(&sandbox.read("out/lib.so")).len(), 10);
}

#[test]
fn keep_size_moves_no_bundle() {
    let plain = fixture("hip/libtwo.so");
    let port = Port::to("gfx1032".parse().unwrap()).keep_source(true).keep_size(true);
    let error = port.retarget(&Program::parse(&plain).unwrap()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused);

    let sandbox = Sandbox::with(&[("in", &plain)]);
    sandbox.run("retarget in --to gfx1032 --keep-source --keep-size -o out").fails(1, "has 20480");
    sandbox.run("retarget in --to gfx1032 --keep-size -o out").ok();
    assert!(sandbox.read("out") == retargeted(&plain, "gfx1032"));
}

#[test]
#[ignore = "needs gcc, LLVM 22 and the real libraries: cargo xtask libraries"]
fn a_real_library_registers_both_gpus() {
    let file = library(ROCRAND);
    let expected = &object_set(&file) | &object_set(&retargeted(&file, "gfx1032"));
    let output = with_added(&file, "gfx1032");
    assert!(expected.len() == 8 && unbundled_by_llvm(&output) == expected);
    let sandbox = Sandbox::with(&[("out", &output)]);
    build_stand_ins(&sandbox, "out");
    assert!(registered(&sandbox, "./load ./out") == expected);
}
