//! Debian's rocBLAS and llama.cpp as one install, pruned or retargeted in one command and then run.

use crate::hip_host::{Host, LIBRARIES, ROCM};
use crate::llama_cpp::{self, check_llama};
use crate::rocblas::{WHOLE_TILES, check_gemm};
use crate::support::*;

fn pruned_install(gpu: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(&format!("prune '{ROCM}' --keep {gpu} -o rocm")).ok();
    sandbox
}

fn host_on(sandbox: &Sandbox, gpu: &str) -> Host {
    let mut host = Host::new(gpu);
    host.library_folders = vec![sandbox.path().join("rocm").join(LIBRARIES)];
    host
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn a_pruned_install_gives_right_results() {
    let sandbox = pruned_install("gfx1030");
    let host = host_on(&sandbox, "gfx1030");
    check_gemm(&host, &["NN"], &[WHOLE_TILES]);
    check_llama(&host, llama_cpp::QUICK);
}

/// The name of one of Tensile's kernels has the GPU that it was written for, or `ISA000` if it was compiled.
fn check_tuned_kernels_run(from: &str, to: &str) {
    let sandbox = pruned_install(from);
    for unused in ["ggml", "hipblaslt"] {
        std::fs::remove_dir_all(sandbox.path().join("rocm").join(LIBRARIES).join(unused)).unwrap();
    }
    sandbox.run(&format!("retarget rocm --to {to} --in-place")).ok();
    let host = host_on(&sandbox, to);
    check_gemm(&host, &["NN"], &[WHOLE_TILES]);
    assert!(host.launches().contains(&from.replace("gfx", "_ISA")));
}

/// rocBLAS knows this GPU, and would take its slow kernels if the index asked for it.
#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn rocblas_runs_its_tuned_kernels_on_gfx1031() {
    check_tuned_kernels_run("gfx1030", "gfx1031");
}

/// rocBLAS does not know these, and would abort if the index asked for them.
#[test]
#[ignore = "needs `cargo xtask rocm`, and takes minutes"]
fn large_rocblas_runs_its_tuned_kernels_on_gpus_that_it_does_not_know() {
    check_tuned_kernels_run("gfx1030", "gfx1036");
    check_tuned_kernels_run("gfx900", "gfx90c");
}
