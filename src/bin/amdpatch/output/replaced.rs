//! The report of `replace --kernel`.

use std::io::{self, Write};

use amdpatch::{Replaced, ReplacedKernel, Resources};
use serde_json::{Value, json};

use super::console::Stdout;
use super::names::readable;
use super::report::dropped_sections_warning;

/// One thing that a kernel asks of the GPU.
struct Resource {
    key: &'static str,
    words: &'static str,
    of: fn(&Resources) -> Option<u32>,
}

const RESOURCES: [Resource; 5] = [
    Resource { key: "vgprs", words: "vector registers", of: |all| all.vgprs },
    Resource { key: "agprs", words: "accumulation registers", of: |all| all.agprs },
    Resource { key: "sgprs", words: "scalar registers", of: |all| all.sgprs },
    Resource { key: "lds_bytes", words: "bytes of LDS", of: |all| all.lds_bytes },
    Resource { key: "scratch_bytes", words: "bytes of scratch", of: |all| all.scratch_bytes },
];

pub fn print(out: &mut Stdout, report: &Replaced) -> io::Result<()> {
    for kernel in &report.kernels {
        let name = readable(kernel.name());
        writeln!(out, "{name} (object {}, {}): {}", kernel.object, kernel.target, changes(kernel))?;
    }
    for sentence in &report.mended {
        writeln!(out, "mended {sentence}")?;
    }
    Ok(())
}

fn changes(kernel: &ReplacedKernel) -> String {
    if !kernel.is_changed {
        return "unchanged".into();
    }
    let mut parts = vec![format!("{} -> {} bytes of code", kernel.old_size, kernel.new_size)];
    for Resource { words, of, .. } in RESOURCES {
        let old = of(&kernel.old_resources).unwrap_or(0);
        let new = of(&kernel.new_resources).unwrap_or(0);
        if old != new {
            parts.push(format!("{old} -> {new} {words}"));
        }
    }
    parts.join(", ")
}

pub fn warnings(report: &Replaced) -> Vec<String> {
    let mut warnings = report.warnings.clone();
    warnings.extend(dropped_sections_warning(&[&report.dropped_sections]));
    warnings
}

/// Adds its keys to the object `value`.
pub fn add_json(value: &mut Value, report: &Replaced) {
    value["kernels"] = report.kernels.iter().map(kernel_json).collect();
    value["mended"] = json!(report.mended);
    value["warnings"] = json!(warnings(report));
}

fn kernel_json(kernel: &ReplacedKernel) -> Value {
    json!({
        "object": kernel.object,
        "target": kernel.target.to_string(),
        "name": kernel.name().to_string_lossy(),
        "changed": kernel.is_changed,
        "before": state_json(kernel.old_size, &kernel.old_resources),
        "after": state_json(kernel.new_size, &kernel.new_resources),
    })
}

fn state_json(code_bytes: usize, resources: &Resources) -> Value {
    let mut state = json!({ "code_bytes": code_bytes });
    for Resource { key, of, .. } in RESOURCES {
        state[key] = json!(of(resources));
    }
    state
}
