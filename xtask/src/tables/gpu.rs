//! The GPUs that LLVM knows, and the modes in which it can read their code.

use std::fmt::{self, Display};
use std::process::Command;

use anyhow::{Context, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub name: String,
    /// 9 for gfx90a and gfx9-generic, and 10 for gfx1030.
    pub generation: u8,
}

impl Gpu {
    pub fn named(name: &str) -> Result<Self> {
        let digits = if name.starts_with("gfx1") { name.get(3..5) } else { name.get(3..4) };
        let generation = digits.and_then(|digits| digits.parse().ok());
        let generation = generation.with_context(|| format!("`{name}` is of no generation"))?;
        Ok(Self { name: name.into(), generation })
    }

    /// Every GPU that LLVM knows, oldest generation first. A generation ends with its generic targets.
    pub fn all() -> Result<Vec<Self>> {
        let arguments = ["-triple=amdgcn", "-mcpu=help", "/dev/null"];
        let help = Command::new("llvm-mc-22").args(arguments).output()?;
        let mut gpus = Vec::new();
        for line in String::from_utf8(help.stderr)?.lines() {
            let name = line.split_whitespace().next().unwrap_or_default();
            if name.starts_with("gfx") && line.ends_with("processor.") {
                gpus.push(Self::named(name)?);
            }
        }
        gpus.sort_by_key(|gpu| (gpu.generation, gpu.name.ends_with("generic"), gpu.name.clone()));
        gpus.dedup();
        Ok(gpus)
    }

    /// LLVM has none for gfx6 and gfx7.
    pub fn has_disassembler(&self) -> bool {
        self.generation >= 8
    }

    /// Its wave sizes, with the usual one first.
    pub fn waves(&self) -> &'static [u8] {
        if self.generation < 10 {
            &[64]
        } else if self.name.starts_with("gfx125") {
            &[32]
        } else {
            &[32, 64]
        }
    }
}

impl Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// What LLVM must be told besides the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode {
    pub wave: u8,
    /// For gfx12, LLVM knows the halves of registers only when asked.
    pub is_true16: bool,
}

impl Mode {
    pub const WAVE64: Self = Self { wave: 64, is_true16: false };

    /// As llvm-mc's `-mattr` takes them.
    pub fn features(self) -> String {
        let true16 = if self.is_true16 { ",+real-true16" } else { "" };
        format!("+wavefrontsize{}{true16}", self.wave)
    }
}
