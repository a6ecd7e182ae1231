//! Lifting real libraries, and what clang compiles.

use crate::corpus::{AITER, code_objects_in};
use crate::libraries::{BITSANDBYTES, ROCRAND};
use crate::llvm::compiled;
use crate::support::*;
use crate::survey::{AtEntry, Survey};

#[track_caller]
fn check_lifted(survey: &Survey, functions: usize) {
    assert_eq!(survey.functions, functions);
    assert!(survey.changed.is_empty() && survey.opaque.is_empty(), "{survey:#?}");
}

fn kernels_with(survey: &Survey, kind: AtEntry) -> usize {
    survey.entries.get(&kind).map_or(0, |&(count, _)| count)
}

/// The compiler leaves vector registers undefined in several ways, which docs/graphs.md lists. It
/// leaves no scalar one undefined in these libraries.
#[test]
#[ignore = "needs real libraries: cargo xtask libraries"]
fn real_libraries_lift_and_need_little_more_than_their_descriptors_set_up() {
    for (name, functions, clean) in [(ROCRAND, 560, 450), (BITSANDBYTES, 4375, 2800)] {
        let survey = Survey::of(&library(name), true);
        println!("{name}: {survey:#?}");
        check_lifted(&survey, functions);
        assert!(kernels_with(&survey, AtEntry::OnlyWhatIsSetUp) >= clean, "{survey:#?}");
        let worst = *survey.entries.keys().next_back().unwrap();
        assert!(worst < AtEntry::ScalarWrittenOnSomePaths, "{survey:#?}");
    }
}

/// Every variable here has a value before it is read, on every path.
#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_with_no_undefined_value_needs_only_what_is_set_up() {
    let body = "void k(global float *p, global double *q, int n) {
        local float shared[256];
        unsigned id = __builtin_amdgcn_workitem_id_x() + __builtin_amdgcn_workitem_id_y();
        float x = p[id + __builtin_amdgcn_workgroup_id_z()], y;
        if (x > 1) { y = p[id + 7] / x; q[id] /= y; } else { y = x * p[id + 9]; shared[id] = y; }
        __builtin_amdgcn_s_barrier();
        for (int i = 0; i < n && y < 100; i++) {
            if (shared[i] > y) { while (x < y) x += shared[(int)x]; } else { y += p[i]; }
        }
        p[id] = x + y;
    }";
    for gpu in [
        "gfx900", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201",
        "gfx1250",
    ] {
        let can_be_wave64 = gpu.len() == 7 && gpu != "gfx1250";
        for wave in ["", "-mwavefrontsize64"].into_iter().take(1 + usize::from(can_be_wave64)) {
            let survey =
                Survey::of(&compiled("clang-22", &format!("-mcpu={gpu} {wave}"), body), true);
            assert_eq!(kernels_with(&survey, AtEntry::OnlyWhatIsSetUp), 1, "{wave} {survey:#?}");
        }
    }
}

#[test]
#[ignore = "needs the largest real libraries: cargo xtask libraries --large"]
fn large_libraries_are_lifted_and_written_back() {
    for (name, functions) in [("librocsparse.so.0.1", 88_137), ("xla_rocm_plugin.so", 79_360)] {
        check_lifted(&Survey::of(&library(name), false), functions);
    }
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn large_aiter_is_lifted_and_written_back() {
    for (gpu, functions) in [("gfx942", 1422), ("gfx950", 1395)] {
        let mut survey = Survey::default();
        for path in code_objects_in(format!("{AITER}/{gpu}").as_ref()) {
            survey.add(Survey::of(&std::fs::read(path).unwrap(), false));
        }
        check_lifted(&survey, functions);
    }
}
