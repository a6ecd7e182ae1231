//! The GPUs, and the sets of them that rows have.

use anyhow::Result;

use super::definitions::Definitions;
use super::source::item;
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

    /// A set is named by its runs of GPUs, in which a `g` marks a generic target. `gfx801to909_90c_9g` is
    /// gfx801 to gfx909, gfx90c and gfx9-generic, and `gfx10to11` is two whole generations.
    pub fn name(&mut self, members: &[usize]) -> Result<String> {
        let mut runs = Vec::new();
        for run in members.chunk_by(|before, after| before + 1 == *after) {
            runs.push(self.run_name(run[0], run[run.len() - 1]));
        }
        let names: Vec<_> = members.iter().map(|&index| identifier(&self.gpus[index])).collect();
        self.sets.define(format!("gfx{}", runs.join("_")), names.join(" | "))
    }

    fn run_name(&self, first: usize, last: usize) -> String {
        let (start, end) = if self.starts_generation(first) && self.starts_generation(last + 1) {
            (self.gpus[first].generation.to_string(), self.gpus[last].generation.to_string())
        } else {
            (short_name(&self.gpus[first]), short_name(&self.gpus[last]))
        };
        if start == end { start } else { format!("{start}to{end}") }
    }

    /// The index after the last GPU counts as a start too.
    fn starts_generation(&self, index: usize) -> bool {
        index == 0
            || index == self.gpus.len()
            || self.gpus[index - 1].generation != self.gpus[index].generation
    }

    pub fn source(&self) -> String {
        let mut source = String::from("gpus! {\n");
        for gpu in self.gpus {
            source.push_str(&item(&format!("{} = {:?};", identifier(gpu), gpu.name)));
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
