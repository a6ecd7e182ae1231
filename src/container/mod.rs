//! File formats, a folder for each family. They find objects and kernels, and know nothing of instructions.

mod bytes;
mod detect;
mod elf;
mod format;
mod host;
mod hsa;
mod layout;
mod offload;
mod on_demand;
mod opencl;
mod part;
mod rejection;
mod traces;
mod tree;
mod write_back;

pub(crate) use bytes::edit::Edits;
pub(crate) use bytes::rope::Rope;
pub(crate) use elf::{RelocatedField, is_unlinked};
pub use format::Format;
pub(crate) use hsa::descriptor::Descriptor;
pub(crate) use hsa::descriptor_words::{DescriptorWord, descriptor_words};
pub(crate) use hsa::relabel;
pub use layout::Resources;
pub(crate) use layout::{Function, KernelMetadata, Layout, ObjectSpan};
pub use offload::compression::Compression;
pub(crate) use part::{Opened, Part};
pub use traces::may_hold_gpu_code;
pub(crate) use tree::Tree;
pub(crate) use write_back::{Change, Fit, NewPart};
