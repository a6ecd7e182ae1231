//! GCN, CDNA and RDNA: gfx6 to gfx12.
//!
//! One description of each instruction, a `Form` in `tables/`, drives decoding, printing,
//! parsing and encoding.

mod decode;
mod effects;
mod encode;
mod tables;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use decode::constant::Constant;
pub(crate) use decode::finder::Finder;
pub(crate) use decode::inst::{Inst, Walk};
pub(crate) use effects::errata::Erratum;
pub(crate) use encode::edit_error::EditError;
pub(crate) use encode::port::{Obstacle, Porter};
pub use tables::form::Class;
pub(crate) use tables::form::Flow;
pub(crate) use text::opcode_set::{OpcodeSet, names};
pub(crate) use text::parse::{SyntaxError, mnemonics};
pub(crate) use text::print::push_numbered;
pub(crate) use text::tokens;

use crate::target::{Family, Gpu, Trait, WaveSize};

/// A GPU in one wave size: all that the meaning of a word depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Machine {
    pub gpu: Gpu,
    pub family: Family,
    pub wave: WaveSize,
    /// The GPU's index in the tables.
    column: u8,
    has_wide_literals: bool,
}

impl Machine {
    /// With no wave size, the one that compilers choose for the GPU. One that it lacks is ignored.
    pub fn of(gpu: Gpu, wave: Option<WaveSize>) -> Option<Self> {
        // LLVM 22 dropped the two steppings before gfx942, which have its instructions.
        let name = gpu
            .name()
            .map(|name| if matches!(name, "gfx940" | "gfx941") { "gfx942" } else { name })?;
        let column = tables::GPUS.iter().position(|known| *known == name)?;
        let family = gpu.family()?;
        let is_gfx1250 = gpu.has(Trait::Vgprs1024);
        let wave = match wave {
            _ if family < Family::Gfx10 => WaveSize::Wave64,
            Some(wave) if !is_gfx1250 => wave,
            _ => WaveSize::Wave32,
        };
        Some(Self { gpu, family, wave, column: column as u8, has_wide_literals: is_gfx1250 })
    }

    pub fn in_each_wave(self) -> impl Iterator<Item = Self> {
        let mut both =
            [WaveSize::Wave32, WaveSize::Wave64].map(|wave| Self::of(self.gpu, Some(wave)));
        both[1] = both[1].filter(|&second| both[0] != Some(second));
        both.into_iter().flatten()
    }

    /// Every GPU, in its usual wave size.
    pub fn all() -> impl Iterator<Item = Self> {
        Gpu::all().filter_map(|gpu| Self::of(gpu, None))
    }
}
