//! AMDGPU ELF code objects, for the HSA runtime, PAL and Mesa.

pub(crate) mod code_object;
pub(crate) mod descriptor;
pub(crate) mod elf_target;
pub(crate) mod functions;
pub(crate) mod kernel_header;
#[cfg(feature = "metadata")]
pub(crate) mod metadata;
pub(crate) mod notes;
pub(crate) mod pal;
pub(crate) mod register_settings;
pub(crate) mod relabel;
