//! What a launch needs from a code object's metadata.

use std::collections::HashMap;
use std::ops::Range;

use goblin::elf::Elf;
use rmpv::Value;

const NT_AMDGPU_METADATA: u32 = 32;

pub struct Signature {
    /// Where each explicit argument lies among the bytes of all of them.
    pub arguments: Vec<Range<usize>>,
    pub max_flat_workgroup_size: usize,
    pub group_segment_fixed_size: usize,
}

impl Signature {
    /// The bytes up to the end of the last explicit argument.
    pub fn size(&self) -> usize {
        self.arguments.iter().map(|place| place.end).max().unwrap_or(0)
    }
}

/// By kernel name. There may be many notes: Tensile links objects that have one each.
pub fn signatures(object: &[u8]) -> HashMap<String, Signature> {
    let elf = Elf::parse(object).unwrap();
    let mut signatures = HashMap::new();
    for note in elf.iter_note_headers(object).into_iter().flatten() {
        let mut note = note.unwrap();
        if note.n_type != NT_AMDGPU_METADATA {
            continue;
        }
        let metadata = rmpv::decode::read_value(&mut note.desc).unwrap();
        for kernel in list(&metadata["amdhsa.kernels"]) {
            signatures.insert(text(&kernel[".name"]).to_owned(), signature(kernel));
        }
    }
    signatures
}

fn signature(kernel: &Value) -> Signature {
    let mut arguments = Vec::new();
    for argument in list(&kernel[".args"]) {
        if !text(&argument[".value_kind"]).starts_with("hidden_") {
            let offset = number(&argument[".offset"]);
            arguments.push(offset..offset + number(&argument[".size"]));
        }
    }
    Signature {
        arguments,
        max_flat_workgroup_size: number(&kernel[".max_flat_workgroup_size"]),
        group_segment_fixed_size: number(&kernel[".group_segment_fixed_size"]),
    }
}

/// An empty list may be left out.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().expect("the metadata lacks a string")
}

fn number(value: &Value) -> usize {
    value.as_u64().expect("the metadata lacks a number") as usize
}
