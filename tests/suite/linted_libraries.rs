//! `lint`, and the verdicts that rest on it, on real ROCm libraries.

use amdpatch::Verdict;

use crate::libraries::*;
use crate::linting::{lint, names_found};
use crate::porting::*;
use crate::support::*;

#[test]
#[ignore = "needs real libraries: cargo xtask libraries"]
fn compiled_libraries_have_no_finding() {
    for (name, kernels) in [(ROCRAND, 560), (BITSANDBYTES, 4200)] {
        let report = lint(&library(name));
        assert_eq!((report.checked(), report.left()), (kernels, 0), "{name}");
        for unchecked in report.unchecked() {
            assert_eq!(unchecked.target().to_string(), "gfx1250");
        }
    }
}

#[test]
#[ignore = "needs real libraries: cargo xtask libraries --large"]
fn large_rocsparse_has_no_finding() {
    let report = lint(&library("librocsparse.so.0.1"));
    assert_eq!((report.checked(), report.left()), (88_137, 0));
}

#[test]
#[ignore = "needs real libraries: cargo xtask libraries"]
fn bitsandbytes_for_gfx1100_runs_on_gfx1151() {
    let sandbox = Sandbox::with(&[("in", &pruned(&library(BITSANDBYTES), &["gfx1100"]).unwrap())]);
    let said = sandbox.run("retarget in --to gfx1151 -o out").ok();
    assert!(said.contains("once retargeted from gfx1100"), "{said}");
    assert!(said.contains("175 run, 0 unproven, 0 blocked"), "{said}");
    assert_eq!(names_found(&sandbox.read("out")), [""; 0]);
}

/// Its wide accesses to LDS may be misaligned, which only gfx101x minds.
#[test]
#[ignore = "needs real libraries: cargo xtask libraries"]
fn rocrand_is_mended_for_gfx1010() {
    let file = library(ROCRAND);
    let assessment = check(&file, "gfx1010");
    for (reason, _) in assessment.causes() {
        assert!(reason.cause.contains("LdsMisalignedBug"), "{}", reason.cause);
    }
    assert!(assessment.kernels.iter().any(|one| one.verdict == Verdict::Runs && one.mended > 0));
    assert_eq!(names_found(&retargeted(&file, "gfx1010")), [""; 0]);
}
