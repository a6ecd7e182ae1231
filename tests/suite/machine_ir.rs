//! Generated kernels in LLVM's machine IR, and finishing them with and without one of its passes.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::llvm::linked;
use crate::support::*;

const MOST_BLOCKS: usize = 3;
const MOST_LINES_IN_BLOCK: usize = 4;

/// A GPU and a wave size, with xnack off unless it is named: `gfx900/64+xnack`.
#[derive(Clone, Copy)]
pub struct Machine(pub &'static str);

impl Machine {
    pub fn gpu(self) -> &'static str {
        self.0.split_once('/').unwrap().0
    }

    fn wave(self) -> usize {
        if self.0.contains("/32") { 32 } else { 64 }
    }

    pub fn clang_flags(self) -> String {
        let wave = if self.wave() == 64 { "-mwavefrontsize64 -DWAVE64" } else { "" };
        format!("-target amdgcn-amd-amdhsa -nogpulib -mcpu={} {wave}", self.gpu())
    }

    fn llc_flags(self) -> String {
        let gpu = self.gpu();
        let mut features = format!("+wavefrontsize{}", self.wave());
        if ["gfx9", "gfx101", "gfx10-1"].iter().any(|start| gpu.starts_with(start)) {
            features += if self.0.ends_with("+xnack") { ",+xnack" } else { ",-xnack" };
        }
        format!("-mtriple=amdgcn-amd-amdhsa -mcpu={gpu} -mattr={features}")
    }

    /// Runs a part of llc's passes. Hints are left out, since they differ wherever anything else does.
    fn llc(self, input: &[u8], flags: &str) -> Vec<u8> {
        let sandbox = Sandbox::with(&[("in.mir", input)]);
        let hints = "-amdgpu-enable-delay-alu=0";
        sandbox.tool(&format!("llc-22 {} {hints} {flags} in.mir -o out", self.llc_flags()));
        sandbox.read("out")
    }

    /// The machine IR of a module, less two things that llc writes but cannot read again.
    pub fn stop_before(self, pass: &str, module: &[u8]) -> Vec<u8> {
        let written = self.llc(module, &format!("-x ir -stop-before={pass}"));
        let mut text = String::from_utf8(written).unwrap().replace("scavengeFI:", "#");
        for flags in
            ["implicit", "implicit killed", "implicit undef", "implicit-def", "implicit-def dead"]
        {
            text = text.replace(&format!("{flags} $vcc_lo"), &format!("{flags} $vcc"));
        }
        text.into_bytes()
    }

    /// The code object that llc's remaining passes make.
    pub fn finish(self, input: &[u8], flags: &str) -> Vec<u8> {
        linked(&self.llc(input, &format!("{flags} -filetype=obj")), "")
    }

    /// The lines of tests/hazards/palette.txt that are for it.
    fn palette(self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut applies = false;
        for line in include_str!("../hazards/palette.txt").lines() {
            if line.starts_with('[') {
                let mut starts = line.trim_matches(['[', ']']).split(' ');
                applies = starts.any(|start| self.0.starts_with(start));
            } else if applies && !line.is_empty() {
                lines.push(line.replace("use $", "implicit $").replace("def $", "implicit-def $"));
            }
        }
        lines
    }
}

/// A kernel for each ordered pair of lines. All registers are the lowest, so that they overlap.
pub fn every_pair(machine: Machine) -> Vec<u8> {
    let mut generator = Generator { machine, random: None };
    let palette = machine.palette();
    let mut bodies = Vec::new();
    for first in &palette {
        for second in &palette {
            bodies.push(format!(
                "  bb.0:\n{}{}",
                generator.filled(first),
                generator.filled(second)
            ));
        }
    }
    module(&bodies)
}

/// Kernels of up to a dozen lines, with branches and loops. They are the same in each run.
pub fn random_kernels(machine: Machine, count: usize) -> Vec<u8> {
    let random = Some(TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let mut generator = Generator { machine, random };
    let palette = machine.palette();
    let bodies: Vec<String> = (0..count).map(|_| generator.body(&palette)).collect();
    module(&bodies)
}

/// Its kernels are `k0`, `k1` and so on.
fn module(bodies: &[String]) -> Vec<u8> {
    let mut text = String::from("--- |\n");
    for index in 0..bodies.len() {
        text += &format!("  define amdgpu_kernel void @k{index}() {{ ret void }}\n");
    }
    for (index, body) in bodies.iter().enumerate() {
        text += &format!("...\n---\nname: k{index}\n");
        text += "machineFunctionInfo: { isEntryFunction: true }\n";
        text += &format!("body: |\n{body}    S_ENDPGM 0\n");
    }
    text.into_bytes()
}

struct Generator {
    machine: Machine,
    /// Without it, every choice is the first.
    random: Option<TestRng>,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.as_mut().map_or(0, |random| random.next_u32() as usize % limit)
    }

    /// Each block but the last ends with a branch to any but the first.
    fn body(&mut self, palette: &[String]) -> String {
        let blocks = 1 + self.below(MOST_BLOCKS);
        let mut text = String::new();
        for block in 0..blocks {
            text += &format!("  bb.{block}:\n");
            for _ in 0..=self.below(MOST_LINES_IN_BLOCK) {
                let choice = self.below(palette.len());
                text += &self.filled(&palette[choice]);
            }
            if block + 1 < blocks {
                let target = 1 + self.below(blocks - 1);
                text += &format!("    S_CBRANCH_SCC1 %bb.{target}, implicit $scc\n");
            }
        }
        text
    }

    fn filled(&mut self, line: &str) -> String {
        let mut text = String::new();
        let mut first = None;
        for (index, part) in line.split(['<', '>']).enumerate() {
            if index % 2 == 0 {
                text += part;
            } else if part == "same" {
                text += first.as_deref().unwrap();
            } else {
                let value = self.value_of(part);
                text += &value;
                first.get_or_insert(value);
            }
        }
        format!("    {}\n", text.replace("; ", "\n    "))
    }

    fn value_of(&mut self, placeholder: &str) -> String {
        let wave = self.machine.wave();
        if let Some((least, most)) = placeholder.split_once('-') {
            let [least, most] = [least, most].map(|bound| bound.parse::<usize>().unwrap());
            return (least + self.below(most - least + 1)).to_string();
        }
        match placeholder {
            "wave" => wave.to_string(),
            "exec" => if wave == 32 { "$exec_lo" } else { "$exec" }.into(),
            "mask" => self.registers("s", wave / 32),
            _ => self.registers(&placeholder[..1], placeholder[1..].parse().unwrap_or(1)),
        }
    }

    /// They start low, so that those of two instructions often overlap.
    fn registers(&mut self, file: &str, count: usize) -> String {
        let first = match (file, count) {
            (_, 1) => self.below(4),
            ("s", 4..) => 4 * self.below(2),
            (_, 2) => 2 * self.below(2),
            _ => 2 * self.below(3),
        };
        let names: Vec<String> =
            (first..first + count).map(|at| format!("{file}gpr{at}")).collect();
        format!("${}", names.join("_"))
    }
}
