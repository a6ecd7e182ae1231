//! The GPUs, and the sets of them that rows have.

use anyhow::Result;

use super::definitions::Definitions;
use super::source::wrapped;
use crate::tables::gpu::Gpu;

#[derive(Debug)]
pub struct GpuSets<'a> {
    gpus: &'a [Gpu],
    sets: Definitions,
}

impl<'a> GpuSets<'a> {
    pub fn new(gpus: &'a [Gpu]) -> Self {
        Self { gpus, sets: Definitions::default() }
    }

    /// A set is named by its runs of GPUs. A generation stands for its first or last GPU, and a `g`
    /// marks a generic target: `gfx8to909_90c_9g` is gfx801 to gfx909, gfx90c and gfx9-generic.
    pub fn name(&mut self, members: &[usize]) -> Result<String> {
        let mut runs = Vec::new();
        for run in members.chunk_by(|before, after| before + 1 == *after) {
            let first = run[0];
            let last = run[run.len() - 1];
            let start = self.end_name(first, first.checked_sub(1));
            let end = self.end_name(last, Some(last + 1));
            runs.push(if first == last {
                short_name(&self.gpus[first])
            } else if start == end {
                start
            } else {
                format!("{start}to{end}")
            });
        }
        let names: Vec<_> = members.iter().map(|&index| identifier(&self.gpus[index])).collect();
        self.sets.define(format!("gfx{}", runs.join("_")), names.join(" | "))
    }

    /// One end of a run. `beyond` is the next GPU outside it.
    fn end_name(&self, end: usize, beyond: Option<usize>) -> String {
        let gpu = &self.gpus[end];
        match beyond.and_then(|index| self.gpus.get(index)) {
            Some(neighbour) if neighbour.generation == gpu.generation => short_name(gpu),
            _ => gpu.generation.to_string(),
        }
    }

    pub fn source(&self) -> String {
        let mut source = String::from("gpus! {\n");
        for gpu in self.gpus {
            source.push_str(&wrapped(&format!("{} = {:?};", identifier(gpu), gpu.name), 1));
        }
        format!("{source}}}\n\ngpu_sets! {{\n{}}}\n", self.sets.assignments())
    }
}

fn identifier(gpu: &Gpu) -> String {
    gpu.name.replace('-', "_")
}

/// `90a` for gfx90a, and `103g` for gfx10-3-generic.
pub fn short_name(gpu: &Gpu) -> String {
    gpu.name.trim_start_matches("gfx").replace("-generic", "g").replace('-', "")
}
