//! Real libraries on a GPU that lacks their instructions.

use std::collections::BTreeMap;
use std::path::Path;

use amdpatch::{Gpu, Lint, Port, Program, Verdict};

use crate::hip_host::Host;
use crate::libraries::{BITSANDBYTES, ROCRAND};
use crate::llama_cpp::{self, check_llama};
use crate::lowering::assert_llvm_reads;
use crate::made_up_launches::{Tally, memories};
use crate::rocblas::{WHOLE_TILES, check_gemm};
use crate::support::*;

const JAX: &str = "xla_rocm_plugin.so";
const ROCSPARSE: &str = "librocsparse.so.0.1";
const LLAMA_FOR_GFX942: &str = "libggml-hip-1f7b8bcc.so";

/// How often lint finds each rule.
fn findings(object: &[u8]) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for finding in Lint::new().check(&Program::parse(object).unwrap()).unwrap().findings() {
        *counts.entry(finding.name()).or_default() += 1;
    }
    counts
}

/// Every kernel runs on `to`, LLVM reads the result, lint finds nothing new in it, and at least `launched`
/// kernels store the same as before.
#[track_caller]
pub fn check_objects(objects: impl ExactSizeIterator<Item = Vec<u8>>, to: &str, launched: usize) {
    let port = Port::to(to.parse().unwrap());
    let from_each = (2 * launched).div_ceil(objects.len());
    let memories = memories();
    let mut tally = Tally::default();
    let mut kernels = 0;
    for old in objects {
        let program = Program::parse(&old).unwrap();
        let (assessment, output) = port.retarget(&program).unwrap();
        assert_eq!(assessment.verdict, Verdict::Runs);
        kernels += assessment.kernels.len();
        let new = written(&output);
        assert_llvm_reads(&new, to, "");
        let before = findings(&old);
        for (name, count) in findings(&new) {
            if !before.contains_key(name) {
                tally.failures.push(format!("{count} new findings of {name}"));
            }
        }
        tally.compare([&old, &new], &assessment.kernels, &memories, from_each);
    }
    println!(
        "to {to}: {kernels} kernels run; {} stored the same, and {} rounded differently",
        tally.same, tally.rounded
    );
    assert!(tally.failures.is_empty(), "{}", tally.failures.join("\n"));
    assert!(tally.same >= launched, "{tally:?}");
}

fn objects_for(files: &[Vec<u8>], gpu: &str) -> Vec<Vec<u8>> {
    let gpu: Gpu = gpu.parse().unwrap();
    let mut found = Vec::new();
    for file in files {
        for object in Program::parse(file).unwrap().objects().map(Result::unwrap) {
            if object.target().is_some_and(|target| target.gpu() == gpu) {
                found.push(object.bytes().to_vec());
            }
        }
    }
    found
}

#[track_caller]
fn check_moves(files: &[Vec<u8>], moves: &[(&str, &str)], launched: usize) {
    for &(from, to) in moves {
        print!("{from} ");
        check_objects(objects_for(files, from).into_iter(), to, launched);
    }
}

const TO_GFX101X: [(&str, &str); 2] = [("gfx1030", "gfx1010"), ("gfx1030", "gfx1012")];
const TO_VEGA: [(&str, &str); 2] = [("gfx906", "gfx900"), ("gfx906", "gfx90c")];
const NEWER: [(&str, &str); 4] =
    [("gfx942", "gfx90a"), ("gfx950", "gfx942"), ("gfx1151", "gfx1100"), ("gfx1100", "gfx1151")];

#[test]
#[ignore = "needs LLVM 22 and `cargo xtask libraries`"]
fn small_libraries_store_the_same() {
    check_moves(&[library(BITSANDBYTES)], &[&TO_GFX101X[..1], &NEWER].concat(), 40);
    check_moves(&[library(ROCRAND)], &TO_VEGA[..1], 30);
}

#[test]
#[ignore = "needs LLVM 22 and `cargo xtask libraries --large`"]
fn large_libraries_store_the_same() {
    let older = [TO_GFX101X, TO_VEGA].concat();
    check_moves(&[library(JAX)], &[&older[..], &NEWER].concat(), 200);
    check_moves(&[library(LLAMA_FOR_GFX942)], &NEWER[..1], 200);
    check_moves(&[library(ROCSPARSE)], &[TO_GFX101X[0], TO_VEGA[0]], 200);
}

#[test]
#[ignore = "needs LLVM 22 and `cargo xtask rocm`, and takes minutes"]
fn large_rocblas_and_llama_cpp_store_the_same() {
    let host = Host::new("gfx1030");
    let read = |path: &Path| std::fs::read(path).unwrap();
    let mut tensile = Vec::new();
    for entry in std::fs::read_dir(host.tensile_folder()).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension != "dat") {
            tensile.push(read(&path));
        }
    }
    let moves = [TO_GFX101X[0], TO_VEGA[0], NEWER[3]];
    check_moves(&tensile, &moves, 50);
    for name in ["librocblas.so.4", "libggml-hip.so"] {
        check_moves(&[read(&host.library_file(name))], &moves, 200);
    }
}

/// A host whose libraries were for `from`, and are translated for `to` under their old label.
fn host_with_translations(sandbox: &Sandbox, from: &str, to: &str) -> Host {
    let mut host = Host::new(to);
    host.reported_gpu = from.to_owned();
    let route = format!("--from {from} --to {to} --keep-label");
    for name in ["librocblas.so.4", "libggml-hip.so"] {
        let original = host.library_file(name);
        sandbox.run(&format!("prune '{}' --keep {from} -o {name}", original.display())).ok();
        sandbox.run(&format!("retarget {name} {route} --in-place")).ok();
    }
    let tensile = sandbox.path().join("rocblas/library");
    std::fs::create_dir_all(&tensile).unwrap();
    for entry in std::fs::read_dir(host.tensile_folder()).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.contains(from) || name.ends_with("_fallback.dat") {
            std::fs::copy(entry.path(), tensile.join(name)).unwrap();
        }
    }
    sandbox.run(&format!("retarget rocblas/library {route} --in-place")).ok();
    host.library_folders.insert(0, sandbox.path().to_owned());
    host
}

fn check_results(from: &str, to: &str, llama_selection: &str) {
    let sandbox = Sandbox::with(&[]);
    let host = host_with_translations(&sandbox, from, to);
    check_gemm(&host, &["NN", "TN"], &[WHOLE_TILES]);
    check_llama(&host, llama_selection);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn gfx1030s_libraries_give_right_results_on_gfx1010() {
    check_results("gfx1030", "gfx1010", llama_cpp::QUICK);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn gfx906s_libraries_give_right_results_on_gfx900() {
    check_results("gfx906", "gfx900", llama_cpp::QUICK);
}

#[test]
#[ignore = "needs `cargo xtask rocm`, and takes minutes"]
fn large_translated_libraries_give_right_results() {
    check_results("gfx1030", "gfx1010", llama_cpp::WIDE);
    check_results("gfx906", "gfx900", llama_cpp::WIDE);
}
