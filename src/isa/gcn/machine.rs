//! The GPU and wave size that code is read for.

use super::tables::GPUS;
use crate::isa::operand::RegisterFile;
use crate::target::{Family, Gpu, Trait, WaveSize};

/// A GPU in one wave size: all that the meaning of a word depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Machine {
    pub gpu: Gpu,
    pub family: Family,
    pub wave: WaveSize,
    /// The GPU's index in the tables.
    pub(super) column: u8,
    /// Whether it has 64-bit literals, as gfx1250 and gfx1251 do.
    pub(super) has_wide_literals: bool,
}

impl Machine {
    /// More than the `index` of any.
    pub const COUNT: usize = 2 * GPUS.len();

    /// Its place in a table that has something for each machine.
    pub fn index(self) -> usize {
        2 * usize::from(self.column) + self.wave as usize
    }

    /// With no wave size, the one that compilers choose for the GPU. One that it lacks is ignored.
    pub fn of(gpu: Gpu, wave: Option<WaveSize>) -> Option<Self> {
        let name = match gpu.name()? {
            // LLVM 22 dropped the two steppings before gfx942, which have its instructions.
            "gfx940" | "gfx941" => "gfx942",
            name => name,
        };
        let column = GPUS.iter().position(|known| *known == name)?;
        let family = gpu.family()?;
        let is_gfx1250 = gpu.has(Trait::Vgprs1024);
        let wave = if family < Family::Gfx10 {
            WaveSize::Wave64
        } else if is_gfx1250 {
            WaveSize::Wave32
        } else {
            wave.unwrap_or(WaveSize::Wave32)
        };
        Some(Self { gpu, family, wave, column: column as u8, has_wide_literals: is_gfx1250 })
    }

    /// The same GPU in each wave size that it has.
    pub fn in_each_wave(self) -> impl Iterator<Item = Self> {
        let narrow = Self::of(self.gpu, Some(WaveSize::Wave32));
        let mut wide = Self::of(self.gpu, Some(WaveSize::Wave64));
        if wide == narrow {
            wide = None;
        }
        narrow.into_iter().chain(wide)
    }

    /// Whether a literal can have 64 bits.
    pub fn has_wide_literals(self) -> bool {
        self.has_wide_literals
    }

    /// How many registers of a numbered file an operand can name, without a bank.
    pub fn addressable(self, file: RegisterFile) -> u16 {
        if file == RegisterFile::Scalar { self.scalar_registers() } else { 256 }
    }

    /// Every GPU, in its usual wave size.
    pub fn all() -> impl Iterator<Item = Self> {
        Gpu::all().filter_map(|gpu| Self::of(gpu, None))
    }
}
