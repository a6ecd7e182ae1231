//! A pipeline for PAL, the library under AMD's graphics drivers. The spec is PAL's `palPipelineAbi.h`.
//!
//! ```text
//! symbols             an entry point for each hardware stage, local or global
//! note 3              the GPU's version, where `e_flags` is 0
//! note 12             pairs of u32: registers, and from 0x10000000 on what the stages use
//! note 32, once 13    the same as MessagePack
//! ```

use std::collections::HashMap;

use super::elf_target::{self, NT_AMD_HSA_ISA_VERSION};
use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::container::layout::Resources;
use crate::error::Result;
use crate::target::{Family, Gpu};

const NT_AMD_PAL_METADATA: u32 = 12;
pub(crate) const NT_OLD_MESSAGE_PACK: u32 = 13;

/// Each is followed by the key of each later stage.
const LS_NUM_USED_VGPRS: u32 = 0x1000_0021;
const LS_NUM_USED_SGPRS: u32 = 0x1000_0028;
const LS_LDS_BYTE_SIZE: u32 = 0x1000_003d;
const LS_SCRATCH_BYTE_SIZE: u32 = 0x1000_0044;

const COMPUTE_DISPATCH_INITIATOR: u32 = 0x2e00;
const COMPUTE_NUM_THREAD_X: u32 = 0x2e07;
const COMPUTE_PGM_RSRC2: u32 = 0x2e13;
const SPI_PS_IN_CONTROL: u32 = 0xa1b6;
const VGT_SHADER_STAGES_EN: u32 = 0xa2d5;

/// A hardware stage, in the order of the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Local,
    Hull,
    Export,
    Geometry,
    Vertex,
    Pixel,
    Compute,
}

impl Stage {
    const ALL: [Self; 7] = [
        Self::Local,
        Self::Hull,
        Self::Export,
        Self::Geometry,
        Self::Vertex,
        Self::Pixel,
        Self::Compute,
    ];

    fn letters(self) -> &'static str {
        ["ls", "hs", "es", "gs", "vs", "ps", "cs"][self as usize]
    }

    /// The name of its symbol, unless the metadata gives another.
    pub fn entry_point(self) -> String {
        format!("_amdgpu_{}_main", self.letters())
    }

    pub fn with_entry_point(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.entry_point().as_bytes() == name)
    }

    /// The stage of a key in the metadata, such as `.cs`.
    #[cfg(feature = "metadata")]
    pub fn with_key(key: &[u8]) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|stage| key.strip_prefix(b".") == Some(stage.letters().as_bytes()))
    }

    /// The register and the bit that put it in wave32.
    fn wave32_switch(self) -> (u32, u32) {
        match self {
            Self::Local | Self::Hull => (VGT_SHADER_STAGES_EN, 21),
            Self::Export | Self::Geometry => (VGT_SHADER_STAGES_EN, 22),
            Self::Vertex => (VGT_SHADER_STAGES_EN, 23),
            Self::Pixel => (SPI_PS_IN_CONTROL, 15),
            Self::Compute => (COMPUTE_DISPATCH_INITIATOR, 15),
        }
    }
}

/// Values by the number of their register or key.
#[derive(Debug)]
pub(crate) struct Settings(pub HashMap<u32, u32>);

impl Settings {
    /// Those of note 12, if the file has it.
    pub fn of_legacy_note(elf: &Elf<'_>) -> Result<Option<Self>> {
        let Some(note) = last_note(elf, NT_AMD_PAL_METADATA)? else { return Ok(None) };
        Ok(Some(Self(note.records::<8>().map(|(_, pair)| (pair.u32(0), pair.u32(4))).collect())))
    }

    fn get(&self, key: u32) -> Option<u32> {
        self.0.get(&key).copied()
    }

    pub fn resources(&self, stage: Stage, gpu: Option<Gpu>) -> Resources {
        let of_stage = |first_key: u32| self.get(first_key + stage as u32);
        let (register, bit) = stage.wave32_switch();
        let is_wave32 = self.get(register).is_some_and(|value| value >> bit & 1 != 0);
        let mut resources = Resources {
            vgprs: of_stage(LS_NUM_USED_VGPRS),
            sgprs: of_stage(LS_NUM_USED_SGPRS),
            lds_bytes: of_stage(LS_LDS_BYTE_SIZE),
            scratch_bytes: of_stage(LS_SCRATCH_BYTE_SIZE),
            wave_size: Some(if is_wave32 { 32 } else { 64 }),
            ..Resources::default()
        };
        if stage == Stage::Compute {
            resources.lds_bytes = resources.lds_bytes.or(self.compute_lds_bytes(gpu));
            resources.largest_work_group = self.compute_work_items();
        }
        resources
    }

    fn compute_lds_bytes(&self, gpu: Option<Gpu>) -> Option<u32> {
        let block = if gpu?.family()? == Family::Gfx6 { 256 } else { 512 };
        Some((self.get(COMPUTE_PGM_RSRC2)? >> 15 & 0x1ff) * block)
    }

    fn compute_work_items(&self) -> Option<u32> {
        let side = |axis: u32| Some(self.get(COMPUTE_NUM_THREAD_X + axis)? & 0xffff);
        (side(0)? * side(1)?).checked_mul(side(2)?)
    }
}

/// The GPU in note 3.
pub(crate) fn noted_gpu(elf: &Elf<'_>) -> Result<Option<Gpu>> {
    let Some(note) = last_note(elf, NT_AMD_HSA_ISA_VERSION)? else { return Ok(None) };
    Ok(elf_target::from_version_note(note)?.map(|target| target.gpu()))
}

/// PAL has named its notes in two ways.
fn last_note<'a>(elf: &Elf<'a>, kind: u32) -> Result<Option<Region<'a>>> {
    Ok(elf.notes(b"AMD", kind)?.pop().or(elf.notes(b"AMDGPU", kind)?.pop()))
}
