//! The emulator models every instruction of the real libraries.

use std::collections::{BTreeMap, HashSet};

use amdpatch::emulate::can_run;
use amdpatch::{Family, Instruction, Object, Program};

use crate::corpus::{AITER, code_objects_in};
use crate::libraries::{BITSANDBYTES, ROCRAND};
use crate::support::*;

/// The instructions of an object that are not modelled, each once.
fn unmodelled_in(object: &Object<'_>) -> amdpatch::Result<Vec<Instruction>> {
    let gpu = object.target().unwrap().gpu();
    let mut found = Vec::new();
    if gpu.family() < Some(Family::Gfx8) || gpu.to_string().starts_with("gfx125") {
        return Ok(found);
    }
    let mut seen = HashSet::new();
    for function in object.kernels()?.chain(object.helpers()?) {
        for instruction in function.instructions()? {
            let is_new = seen.insert(
                instruction.words().fold(0, |key: u128, word| key << 32 | u128::from(word)),
            );
            // Words of data are not valid, or else seldom are. Zeros are padding.
            let is_code = instruction.is_valid() && instruction.words().any(|word| word != 0);
            if is_new && is_code && !can_run(&instruction) {
                found.push(instruction);
            }
        }
    }
    Ok(found)
}

#[track_caller]
fn assert_all_modelled(paths: impl IntoIterator<Item = std::path::PathBuf>) {
    let mut examples = BTreeMap::new();
    let mut objects = 0;
    for path in paths {
        let file = std::fs::read(&path).unwrap();
        for found in Program::parse(&file).unwrap().map_objects(unmodelled_in).unwrap() {
            objects += 1;
            for instruction in found {
                examples
                    .entry(instruction.op())
                    .or_insert_with(|| format!("{instruction} in {}", path.display()));
            }
        }
    }
    assert!(objects > 0);
    assert!(examples.is_empty(), "{:#?}", examples.values());
}

#[test]
#[ignore = "needs real libraries: cargo xtask libraries"]
fn rocrand_and_bitsandbytes_are_modelled() {
    assert_all_modelled([ROCRAND, BITSANDBYTES].map(|name| library_path(name).into()));
}

#[test]
#[ignore = "needs real libraries: cargo xtask libraries --large"]
fn large_rocsparse_and_jax_are_modelled() {
    assert_all_modelled(
        ["librocsparse.so.0.1", "xla_rocm_plugin.so"].map(|name| library_path(name).into()),
    );
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn large_aiter_is_modelled() {
    assert_all_modelled(code_objects_in(AITER.as_ref()));
}

#[test]
#[ignore = "needs rocBLAS and llama.cpp: cargo xtask rocm"]
fn large_rocblas_and_llama_are_modelled() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/target/rocm");
    let mut paths = code_objects_in(root.as_ref());
    for entry in walkdir::WalkDir::new(root) {
        let entry = entry.unwrap();
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_file()
            && (name.starts_with("librocblas.so") || name == "libggml-hip.so")
        {
            paths.push(entry.into_path());
        }
    }
    assert_all_modelled(paths);
}
