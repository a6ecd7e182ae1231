//! AMDGPU ELF code objects, for the HSA runtime, PAL and Mesa. The spec is LLVM's AMDGPUUsage.

pub(crate) mod code_object;
pub(crate) mod contents;
pub(crate) mod descriptor;
pub(crate) mod descriptor_words;
pub(crate) mod directives;
pub(crate) mod elf_target;
pub(crate) mod entry_change;
pub(crate) mod functions;
pub(crate) mod isa_version;
mod kernel_header;
#[cfg(feature = "emulator")]
pub(crate) mod launch;
pub(crate) mod memory_map;
#[cfg(feature = "metadata")]
pub(crate) mod metadata;
#[cfg(feature = "metadata")]
mod metadata_counts;
#[cfg(feature = "metadata")]
mod metadata_entries;
pub(crate) mod model;
mod notes;
mod pal;
mod places;
mod program_resources;
mod real_target;
pub(crate) mod register_settings;
pub(crate) mod relabel;
pub(crate) mod start_change;
pub(crate) mod start_up;
mod target_name;

/// Without the MessagePack decoder, no kernel is described.
#[cfg(not(feature = "metadata"))]
pub(crate) mod metadata {
    use crate::container::bytes::region::Region;
    use crate::container::layout::KernelMetadata;
    use crate::error::Result;
    use crate::target::Gpu;

    pub(crate) fn kernels(_note: Region<'_>, _gpu: Option<Gpu>) -> Result<Vec<KernelMetadata>> {
        Ok(Vec::new())
    }
}
