//! Tensile's indexes, with the nodes that rocBLAS 6.4 and hipBLASLt 7.1 have.

use crate::msgpack::{Value, encode, map};

pub fn node(kind: &str, value: Value) -> Value {
    map([("type", kind.into()), ("value", value)])
}

pub fn always() -> Value {
    map([("type", "TruePred".into())])
}

pub fn is_gpu(gpu: &str) -> Value {
    node("AMDGPU", node("Processor", gpu.into()))
}

/// A predicate that holds if each of `tests` does.
pub fn is_all(tests: Vec<Value>) -> Value {
    node("AMDGPU", node("And", Value::Array(tests)))
}

/// An index that leads from each predicate to the files with a prefix.
pub fn lazy_index(rows: &[(Value, &str)]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for (predicate, prefix) in rows {
        let library = node("Placeholder", (*prefix).into());
        encoded.push(map([("predicate", predicate.clone()), ("library", library)]));
    }
    let library = map([("type", "Hardware".into()), ("rows", Value::Array(encoded))]);
    encode(&map([("solutions", Value::Array(Vec::new())), ("library", library)]))
}

/// An index with one solution.
pub fn solution_index(kernel: &str, hardware: Value) -> Vec<u8> {
    let solution =
        map([("name", kernel.into()), ("hardwarePredicate", hardware), ("speed", 0.13.into())]);
    let library = map([("type", "Single".into()), ("index", 0.into())]);
    encode(&map([("solutions", Value::Array(vec![solution])), ("library", library)]))
}

/// hipBLASLt's index of the file that has each range of solutions.
pub fn mapping(prefixes: &[&str]) -> Vec<u8> {
    let pairs = prefixes.iter().enumerate().map(|(first, &prefix)| (first.into(), prefix.into()));
    encode(&Value::Map(pairs.collect()))
}

/// hipBLASLt's index of its other kernels.
pub fn ext_ops(gpus: &[&str]) -> Vec<u8> {
    let mut pairs = Vec::new();
    for &gpu in gpus {
        let kernel =
            map([("func_name", "AMax".into()), ("co_path", format!("extop_{gpu}.co").into())]);
        pairs.push((gpu.into(), map([("AMax", map([("S", Value::Array(vec![kernel]))]))])));
    }
    encode(&Value::Map(pairs))
}
