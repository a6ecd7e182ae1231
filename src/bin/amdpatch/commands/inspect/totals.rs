//! The table with a row for each target.

use std::collections::BTreeMap;
use std::io::{self, Write};

use amdpatch::Target;
use serde::Serialize;

use crate::output::console::Stdout;

/// One row of the table.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Totals {
    pub objects: usize,
    pub kernels: usize,
    pub bytes: usize,
    pub code_bytes: usize,
}

impl Totals {
    fn add(&mut self, other: Self) {
        self.objects += other.objects;
        self.kernels += other.kernels;
        self.bytes += other.bytes;
        self.code_bytes += other.code_bytes;
    }

    fn print(&self, out: &mut Stdout, name: &str) -> io::Result<()> {
        let Self { objects, kernels, bytes, code_bytes } = self;
        writeln!(out, "{name:<24} {objects:>7} {kernels:>8} {bytes:>12} {code_bytes:>12}")
    }
}

#[derive(Debug, Default)]
pub(super) struct ByTarget(pub BTreeMap<Option<Target>, Totals>);

impl ByTarget {
    pub fn add(&mut self, target: Option<Target>, totals: Totals) {
        self.0.entry(target).or_default().add(totals);
    }

    pub fn add_all(&mut self, other: &Self) {
        for (&target, &totals) in &other.0 {
            self.add(target, totals);
        }
    }

    pub fn print(&self, out: &mut Stdout) -> io::Result<()> {
        writeln!(
            out,
            "\n{:<24} {:>7} {:>8} {:>12} {:>12}",
            "target", "objects", "kernels", "bytes", "code bytes"
        )?;
        let mut all = Totals::default();
        for (&target, &totals) in &self.0 {
            totals.print(out, &target_name(target))?;
            all.add(totals);
        }
        all.print(out, "all")
    }
}

pub(super) fn target_name(target: Option<Target>) -> String {
    match target {
        Some(target) => target.to_string(),
        None => "GPU not recorded".to_owned(),
    }
}
