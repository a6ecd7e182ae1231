//! A pipeline for PAL, the library under AMD's graphics drivers. The spec is PAL's `palPipelineAbi.h`.
//!
//! ```text
//! symbols             an entry point for each hardware stage, local or global
//! note 3              the GPU's version, where `e_flags` is 0
//! note 12             pairs of u32: registers, and from 0x10000000 on what the stages use
//! note 32, once 13    the same as MessagePack
//! ```

use std::collections::HashMap;

use super::functions::Start;
use super::isa_version::{self, NT_AMD_HSA_ISA_VERSION};
use super::program_resources::rsrc2;
use super::register_settings::Setting;
use crate::container::bytes::bits::BitField;
use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::container::layout::Resources;
use crate::error::Result;
use crate::target::{Family, Gpu, Target};

const NT_AMD_PAL_METADATA: u32 = 12;
pub(super) const NT_OLD_MESSAGE_PACK: u32 = 13;

/// Each is followed by the key of each later stage.
const LS_NUM_USED_VGPRS: u32 = 0x1000_0021;
const LS_NUM_USED_SGPRS: u32 = 0x1000_0028;
const LS_LDS_BYTE_SIZE: u32 = 0x1000_003d;
const LS_SCRATCH_BYTE_SIZE: u32 = 0x1000_0044;

/// Registers, each followed by its fields.
const COMPUTE_DISPATCH_INITIATOR: u32 = 0x2e00;
const CS_W32_EN: BitField = BitField::bit(15);
const COMPUTE_NUM_THREAD_X: u32 = 0x2e07;
const COMPUTE_NUM_THREAD_Y: u32 = 0x2e08;
const COMPUTE_NUM_THREAD_Z: u32 = 0x2e09;
const NUM_THREAD_FULL: BitField = BitField::new(0, 16);
const COMPUTE_PGM_RSRC2: u32 = 0x2e13;
const SPI_PS_IN_CONTROL: u32 = 0xa1b6;
const PS_W32_EN: BitField = BitField::bit(15);
const VGT_SHADER_STAGES_EN: u32 = 0xa2d5;
const HS_W32_EN: BitField = BitField::bit(21);
const GS_W32_EN: BitField = BitField::bit(22);
const VS_W32_EN: BitField = BitField::bit(23);

/// A hardware stage, in the order of the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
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

    /// The name of its symbol, unless the metadata gives another.
    pub fn entry_point(self) -> &'static str {
        match self {
            Self::Local => "_amdgpu_ls_main",
            Self::Hull => "_amdgpu_hs_main",
            Self::Export => "_amdgpu_es_main",
            Self::Geometry => "_amdgpu_gs_main",
            Self::Vertex => "_amdgpu_vs_main",
            Self::Pixel => "_amdgpu_ps_main",
            Self::Compute => "_amdgpu_cs_main",
        }
    }

    pub fn with_entry_point(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.entry_point().as_bytes() == name)
    }

    /// The stage of a key in the metadata.
    #[cfg(feature = "metadata")]
    pub fn with_key(key: &[u8]) -> Option<Self> {
        match key {
            b".ls" => Some(Self::Local),
            b".hs" => Some(Self::Hull),
            b".es" => Some(Self::Export),
            b".gs" => Some(Self::Geometry),
            b".vs" => Some(Self::Vertex),
            b".ps" => Some(Self::Pixel),
            b".cs" => Some(Self::Compute),
            _ => None,
        }
    }

    /// The register and the bit that put it in wave32.
    fn wave32_switch(self) -> (u32, BitField) {
        match self {
            Self::Local | Self::Hull => (VGT_SHADER_STAGES_EN, HS_W32_EN),
            Self::Export | Self::Geometry => (VGT_SHADER_STAGES_EN, GS_W32_EN),
            Self::Vertex => (VGT_SHADER_STAGES_EN, VS_W32_EN),
            Self::Pixel => (SPI_PS_IN_CONTROL, PS_W32_EN),
            Self::Compute => (COMPUTE_DISPATCH_INITIATOR, CS_W32_EN),
        }
    }
}

/// Values by the number of their register or key.
#[derive(Debug, Default)]
pub(super) struct Settings {
    values: HashMap<u32, u32>,
}

impl Settings {
    /// Those of note 12, if the file has it.
    pub fn of_legacy_note(elf: &Elf<'_>) -> Result<Option<Self>> {
        let Some(note) = last_note(elf, NT_AMD_PAL_METADATA)? else { return Ok(None) };
        let mut settings = Self::default();
        for (_, Setting { key, value }) in note.table() {
            settings.insert(key, value);
        }
        Ok(Some(settings))
    }

    pub fn insert(&mut self, key: u32, value: u32) {
        self.values.insert(key, value);
    }

    fn get(&self, key: u32) -> Option<u32> {
        self.values.get(&key).copied()
    }

    /// Gives each entry point among `starts` the resources of its stage.
    pub fn assign(&self, starts: &mut [Start<'_>], gpu: Option<Gpu>) {
        for start in starts {
            if let Some(stage) = Stage::with_entry_point(start.name.bytes) {
                start.resources = self.resources(stage, gpu);
            }
        }
    }

    pub fn resources(&self, stage: Stage, gpu: Option<Gpu>) -> Resources {
        let (register, switch) = stage.wave32_switch();
        let is_wave32 = self.get(register).is_some_and(|value| switch.is_set(value));
        let mut resources = Resources {
            vgprs: self.get(LS_NUM_USED_VGPRS + stage as u32),
            sgprs: self.get(LS_NUM_USED_SGPRS + stage as u32),
            lds_bytes: self.get(LS_LDS_BYTE_SIZE + stage as u32),
            scratch_bytes: self.get(LS_SCRATCH_BYTE_SIZE + stage as u32),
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
        Some(rsrc2::GRANULATED_LDS_SIZE.get(self.get(COMPUTE_PGM_RSRC2)?) * block)
    }

    fn compute_work_items(&self) -> Option<u32> {
        let x = NUM_THREAD_FULL.get(self.get(COMPUTE_NUM_THREAD_X)?);
        let y = NUM_THREAD_FULL.get(self.get(COMPUTE_NUM_THREAD_Y)?);
        let z = NUM_THREAD_FULL.get(self.get(COMPUTE_NUM_THREAD_Z)?);
        (x * y).checked_mul(z)
    }
}

/// The GPU in note 3.
pub(super) fn noted_gpu(elf: &Elf<'_>) -> Result<Option<Gpu>> {
    let Some(note) = last_note(elf, NT_AMD_HSA_ISA_VERSION)? else { return Ok(None) };
    Ok(isa_version::target_in_note(note)?.map(Target::gpu))
}

/// PAL has named its notes in two ways.
fn last_note<'a>(elf: &Elf<'a>, n_type: u32) -> Result<Option<Region<'a>>> {
    match elf.notes(b"AMD", n_type)?.pop() {
        Some(note) => Ok(Some(note)),
        None => Ok(elf.notes(b"AMDGPU", n_type)?.pop()),
    }
}
