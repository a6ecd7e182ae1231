//! Our own kernels: the files in kernels/, and how each is compiled.

use super::build::{Build, TARGETS, Target, target};
use super::trial::{self, FOLDER, Outcome};

/// Where the expected results come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Oracle {
    /// LLVM selects the instruction for plain C++, or evaluates it itself.
    Compiler,
    /// A builtin names the instruction, and we wrote C++ for what it does.
    Reference,
}

pub struct Source {
    /// The file is kernels/NAME.cpp.
    pub name: &'static str,
    pub oracle: Oracle,
    /// The sets of flags to compile with.
    pub variants: &'static [&'static str],
    /// The targets of a quick check.
    few: &'static [Target],
}

const fn source(
    name: &'static str,
    oracle: Oracle,
    variants: &'static [&'static str],
    few: &'static [Target],
) -> Source {
    Source { name, oracle, variants, few }
}

const OPTIMIZED: &[&str] = &["-O2"];
const LEVELS: &[&str] = &["-O2", "-O0", "-Os"];
const FLUSHING: &[&str] =
    &["-O2 -fdenormal-fp-math=preserve-sign", "-O0 -fdenormal-fp-math=preserve-sign"];
const SCANS: &[&str] = &[
    "-O2 -mllvm -amdgpu-atomic-optimizer-strategy=DPP",
    "-O2 -mllvm -amdgpu-atomic-optimizer-strategy=Iterative",
];
const CONVENTIONS: &[&str] = &[
    "-O2 -mcode-object-version=6 -DOBJECT_VERSION=6 -mllvm -amdgpu-kernarg-preload-count=16",
    "-O2 -mcode-object-version=5 -DOBJECT_VERSION=5",
    "-O2 -mcode-object-version=4 -DOBJECT_VERSION=4",
    "-O1 -mcode-object-version=6 -DOBJECT_VERSION=6",
    "-O0 -mcode-object-version=4 -DOBJECT_VERSION=4",
];

// Two samples of the generations.
const EVEN: &[Target] = &[
    target("gfx803", 64),
    target("gfx906", 64),
    target("gfx950", 64),
    target("gfx1030", 32),
    target("gfx1100", 64),
    target("gfx1201", 32),
];
const ODD: &[Target] = &[
    target("gfx900", 64),
    target("gfx90a", 64),
    target("gfx942", 64),
    target("gfx1010", 64),
    target("gfx1151", 32),
    target("gfx1201", 64),
];
const WITH_MFMA: &[Target] =
    &[target("gfx908", 64), target("gfx90a", 64), target("gfx942", 64), target("gfx950", 64)];
const WITH_WMMA: &[Target] =
    &[target("gfx1100", 32), target("gfx1151", 64), target("gfx1201", 32), target("gfx1201", 64)];
const WITH_FP8: &[Target] =
    &[target("gfx942", 64), target("gfx950", 64), target("gfx1201", 32), target("gfx1201", 64)];

pub const SOURCES: &[Source] = &[
    source("assembly", Oracle::Reference, OPTIMIZED, ODD),
    source("atomics", Oracle::Compiler, LEVELS, ODD),
    source("buffers", Oracle::Reference, OPTIMIZED, EVEN),
    source("builtins", Oracle::Reference, OPTIMIZED, EVEN),
    source("calls", Oracle::Compiler, LEVELS, EVEN),
    source("comparisons", Oracle::Compiler, OPTIMIZED, ODD),
    source("floats", Oracle::Compiler, OPTIMIZED, EVEN),
    source("flushing", Oracle::Compiler, FLUSHING, ODD),
    source("folded", Oracle::Compiler, OPTIMIZED, ODD),
    source("integers", Oracle::Compiler, OPTIMIZED, EVEN),
    source("lanes", Oracle::Reference, OPTIMIZED, EVEN),
    source("launch", Oracle::Compiler, CONVENTIONS, &TARGETS),
    source("memory", Oracle::Compiler, LEVELS, EVEN),
    source("mfma", Oracle::Reference, OPTIMIZED, WITH_MFMA),
    source("modes", Oracle::Compiler, OPTIMIZED, ODD),
    source("scans", Oracle::Compiler, SCANS, ODD),
    source("small_floats", Oracle::Reference, OPTIMIZED, WITH_FP8),
    source("sparse", Oracle::Reference, OPTIMIZED, WITH_FP8),
    source("wmma", Oracle::Reference, OPTIMIZED, WITH_WMMA),
];

impl Source {
    pub fn named(name: &str) -> &'static Self {
        SOURCES.iter().find(|source| source.name == name).unwrap()
    }

    /// Each variant for each target. The target's styles take turns.
    pub fn all_builds(&self) -> Vec<Build> {
        let mut builds = Vec::new();
        for (index, target) in TARGETS.into_iter().enumerate() {
            let styles = target.styles().iter().cycle().skip(index);
            for (flags, style) in self.variants.iter().zip(styles) {
                builds.push(Build::new(target, &format!("{flags} {style}")));
            }
        }
        builds
    }

    /// The variants take turns.
    pub fn few_builds(&self) -> Vec<Build> {
        let variants = self.variants.iter().cycle();
        self.few.iter().zip(variants).map(|(&target, flags)| Build::new(target, flags)).collect()
    }

    pub fn check(&self, builds: &[Build], seed: u64) -> Outcome {
        let text = std::fs::read_to_string(format!("{FOLDER}/kernels/{}.cpp", self.name)).unwrap();
        trial::check(self.name, &text, builds, seed)
    }
}
