//! The real files that the benchmark reads, and a folder for what it writes.

use std::path::{Path, PathBuf};

use amdpatch::{Object, Program, Selection};

pub const JAX_PLUGIN: &str = "xla_rocm_plugin.so";
pub const LLAMA_CPP: &str = "libggml-hip-1f7b8bcc.so";
pub const ROCSPARSE: &str = "librocsparse.so.0.1";

/// The whole path of something in `target`, which `cargo xtask` puts there when it is given `task`.
pub fn fetched(name: &str, task: &str) -> PathBuf {
    let path = Path::new("target").join(name);
    path.canonicalize().unwrap_or_else(|_| panic!("run `cargo xtask {task}` first"))
}

pub fn library(name: &str) -> PathBuf {
    fetched(&format!("libraries/{name}"), "libraries --large")
}

pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub fn code_bytes(object: &Object<'_>) -> usize {
    object.select(&Selection::all()).unwrap().map(|kernel| kernel.code().len()).sum()
}

/// The bytes of that object of a library which is for `gpu`, and has the greatest `size`.
pub fn largest_object(name: &str, gpu: &str, size: fn(&Object<'_>) -> usize) -> Vec<u8> {
    let bytes = std::fs::read(library(name)).unwrap();
    let gpu = gpu.parse().unwrap();
    let program = Program::parse(&bytes).unwrap();
    let objects = program.objects().map(Result::unwrap);
    let wanted = objects.filter(|object| object.target().is_some_and(|target| target.gpu() == gpu));
    wanted.max_by_key(size).unwrap().bytes().to_vec()
}
