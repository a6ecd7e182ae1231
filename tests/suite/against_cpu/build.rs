//! How clang compiles a source for the CPU and for each GPU.

use std::fmt;

use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub gpu: &'static str,
    pub wave: u32,
}

pub const fn target(gpu: &'static str, wave: u32) -> Target {
    Target { gpu, wave }
}

pub const TARGETS: [Target; 17] = [
    target("gfx803", 64),
    target("gfx900", 64),
    target("gfx906", 64),
    target("gfx908", 64),
    target("gfx90a", 64),
    target("gfx942", 64),
    target("gfx950", 64),
    target("gfx1010", 32),
    target("gfx1010", 64),
    target("gfx1030", 32),
    target("gfx1030", 64),
    target("gfx1100", 32),
    target("gfx1100", 64),
    target("gfx1151", 32),
    target("gfx1151", 64),
    target("gfx1201", 32),
    target("gfx1201", 64),
];

const LEVELS: [&str; 5] = ["-O2", "-O0", "-O3", "-O1", "-Os"];

const TRUE16: &str = "-Xclang -target-feature -Xclang +real-true16";
const FAKE16: &str = "-Xclang -target-feature -Xclang -real-true16";
const FLAT_SCRATCH: &str = "-Xclang -target-feature -Xclang +enable-flat-scratch";

impl Target {
    /// Flags with which LLVM chooses other instructions or registers.
    pub fn styles(self) -> &'static [&'static str] {
        match self.gpu {
            "gfx803" | "gfx942" | "gfx950" => &[""],
            "gfx1100" | "gfx1151" | "gfx1201" => &[TRUE16, FAKE16],
            _ => &["", FLAT_SCRATCH],
        }
    }
}

/// With these, C++ leaves no result open. include/operations.h relies on them.
pub const COMMON_FLAGS: &str = concat!(
    "-std=c++20 -fwrapv -fno-strict-aliasing -fno-strict-float-cast-overflow -ffp-contract=off ",
    "-Xclang -ffloat16-excess-precision=none -Xclang -fbfloat16-excess-precision=none ",
    "-fno-math-errno -fno-exceptions -flax-vector-conversions=none -Wno-psabi",
);

/// With no optimization, a fault in LLVM's optimizer cannot give both sides the same wrong answer.
pub const CPU_FLAGS: &str = "-O0 -fuse-ld=lld -lm";

/// One compilation for a GPU.
#[derive(Clone, Debug)]
pub struct Build {
    pub target: Target,
    pub flags: String,
    /// The GPU that its object is retargeted to before it runs.
    pub moved_to: Option<&'static str>,
}

impl Build {
    pub fn new(target: Target, flags: &str) -> Self {
        Self { target, flags: flags.into(), moved_to: None }
    }

    /// The levels of optimization take turns.
    pub fn each_target_once() -> Vec<Self> {
        let levels = LEVELS.iter().cycle();
        TARGETS.iter().zip(levels).map(|(&target, level)| Self::new(target, level)).collect()
    }

    pub fn some_for(seed: u64) -> Vec<Self> {
        let mut random = Random::new(seed);
        let mut builds = Vec::new();
        for level in LEVELS {
            let target = random.pick(&TARGETS);
            builds.push(Self::new(target, &format!("{level} {}", random.pick(target.styles()))));
        }
        builds
    }

    /// A later flag overrides an earlier one.
    pub fn all_flags(&self) -> String {
        let Target { gpu, wave } = self.target;
        let number = gpu.trim_start_matches("gfx");
        let wave_flag = if wave == 64 { "-mwavefrontsize64" } else { "" };
        // LLVM 22 miscompiles later versions for gfx803: a function that makes a flat pointer loads
        // the aperture from address 0xc0, not from that offset in the hidden arguments.
        let version = if gpu == "gfx803" { 4 } else { 6 };
        format!(
            "--target=amdgcn-amd-amdhsa -mcpu={gpu} -DGFX=0x{number} {wave_flag} -nogpulib \
             -B/usr/lib/llvm-22/bin -fdenormal-fp-math=ieee -fatomic-ignore-denormal-mode \
             -mcode-object-version={version} {}",
            self.flags
        )
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} wave{} {}", self.target.gpu, self.target.wave, self.flags)?;
        match self.moved_to {
            Some(gpu) => write!(formatter, ", moved to {gpu}"),
            None => Ok(()),
        }
    }
}
