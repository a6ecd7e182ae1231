//! The report of `replace --kernel`.

use std::io::{self, Write};

use amdpatch::{Replaced, ReplacedKernel, Resources};
use serde_json::{Value, json};

use super::console::Stdout;
use super::names::readable;
use super::report::dropped_sections_warning;
use super::resources::amounts;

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
    let mut parts = vec![format!("size {} -> {}", kernel.old_size, kernel.new_size)];
    let pairs = amounts(&kernel.old_resources).into_iter().zip(amounts(&kernel.new_resources));
    for ((name, old), (_, new)) in pairs {
        if old != new {
            parts.push(format!("{name} {} -> {}", old.unwrap_or(0), new.unwrap_or(0)));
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

fn state_json(size: usize, resources: &Resources) -> Value {
    let mut state = json!({ "size": size });
    for (name, amount) in amounts(resources) {
        if let Some(amount) = amount {
            state[name] = amount.into();
        }
    }
    state
}
